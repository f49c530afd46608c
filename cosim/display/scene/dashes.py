"""A path as a dashed line."""

import numpy as np

from cosim.base.signals import Array


def dashes(points: Array, length: float) -> Array:
    """Return every other stretch of a path, as segments."""
    travelled = np.append(0.0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1)))
    stops = np.linspace(0, travelled[-1], 2 * int(np.clip(travelled[-1] / length / 2, 1, 3000)))
    return np.column_stack([np.interp(stops, travelled, axis) for axis in points.T]).reshape(
        -1, 2, 3
    )
