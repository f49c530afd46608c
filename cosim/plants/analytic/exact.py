"""The exact model: rigid-body equations derived from any mechanism, with ideal rolling."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property

import casadi as ca

from cosim.base.signals import ENERGY, Scalar
from cosim.mechanism.constraints import Constraint, constraints
from cosim.mechanism.description import Mechanism
from cosim.mechanism.effects import Effects, clock_names, state_names
from cosim.mechanism.kinematics import Motion, State
from cosim.mechanism.tree import rigid_tree
from cosim.plants.analytic.constrained import ConstrainedSystem
from cosim.plants.analytic.guards import clearances
from cosim.plants.analytic.joint_loads import joint_loads
from cosim.plants.analytic.model import Guard, Model, Symbols
from cosim.plants.analytic.reactions import contact_forces
from cosim.plants.analytic.rigid_body import mass_and_bias, spatial_inertia
from cosim.robot.interface import Robot
from cosim.robot.measurements import measurement_column
from cosim.symbolic.expressions import (
    column,
    constant,
    entries,
    quaternion_product,
    rotation_from_quaternion,
    traced_whole,
)

# Drift from a constraint decays at this rate [1/s]. On the constraint the term is zero.
_RECOVERY = 10.0
# Each singular position of a loop magnifies its drift some 10⁵ times, until the linkage folds the
# wrong way. So a loop's drift also decays by this much per radian, and is gone before the next.
_RECOVERY_PER_RADIAN = 10.0
# Drift past this [m, rad or per second] means that the constraints contradict each other.
_BROKEN = 1e-3
_UNSOLVED = 1e-3  # of the limits: a larger miss means that the active set was not found


class Coordinates:
    """Symbols for a mechanism's positions and velocities, and its kinematics in them.

    A floating root adds its position and quaternion, and its velocities in its own axes.
    """

    def __init__(self, mechanism: Mechanism) -> None:
        self.tree, self.floating = rigid_tree(mechanism), mechanism.world.floating
        self.names = [joint.name for joint in self.tree.joints]
        self.angles, rates = ca.SX.sym("q", len(self.names)), ca.SX.sym("v", len(self.names))
        self.positions, self.velocities, self.position_rates = self.angles, rates, rates
        root, self.norm_error = State().root, column([])
        if self.floating:
            position, quaternion = ca.SX.sym("p", 3), ca.SX.sym("e", 4)
            linear, angular = ca.SX.sym("vb", 3), ca.SX.sym("wb", 3)
            rotation = rotation_from_quaternion(quaternion)
            root = State(
                position=position,
                quaternion=quaternion,
                velocity=rotation @ linear,
                angular_velocity=rotation @ angular,
            ).root
            turning = quaternion_product(quaternion, column([0, angular])) / 2
            self.positions = column([position, quaternion, self.angles])
            self.velocities = column([linear, angular, rates])
            self.position_rates = column([root.velocity, turning, rates])
            self.norm_error = ca.sumsqr(quaternion) - 1
        self.motion = Motion(self.tree, root, self._named(self.angles), self._named(rates))

    @cached_property
    def inertias(self) -> list[Scalar]:
        """Each body's spatial inertia. Assign expressions to make them vary."""
        return [spatial_inertia(body.inertia) for body in self.tree.bodies]

    def _named(self, symbols: Scalar) -> dict[str, Scalar]:
        return dict(zip(self.names, entries(symbols), strict=True))

    def of(self, state: State) -> Scalar:
        """The positions, then the velocities, of this state."""
        positions = [state.joints[name] for name in self.names]
        velocities = [state.rates[name] for name in self.names]
        if self.floating:
            back = state.root.rotation.T
            positions = [state.position, state.quaternion, *positions]
            velocities = [back @ state.velocity, back @ state.angular_velocity, *velocities]
        return column(positions + velocities)

    def generalised(self, efforts: Iterable[tuple[str, Scalar]]) -> Scalar:
        """Values by joint, as a column with a row for each velocity."""
        rows, first = [0] * self.velocities.numel(), self.velocities.numel() - len(self.names)
        for joint, effort in efforts:
            rows[first + self.names.index(joint)] += effort
        return column(rows)

    def inertial_terms(
        self, mechanism: Mechanism, armatures: Mapping[str, float]
    ) -> tuple[Scalar, Scalar]:
        """The mass matrix, and the bias of gravity, centrifugal and Coriolis forces."""
        gravity = self.motion.bodies[0].rotation.T @ constant(mechanism.world.gravity)
        mass, bias = mass_and_bias(
            self.tree, self.inertias, self.angles, self.velocities, gravity, self.floating
        )
        return mass + ca.diag(self.generalised(armatures.items())) if armatures else mass, bias


def applied_forces(
    mechanism: Mechanism, at: Coordinates, levels: dict[str, Scalar], outside: Scalar = None
) -> Scalar:
    """The generalised forces of the elements and of joint damping."""
    speeds: list[Scalar] = []
    efforts: list[Scalar] = []
    effects = Effects(mechanism, at.motion, levels, outside)
    for load in effects.loads:
        frame = at.motion.link(load.link)
        speeds.append(load.twist(frame))
        efforts += load.in_world(frame)
    for joint in at.tree.joints:
        speeds.append(at.motion.rates[joint.name])
        efforts.append(-joint.damping * speeds[-1])
    for name, effort in effects.efforts:
        speeds.append(at.motion.rates[name])
        efforts.append(effort)
    if not speeds:
        return ca.SX.zeros(at.velocities.numel())
    return ca.jtimes(column(speeds), at.velocities, column(efforts), True)


def exact_model(
    robot: Robot, at: Coordinates | None = None, applied: Callable[..., Scalar] = applied_forces
) -> Model:
    """`at` and `applied` let a caller vary the inertias and the forces."""
    mechanism, symbols = robot.mechanism, Symbols(robot)
    at = at or Coordinates(mechanism)
    outside = ca.SX.sym("w", 3 * len(mechanism.disturbances))
    effects = Effects(mechanism, at.motion, symbols.levels, outside)
    state_rates = symbols.element_rates(effects)
    # Servos of unlimited torque are constraints like any other; the limited ones come last.
    held = sorted(effects.held_rates, key=lambda each: each[0].limit < math.inf)
    servos = [servo for servo, _, _ in held]
    limits = [servo.limit for servo in servos if servo.limit < math.inf]
    rows = constraints(mechanism, at.motion) + [
        Constraint(
            f"the rate of {servo.joint!r}",
            at.motion.rates[servo.joint] - servo.rate,
            None
            if servo.position is None or servo.limit < math.inf
            else at.motion.joints[servo.joint] - servo.position,
            feedforward=ca.densify(ca.jacobian(servo.rate, symbols.element_state) @ state_rates),
        )
        for servo in servos
    ]
    firm, driven = rows[: len(rows) - len(limits)], len(rows)
    # Dry friction is a servo to a rate of zero, which gives way at its limit.
    rows += [Constraint(f"the friction of {j!r}", at.motion.rates[j]) for j in effects.frictions]
    limits += [limit for limit, _ in effects.frictions.values()]
    slips = column(row.velocity for row in rows)
    gaps = column(row.position for row in rows if row.position is not None)

    mass, bias = at.inertial_terms(mechanism, effects.armatures)
    force = applied(mechanism, at, symbols.levels, outside) - bias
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
    unlimited, holding = design.solve(sliding, ideal[:driven, :], limited=False)

    # Nor does time pass: a prescribed motion is taken as it begins.
    clocks = clock_names(mechanism)
    times = [symbols.levels[name] for name in clocks]
    running = column(float(name not in clocks) for name in state_names(mechanism))

    jump = None
    if any(s.limit == math.inf and ca.depends_on(s.rate, symbols.inputs) for s in servos):
        rigid = ConstrainedSystem(
            mass, ca.jacobian(slips[: len(firm)], at.velocities), [], mechanism.mass
        )
        impulse, _ = rigid.solve(ca.SX.zeros(force.numel()), -slips[: len(firm)])
        jump = column([at.positions, at.velocities + impulse, symbols.element_state])

    # A servo that cannot hold its rate is dragged past it, and its effort reverses just there.
    pairs = zip(entries(holding)[len(firm) :], limits, strict=False)
    overloads = len(effects.frictions) + sum(ca.fabs(effort) > limit for effort, limit in pairs)
    guards = clearances(mechanism, at.motion) + [_holds(row) for row in firm]
    if effects.frictions:
        margin = _UNSOLVED - system.shortfall(force, ideal - catch_up - recovery, corrected)
        guards.append(Guard(margin, "which of its joints stick could not be determined"))

    driftless, reactions = system.solve(force, ideal - catch_up)
    moving, changing = column([at.positions, at.velocities]), column([at.position_rates, driftless])
    loads = joint_loads(robot, at.motion, moving, changing, effects.loads, reactions)
    efforts = entries(reactions)[driven - len(servos) : driven]
    frictions = zip(effects.frictions.values(), entries(reactions)[driven:], strict=True)
    if len(mechanism.wheels) + len(mechanism.skids) > 1:
        reactions = system.least(reactions)
    with traced_whole(robot):
        start, signals = robot.configure(symbols.start), robot.measure(at.motion)
    return Model(
        robot=robot,
        symbols=symbols,
        state=column([at.positions, at.velocities, symbols.element_state]),
        start=column([at.of(start), symbols.element_start]),
        derivative=column([at.position_rates, accelerations, state_rates]),
        unsaturated=column([at.position_rates, unlimited, state_rates * running]),
        measurements=measurement_column(robot, signals, symbols.levels),
        residuals=column([at.norm_error, gaps, slips[:driven, :], *times]),
        outside=outside,
        jump=jump,
        diagnostics={
            ENERGY: at.motion.energy(mechanism.world.gravity)
            + effects.energy
            + effects.rotor_energy(at.motion),
            **{signal: effort for (_, _, signal), effort in zip(held, efforts, strict=True)},
            **contact_forces(mechanism, at.motion, reactions),
            **effects.outputs,
            **{signal: effort for (_, signal), effort in frictions},
            **loads,
        },
        guards=guards,
        switches=column(row.velocity for row in rows[len(firm) :]),
        switching=ca.SX(overloads) > 0,
    )


def _recovery(row: Constraint) -> Scalar:
    if row.position is None:
        return _RECOVERY * row.velocity
    rate = ca.sqrt(_RECOVERY**2 + _RECOVERY_PER_RADIAN**2 * row.turning)
    return 2 * rate * row.velocity + rate**2 * row.position


def _holds(row: Constraint) -> Guard:
    drift = ca.fabs(row.velocity) + (0 if row.position is None else ca.fabs(row.position))
    return Guard(_BROKEN - drift, f"{row.name} cannot hold together with the other constraints")
