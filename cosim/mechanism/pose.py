"""Rigid transforms."""

import math
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from cosim.base.signals import Array
from cosim.symbolic.tape import numeric

Vector = tuple[float, float, float]
ORIGIN: Vector = (0.0, 0.0, 0.0)


def vector(values: ArrayLike) -> Vector:
    x, y, z = np.asarray(values, dtype=float).tolist()
    return x, y, z


def frozen(values: ArrayLike) -> Array:
    """Return a read-only copy."""
    array = np.array(values, dtype=float)
    array.flags.writeable = False
    return array


_UNTURNED = frozen(np.eye(3))


@dataclass(frozen=True, eq=False)
class Pose:
    """A frame within its parent: a point p in the frame is rotation @ p + position there."""

    position: Vector = ORIGIN
    rotation: Array = field(default_factory=lambda: _UNTURNED)

    def __post_init__(self) -> None:
        object.__setattr__(self, "position", vector(self.position))
        if self.rotation is not _UNTURNED:
            rotation = np.array(self.rotation, dtype=float)
            # cos(π/2) is 6e-17; as a true zero it drops out of the symbolic equations.
            rotation[np.abs(rotation) < 1e-15] = 0.0
            rotation.flags.writeable = False
            object.__setattr__(self, "rotation", rotation)

    @classmethod
    def from_rpy(cls, position: Vector = ORIGIN, rpy: Vector = ORIGIN) -> "Pose":
        """Build a frame as URDF does: roll about x, pitch about y, then yaw about z, axes fixed."""
        (cr, cp, cy), (sr, sp, sy) = np.cos(rpy), np.sin(rpy)
        rotation = [
            [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
            [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
            [-sp, cp * sr, cp * cr],
        ]
        return cls(position, np.array(rotation))

    @classmethod
    def along(cls, axis: Vector, position: Vector = ORIGIN) -> "Pose":
        """A frame whose z axis is `axis`, as a cylinder's is."""
        return cls(position, _rotation_along(vector(axis)))

    @property
    def rpy(self) -> Vector:
        r = self.rotation
        yaw = math.atan2(r[1, 0], r[0, 0])
        c, s = math.cos(yaw), math.sin(yaw)
        # Roll is found from the yaw chosen, which keeps full precision at a pitch of 90°.
        roll = math.atan2(s * r[0, 2] - c * r[1, 2], c * r[1, 1] - s * r[0, 1])
        return roll, math.atan2(-r[2, 0], c * r[0, 0] + s * r[1, 0]), yaw

    @numeric
    def __matmul__(self, inner: "Pose") -> "Pose":
        if inner.rotation is _UNTURNED:
            return Pose(self.point(inner.position), self.rotation)
        return Pose(self.point(inner.position), self.rotation @ inner.rotation)

    @numeric
    def inverse(self) -> "Pose":
        return Pose(vector(-self.rotation.T @ self.position), self.rotation.T)

    @numeric
    def point(self, point: Vector) -> Vector:
        return vector(self.rotation @ point + self.position)

    @numeric
    def direction(self, direction: Vector) -> Vector:
        return vector(self.rotation @ direction)


@lru_cache(256)
def _rotation_along(axis: Vector) -> Array:
    z = np.asarray(axis) / np.linalg.norm(axis)
    y = np.cross(z, np.eye(3)[np.argmin(np.abs(z))])
    y /= np.linalg.norm(y)
    return np.column_stack([np.cross(y, z), y, z])
