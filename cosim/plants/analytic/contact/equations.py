"""What a step through contact needs of a robot, compiled."""

import math
from typing import NamedTuple

import casadi as ca

from cosim.base.signals import Scalar, Signal
from cosim.mechanism.contact_signals import CONTACT_FORCE, contact_signals, link_signals
from cosim.mechanism.effects import advanced
from cosim.mechanism.pose import ORIGIN
from cosim.mechanism.reaction_loads import Wrench
from cosim.plants.analytic.approaches import compliant_guards
from cosim.plants.analytic.dynamics import Dynamics
from cosim.robot.interface import Robot
from cosim.robot.measurements import continuous
from cosim.symbolic.expressions import Buffered, column, constant, entries, function
from cosim.symbolic.reuse import per_structure


class Equations(NamedTuple):
    """`terms` takes a state and [step, inputs]. It moves all but the velocities on by that step.

    It then gives that state; the mass matrix; the step's impulse of all known forces, above the
    Jacobian of the rows; the rows' velocities, position errors and limits; and each body's frame
    and its Jacobian about the world's origin. The rows are the constraints within the robot.

    `observe` takes a state, the inputs, the last measurements, the accelerations, the rows' forces,
    each link's wrench and the contact signals. It gives the measurements and the diagnostics.
    """

    terms: Buffered
    observe: Buffered
    positions: int  # how many of the state's entries
    velocities: int
    names: list[str]  # of the rows
    firm: int  # how many rows have no limit; they come first
    placed: list[int]  # the rows that have a position error
    haste: Buffered | None  # from a state, how soon a compliant contact could close [1/s]


@per_structure
def contact_equations(robot: Robot) -> Equations:
    dynamics = Dynamics(robot, None)
    at, symbols, state = dynamics.at, dynamics.symbols, dynamics.state
    inputs, step = column([symbols.inputs, dynamics.outside]), symbols.step
    rows = dynamics.rows[dynamics.supporting :]
    firm, slips = len(rows) - len(dynamics.limits), column(row.velocity for row in rows)

    # Any matrix may be added in proportion to the step. This one makes damping implicit.
    slopes = ca.densify(ca.diag(ca.jacobian(dynamics.applied, at.velocities)))
    mass = dynamics.mass + step * ca.diag(ca.fmax(-slopes, 0))
    frames, jacobians = [], []
    for body in at.motion.bodies:
        frames.append(ca.vec(ca.horzcat(body.rotation, body.position).T))
        twist = column([body.velocity_at(-body.position), body.angular_velocity])
        jacobians.append(ca.vec(ca.jacobian(twist, at.velocities).T))
    terms = [
        state,
        ca.vec(mass),
        column([step * dynamics.force, ca.vec(ca.jacobian(slips, at.velocities).T)]),
        slips,
        column(0 if row.position is None else row.position for row in rows),
        column([*[math.inf] * firm, *dynamics.limits]),
        column(frames),
        column(jacobians),
    ]
    states = advanced(symbols.element_state, dynamics.state_rates, step)
    moved = column([at.positions + step * at.position_rates, at.velocities, states])
    after = function([state, inputs, step], terms)(moved, inputs, step)
    hastes = column(guard.haste for guard in compliant_guards(robot.mechanism, at.motion))
    return Equations(
        Buffered([state, column([step, inputs])], after).compile(),
        _observer(dynamics, inputs, len(rows)),
        at.positions.numel(),
        at.velocities.numel(),
        [row.name for row in rows],
        firm,
        [index for index, row in enumerate(rows) if row.position is not None],
        Buffered([state], [ca.mmax(hastes)]).compile() if hastes.numel() else None,
    )


def _observer(dynamics: Dynamics, inputs: Scalar, rows: int) -> Buffered:
    robot, previous = dynamics.robot, dynamics.symbols.measured
    links, signals = list(link_signals(robot.mechanism)), contact_signals(robot.mechanism)
    accelerations = ca.SX.sym("a", dynamics.at.velocities.numel())
    reactions, wrenches = ca.SX.sym("r", rows), ca.SX.sym("f", 6 * len(links))
    readings = ca.SX.sym("c", len(signals))
    contacts: dict[Signal, Scalar] = dict(zip(signals, entries(readings), strict=True))
    touches = [
        Wrench(link, constant(ORIGIN), wrenches[6 * i : 6 * i + 3], wrenches[6 * i + 3 : 6 * i + 6])
        for i, link in enumerate(links)
    ]
    if robot.mechanism.compliant and CONTACT_FORCE in contacts:
        rigid = sum((touch.force for touch in touches), constant(ORIGIN))
        total = rigid + dynamics.effects.compliant_force
        contacts[CONTACT_FORCE] += ca.norm_2(total) - ca.norm_2(rigid)
    diagnostics = dynamics.diagnostics(accelerations, reactions, contacts, touches)
    measured = continuous(robot, dynamics.measurements(), previous)
    return Buffered(
        [dynamics.state, inputs, previous, accelerations, reactions, wrenches, readings],
        [column([measured, *diagnostics.values()])],
    )
