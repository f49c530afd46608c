import math

import numpy as np
import pytest

import cosim
from cosim.base.errors import InputError
from cosim.models.wallbot.parameters import WallbotParameters
from cosim.models.wallbot.robot import Wallbot
from cosim.robot.measurements import motion_of, starting_point
from cosim.symbolic.expressions import column, evaluate


def test_configure_inverts_measure_off_the_board_too():
    robot = Wallbot()
    values = np.random.default_rng(0).uniform(-1, 1, len(robot.signals))
    y = robot.reading(values.tolist())
    measured = robot.measure(motion_of(robot, robot.configure(y)))
    own = [name for name in dict(y) if not name.startswith("com_")]
    assert evaluate(column(measured[n] for n in own)) == pytest.approx([y[n] for n in own])


def test_the_links_add_up_to_the_stated_centre_of_mass():
    robot = Wallbot(WallbotParameters(com_height=0.04))
    initial = {"x": 0.3, "heading": 2.0}
    motion, y = motion_of(robot, robot.place(initial)), starting_point(robot, initial)
    moment = sum(
        link.inertia.mass * evaluate(motion.link(link.name).point(link.inertia.com))
        for link in robot.mechanism.links
    )
    assert moment / 0.6 == pytest.approx([y.com_x, y.com_y, 0.04])


@pytest.mark.parametrize("changes", [{}, {"com_offset": -0.01, "wheel_mass": 0.07, "track": 0.12}])
def test_the_published_model_is_the_exact_one(changes):
    overrides = {f"parameters.{name}": value for name, value in changes.items()} | {
        "duration": 0.2,
        "parameters.eraser_damping": 0.8,
        "initial.turn_rate": 2.0,
        "controller.use": "open-loop",
        "controller.steps": [{"at": 0, "left_wheel_torque": 0.08, "right_wheel_torque": 0.03}],
    }
    exact, published = (
        cosim.run("wallbot/coast", plant=plant, overrides=overrides).runs[plant]
        for plant in ("exact", "published")
    )
    assert exact.duration == 0.2
    for name in ("energy", *(signal.name for signal in Wallbot.signals)):
        np.testing.assert_allclose(published[name], exact[name], atol=1e-8, err_msg=name)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"path.height": 4.0}, "path reaches .* off the board"),
        ({"initial.x": -1.15}, "left wheel starts at .* off the board"),
        ({"parameters.wheel_mass": 0.3}, "twice wheel_mass"),
        ({"parameters.yaw_inertia": 1e-3}, "yaw_inertia must be more than 0.001116"),
        ({"path": None, "expect": None}, "needs a path"),
        ({"actuators.left_wheel.mode": "rate", "tolerance.published": None}, "commands torques"),
    ],
)
def test_the_impossible_is_refused_before_the_run(changes, message):
    with pytest.raises(InputError, match=message):
        cosim.run("wallbot/figure8", overrides=changes)


def test_it_falls_when_driven_over_the_top_edge():
    steps = [{"at": 0, "left_wheel_torque": 0.1, "right_wheel_torque": 0.1}]
    overrides = {"initial.y": 1.75, "initial.heading": math.pi / 2, "engine.step": 0.001}
    overrides |= {"controller.use": "open-loop", "controller.steps": steps}
    run = cosim.run("wallbot/coast", overrides=overrides).runs["engine"]
    assert run.stop.reason == "fell"
    assert run["y"][-1] > 1.8
