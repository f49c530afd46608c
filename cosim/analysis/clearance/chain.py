"""The joints between two links, and how fast each can change the distance between them."""

import math
from functools import cached_property

import numpy as np

from cosim.analysis.clearance.solids import Solid, matrix
from cosim.base.signals import Array
from cosim.mechanism.description import Mechanism
from cosim.mechanism.parts import Joint
from cosim.mechanism.tree import rigid_tree


class Chain:
    """From one link to another. Everything is in the first one's frame."""

    def __init__(self, mechanism: Mechanism, first: str, last: str) -> None:
        tree = rigid_tree(mechanism, first)
        index, end = tree.placements[last]
        self.joints: list[Joint] = []
        passed = []
        while index:
            self.joints.insert(0, tree.joints[index - 1])
            passed.append(index := tree.bodies[index].parent)
        # The links of the rigid bodies between the two.
        self.through = [name for name, (at, _) in tree.placements.items() if at in passed[:-1]]
        self.turns = np.array([joint.kind == "revolute" for joint in self.joints], dtype=bool)
        self._end = matrix(end)
        self._origins = [matrix(joint.origin) for joint in self.joints]
        self._axes = np.array([joint.axis for joint in self.joints]).reshape(-1, 3)
        self._crosses = [np.cross(np.eye(3), axis) for axis in self._axes]

    def place(self, positions: Array) -> tuple[Array, Array, Array]:
        """The last link's pose, 4 × 4, then a point on each joint's axis, and its direction."""
        pose, points, axes = np.eye(4), np.empty_like(self._axes), np.empty_like(self._axes)
        for i, position in enumerate(positions.tolist()):
            pose = pose @ self._origins[i]
            points[i], axes[i] = pose[:3, 3], pose[:3, :3] @ self._axes[i]
            if self.turns[i]:
                cross = self._crosses[i]
                turn = math.sin(position) * cross + (1 - math.cos(position)) * cross @ cross
                pose[:3, :3] += pose[:3, :3] @ turn
            else:
                pose[:3, 3] += position * axes[i]
        return pose @ self._end, points, axes

    def levers(self, one: Solid, other: Solid, placed: tuple[Array, Array, Array]) -> Array:
        """Rows of levers [m per rad or m]. Each row bounds the change in distance from this pose.

        A row holds one body of the chain still, and moves the joints on each side of it in turn,
        the nearest first. Each then carries a part at the radius that it has in this pose.
        """
        pose, points, axes = placed
        count = len(self.joints)
        before = radii(one.corners, points, axes).max(axis=0)
        after = radii(other.corners @ pose[:3, :3].T + pose[:3, 3], points, axes).max(axis=0)
        rows = np.where(np.arange(count + 1)[:, None] > np.arange(count), before, after)
        if count and self.turns[0]:
            rows[:, 0] = np.minimum(rows[:, 0], one.spin_rate(points[0], axes[0]))
        if count and self.turns[-1]:
            rows[:, -1] = np.minimum(rows[:, -1], other.spin_rate(*self.last_axis))
        return np.where(self.turns, rows, 1.0)

    def floor(self, one: Solid, other: Solid) -> float:
        """If every joint turns about one direction, the gap along it, which no motion changes."""
        pose, _, axes = self.place(np.zeros(len(self.joints)))
        if not self.joints or not self.turns.all():
            return 0.0
        ours, theirs = one.corners, other.corners @ pose[:3, :3].T + pose[:3, 3]
        # Exports round their angles, which leaves the axes slightly askew.
        askew = np.linalg.norm(np.cross(axes, axes[0]), axis=1).sum()
        size = sum(np.linalg.norm(each[:3, 3]) for each in (*self._origins, self._end))
        size += np.linalg.norm(other.corners, axis=1).max()
        near, far = ours @ axes[0], theirs @ axes[0]
        gap = max(far.min() - near.max(), near.min() - far.max()) - one.radius - other.radius
        return float(gap - 4 * askew * size)

    @cached_property
    def last_axis(self) -> tuple[Array, Array]:
        """A point on the last joint's axis, and its direction, in the last link's frame."""
        turn = self._end[:3, :3]
        return -self._end[:3, 3] @ turn, self._axes[-1] @ turn


def radii(corners: Array, points: Array, axes: Array) -> Array:
    """Each corner's distance from each axis."""
    along = corners @ axes.T - (points * axes).sum(axis=1)
    squares = (corners**2).sum(axis=1)[:, None] - 2 * corners @ points.T + (points**2).sum(axis=1)
    return np.asarray(np.sqrt(np.maximum(squares - along**2, 0.0)))
