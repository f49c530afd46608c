import math

import pytest

from cosim.models.qball2.robot import QBall
from cosim.plants.analytic.linearised import expansion_of, linearised_model
from cosim.plants.analytic.models import build_model, design_model
from cosim.plants.analytic.plant import ModelPlant
from cosim.plants.protocol import Halt
from cosim.robot.measurements import starting_point

PERIOD = 0.01
ROBOT = QBall()
HOVER = ROBOT.parameters.hover_command


def started(name, **initial):
    start = starting_point(ROBOT, initial)
    if name == "linearised":
        model = linearised_model(
            ROBOT, expansion_of(design_model(ROBOT, "exact", start), start), None
        )
    else:
        model = build_model(ROBOT, name, start)
    plant = ModelPlant(model, PERIOD, 1e-10)
    plant.reset(start)
    return plant


def held(plant, commands, seconds):
    for _ in range(round(seconds / PERIOD)):
        plant.advance(commands)
    return ROBOT.reading(plant.observe()[: len(ROBOT.measurements)])


@pytest.mark.parametrize("name", ["exact", "published", "linear", "linearised"])
def test_a_model_stands_lifts_off_when_thrust_passes_weight_and_ends_on_landing(name):
    plant = started(name)
    y = held(plant, [0.5] * 4, 0.08)
    assert (y.z, y.vz) == pytest.approx((0.3, 0), abs=1e-12)
    assert y.front_level == pytest.approx(0.5 * (1 - math.exp(-15 * 0.08)))

    flown = 0.3 + math.log(1 - HOVER / 0.5) / 15
    climb = 9.81 * (0.5 / HOVER - 1) * (flown - (1 - math.exp(-15 * flown)) / 15)
    assert held(plant, [0.5] * 4, 0.22).vz == pytest.approx(climb, abs=1e-8)

    with pytest.raises(Halt, match="touched the floor") as halt:
        held(plant, [0.0] * 4, 1)
    assert halt.value.reason == "outside_model"


def test_uneven_thrust_lifts_it_only_once_every_foot_would_rise():
    commands = [0.55, 0.45, 0.5, 0.5]
    y = held(started("exact"), commands, 0.3)
    assert y.z > 0.32
    assert y.pitch < -0.05


@pytest.mark.parametrize("initial", [{"roll": 0.05}, {"roll": 1.5}, {"vx": 0.1}])
def test_a_robot_that_would_tip_or_slide_is_not_held(initial):
    with pytest.raises(Halt, match="touched the floor"):
        held(started("exact", **initial), [0.0] * 4, PERIOD)
