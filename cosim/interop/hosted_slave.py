"""Exported FMUs import their slave from here, so this name must stay."""

from cosim.workflows.export.hosted_slave import HostedPlant

__all__ = ["HostedPlant"]
