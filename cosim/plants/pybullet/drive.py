"""Steps the engine through one control period, applying motors and force laws at every step."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import casadi as ca

from cosim.base.signals import Scalar
from cosim.mechanism.actuators import Motor
from cosim.mechanism.description import Mechanism
from cosim.mechanism.forces import Load
from cosim.mechanism.loading import loads
from cosim.mechanism.pose import ORIGIN
from cosim.mechanism.urdf_writer import UNLIMITED
from cosim.plants.bullet import bullet
from cosim.plants.pybullet.layout import Layout
from cosim.plants.pybullet.state import Reported
from cosim.plants.pybullet.world import EngineWorld
from cosim.symbolic.expressions import Buffered, column, constant, packer

# Takes the engine's state in the order of `Reported`, the inputs, the actuators' levels and what to
# call after each step. Steps through a period, and returns the abrupt servos' mean power [W].
Advance: TypeAlias = Callable[
    [Sequence[float], Sequence[float], Sequence[float], Callable[[], None] | None], float
]

_MOST_PLANNED = 100  # steps, beyond which a period's loads take too long to write out


def lagged(level: Scalar, command: Scalar, lag: float, elapsed: Scalar) -> Scalar:
    """A first-order lag's output, `elapsed` seconds after it was `level`."""
    return command + (level - command) * ca.exp(-elapsed / lag) if lag else command


class Drive:
    def __init__(self, mechanism: Mechanism, layout: Layout, step: float, period: float) -> None:
        self._steps = round(period / step)
        actuators, reported = mechanism.actuators, Reported(layout)
        commands, before = ca.SX.sym("u", len(actuators)), ca.SX.sym("level", len(actuators))
        count, outside = ca.SX.sym("count"), ca.SX.sym("w", 3 * len(mechanism.disturbances))

        def levels(share: float) -> dict[str, Scalar]:
            elapsed = (count + share) * step
            return {
                a.name: lagged(before[i], commands[i], a.lag, elapsed)
                for i, a in enumerate(actuators)
            }

        # A force acts through the whole step; a servo's target is for the end of it.
        during, after = levels(0.5), levels(1.0)
        motors = [motor for motor in actuators if isinstance(motor, Motor)]
        self._torque_motors = [motor for motor in motors if motor.mode == "torque"]
        self._servos = [motor for motor in motors if motor.mode == "rate"]
        # A servo this quick does most of its work between samples.
        self.abrupt = [servo.name for servo in self._servos if servo.lag < 2 * period]
        if mechanism.world.obstacles:
            # So does any motor that holds its rate through an impact.
            self.abrupt = [servo.name for servo in self._servos]
            self.abrupt += [j.name for j in layout.tree.joints if j.held_rate is not None]
        outputs = [during[motor.name] for motor in self._torque_motors]
        outputs += [after[servo.name] for servo in self._servos]
        self._forces: list[tuple[int, slice]] = []
        self._torques: list[tuple[int, slice]] = []
        for body, wrench in _wrenches(
            loads(mechanism, reported.motion, during, outside), layout, reported
        ).items():
            for targets, vector in zip((self._forces, self._torques), wrench, strict=True):
                if not vector.is_zero():
                    targets.append((body, slice(len(outputs), len(outputs) + 3)))
                    outputs += [vector[0], vector[1], vector[2]]

        applied, held = column(outputs), column([commands, outside, before])
        parts = (reported.pose, reported.twist, reported.joints)
        self._reads = [bool(part.numel()) and ca.depends_on(applied, part) for part in parts]
        # Loads that depend on time alone, as a rotor's do, are found for a whole period at once.
        self._planned = not (motors or self.abrupt or any(self._reads))
        self._planned &= self._steps <= _MOST_PLANNED
        if self._planned:
            plan = (ca.substitute(applied, count, ca.SX(k)) for k in range(self._steps))
            self._laws = Buffered([held], [column(plan)]).compile()
        else:
            base = column([count, reported.pose, reported.twist])
            self._laws = Buffered([held, base, reported.joints], [applied]).compile()

    def attach(self, world: EngineWorld) -> Advance:
        # What these return runs thousands of times per simulated second, so all it uses is bound
        # beforehand, and PyBullet gets its arguments by position, which halves the cost of a call.
        return self._following_plan(world) if self._planned else self._following_state(world)

    def _following_plan(self, world: EngineWorld) -> Advance:
        robot, client, frame = world.robot, world.client, bullet.LINK_FRAME
        push, twist, step = (
            bullet.applyExternalForce,
            bullet.applyExternalTorque,
            bullet.stepSimulation,
        )
        hold, held = packer(self._laws.inputs[0])
        shape = self._steps, len(self._forces) + len(self._torques), 3
        run, vectors = self._laws.run, self._laws.outputs[0].reshape(shape).tolist
        pushed, twisted = (
            [(world.index[f"body{body}"], part.start // 3) for body, part in targets]
            for targets in (self._forces, self._torques)
        )

        def advance(
            state: Sequence[float],
            inputs: Sequence[float],
            levels: Sequence[float],
            watch: Callable[[], None] | None,
        ) -> float:
            hold(held, 0, *inputs, *levels)
            run()
            for applied in vectors():
                for link, index in pushed:
                    push(robot, link, applied[index], ORIGIN, frame, client)
                for link, index in twisted:
                    twist(robot, link, applied[index], frame, client)
                step(client)
                if watch:
                    watch()
            return 0.0

        return advance

    def _following_state(self, world: EngineWorld) -> Advance:
        robot, client, frame = world.robot, world.client, bullet.LINK_FRAME
        push, twist, step = (
            bullet.applyExternalForce,
            bullet.applyExternalTorque,
            bullet.stepSimulation,
        )
        get_pose, get_twist = bullet.getBasePositionAndOrientation, bullet.getBaseVelocity
        get_joints, set_motor = bullet.getJointStates, bullet.setJointMotorControl2
        by_torque, by_rate = bullet.TORQUE_CONTROL, bullet.VELOCITY_CONTROL
        hold, held = packer(self._laws.inputs[0])
        pack_base, packed = packer(self._laws.inputs[1])
        pack_joints, packed_joints = packer(self._laws.inputs[2])
        run, results, steps = self._laws.run, self._laws.outputs[0].tolist, self._steps
        reads_pose, reads_twist, reads_joints = self._reads
        numbers, nothing = tuple(world.joints.values()), [0.0] * 3
        motors = [(world.joints[motor.name], i) for i, motor in enumerate(self._torque_motors)]
        servos = [
            (world.joints[servo.name], i, min(servo.limit, UNLIMITED))
            for i, servo in enumerate(self._servos, len(motors))
        ]
        abrupt = [world.joints[name] for name in self.abrupt]
        pushed, twisted = (
            [(world.index[f"body{body}"], part) for body, part in targets]
            for targets in (self._forces, self._torques)
        )

        def advance(
            state: Sequence[float],
            inputs: Sequence[float],
            levels: Sequence[float],
            watch: Callable[[], None] | None,
        ) -> float:
            hold(held, 0, *inputs, *levels)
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
                pack_base(packed, 0, count, x, y, z, qx, qy, qz, qw, vx, vy, vz, wx, wy, wz)
                if reads_joints:
                    pack_joints(packed_joints, 0, *joints)
                run()
                applied = results()
                # Target position, target rate, effort, then PyBullet's default gains and top rate.
                for joint, i in motors:
                    set_motor(robot, joint, by_torque, 0.0, 0.0, applied[i], 0.1, 1.0, -1.0, client)
                for joint, i, limit in servos:
                    set_motor(robot, joint, by_rate, 0.0, applied[i], limit, 0.1, 1.0, -1.0, client)
                for link, part in pushed:
                    if (force := applied[part]) != nothing:
                        push(robot, link, force, ORIGIN, frame, client)
                for link, part in twisted:
                    if (torque := applied[part]) != nothing:
                        twist(robot, link, torque, frame, client)
                step(client)
                if watch:
                    watch()
                if abrupt:
                    for _, rate, _, effort in get_joints(robot, abrupt, client):
                        power += rate * effort
            return power / steps

        return advance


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
