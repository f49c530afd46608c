"""`--parameter auto` and absent effects, on logs of an arm whose true values are known."""

import numpy as np
import pytest
from pytest import approx
from two_link_arm import ARM

import cosim
from cosim.base.parameters import describe
from cosim.scenario.toml.reader import load_scenario

pytestmark = pytest.mark.slow

TRUE = {"lower_mass": 0.6, "upper_com_z": -0.17, "elbow_armature": 0.002}
COLUMNS = ["shoulder", "elbow", "shoulder_torque", "elbow_torque"]


@pytest.fixture
def arm(tmp_path):
    (tmp_path / "arm.urdf").write_text(ARM)
    return {
        "robot": str(tmp_path / "arm.urdf"),
        "duration": 4.0,
        "actuators": {"shoulder": {}, "elbow": {}},
        "controller": {"rate": 100},
    }


def record(scenario, path, seed, zero=0.0):
    rng = np.random.default_rng(seed)
    steps = [
        {"at": at, "shoulder_torque": rng.normal(0, 0.5), "elbow_torque": rng.normal(0, 0.1)}
        for at in np.arange(0, 4, 0.2).round(1)
    ]
    controller = {"use": "open-loop", "rate": 100, "steps": steps}
    truth = scenario | {"parameters": TRUE, "controller": controller}
    run = cosim.run(truth, plant="exact").runs["exact"]
    rows = np.column_stack([run.t, *(run[name] for name in COLUMNS)])
    rows[:, 1:3] += rng.normal([0, zero], 1e-3, (len(rows), 2))
    np.savetxt(path, rows, delimiter=",", header=",".join(["t", *COLUMNS]), comments="")
    return path


def test_it_finds_the_combinations_invents_nothing_and_writes_a_scenario(arm, tmp_path):
    found = cosim.fit(arm, ["auto"], log=record(arm, tmp_path / "a.csv", 0), out=tmp_path / "out")
    truth = {
        "upper_jxx + 0.09 lower_mass + shoulder_armature": 0.001 + 0.8 * 0.17**2 + 0.09 * 0.6,
        "upper_mz - 0.3 lower_mass": -0.8 * 0.17 - 0.3 * 0.6,
        "lower_jxx": 0.0012 + 0.6 * 0.2**2,
        "lower_mz": -0.6 * 0.2,
        "elbow_armature": 0.002,
    }
    for name, value in truth.items():
        estimate = found.parameters[name]
        assert estimate.low < value < estimate.high
        assert estimate.value == approx(value, rel=0.03)
    assert not [name for name in found.parameters if name.endswith(("drag", "friction"))]
    listed = describe(load_scenario(tmp_path / "out" / "scenario.toml").robot.parameters)
    fitted = {f"parameters.{p.name}": p.value for p in listed if p.provenance == "fitted"}
    assert fitted == found.overrides


def test_a_zero_that_differs_between_logs_is_not_taken_for_the_machines(arm, tmp_path):
    logs = [record(arm, tmp_path / f"{n}.csv", n, zero) for n, zero in enumerate((0.05, 0.02))]
    found = cosim.fit(arm, ["auto", "elbow_damping"], log=logs).parameters
    offsets = {name: each.value for name, each in found.items() if "offset" in name}
    assert offsets == approx({"elbow_offset@1": 0.05, "elbow_offset@2": 0.02}, abs=2e-3)
    assert found["elbow_damping"].value == approx(0.01, rel=0.03)


@pytest.mark.parametrize(
    ("name", "value", "truth"),
    [
        ("shoulder_lag", 0.035, {"actuators": {"shoulder": {"lag": 0.035}, "elbow": {}}}),
        ("elbow_backlash", 0.01, {"joints": {"elbow": {"backlash": 0.01, "armature": 0.002}}}),
    ],
)
def test_an_absent_effect_that_adds_a_state_is_found(arm, tmp_path, name, value, truth):
    known = arm | {"parameters": TRUE, "joints": {"elbow": {"armature": 0.002}}}
    found = cosim.fit(known, [name], log=record(arm | truth, tmp_path / "a.csv", 0))
    assert found.parameters[name].value == approx(value, rel=0.15)
