"""Computed torque, for any fully actuated robot on a fixed base."""

from typing import Annotated

import numpy as np

from cosim.base.errors import InputError
from cosim.base.signals import Array, Reading
from cosim.base.summaries import some
from cosim.control.controller import Setup
from cosim.controllers.joints.drives import Drives, checked_bandwidth
from cosim.controllers.joints.inverse_dynamics import InverseDynamics

_FASTEST = 0.4  # of the control rate in Hz, as a bandwidth in rad/s


class ComputedTorque:
    """Cancels the model's dynamics, so that each joint's error has all its poles at −`bandwidth`.

    With `integral` there are three poles, and a load that the model lacks leaves no lasting error.
    """

    def __init__(
        self,
        setup: Setup,
        bandwidth: Annotated[float, "rad/s"] | None = None,
        integral: bool = False,
    ) -> None:
        if setup.robot.mechanism.world.floating:
            raise InputError(
                "computed-torque needs an actuator for every freedom, and this robot's base is "
                'free. Set world = "fixed", or use tracking-lqr.'
            )
        self._drives = drives = Drives(setup, "computed-torque")
        if servos := [n for n, a in zip(drives.names, drives.per_effort, strict=True) if not a]:
            raise InputError(
                f"the rate servo of {servos[0]!r} takes no torque. Set actuators.{servos[0]}.mode "
                '= "torque", or use joint-pid.'
            )
        self._model = InverseDynamics(setup.robot, drives.elements, setup.start)
        if self._model.free:
            raise InputError(
                "computed-torque needs an actuator for every freedom, and this robot is "
                f"under-actuated: nothing drives {some(self._model.free)}. Add [actuators.JOINT], "
                "list the joint under `locked`, or use tracking-lqr."
            )
        pole = checked_bandwidth(bandwidth, _FASTEST / setup.period)
        self.tunable = {("bandwidth",): (float(pole), "rad/s", "joints' bandwidth")}
        # From the error, its integral and its rate to an acceleration.
        self._kp, self._ki, self._kd = (
            (3 * pole**2, pole**3, 3 * pole) if integral else (pole**2, 0.0, 2 * pole)
        )
        self._period = setup.period
        mass = self._model.inertia(self._model.state(setup.start), drives.read(setup.start)[0])
        kp, ki, kd = (k * drives.per_effort[:, None] * mass for k in (self._kp, self._ki, self._kd))
        note = "These hold at the start, and follow the inertia. The model's own efforts are added."
        self.feedback_gains = drives.gains(kp, ki, kd, note)
        self.reset()

    def reset(self) -> None:
        self._sum = np.zeros(len(self._drives.names))

    def command(self, t: float, y: Reading) -> Array:
        drives, model = self._drives, self._model
        (position, rate), (now, midway) = drives.read(y), drives.wanted(t)
        error = now[0] - position
        asked = midway[2] + self._kp * error + self._ki * self._sum + self._kd * (now[1] - rate)
        # The command is held, so it should suit the middle of the period.
        state = model.advanced(model.state(y), asked, self._period / 2)
        command = drives.command(model.efforts(state, asked, midway[1]), midway[0], midway[1])
        # One joint at its limit throws all the others off.
        if self._ki and not drives.saturation(command, position, rate).any():
            self._sum += error * self._period
        return drives.all_inputs(command)
