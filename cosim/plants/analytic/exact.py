"""The exact model: rigid-body equations derived from any mechanism, with ideal rolling."""

import math
from collections.abc import Callable, Mapping, Sequence

import casadi as ca

from cosim.base.signals import Scalar, Signal
from cosim.mechanism.collisions import supporting_links
from cosim.mechanism.constraints import Constraint
from cosim.mechanism.contact_signals import link_signals
from cosim.mechanism.description import Mechanism
from cosim.mechanism.effects import clock_names, state_names
from cosim.plants.analytic.approaches import compliant_guards
from cosim.plants.analytic.constrained import ConstrainedSystem
from cosim.plants.analytic.dynamics import Coordinates, Dynamics, applied_forces
from cosim.plants.analytic.guards import clearances
from cosim.plants.analytic.joint_loads import support_wrenches
from cosim.plants.analytic.model import Guard, Model
from cosim.plants.analytic.reactions import contact_forces
from cosim.robot.interface import Robot
from cosim.symbolic.expressions import (
    column,
    entries,
    traced_whole,
)

# Drift from a constraint decays at this rate [1/s]. On the constraint the term is zero.
_RECOVERY = 10.0
# Each singular position of a loop magnifies its drift some 10⁵ times, until the linkage folds the
# wrong way. So a loop's drift also decays by this much per radian, and is gone before the next.
_RECOVERY_PER_RADIAN = 10.0
# Drift past this [m, rad or per second] means that the constraints contradict each other.
_BROKEN = 1e-3
_ADRIFT = 1e-4  # [m or m/s] a support that is further from rolling is in the air, or slides
_ROUNDING = 1e-8  # [N/kg] so that a force of zero is not a negative one
_UNSOLVED = 1e-3  # of the limits: a larger miss means that the active set was not found


def exact_model(
    robot: Robot, at: Coordinates | None = None, applied: Callable[..., Scalar] = applied_forces
) -> Model:
    """`at` and `applied` let a caller vary the inertias and the forces."""
    dynamics, mechanism = Dynamics(robot, at, applied), robot.mechanism
    at, symbols, effects = dynamics.at, dynamics.symbols, dynamics.effects
    rows, firm, driven, limits = dynamics.rows, dynamics.firm, dynamics.driven, dynamics.limits
    mass, force, state_rates = dynamics.bodies.factors(), dynamics.force, dynamics.state_rates
    slips = column(row.velocity for row in rows)
    gaps = column(row.position for row in rows if row.position is not None)

    system = ConstrainedSystem(mass, ca.jacobian(slips, at.velocities), limits, mechanism.mass)
    ideal = column(row.feedforward for row in rows)
    if rows:
        ideal -= ca.jtimes(slips, at.positions, at.position_rates)
    # A saturated servo falls behind. It closes the lag within about one integrator step, which
    # tends to the true switching law as the error control shortens that step.
    catch_up = column([*[0] * len(firm), *(r.velocity / symbols.step for r in rows[len(firm) :])])
    recovery = column([*map(_recovery, firm), *[0] * len(limits)])

    accelerations, corrected = system.solve(force, ideal - catch_up - recovery)
    # For design, no servo saturates and no joint sticks.
    design, sliding = system, force
    if effects.frictions:
        jacobian = ca.jacobian(slips[:driven, :], at.velocities)
        design = ConstrainedSystem(mass, jacobian, limits[: driven - len(firm)], mechanism.mass)
        sliding = force + at.generalised(effects.sliding_efforts(at.motion))
    unlimited, holding = accelerations, corrected
    if rows:
        unlimited, holding = design.solve(sliding, ideal[:driven, :], limited=False)
    needs = entries(holding)[driven - len(dynamics.servos) :]
    servos = zip(dynamics.servo_efforts, needs, dynamics.servos, strict=True)

    # Nor does time pass: a prescribed motion is taken as it begins.
    clocks = clock_names(mechanism)
    times = [symbols.levels[name] for name in clocks]
    running = column(float(name not in clocks) for name in state_names(mechanism))

    jump, jolt = None, 0.0
    if any(s.limit == math.inf and ca.depends_on(s.rate, symbols.inputs) for s in dynamics.servos):
        rigid = ConstrainedSystem(
            mass, ca.jacobian(slips[: len(firm)], at.velocities), [], mechanism.mass
        )
        impulse, _ = rigid.solve(ca.SX.zeros(force.numel()), -slips[: len(firm)])
        jump = column([at.positions, at.velocities + impulse, symbols.element_state])
        if mechanism.wheels:
            hubs = column(at.motion.link(wheel.link).velocity for wheel in mechanism.wheels)
            jolt = ca.norm_inf(ca.jtimes(hubs, at.velocities, impulse))

    # A servo that cannot hold its rate is dragged past it, and its effort reverses just there.
    pairs = zip(entries(holding)[len(firm) :], limits, strict=False)
    overloads = len(effects.frictions) + sum(ca.fabs(effort) > limit for effort, limit in pairs)
    guards = clearances(mechanism, at.motion) + [_holds(row) for row in firm]
    guards += compliant_guards(mechanism, at.motion)
    if effects.frictions:
        margin = _UNSOLVED - system.shortfall(force, ideal - catch_up - recovery, corrected)
        guards.append(Guard(margin, "which of its joints stick could not be determined"))

    driftless, reactions = system.solve(force, ideal - catch_up) if rows else (unlimited, holding)
    wrenches = support_wrenches(mechanism, at.motion, reactions) if robot.loads else []
    several = len(mechanism.wheels) + len(mechanism.skids) > 1
    contacts = contact_forces(
        mechanism, at.motion, system.least(reactions) if several else reactions, effects
    )
    others = column(entries(reactions)[dynamics.supporting :])
    with traced_whole(robot):
        start = robot.configure(symbols.start)
    return Model(
        robot=robot,
        symbols=symbols,
        state=dynamics.state,
        start=column([at.of(start), symbols.element_start]),
        derivative=column([at.position_rates, accelerations, state_rates]),
        unsaturated=column([at.position_rates, unlimited, state_rates * running]),
        measurements=dynamics.measurements(),
        residuals=column([at.norm_error, gaps, slips[:driven, :], *times]),
        outside=dynamics.outside,
        jump=jump,
        jolt=jolt,
        diagnostics=dynamics.diagnostics(driftless, others, contacts, wrenches),
        efforts={signal: (need, servo.limit) for signal, need, servo in servos},
        guards=guards,
        footing=_footing(mechanism, rows[: dynamics.supporting], contacts),
        switches=column(row.velocity for row in rows[len(firm) :]),
        switching=ca.SX(overloads) > 0,
    )


def _recovery(row: Constraint) -> Scalar:
    if row.position is None:
        return _RECOVERY * row.velocity
    rate = ca.sqrt(_RECOVERY**2 + _RECOVERY_PER_RADIAN**2 * row.turning)
    return 2 * rate * row.velocity + rate**2 * row.position


def _footing(
    mechanism: Mechanism, rows: Sequence[Constraint], contacts: Mapping[Signal, Scalar]
) -> list[Guard]:
    """Ideal rolling is Coulomb's law while each support is down, pressed on and gripping."""
    if not rows:
        return []
    drifts = [row.velocity for row in rows] + [r.position for r in rows if r.position is not None]
    signals, margins = link_signals(mechanism), [_ADRIFT - ca.norm_inf(column(drifts))]
    forces = [contacts[signals[link].normal] for link in sorted(supporting_links(mechanism))]
    forces += [contacts[signals[wheel.link].grip] for wheel in mechanism.wheels]
    margins += [force + _ROUNDING * mechanism.mass for force in forces]
    return [Guard(ca.mmin(column(margins)), "a wheel or skid slipped or lifted")]


def _holds(row: Constraint) -> Guard:
    drift = ca.fabs(row.velocity) + (0 if row.position is None else ca.fabs(row.position))
    return Guard(_BROKEN - drift, f"{row.name} cannot hold together with the other constraints")
