"""Steps the engine through one control period, applying motors and force laws at every step."""

import struct
from collections.abc import Callable, Sequence

import casadi as ca

from cosim.engine.client import bullet
from cosim.engine.layout import Layout
from cosim.engine.state import Reported
from cosim.engine.world import EngineWorld
from cosim.mechanism.actuators import Motor
from cosim.mechanism.description import Mechanism
from cosim.mechanism.forces import Load, loads
from cosim.mechanism.pose import ORIGIN
from cosim.mechanism.urdf_writer import UNLIMITED
from cosim.signals import Scalar
from cosim.symbolic import Buffered, column, constant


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

        applied = column(outputs)
        parts = (reported.pose, reported.twist, reported.joints)
        self._reads = [bool(part.numel()) and ca.depends_on(applied, part) for part in parts]
        needed = column([count, *(p for p, read in zip(parts, self._reads, strict=True) if read)])
        self._laws = Buffered([needed, column([commands, outside, before])], [applied])
        self._pack_state = struct.Struct(f"{needed.numel()}d").pack_into
        self._pack_inputs = struct.Struct(f"{2 * len(actuators) + outside.numel()}d").pack_into

    def attach(self, world: EngineWorld) -> None:
        self._world = world
        self._joints = list(world.joints.values())
        self._torque_joints = [world.joints[motor.name] for motor in self._torque_motors]
        self._servo_joints = [world.joints[servo.name] for servo in self._servos]
        self._servo_limits = [min(servo.limit, UNLIMITED) for servo in self._servos]
        self._abrupt_joints = [world.joints[name] for name in self.abrupt]
        self._pushed = [(world.index[f"body{body}"], part) for body, part in self._forces]
        self._twisted = [(world.index[f"body{body}"], part) for body, part in self._torques]

    def advance(
        self, inputs: Sequence[float], levels: Sequence[float], watch: Callable[[], None] | None
    ) -> float:
        """Step through a period, calling `watch` after each step.

        Return the abrupt servos' mean power [W] over it.
        """
        robot, client = self._world.robot, self._world.client
        state, held = (array.data for array in self._laws.inputs)
        self._pack_inputs(held, 0, *inputs, *levels)
        # This loop runs thousands of times per simulated second, so all it uses is local.
        pack, run, results = self._pack_state, self._laws.run, self._laws.outputs[0].tolist
        reads_pose, reads_twist, reads_joints = self._reads
        torque_joints, servo_joints = self._torque_joints, self._servo_joints
        pushed, twisted, abrupt = self._pushed, self._twisted, self._abrupt_joints
        first_servo = len(torque_joints)
        torques, rates = slice(first_servo), slice(first_servo, first_servo + len(servo_joints))
        set_motors, step, frame = (
            bullet.setJointMotorControlArray,
            bullet.stepSimulation,
            bullet.LINK_FRAME,
        )
        power = 0.0
        for count in range(self._steps):
            values: tuple[float, ...] = ()
            if reads_pose:
                position, attitude = bullet.getBasePositionAndOrientation(robot, client)
                values = position + attitude
            if reads_twist:
                velocity, spin = bullet.getBaseVelocity(robot, client)
                values += velocity + spin
            if reads_joints:
                for joint in bullet.getJointStates(robot, self._joints, client):
                    values += (joint[0], joint[1], joint[3])
            pack(state, 0, count, *values)
            run()
            applied = results()
            if torque_joints:
                set_motors(
                    robot,
                    torque_joints,
                    bullet.TORQUE_CONTROL,
                    forces=applied[torques],
                    physicsClientId=client,
                )
            if servo_joints:
                set_motors(
                    robot,
                    servo_joints,
                    bullet.VELOCITY_CONTROL,
                    targetVelocities=applied[rates],
                    forces=self._servo_limits,
                    physicsClientId=client,
                )
            for link, part in pushed:
                bullet.applyExternalForce(robot, link, applied[part], ORIGIN, frame, client)
            for link, part in twisted:
                bullet.applyExternalTorque(robot, link, applied[part], frame, client)
            step(client)
            if watch:
                watch()
            if abrupt:
                power += sum(j[1] * j[3] for j in bullet.getJointStates(robot, abrupt, client))
        return power / self._steps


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
