"""A model as an FMI 2.0 co-simulation FMU in C, which needs no Python."""

from cosim.workflows.export.native.packing import export_native

__all__ = ["export_native"]
