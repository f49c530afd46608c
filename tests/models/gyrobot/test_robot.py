import numpy as np
import pytest
from machines import run

from cosim.base.errors import InputError
from cosim.mechanism.constraints import constraints
from cosim.models.gyrobot.parameters import GyrobotParameters
from cosim.models.gyrobot.robot import Gyrobot
from cosim.robot.measurements import motion_of, starting_point
from cosim.symbolic.expressions import column, evaluate


@pytest.mark.parametrize("seed", range(5))
def test_any_start_is_kept_and_rolls(seed):
    robot, rng = Gyrobot(), np.random.default_rng(seed)
    initial = {name: rng.uniform(-0.4, 0.4) for name in robot.settable} | {"heading": 3.0 * seed}
    y = starting_point(robot, initial)
    assert {name: y[name] for name in initial} == pytest.approx(initial)
    rows = constraints(robot.mechanism, motion_of(robot, robot.configure(y)))
    misses = column([*(row.velocity for row in rows), rows[2].position])
    assert np.abs(evaluate(misses)).max() < 1e-12


@pytest.mark.parametrize("plant", ["linear", "published", "exact", "engine"])
def test_it_leans_against_the_tilt_and_steers_into_the_lean(plant):
    y = run(Gyrobot(), plant, {"speed": 4.27}, 1.0, [0.0, 0.1])
    assert y["tilt"][-1] == pytest.approx(0.098, abs=1e-3)
    assert y["lean"][-1] < -0.03 and y["heading"][-1] > 0.03


@pytest.mark.parametrize("change", [{"crown_radius": 0.2}, {"hang": 0.15}, {"tilt_limit": 27}])
def test_an_impossible_machine_is_refused(change):
    with pytest.raises(InputError, match=next(iter(change))):
        Gyrobot(GyrobotParameters(**change))
