"""The magnet's pull, the eraser's drag and the motors' top speed."""

from dataclasses import dataclass, replace

import casadi as ca

from cosim.base.signals import Reading, Scalar
from cosim.mechanism.elements.actuators import Motor
from cosim.mechanism.elements.element import Action, Element, Output, quantity
from cosim.mechanism.elements.magnet import Magnet
from cosim.mechanism.forces import Load
from cosim.mechanism.kinematics import Motion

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
class BoardMagnet(Magnet):
    """Pulls as far as it is over the board.

    `position` is on the board when the robot stands on it, so its height is the added gap.
    """

    width: float = quantity("m", "positive")
    board: tuple[float, float] = quantity("m")

    def pull(self, at: Scalar) -> Scalar:
        return super().pull(at) * _share_on_board(at, self.width, self.board)


@dataclass(frozen=True, kw_only=True)
class EraserDrag(Element):
    """A viscous force against the sliding of a link's origin, while that is on the board."""

    link: str
    damping: float = quantity("N s/m", "non-negative")
    width: float = quantity("m", "positive")
    board: tuple[float, float] = quantity("m")

    def act(self, motion: Motion, state: Reading, command: Scalar) -> Action:
        frame = motion.link(self.link)
        on_board = _share_on_board(frame.position, self.width, self.board)
        touching, sliding = (frame.position[2] < FELT) * on_board, ca.vertcat(frame.velocity[:2], 0)
        return Action(loads=[Load(link=self.link, force=-self.damping * touching * sliding)])


@dataclass(frozen=True, kw_only=True)
class WheelMotor(Motor):
    """Loses torque above half of `top_rate`, and has none of its limit left at that rate.

    Without that a slipping wheel spins up without bound, and its gyroscopic moment tips the robot.
    """

    top_rate: float = quantity("rad/s", "positive")

    def envelope(self) -> list[tuple[float, float]]:
        return [(0.0, self.limit), (self.top_rate / 2, self.limit), (self.top_rate, 0.0)]

    def act(self, motion: Motion, state: Reading, command: Scalar) -> Action:
        ideal, rate = super().act(motion, state, command), motion.rates[self.name]
        share = ca.fmin(ca.fmax(2 * ca.fabs(rate) / self.top_rate - 1, 0), 1)
        net = ideal.efforts.get(self.name, 0.0) - self.limit * share * ca.sign(rate)
        # A servo's torque is known only to the plant's solver.
        outputs = {"net_torque": Output(net, "N m")} if self.mode == "torque" else {}
        return replace(ideal, efforts={self.name: net}, outputs=outputs)
