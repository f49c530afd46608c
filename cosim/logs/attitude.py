"""A logged quaternion, as the angles by which a robot reports its attitude."""

import warnings
from typing import NamedTuple

import numpy as np
import scipy

from cosim.base.errors import InputError
from cosim.base.signals import Array

QUATERNION = ("qx", "qy", "qz", "qw")


class Attitude(NamedTuple):
    axes: str  # such as "ZYX": each turn is about an axis that the turns before have moved
    signals: tuple[str, ...]


def angles(quaternions: Array, axes: str) -> Array:
    """A row of angles for each row of x, y, z and w; NaN where that is no rotation."""
    lengths = np.linalg.norm(quaternions, axis=1)
    valid = np.abs(lengths - 1) < 0.05
    # A tracker that has lost its markers gives zeros.
    if 2 * valid.sum() <= np.count_nonzero(lengths > 0):
        raise InputError("qx, qy, qz and qw do not have a length of 1. Check columns and scales.")
    found = np.full((len(quaternions), 3), np.nan)
    with warnings.catch_warnings(action="ignore"):  # of a gimbal lock, where any choice is right
        found[valid] = scipy.spatial.transform.Rotation.from_quat(quaternions[valid]).as_euler(axes)
    return found
