"""The equations of motion of any mechanism, with its constraints still to be solved."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

import casadi as ca

from cosim.base.signals import ENERGY, Scalar, Signal
from cosim.mechanism.constraints import Constraint, constraints, supporting_rows
from cosim.mechanism.description import Mechanism
from cosim.mechanism.effects import Effects
from cosim.mechanism.elements.element import HeldRate
from cosim.mechanism.kinematics import Motion, State
from cosim.mechanism.reaction_loads import Wrench, applied_wrenches
from cosim.mechanism.tree import rigid_tree
from cosim.plants.analytic.joint_loads import joint_loads
from cosim.plants.analytic.model import Symbols
from cosim.plants.analytic.rigid_body import RigidBodies, spatial_inertia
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
        rows, first = ca.SX.zeros(self.velocities.shape), self.velocities.numel() - len(self.names)
        for joint, effort in efforts:
            rows[first + self.names.index(joint)] += effort
        return rows

    def rigid_bodies(self, armatures: Mapping[str, float]) -> RigidBodies:
        added = self.generalised(armatures.items())
        return RigidBodies(self.tree, self.inertias, self.angles, added, self.floating)

    def bias(self, mechanism: Mechanism, bodies: RigidBodies) -> Scalar:
        """That of gravity, centrifugal and Coriolis forces."""
        gravity = self.motion.bodies[0].rotation.T @ constant(mechanism.world.gravity)
        return bodies.bias(self.velocities, gravity)

    def inertial_terms(
        self, mechanism: Mechanism, armatures: Mapping[str, float]
    ) -> tuple[Scalar, Scalar]:
        """The mass matrix and the bias."""
        bodies = self.rigid_bodies(armatures)
        return bodies.mass(), self.bias(mechanism, bodies)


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


class Dynamics:
    """A robot's equations of motion, apart from the solving of its constraints.

    `rows` has the supports' constraints, the other `firm` ones, and then one for each of `limits`.
    Those up to `driven` are all but the joints' friction.
    """

    def __init__(
        self, robot: Robot, at: Coordinates | None, applied: Callable[..., Scalar] = applied_forces
    ) -> None:
        self.robot, mechanism = robot, robot.mechanism
        self.symbols = symbols = Symbols(robot)
        self.at = at = at or Coordinates(mechanism)
        self.outside = ca.SX.sym("w", 3 * len(mechanism.disturbances))
        self.state = column([at.positions, at.velocities, symbols.element_state])
        self.effects = effects = Effects(mechanism, at.motion, symbols.levels, self.outside)
        self.state_rates = symbols.element_rates(effects)
        # Servos of unlimited torque are constraints like any other; the limited ones come last.
        self._held = sorted(effects.held_rates, key=lambda each: each[0].limit < math.inf)
        self.servos = [servo for servo, _, _ in self._held]
        self.servo_efforts = [signal for _, _, signal in self._held]
        self.limits: list[Scalar] = [s.limit for s in self.servos if s.limit < math.inf]
        self.rows = constraints(mechanism, at.motion) + list(map(self._servo_row, self.servos))
        self.supporting = supporting_rows(mechanism)
        self.firm, self.driven = self.rows[: len(self.rows) - len(self.limits)], len(self.rows)
        # Dry friction is a servo to a rate of zero, which gives way at its limit.
        for joint, (limit, _) in effects.frictions.items():
            self.rows.append(Constraint(f"the friction of {joint!r}", at.motion.rates[joint]))
            self.limits.append(limit)
        self.bodies = at.rigid_bodies(effects.armatures)
        self.applied = applied(mechanism, at, symbols.levels, self.outside)
        self.force = self.applied - at.bias(mechanism, self.bodies)

    @cached_property
    def mass(self) -> Scalar:
        return self.bodies.mass()

    def measurements(self) -> Scalar:
        with traced_whole(self.robot):
            signals = self.robot.measure(self.at.motion)
        return measurement_column(self.robot, signals, self.symbols.levels)

    def diagnostics(
        self,
        accelerations: Scalar,
        reactions: Scalar,
        contacts: Mapping[Signal, Scalar],
        wrenches: Sequence[Wrench],
    ) -> dict[Signal, Scalar]:
        """`reactions` has a row for each of `rows` but the supports', which `wrenches` has."""
        at, effects, world = self.at, self.effects, self.robot.mechanism.world
        moving = column([at.positions, at.velocities])
        changing = column([at.position_rates, accelerations])
        wrenches = [
            *wrenches,
            *applied_wrenches(at.motion, effects.loads if self.robot.loads else ()),
        ]
        driven = self.driven - self.supporting
        efforts = entries(reactions)[driven - len(self.servos) : driven]
        frictions = zip(effects.frictions.values(), entries(reactions)[driven:], strict=True)
        return {
            ENERGY: at.motion.energy(world.gravity)
            + effects.energy
            + effects.rotor_energy(at.motion),
            **{signal: effort for (_, _, signal), effort in zip(self._held, efforts, strict=True)},
            **contacts,
            **effects.outputs,
            **{signal: effort for (_, signal), effort in frictions},
            **joint_loads(self.robot, at.motion, moving, changing, wrenches, reactions),
        }

    def _servo_row(self, servo: HeldRate) -> Constraint:
        motion, states = self.at.motion, self.symbols.element_state
        return Constraint(
            f"the rate of {servo.joint!r}",
            motion.rates[servo.joint] - servo.rate,
            None
            if servo.position is None or servo.limit < math.inf
            else motion.joints[servo.joint] - servo.position,
            feedforward=ca.densify(ca.jacobian(servo.rate, states) @ self.state_rates),
        )
