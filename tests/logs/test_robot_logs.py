from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import cosim
from cosim.base.errors import InputError
from cosim.scenario.toml.reader import load_scenario
from cosim.workflows.measured import read_logs

CASES = Path(__file__).with_name("cases")


def test_three_forms_of_one_log_agree():
    scenario = load_scenario(CASES / "hinge.toml")
    ros, sparse, glitch = (
        read_logs(scenario, CASES / f"{name}.csv.xz")[0]
        for name in ("rostopic", "sparse-topics", "glitch")
    )
    clean = ros.measured["hinge"]
    assert clean.t == pytest.approx(np.arange(601) / 100, abs=1e-12)
    assert sparse.measured["hinge"].t == pytest.approx(clean.t, abs=1e-12)
    assert sparse.measured["hinge"].values.tolist() == clean.values.tolist()
    assert glitch.notes == ("Removed 3 spikes from hinge, in rows 125, 252, 379.",)
    kept = np.delete(clean.values, [123, 250, 377])
    assert glitch.measured["hinge"].values.tolist() == kept.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["rostopic", "sparse-topics", "glitch"])
def test_the_hinge_is_found(name):
    log = CASES / f"{name}.csv.xz"
    found = cosim.fit(CASES / "hinge.toml", ["bar_mass", "hinge_damping"], log=log).parameters
    assert found["bar_mass"].value == pytest.approx(0.4, rel=0.01)
    assert found["hinge_damping"].value == pytest.approx(0.01, rel=0.03)


@pytest.mark.slow
def test_a_quaternion_gives_the_mass():
    found = cosim.fit(CASES / "flyer.toml", ["body_mass"], log=CASES / "quaternion.csv.xz")
    assert found.parameters["body_mass"].value == pytest.approx(0.5, rel=0.01)


@pytest.mark.parametrize(
    ("source", "axes", "names"),
    [
        (CASES / "flyer.toml", "ZYX", ["heading", "pitch", "roll"]),
        ({"robot": "gyrobot", "duration": 1}, "ZXY", ["heading", "lean", "swing"]),
    ],
)
def test_a_quaternion_becomes_the_robots_own_angles(tmp_path, source, axes, names):
    scenario, t = load_scenario(source), np.arange(100) / 100
    angles = np.column_stack([9 * t, 0.4 * np.sin(5 * t), -0.3 * t])
    quaternions = Rotation.from_euler(axes, angles).as_quat()[:, [3, 0, 1, 2]]
    quaternions[::3] *= -1
    quaternions[50] = 0  # the tracker lost it
    inputs = [signal.name for signal in scenario.robot.inputs]
    gyro = f"{scenario.robot.mechanism.root}_imu_wx"
    header = ",".join(["t,qw,qx,qy,qz", f"{gyro} [deg/s]", *inputs])
    rows = np.column_stack([t, quaternions, 180 * t, np.zeros((100, len(inputs)))])
    np.savetxt(path := tmp_path / "log.csv", rows, delimiter=",", header=header)
    (log,) = read_logs(scenario, path)
    for name, expected in zip(names, np.delete(angles, 50, axis=0).T, strict=True):
        assert log.measured[name].values == pytest.approx(expected)
    assert log.measured[gyro].values == pytest.approx(np.pi * t)


def test_mistakes_in_the_table_are_found_with_the_scenarios():
    with pytest.raises(InputError, match=r"log.colums: .* Did you mean 'columns'"):
        load_scenario(CASES / "hinge.toml", {"log.colums.t": 1})
