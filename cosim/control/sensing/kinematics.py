"""The built-in estimator's model: each coordinate has constant acceleration, plus white jerk.

The coordinates are the root's attitude and position in world axes, if it floats, then the joints.
The estimate is a quaternion, then the coordinates, their rates and their accelerations, then six
biases per IMU. Its error has the same entries without the quaternion. The attitude's three
coordinates are a turn still to be applied to the quaternion, and are zero in the estimate.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import casadi as ca
import numpy as np

from cosim.base.signals import Array, Column, Matrix, Reading
from cosim.control.sensing.sensors import Imu, Instant, Level, Sensor
from cosim.mechanism.constraints import constraints
from cosim.mechanism.kinematics import Motion, State
from cosim.robot.interface import Robot
from cosim.robot.measurements import motion_of
from cosim.symbolic.expressions import (
    column,
    constant,
    entries,
    evaluate,
    quaternion_product,
    rotation_from_quaternion,
)

_NOISE_FLOOR = 1e-6  # the least standard deviation, which keeps the filter well conditioned
# The same for a gyro [rad/s] and an accelerometer [m/s²]. Their readings are far from linear in the
# state, and a filter that took them as exact would chase its own linearisation and diverge.
_IMU_NOISE_FLOOR = (1e-4,) * 3 + (1e-2,) * 3


@dataclass(frozen=True)
class Tuning:
    """Standard deviations. An agility is that of the change of acceleration in one second."""

    linear_agility: float = 5.0  # [m/s²]
    angular_agility: float = 50.0  # [rad/s²]
    joint_agility: float = 100.0  # [rad/s²] or [m/s²]
    gyro_bias: float = 0.02  # [rad/s]
    accelerometer_bias: float = 0.2  # [m/s²]
    slip: float = 0.01  # [m/s] at a wheel or skid
    lift: float = 0.001  # [m]
    rolling: bool = True


@dataclass(frozen=True)
class Observation:
    """A measurement's or constraint's innovation, which is zero on average, and its variances."""

    innovation: Column
    variances: list[float]
    sensor: int | None = None  # none for a constraint, which holds at every tick


class Kinematics:
    def __init__(
        self, robot: Robot, sensors: Sequence[Sensor], period: float, tuning: Tuning
    ) -> None:
        self.robot, self.sensors, self.period, self.tuning = robot, sensors, period, tuning
        self.joints = [joint.name for joint in robot.mechanism.movable_joints]
        self.base = 6 if robot.mechanism.world.floating else 0
        self.count = self.base + len(self.joints)
        self._imus = [sensor.name for sensor in sensors if isinstance(sensor, Imu)]
        self.size = 3 * self.count + 6 * len(self._imus)

    def initial(self, start: Reading) -> Array:
        state = self.robot.configure(start)
        pose = [0, 0, 0, state.position] if self.base else []
        twist = [state.angular_velocity, state.velocity] if self.base else []
        pose += [state.joints[name] for name in self.joints]
        twist += [state.rates[name] for name in self.joints]
        known = evaluate(column([state.quaternion, *pose, *twist]))
        return np.pad(known, (0, 4 + self.size - len(known)))

    def corrected(self, estimate: Column, error: Column) -> Column:
        """The estimate with an error state added to it."""
        if not self.base:
            return column([estimate[:4], estimate[4:] + error])
        # The series of tan(θ/2) / θ, which unlike the function has a derivative at zero.
        half = error[:3] * (0.5 + ca.sumsqr(error[:3]) / 24)
        turned = quaternion_product(column([1, half]), estimate[:4])
        return column([turned / ca.norm_2(turned), 0, 0, 0, estimate[7:] + error[3:]])

    def transition(self, time: float) -> Array:
        matrix, moving = np.eye(self.size), 3 * self.count
        steps = np.array([[1, time, time**2 / 2], [0, 1, time], [0, 0, 1]])
        matrix[:moving, :moving] = np.kron(steps, np.eye(self.count))
        return matrix

    def attitude_transition(self, estimate: Column) -> Matrix:
        """The attitude's rows of one period's transition, which allow for the body turning."""
        rows = constant(self.transition(self.period)[:3])
        if self.base:
            turn = estimate[4 + self.count : 7 + self.count] * self.period
            midway = rotation_from_quaternion(column([1, turn / 4]))
            rows = midway @ ca.horzcat(midway, rows[:, 3:])
        return rows

    def propagated(self, estimate: Column, time: float) -> Column:
        change = ca.sparsify(ca.DM(self.transition(time) - np.eye(self.size)))
        return self.corrected(estimate, ca.densify(change @ estimate[4:])) if time else estimate

    def motion(self, estimate: Column) -> Motion:
        pose, twist = estimate[4 : 4 + self.count], estimate[4 + self.count : 4 + 2 * self.count]
        state = State(
            joints=dict(zip(self.joints, entries(pose)[self.base :], strict=True)),
            rates=dict(zip(self.joints, entries(twist)[self.base :], strict=True)),
        )
        if self.base:
            state = replace(state, quaternion=estimate[:4], position=pose[3:6])
            state = replace(state, angular_velocity=twist[:3], velocity=twist[3:6])
        return motion_of(self.robot, state)

    def covariances(self) -> tuple[Array, Array]:
        """The initial covariance, and the process noise of one period."""
        tuning, t, moving = self.tuning, self.period, 3 * self.count
        root = [tuning.angular_agility] * 3 + [tuning.linear_agility] * 3
        agility = np.square(root[: self.base] + [tuning.joint_agility] * len(self.joints))
        white_jerk = [
            [t**5 / 20, t**4 / 8, t**3 / 6],
            [t**4 / 8, t**3 / 3, t**2 / 2],
            [t**3 / 6, t**2 / 2, t],
        ]
        added = np.zeros((self.size, self.size))
        added[:moving, :moving] = np.kron(white_jerk, np.diag(agility))
        biases = np.square([tuning.gyro_bias] * 3 + [tuning.accelerometer_bias] * 3)
        first = [np.zeros(2 * self.count), agility, np.tile(biases, len(self._imus))]
        return np.diag(np.concatenate(first)), added

    def observations(self, estimate: Column, samples: Sequence[Column]) -> list[Observation]:
        """Compare each sample with the estimate propagated back to when the sample was taken."""
        found = []
        for index, (sensor, sample) in enumerate(zip(self.sensors, samples, strict=True)):
            if isinstance(sensor, Level):
                continue
            ages = (sensor.delay, sensor.delay + sensor.every)
            now, before = (
                self.motion(self.propagated(estimate, -age * self.period)) for age in ages
            )
            innovation = sensor.innovation(sample, Instant(now, before, {}))
            variances = [channel.variance + _NOISE_FLOOR**2 for channel in sensor.channels]
            if isinstance(sensor, Imu):
                variances = np.maximum(variances, np.square(_IMU_NOISE_FLOOR)).tolist()
                first = 4 + 3 * self.count + 6 * self._imus.index(sensor.name)
                innovation -= estimate[first : first + 6]
            found.append(Observation(innovation, variances, index))
        return found + self._constraints(self.motion(estimate))

    def _constraints(self, motion: Motion) -> list[Observation]:
        mechanism, tuning = self.robot.mechanism, self.tuning
        contacts = 3 * len(mechanism.wheels) + len(mechanism.skids)
        found = []
        for index, row in enumerate(constraints(mechanism, motion)):
            if index < contacts and not tuning.rolling:
                continue
            slip, lift = (tuning.slip, tuning.lift) if index < contacts else (1e-3, 1e-5)
            found.append(Observation(row.velocity, [slip**2 + _NOISE_FLOOR**2]))
            if row.position is not None:
                found.append(Observation(row.position, [lift**2 + _NOISE_FLOOR**2]))
        return found

    def jacobian(self, expression: Column, estimate: Column) -> Matrix:
        """Differentiate an expression of the symbol `estimate` with respect to the error state."""
        error = ca.SX.sym("error", self.size)
        lift = ca.jacobian(self.corrected(estimate, error), error)
        return ca.jacobian(expression, estimate) @ ca.substitute(
            lift, error, ca.SX.zeros(self.size)
        )
