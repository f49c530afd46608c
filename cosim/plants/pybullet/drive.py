"""Applies a robot's elements at every step of a control period."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import casadi as ca

from cosim.base.errors import InputError
from cosim.base.signals import Array, Scalar
from cosim.mechanism.description import Mechanism
from cosim.mechanism.effects import Effects, advanced, lag_rates, slow_states, state_names
from cosim.mechanism.elements.element import HeldRate
from cosim.mechanism.forces import Load
from cosim.mechanism.pose import ORIGIN
from cosim.mechanism.urdf_writer import UNLIMITED
from cosim.plants.bullet import bullet
from cosim.plants.pybullet.joint_constraints import add_friction
from cosim.plants.pybullet.layout import Layout
from cosim.plants.pybullet.state import Reported
from cosim.plants.pybullet.world import EngineWorld
from cosim.symbolic.expressions import Buffered, column, constant, entries, function, packer
from cosim.symbolic.tape import numeric

# Takes the engine's state in the order of `Reported`, and the inputs. Goes through a period, and
# yields wherever the world is to take a step.
Period: TypeAlias = Callable[[Sequence[float], Sequence[float]], Iterator[None]]

_MOST_PLANNED = 100  # steps, beyond which a period's loads take too long to write out


@numeric
def steps_in(period: float, step: float) -> int:
    return round(period / step)


class ElementSymbols:
    """The elements' inputs and states as symbols, and their effects on the reported motion."""

    def __init__(self, mechanism: Mechanism, reported: Reported) -> None:
        self._mechanism, self.reported, self._names = mechanism, reported, state_names(mechanism)
        self.commands = ca.SX.sym("u", len(mechanism.actuators))
        self.outside = ca.SX.sym("w", 3 * len(mechanism.disturbances))
        self.states = ca.SX.sym("z", len(self._names))
        self.now = self.effects(self.states)
        rates = lag_rates(mechanism, self.levels(self.states), self.commands) | self.now.rates
        self._rates = column(rates[name] for name in self._names)

    def levels(self, states: Scalar) -> dict[str, Scalar]:
        names = (actuator.name for actuator in self._mechanism.actuators)
        commands = dict(zip(names, entries(self.commands), strict=True))
        return commands | dict(zip(self._names, entries(states), strict=True))

    def after(self, elapsed: float) -> Scalar:
        return advanced(self.states, self._rates, elapsed)

    def stepped(self, step: float) -> Scalar:
        """As `after`, with what the states do to each other taken at mid-step, as the loads are.

        A rotor that is a state then loses the momentum that its link gains.
        """
        if not self.now.rates:
            return self.after(step)
        half, rates = self.after(step / 2), self._rates
        slopes = ca.diag(ca.jacobian(rates, self.states))
        coupling = ca.substitute(rates, self.states, half) - rates - slopes * (half - self.states)
        # A battery that is empty by mid-step would stop draining, and so never get there.
        for name in slow_states(self._mechanism):
            coupling[self._names.index(name)] = 0
        held = ca.SX.sym("coupling", rates.numel())
        return ca.substitute(advanced(self.states, rates + held, step), held, column([coupling]))

    def effects(self, states: Scalar) -> Effects:
        return Effects(self._mechanism, self.reported.motion, self.levels(states), self.outside)

    def reacts(self, *values: Scalar) -> bool:
        """Whether these depend on the motion, be it through a state that does."""
        reported, both = self.reported, column(values)
        motion = column([reported.pose, reported.twist, reported.joints])
        pairs = zip(entries(self.states), entries(self._rates), strict=True)
        driven = [state for state, rate in pairs if ca.depends_on(rate, motion)]
        return bool(ca.depends_on(both, column([motion, *driven])))


class Drive:
    """`carried` holds the elements' states, then the net and the gross work [J] done so far.

    That is the work of loads which react to the motion, and so may change at every step.
    `abrupt_power` [W] is the abrupt servos' mean in the latest period.
    """

    def __init__(
        self,
        mechanism: Mechanism,
        layout: Layout,
        symbols: ElementSymbols,
        step: float,
        period: float,
        in_team: bool,
    ) -> None:
        self.abrupt_power = 0.0
        self._steps = steps_in(period, step)
        self._refreshes = any(layout.tree.placements[e.link][0] for e in mechanism.compliant)
        reported, states = symbols.reported, symbols.stepped(step)
        # A force acts through the whole step; a servo's target is for the end of it.
        during = at_end = symbols.now
        if states.numel():
            during, at_end = symbols.effects(symbols.after(step / 2)), symbols.effects(states)
        servos = [held for held, _, _ in at_end.held_rates]
        self._servos = [(servo.joint, servo.limit) for servo in servos]
        self.held = [servo.joint for servo in servos]
        for joint in layout.tree.joints:
            if self.held.count(joint.name) + (joint.held_rate is not None) > 1:
                raise InputError(f"two things hold the rate of joint {joint.name!r}. Remove one.")
        # A servo this quick does most of its work between samples.
        self.abrupt = [held.joint for held, by, _ in at_end.held_rates if by.lag < 2 * period]
        if mechanism.world.obstacles or in_team:
            # So does any motor that holds its rate through an impact.
            self.abrupt = self.held + [
                j.name for j in layout.tree.joints if j.held_rate is not None
            ]
        efforts: dict[str, Scalar] = {}
        for name, effort in during.efforts:
            efforts[name] = efforts.get(name, 0) + effort
        self._driven = list(efforts)
        outputs = [*efforts.values(), *(_target(s, reported, step) for s in servos)]
        self.armatures, self.has_friction = during.armatures, bool(during.frictions)
        self._frictions = {joint: len(outputs) + i for i, joint in enumerate(during.frictions)}
        outputs += [limit for limit, _ in during.frictions.values()]
        # By constraint, each friction's limit in the latest step; empty before the first.
        self._limits: dict[int, float] = {}
        self._forces: list[tuple[int, slice]] = []
        self._torques: list[tuple[int, slice]] = []
        for body, wrench in _wrenches(during.loads, layout, reported).items():
            for targets, vector in zip((self._forces, self._torques), wrench, strict=True):
                if not vector.is_zero():
                    targets.append((body, slice(len(outputs), len(outputs) + 3)))
                    outputs += [vector[0], vector[1], vector[2]]
        works = [power * step for power in _reactive_powers(symbols, during, reported)]
        totals = ca.SX.sym("work", 2)
        carried = column([symbols.states, totals])
        updated = column([states, totals + column([sum(works), sum(map(ca.fabs, works))])])
        applied, inputs = column(outputs), column([symbols.commands, symbols.outside])
        parts = (reported.pose, reported.twist, reported.joints)
        self._reads = [
            bool(part.numel()) and ca.depends_on(column([applied, updated]), part) for part in parts
        ]
        # Loads that depend on time alone, as a rotor's do, are found for a whole period at once.
        self._planned = not (
            efforts or self._servos or self._frictions or self.abrupt or any(self._reads)
        )
        # Nor is a battery's voltage, which is solved for at every step, quick to write out.
        self._planned &= self._steps <= _MOST_PLANNED and not slow_states(mechanism)
        if self._planned:
            one_step, plan, latest = function([inputs, carried], [applied, updated]), [], carried
            for _ in range(self._steps):
                loads, latest = one_step(inputs, latest)
                plan.append(loads)
            self._laws = Buffered([inputs, carried], [column(plan), latest]).compile()
        else:
            base = column([reported.pose, reported.twist])
            self._laws = Buffered(
                [inputs, carried, base, reported.joints], [applied, updated]
            ).compile()

    @property
    def carried(self) -> Array:
        return self._laws.inputs[1]

    def friction_efforts(self, client: int) -> list[float]:
        """In the latest step. PyBullet crashes if it is asked before the first."""
        if not self._limits:
            return [0.0] * len(self._frictions)
        # A constraint with no limit is skipped, and keeps its last effort.
        read = bullet.getConstraintState
        return [read(brake, client)[0] if limit else 0.0 for brake, limit in self._limits.items()]

    def attach(self, world: EngineWorld) -> Period:
        self.abrupt_power = 0.0
        # What these return runs thousands of times per simulated second, so all it uses is bound
        # beforehand, and PyBullet gets its arguments by position, which halves the cost of a call.
        return self._following_plan(world) if self._planned else self._following_state(world)

    def _following_plan(self, world: EngineWorld) -> Period:
        robot, client, frame = world.robot, world.client, bullet.LINK_FRAME
        push, twist = bullet.applyExternalForce, bullet.applyExternalTorque
        hold, held = packer(self._laws.inputs[0])
        carried, updated = self.carried.data, self._laws.outputs[1].data
        shape = self._steps, len(self._forces) + len(self._torques), 3
        run, vectors = self._laws.run, self._laws.outputs[0].reshape(shape).tolist
        pushed, twisted = (
            [(world.index[f"body{body}"], part.start // 3) for body, part in targets]
            for targets in (self._forces, self._torques)
        )

        def period(state: Sequence[float], inputs: Sequence[float]) -> Iterator[None]:
            hold(held, 0, *inputs)
            run()
            carried[:] = updated
            for applied in vectors():
                for link, index in pushed:
                    push(robot, link, applied[index], ORIGIN, frame, client)
                for link, index in twisted:
                    twist(robot, link, applied[index], frame, client)
                yield

        return period

    def _following_state(self, world: EngineWorld) -> Period:
        robot, client, frame = world.robot, world.client, bullet.LINK_FRAME
        push, twist = bullet.applyExternalForce, bullet.applyExternalTorque
        get_pose, get_twist = bullet.getBasePositionAndOrientation, bullet.getBaseVelocity
        get_joints, set_motor = bullet.getJointStates, bullet.setJointMotorControl2
        by_torque, by_rate = bullet.TORQUE_CONTROL, bullet.VELOCITY_CONTROL
        hold, held = packer(self._laws.inputs[0])
        carried, updated = self.carried.data, self._laws.outputs[1].data
        pack_base, packed = packer(self._laws.inputs[2])
        pack_joints, packed_joints = packer(self._laws.inputs[3])
        run, results, steps = self._laws.run, self._laws.outputs[0].tolist, self._steps
        reads_pose, reads_twist, reads_joints = self._reads
        numbers, nothing = tuple(world.joints.values()), [0.0] * 3
        motors = [(world.joints[name], i) for i, name in enumerate(self._driven)]
        servos = [
            (world.joints[name], i, min(limit, UNLIMITED))
            for i, (name, limit) in enumerate(self._servos, len(motors))
        ]
        refreshes, get_link = self._refreshes, bullet.getLinkState
        abrupt = [world.joints[name] for name in self.abrupt]
        brakes = [(add_friction(world, joint), i) for joint, i in self._frictions.items()]
        limits = self._limits = {}
        pushed, twisted = (
            [(world.index[f"body{body}"], part) for body, part in targets]
            for targets in (self._forces, self._torques)
        )

        def period(state: Sequence[float], inputs: Sequence[float]) -> Iterator[None]:
            hold(held, 0, *inputs)
            x, y, z, qx, qy, qz, qw, vx, vy, vz, wx, wy, wz, *joints = state
            power = 0.0
            for count in range(steps):
                if count:
                    if reads_pose:
                        (x, y, z), (qx, qy, qz, qw) = get_pose(robot, client)
                    if reads_twist:
                        (vx, vy, vz), (wx, wy, wz) = get_twist(robot, client)
                    if reads_joints:
                        joints = []
                        for position, rate, _, effort in get_joints(robot, numbers, client):
                            joints += position, rate, effort
                pack_base(packed, 0, x, y, z, qx, qy, qz, qw, vx, vy, vz, wx, wy, wz)
                if reads_joints:
                    pack_joints(packed_joints, 0, *joints)
                run()
                applied, carried[:] = results(), updated
                # Target position, target rate, effort, then PyBullet's default gains and top rate.
                for joint, i in motors:
                    set_motor(robot, joint, by_torque, 0.0, 0.0, applied[i], 0.1, 1.0, -1.0, client)
                for joint, i, limit in servos:
                    set_motor(robot, joint, by_rate, 0.0, applied[i], limit, 0.1, 1.0, -1.0, client)
                for brake, i in brakes:
                    if applied[i] != limits.get(brake):
                        limits[brake] = applied[i]
                        bullet.changeConstraint(brake, maxForce=applied[i], physicsClientId=client)
                if refreshes:
                    # PyBullet turns a load by its link's frame of a step ago, until this updates
                    # it. The load on a spinning tyre would otherwise drive or brake the robot.
                    get_link(robot, 0, 0, 1, client)
                for link, part in pushed:
                    if (force := applied[part]) != nothing:
                        push(robot, link, force, ORIGIN, frame, client)
                for link, part in twisted:
                    if (torque := applied[part]) != nothing:
                        twist(robot, link, torque, frame, client)
                yield
                if abrupt:
                    for _, rate, _, effort in get_joints(robot, abrupt, client):
                        power += rate * effort
            self.abrupt_power = power / steps

        return period


def _target(servo: HeldRate, reported: Reported, step: float) -> Scalar:
    """The rate for its motor. The engine moves a joint by that rate times the step."""
    if servo.position is None or servo.limit < UNLIMITED:
        return servo.rate
    return (servo.position - reported.motion.joints[servo.joint]) / step


def _reactive_powers(symbols: ElementSymbols, effects: Effects, reported: Reported) -> list[Scalar]:
    motion, powers = reported.motion, []
    for load in effects.loads:
        if symbols.reacts(load.force, load.torque):
            frame = motion.link(load.link)
            powers.append(ca.dot(column(load.in_world(frame)), load.twist(frame)))
    return powers + [u * motion.rates[joint] for joint, u in effects.efforts if symbols.reacts(u)]


def _wrenches(
    applied: Sequence[Load], layout: Layout, reported: Reported
) -> dict[int, tuple[Scalar, Scalar]]:
    """By body, the sum of its loads at its centre of mass and in its principal axes."""
    wrenches: dict[int, tuple[Scalar, Scalar]] = {}
    for load in applied:
        body, pose = layout.tree.placements[load.link]
        link = layout.centre(body).inverse() @ pose
        force, torque = (
            constant(link.rotation) @ vector
            for vector in load.in_link(reported.motion.link(load.link))
        )
        torque += ca.cross(constant(link.point(load.point)), force)
        total = wrenches.get(body, (constant(ORIGIN), constant(ORIGIN)))
        wrenches[body] = (total[0] + force, total[1] + torque)
    return wrenches
