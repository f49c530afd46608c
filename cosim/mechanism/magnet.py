"""A pull towards the floor or the wall."""

from dataclasses import dataclass

import casadi as ca

from cosim.mechanism.forces import Load
from cosim.mechanism.kinematics import NORMAL, Motion
from cosim.mechanism.pose import Vector


@dataclass(frozen=True, kw_only=True)
class SurfacePull:
    """force / (1 + gap / reach)², where the gap is the point's height above the surface."""

    link: str
    point: Vector
    force: float
    reach: float

    def load(self, motion: Motion) -> Load:
        gap = ca.fmax(motion.link(self.link).point(self.point)[2], 0)
        pull = self.force / (1 + gap / self.reach) ** 2
        return Load(link=self.link, point=self.point, force=-pull * NORMAL)
