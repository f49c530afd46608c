"""Sliding, impacts, stops and feet: `exact` against MuJoCo, and the engine against `exact`."""

import math
from pathlib import Path

import numpy as np
import pytest
from plants.differential.contact_machines import CASES, FLOOR, Case, cart, stool
from plants.differential.contact_peer import apart, in_mujoco
from pytest import approx
from scipy.spatial.transform import Rotation

import cosim
from cosim.scenario.toml.reader import load_scenario

slow = pytest.mark.slow


def ran(case, folder, plant):
    # The engine's error is of first order, and at its default step 2 % of the squat's tilt.
    overrides = {"engine.step": 6.25e-5} | ({"controller.use": case.commands} if case.law else {})
    run = cosim.run(case.write(folder), plant=plant, overrides=overrides).runs[plant]
    assert run.stop.reason == "finished"
    return run


def assert_alike(one, other, share):
    """To a share of the motion: of the root's place, of its attitude, and of the joints."""
    motion = apart(one, np.tile(one[0], (len(one), 1)))
    assert motion.max() > 0.2
    assert np.all(apart(one, other) <= share * motion)


# MuJoCo's contact lifts a sliding point off the floor, so a body that slides on several hops from
# one to the next. Its path then changes by 2 % with the contact's settings.
# The engine kicks a face that lands flat aside: see docs/verification.md.
@pytest.mark.parametrize(
    ("name", "in_peer", "in_engine"),
    [
        pytest.param("spinning box", 0.04, 0.002, marks=slow),
        pytest.param("spinning stool", 0.04, 0.002, marks=slow),
        pytest.param("tipping box", 0.002, None),
        pytest.param("wheelspin", 0.01, 0.002, marks=slow),
        pytest.param("stop", 0.002, 0.002),
        pytest.param("squat", 0.005, 0.01, marks=slow),
    ],
)
def test_the_witnesses_agree(tmp_path, name, in_peer, in_engine):
    case = CASES[name]
    exact = ran(case, tmp_path, "exact")
    peer = in_mujoco(load_scenario(case.write(tmp_path)), exact, law=case.law)
    assert_alike(exact.configuration, peer, in_peer)
    if in_engine:
        assert_alike(exact.configuration, ran(case, tmp_path, "engine").configuration, in_engine)
    if name == "wheelspin":
        slip = 0.05 * exact["left_rate"] - (exact["speed"] - 0.1 * exact["wz"])
        assert slip.max() > 0.2
        assert abs(slip[-1]) < 1e-6
    if name == "stop":
        assert np.count_nonzero(abs(exact["hinge"] - 0.3) < 1e-6) > 10
        assert exact["hinge"][-1] > 0.5


@slow
@pytest.mark.parametrize(("seed", "urdf"), [(0, stool()), (1, cart())], ids=["stool", "cart"])
def test_a_slide_turned_about_the_normal_is_the_same_slide(tmp_path, seed, urdf):
    random = np.random.default_rng(seed)
    velocity = [*random.uniform(0.5, 1, 2), 0]
    runs = []
    for heading in (0, random.uniform(0, math.tau)):
        turn = Rotation.from_euler("z", heading)
        vx, vy, _ = turn.apply(velocity)
        start = f"[initial]\nheading = {heading}\nvx = {vx}\nvy = {vy}\nwz = 5"
        case = Case(urdf, FLOOR + start, 0.3)
        rows = ran(case, tmp_path, "exact").configuration.copy()
        attitudes = turn.inv() * Rotation.from_quat(np.roll(rows[:, 3:7], -1, axis=1))
        rows[:, :3], rows[:, 3:7] = (
            turn.inv().apply(rows[:, :3]),
            np.roll(attitudes.as_quat(), 1, 1),
        )
        runs.append(rows)
    assert_alike(*runs, 1e-4)


@pytest.mark.parametrize(
    ("name", "resting"),
    [
        pytest.param("feet", {"z": 0.22, "foot0_normal_force": 2.88 * 9.81 / 4}, marks=slow),
        pytest.param("box-caster", {"pitch": -0.0005 / 0.095}, marks=slow),
        pytest.param("start-on-stop", {"j": 0}),
        pytest.param("start-outside-limits", {"j": -0.07}),
    ],
)
def test_a_robot_that_rests_on_feet_a_caster_or_a_stop_is_compared_to_the_end(name, resting):
    result = cosim.compare(Path(__file__).parent / "cases" / name / "s.toml", jobs=1)
    exact, engine = result.runs["exact"], result.runs["engine"]
    assert result.passed
    assert (exact.stop.reason, engine.stop.reason) == ("finished", "finished")
    assert {signal: exact[signal][-1] for signal in resting} == approx(resting, 1e-3, 1e-6)
    assert np.all(apart(exact.configuration, engine.configuration) < [1e-6, 1e-5, 1e-3])
