"""The magnet's pull, the eraser's drag and the motors' top speed."""

from dataclasses import dataclass, replace

import casadi as ca

from cosim.base.signals import Scalar
from cosim.mechanism.forces import Load
from cosim.mechanism.kinematics import Motion
from cosim.mechanism.magnet import SurfacePull
from cosim.mechanism.pose import Vector
from cosim.symbolic.expressions import constant

# The felt's thickness [m]: an eraser lifted further neither drags nor wipes.
FELT = 0.001


def _share_on_board(point: Scalar, width: float, board: tuple[float, float]) -> Scalar:
    """How much of a square of this width, centred on the point, is over the board."""
    across, up = (
        ca.fmin(ca.fmax((size / 2 - ca.fabs(point[axis])) / width + 0.5, 0), 1)
        for axis, size in enumerate(board)
    )
    return across * up


@dataclass(frozen=True, kw_only=True)
class Magnet(SurfacePull):
    """Pulls as far as it is over the board.

    `point` is on the board when the robot stands on it, so its height is the added gap.
    """

    width: float
    board: tuple[float, float]

    def load(self, motion: Motion) -> Load:
        whole, at = super().load(motion), motion.link(self.link).point(self.point)
        return replace(whole, force=whole.force * _share_on_board(at, self.width, self.board))


@dataclass(frozen=True, kw_only=True)
class EraserDrag:
    """A viscous force against the sliding of a link's origin, while that is on the board."""

    link: str
    damping: float
    width: float
    board: tuple[float, float]

    def load(self, motion: Motion) -> Load:
        frame = motion.link(self.link)
        touching = (frame.position[2] < FELT) * _share_on_board(
            frame.position, self.width, self.board
        )
        sliding = ca.vertcat(frame.velocity[:2], 0)
        return Load(link=self.link, force=-self.damping * touching * sliding)


@dataclass(frozen=True, kw_only=True)
class MotorFade:
    """A torque against a joint's rate: zero up to half of `top_rate`, rising to `torque` at it.

    Without it a slipping wheel spins up without bound, and its gyroscopic moment tips the robot.
    A joint takes two of these: on the child about its axis, and on the parent about the opposite.
    """

    link: str
    axis: Vector
    joint: str
    torque: float
    top_rate: float

    def load(self, motion: Motion) -> Load:
        rate = motion.rates[self.joint]
        share = ca.fmin(ca.fmax(2 * ca.fabs(rate) / self.top_rate - 1, 0), 1)
        torque = -self.torque * share * ca.sign(rate) * constant(self.axis)
        return Load(link=self.link, torque=torque, local=True)
