"""One result against another: their signals' difference, and what was changed."""

import math
from dataclasses import replace

import made_up
import numpy as np
import pytest

import cosim
from cosim.base.parameters import Parameter
from cosim.base.signals import Signal
from cosim.results import changes
from cosim.results.changes import Row
from cosim.results.differences import difference, run_differences, same_robot


def run(t, **columns):
    kinds = {
        "x": Signal("x", "m"),
        "heading": Signal("heading", "rad", wraps=True),
        "wheel": Signal("wheel", "rad"),
        "drive": Signal("drive", "N m", "input"),
    }
    named = {Signal("t", "s", "time"): t} | {kinds[name]: y for name, y in columns.items()}
    return made_up.recording("engine", named, np.zeros((len(t), 7)))


@pytest.mark.parametrize("seed", range(20))
def test_ramps_at_any_rates_differ_by_their_offset_while_both_ran(seed):
    random = np.random.default_rng(seed)
    rates, ends, offset = random.choice([50, 60, 200, 333], 2), random.uniform(1, 3, 2), seed - 9.5
    slow, fast = (
        np.arange(int(end * rate)) / rate for rate, end in zip(sorted(rates), ends, strict=True)
    )
    one, other = run(slow, x=3 * slow), run(fast, x=3 * fast + offset)
    for old, new, sign in ((one, other, 1), (other, one, -1)):
        found = difference(old, new, [""])
        assert found.t == pytest.approx(slow[slow <= fast[-1] + 1e-9])
        assert found.gaps["x"].values == pytest.approx(sign * offset)
        assert found.gaps["position"].rms == pytest.approx(abs(offset))


def test_a_heading_is_wrapped_a_wheel_keeps_its_turns_and_an_input_is_held():
    slow, fast = np.arange(3) / 2, np.arange(4) / 3
    old = run(slow, heading=0 * slow + 3.1, wheel=0 * slow, drive=0 * slow)
    new = run(fast, heading=0 * fast - 3.1 - math.tau, wheel=9 * fast, drive=np.array([0, 1, 5, 2]))
    found = difference(old, new, [])
    assert found.gaps["heading"].values == pytest.approx(math.tau - 6.2)
    assert found.gaps["wheel"].values == pytest.approx([0, 4.5, 9])
    assert found.gaps["drive"].values.tolist() == [0, 1, 2]
    assert (found.wrapped, found.interpolated) == ({"heading"}, True)


def test_a_run_that_was_only_cut_short_differs_in_no_input():
    t = np.arange(5) / 4
    whole, cut = run(t, drive=np.array([0, 1, 2, 3, 3])), run(t[:3], drive=np.array([0, 1, 1]))
    assert difference(whole, cut, []).gaps["drive"].max == 0


def test_a_robot_that_fell_is_compared_until_its_fall():
    old, new = (made_up.team(made_up.abreast(2, falls=falls)) for falls in (None, "r1"))
    engine, exact = run_differences(old, new)
    assert engine.gaps["r1.position"].max == exact.gaps["r0.position"].max == 0
    apart = exact.gaps["r1.position"]
    assert (apart.max, apart.time_of_max) == pytest.approx((0.5 * (0.1 - 1e-4), 0.5))
    assert np.isnan(apart.values[101:]).all()
    assert engine.is_partial
    assert not run_differences(new, new)[0].is_partial


def test_a_renamed_export_is_the_same_robot_and_two_plants_stand_in_for_one():
    arm = made_up.arm()
    assert same_robot(arm, replace(arm, mechanism=replace(arm.mechanism, name="arm_v2")))
    assert not same_robot(arm, made_up.ladder(0.1))
    old, new = (replace(arm, runs={plant: each}) for plant, each in arm.runs.items())
    (found,) = run_differences(old, new)
    assert (found.plant, found.gaps["elbow"].max) == ("exact − engine", pytest.approx(0.2))


def test_keys_are_compared_by_value_and_shown_with_units():
    lap = made_up.ladder(0.1)
    old = 'duration = "9 s"\n[initial]\nlean = 0.1\n[path]\nradius = "15 m"\nramp = "3000 ms"\n'
    new = 'duration = 6\n[initial]\nlean = "-1 rad"\n[path]\nradius = 12\nramp = 3\n'
    new += '[[pushes]]\nforce = ["3 N", 0, 0]\n'
    assert changes.keys(*(replace(lap, resolved_scenario=text) for text in (old, new))) == [
        Row("duration", "9 s", "6 s", "-33.3 %"),
        Row("initial.lean", "0.1 rad", "-1 rad", "-1100 %"),
        Row("path.radius", "15 m", "12 m", "-20 %"),
        Row("pushes[0].force", "–", "[3 N, 0 N, 0 N]"),
    ]


def test_a_parameter_shows_the_digits_that_changed_and_the_engines_own_apart():
    old = made_up.ladder(0.1)
    radius = Parameter("wheel_radius", 0.17000001, "m", "scenario", "")
    new = replace(old, parameters=(radius, old.parameters[1]), engine_parameters=())
    assert changes.parameters(old, new) == [
        Row("wheel_radius", "0.17 m", "0.17000001 m", "+5.88e-06 %"),
        Row("friction, in the engine", "0.3", "0.8", "+167 %"),
    ]


@pytest.mark.slow
def test_an_edit_to_a_module_that_the_controller_imports_is_found(scenario, tmp_path):
    law = "import gain\nclass Law:\n    def command(self, t, y): return {}\n"
    path, results = scenario('[controller]\nuse = "law.py:Law"', law=law, gain=""), []
    for name in ("old", "new"):
        (tmp_path / "gain.py").write_text(f"NAME = '{name} one'" * (name == "new"))
        cosim.run(path, plant="exact", overrides={"duration": 0.05}, out=tmp_path / name)
        results.append(cosim.load(tmp_path / name))
    assert [row.name for row in changes.files(*results)] == ["gain.py"]
    assert changes.keys(*results) == []
