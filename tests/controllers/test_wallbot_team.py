import numpy as np
import pytest

from cosim.base.errors import InputError
from cosim.controllers.wallbot.team.planning import cover, lanes, route
from cosim.scenario.toml.team import load_any
from cosim.simulation.team.loop import simulate_team

HALFWAY = [
    {"actuator": f"{side}_wheel", "at": 6.5, "effectiveness": 0} for side in ("left", "right")
]
BRAKES = {f"actuators.{side}_wheel.mode": "rate" for side in ("left", "right")}


def run(changes, plant="exact"):
    return simulate_team(load_any("wallbot/team", changes), plant)


@pytest.mark.parametrize("seed", range(4))
def test_every_point_is_in_one_spot_of_one_robots_route(seed):
    random = np.random.default_rng(seed)
    points = random.uniform((-0.9, -0.2), (0.9, 0.2), (400, 2))
    spots, held = cover(points, 0.03, np.array([1.0, 1.0]), None, 0.0)
    assert sorted(np.concatenate(held)) == list(range(len(points)))
    for spot, own in zip(spots, held, strict=True):
        assert np.linalg.norm(points[own] - spot, axis=1).max() <= 0.03
    owners = lanes(spots, [-0.9, -0.3, 0.3], 1.0, 0.36)
    assert (np.diff(owners[np.argsort(spots[:, 0])]) >= 0).all()
    assert np.bincount(owners) / len(spots) == pytest.approx([1 / 3] * 3, abs=0.06)
    own = spots[owners == 1]
    assert sorted(route(own, np.zeros(2), 0.3)) == list(range(len(own)))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ink": None}, r"Add \[ink\]"),
        ({"robots.b.initial.x": -0.55}, "no room to turn"),
        ({"ink.camera.resolution": "50 mm"}, "20 mm or less"),
    ],
)
def test_a_task_that_the_controller_cannot_do_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        load_any("wallbot/team", changes)


@pytest.mark.slow
def test_three_robots_are_over_2_4_times_as_fast_as_one():
    three = run({}, "engine").metrics
    one = run({"robots.b": None, "robots.c": None, "expect": None, "duration": 40}).metrics
    assert three["least_distance"] > 0.1
    assert one["erased_time_99"] > 2.4 * three["erased_time_99"]


@pytest.mark.slow
def test_the_others_take_over_from_one_that_rolls_off_the_board():
    team = run({"robots.b.faults": HALFWAY, "duration": 21})
    assert [own.stop.reason for own in team.robots.values()] == ["finished", "fell", "finished"]
    assert team["erased"][team.t <= 7.5][-1] < 0.7
    assert team.metrics["erased_final"] > 0.99
    assert team.metrics["least_distance"] > 0.1


@pytest.mark.slow
def test_the_others_wipe_round_one_that_its_brakes_hold():
    team = run({"robots.b.faults": HALFWAY, "duration": 21} | BRAKES, "engine")
    assert np.ptp(team["b.y"][team.t > 7.5]) < 1e-3
    assert team.metrics["erased_final"] > 0.99
    assert team.metrics["least_distance"] > 0.01
