import math

import pytest

from cosim.base.errors import InputError
from cosim.control.controller import Setup
from cosim.controllers.open_loop import OpenLoop
from cosim.models.gyrobot.robot import Gyrobot
from cosim.robot.measurements import starting_point


@pytest.fixture(scope="module")
def setup():
    robot = Gyrobot()
    return Setup(robot, 0.3, 2.0, starting_point(robot, {}))


def test_inputs_start_at_zero_and_hold_until_named_again(setup):
    steps = [{"at": "300 ms", "tilt_rate_command": "180 deg/s"}, {"at": 0.9, "drive_torque": 2}]
    controller = OpenLoop(setup, steps)
    commands = [controller.command(tick * 0.3, setup.start) for tick in range(4)]
    assert commands == [(0, 0), (0, math.pi), (0, math.pi), (2, math.pi)]


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ({"at": 0}, "list of tables"),
        ([{"drive_torque": 1}], "no time"),
        ([{"at": 0, "drive_torq": 1}], "'drive_torque'"),
        ([{"at": 1}, {"at": 1}], "step 2 .* later"),
        ([{"at": 0, "drive_torque": "1 kg"}], "wrong kind of unit"),
    ],
)
def test_bad_steps_are_refused(setup, steps, message):
    with pytest.raises(InputError, match=message):
        OpenLoop(setup, steps)
