"""The 3D replay as a part of the page."""

from cosim.display.replay.element import replay

__all__ = ["replay"]
