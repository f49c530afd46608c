"""Reading what CAD programs export."""

from cosim.cad.findings import Finding, RefusedError
from cosim.cad.reading import Imported, read_cad

__all__ = ["Finding", "Imported", "RefusedError", "read_cad"]
