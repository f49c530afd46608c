"""A tree of rigid bodies, which is the form that kinematics and dynamics work on."""

from collections.abc import Mapping
from dataclasses import dataclass

from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint
from cosim.mechanism.pose import Pose
from cosim.symbolic.structure import sealed


@dataclass(frozen=True, eq=False)
class Body:
    """`joint` has its origin and axis restated for the bodies' frames. The root has none."""

    inertia: Inertia
    parent: int = -1
    joint: Joint | None = None


@sealed
@dataclass(frozen=True, eq=False)
class Tree:
    """Bodies, each after its parent, and for each link its body and its frame within that body."""

    bodies: tuple[Body, ...]
    placements: Mapping[str, tuple[int, Pose]]

    @property
    def joints(self) -> tuple[Joint, ...]:
        """Joint i carries body i + 1."""
        return tuple(body.joint for body in self.bodies if body.joint is not None)
