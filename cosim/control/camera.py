"""The overhead camera, as a controller sees it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cosim.base.bitmap import Mask
from cosim.base.errors import InputError
from cosim.base.signals import Array


@dataclass(frozen=True)
class CameraSettings:
    centre: tuple[float, float]  # [m] of its view
    size: tuple[float, float]  # [m]
    resolution: float  # [m] the side of a pixel
    rate: float  # [Hz]


class Frame(NamedTuple):
    """Read-only pictures, indexed by row from the top and then by column."""

    t: float  # [s] when it was taken
    ink: Mask  # the pixels in which any ink shows
    hidden: Mask  # those behind a robot, where none shows


class Camera:
    """Looks straight at the surface. A controller gets it by naming `camera` as an argument."""

    def __init__(self, settings: CameraSettings, source: Callable[[], Frame] | None = None) -> None:
        self.settings, self.source = settings, source
        self.resolution, self.rate = settings.resolution, settings.rate
        across, up = (
            (np.arange(count) - (count - 1) / 2) * self.resolution
            for count in (math.ceil(side / self.resolution - 1e-9) for side in settings.size)
        )
        self.x: Array = settings.centre[0] + across  # [m] of the middle of each column
        self.y: Array = settings.centre[1] - up  # [m] of the middle of each row

    def look(self) -> Frame:
        """Return the latest frame."""
        if self.source is None:
            raise InputError("the camera has a picture only in a run. Call look() in command().")
        return self.source()
