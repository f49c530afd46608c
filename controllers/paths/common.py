"""What the paths share: the units of their options, and a smooth start."""

from typing import Annotated, TypeAlias

import numpy as np

from cosim.base.signals import Array

Angle: TypeAlias = Annotated[float, "rad"]
Length: TypeAlias = Annotated[float, "m"]
Speed: TypeAlias = Annotated[float, "m/s"]
Time: TypeAlias = Annotated[float, "s"]


def eased(t: Array, ramp: float) -> tuple[Array, Array, Array]:
    """Warped time, whose rate rises smoothly from 0 to 1 over `ramp`, and its two derivatives."""
    if not ramp:
        return np.maximum(t, 0), (t >= 0).astype(np.float64), np.zeros_like(t)
    u = np.clip(t / ramp, 0, 1)
    clock = ramp * u**3 * (1 - u / 2) + np.maximum(t - ramp, 0)
    return clock, u**2 * (3 - 2 * u), 6 * u * (1 - u) / ramp
