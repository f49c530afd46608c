"""Taking off. A model has no contact forces, so one that starts standing is held until it lifts."""

import math
from collections.abc import Sequence
from dataclasses import replace

import casadi as ca

from cosim.base.signals import Array, Scalar
from cosim.mechanism.collisions import supporting_links
from cosim.mechanism.description import Mechanism
from cosim.mechanism.effects import advanced, state_names
from cosim.mechanism.extent import lowest
from cosim.mechanism.kinematics import Motion
from cosim.plants.analytic.guards import clearances
from cosim.plants.analytic.model import Guard, Model
from cosim.robot.coverage import missing_from
from cosim.robot.interface import Robot
from cosim.robot.measurements import continuous, motion_at
from cosim.symbolic.expressions import Buffered, column, entries, rotation_about

_TOUCHING = 1e-6  # [m]
_STILL = 1e-9  # [m/s or rad/s]
# [s] Lift is judged by a short free move, since the height of a flat foot has no derivative.
_PROBE = 1e-3
_TILT, _TILTS = 1e-4, 16  # [rad], and in how many directions
HALVINGS = 30  # of a period, to find when it lifts off


def _unsupported(mechanism: Mechanism) -> bool:
    return mechanism.world.floating and not supporting_links(mechanism.rigid)


def _height(mechanism: Mechanism, motion: Motion) -> Scalar:
    heights = (
        lowest(shape.geometry, motion.link(link.name).moved(shape.pose))
        for link in mechanism.links
        for shape in link.collisions
    )
    return ca.mmin(column(heights))


def _tilted(motion: Motion, bearing: float) -> Motion:
    """A rigid robot, turned a little about a level axis through its mass centre."""
    body, com = motion.bodies[0], motion.tree.bodies[0].inertia.com
    turn = rotation_about((math.cos(bearing), math.sin(bearing), 0.0), _TILT)
    position = body.point(com) - turn @ body.direction(com)
    frame = replace(body, rotation=turn @ body.rotation, position=position)
    return Motion(motion.tree, frame, {}, {})


def _has_height(equations: object) -> bool:
    """Equations that leave out z cannot tell whether the robot is on the surface."""
    return "z" not in missing_from(equations)


def airborne_guards(robot: Robot, measurements: Scalar, equations: object = None) -> list[Guard]:
    """For a model with no geometry of its own: a robot that does not roll must touch nothing."""
    if not _unsupported(robot.mechanism) or not _has_height(equations):
        return []
    return clearances(robot.mechanism.rigid, motion_at(robot, measurements))


def can_stand(mechanism: Mechanism) -> bool:
    """Only a rigid robot can be held at rest: joints would move while it stood."""
    solid = any(link.collisions for link in mechanism.links)
    rigid = not (mechanism.movable_joints or mechanism.compliant)
    return solid and rigid and mechanism.world.kind == "floor" and _unsupported(mechanism)


class Standing:
    """Steps a robot at rest on the surface, where only its elements' states evolve.

    It neither slides nor tips, and lifts off once its lowest point would accelerate upwards.
    `after` gives the state and observation after a time, and how far that point would then rise.
    """

    def __init__(self, model: Model) -> None:
        inputs = model.inputs
        state, step, previous = model.state, model.symbols.step, model.symbols.measured
        motion = motion_at(model.robot, model.measurements)
        mechanism, body = model.robot.mechanism, motion.bodies[0]
        height = _height(mechanism, motion)
        speed = ca.norm_inf(column([body.velocity, body.angular_velocity]))
        # It is balanced if no small tilt about its mass centre would let that centre sink.
        tilts = (_tilted(motion, turn * math.tau / _TILTS) for turn in range(_TILTS))
        slack = ca.mmax(column(_height(mechanism, tilted) for tilted in tilts)) - height
        at_rest = (ca.fabs(height) < _TOUCHING) * (speed < _STILL) * (slack < _TILT**2)
        self._at_rest = Buffered([state, inputs], [at_rest * _has_height(model.source)])

        count = len(state_names(mechanism))
        rates, held = entries(model.derivative), state.numel() - count
        free = column([*rates[:held], *[0] * count])
        probed = state + _PROBE**2 / 2 * ca.jtimes(free, state, free)
        rise = ca.substitute(height, state, probed) - height
        end = column(
            [
                *entries(state)[:held],
                advanced(column(entries(state)[held:]), column(rates[held:]), step),
            ]
        )
        measured = continuous(model.robot, model.measurements, previous)
        carried = column([state, measured, *model.diagnostics.values()])
        after = ca.substitute([carried, rise], [state], [end])
        self.after = Buffered([column([state, previous]), inputs, step], after)

    def holds(self, state: Array) -> bool:
        """Whether the robot is still, touches the surface and is balanced on it."""
        return bool(self._at_rest(state, 0.0)[0][0])

    def advance(self, now: Array, inputs: Sequence[float], period: float) -> float:
        """Move the state and observation on until lift-off. Return the rest of the period."""
        before = now[: len(self.after.inputs[0])].copy()

        def lifts(elapsed: float) -> bool:
            return bool(self.after(before, inputs, elapsed)[1][0] > 0)

        early, late = 0.0, 0.0 if lifts(0.0) else period
        for _ in range(HALVINGS if late and lifts(late) else 0):
            middle = (early + late) / 2
            early, late = (early, middle) if lifts(middle) else (middle, late)
        now[:] = self.after(before, inputs, late)[0]
        return period - late
