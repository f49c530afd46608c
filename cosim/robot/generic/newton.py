"""Newton's method in short strides, so that it finds the nearest pose that meets constraints."""

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from cosim.base.signals import Array, Scalar
from cosim.symbolic.expressions import Buffered

MET = 1e-9  # [m, rad or per second]
STRIDE = 0.3  # [rad or m] per step


class Gaps:
    """How far a pose is from meeting each constraint, and Newton's method to close that.

    `damping` suits constraints that are redundant only once they are met, as a car's are.
    """

    def __init__(self, gaps: Scalar, q: Scalar, damping: float = 0.0) -> None:
        self._damping = damping
        self._expand = Buffered([q], [gaps, ca.jacobian(gaps, q)])
        # What enters linearly, as a geared rotor does, can go any distance in one step.
        self._curved = np.array(ca.which_depends(gaps, q, 2, False), bool)

    def at(self, pose: Array) -> Array:
        return np.abs(self._expand(pose)[0])

    def closed(self, start: Array, free: NDArray[np.bool_]) -> Array:
        """Move the coordinates that the mask `free` marks."""
        pose = start.copy()
        for _ in range(100 if free.any() else 0):
            gaps, slopes = self._expand(pose)
            if not np.isfinite(slopes).all() or np.abs(gaps).max() < 1e-14:
                break
            brake = self._damping * np.linalg.norm(gaps) * np.eye(free.sum())
            system = np.vstack([slopes.reshape(len(gaps), -1)[:, free], brake])
            step = np.linalg.lstsq(system, np.pad(gaps, (0, len(brake))), rcond=MET)[0]
            pose[free] -= step / max(1.0, np.abs(step[self._curved[free]]).max(initial=0) / STRIDE)
        return pose

    def closed_within(self, start: Array, free: NDArray[np.bool_], bounds: Array) -> Array:
        """Hold each joint that would pass a stop at that stop, the worst first."""
        start, free = start.copy(), free.copy()
        while True:
            pose = self.closed(start, free)
            inside: Array = np.clip(pose, *bounds)
            worst = np.abs(pose - inside).argmax()
            if not abs(pose - inside)[worst] > MET:
                return inside
            start[worst], free[worst] = inside[worst], False
