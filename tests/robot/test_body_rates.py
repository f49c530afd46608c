"""A free robot's rates in body axes, and the `_rms` and `_mean` of any signal."""

import numpy as np
import pytest
import urdfs
from scipy.spatial.transform import Rotation

import cosim

RATES = [f"{kind}{axis}_body" for kind in "wv" for axis in "xyz"]
SCENARIO = """
format = 1
robot = "top.urdf"
world = "floor"
duration = 0.5
initial = { z = 5.0, roll = 0.4, heading = 1.0, wx = 1.0, wy = -2.0, wz = 3.0, vx = 0.7 }
thrusters = [{ name = "jet", link = "body", force = 1.0, bounds = [-9, 9] }]
tolerance.exact.wx_body = 0.05
expect.engine = { wy_body_rms = 9.0, vx_body_mean = 9.0, jet_command_rms = 9.0, z_mean = 9.0 }
"""
CODE = """
class Law:
    def command(self, t, y):
        x, side, z, roll, pitch, heading, vx, vy, vz, wx, wy, wz, speed = y
        assert y[-1] == speed and len(y) == len(dict(y)) == 13
        return y.wx_body + y["vz_body"]
"""


@pytest.fixture
def top(tmp_path):
    body = urdfs.link("body", 1.0, (0.01, 0.01, 0.018), more=urdfs.collision('box size="1 1 1"'))
    (tmp_path / "top.urdf").write_text(urdfs.robot(body), "utf-8")
    (tmp_path / "law.py").write_text(CODE, "utf-8")
    (tmp_path / "top.toml").write_text(SCENARIO, "utf-8")
    return tmp_path / "top.toml"


def test_every_plant_has_them_last_and_a_controller_reads_them_by_name(top):
    result = cosim.compare(top, overrides={"controller.use": "law.py:Law"}, jobs=1)
    assert result.status == "pass"
    assert 0 < result.gaps["exact"]["wx_body"].max < 0.05
    for run in result.runs.values():
        assert [signal.name for signal in run.signals][-6:] == RATES
        frame = run.to_pandas()
        attitude = Rotation.from_euler("xyz", frame[["roll", "pitch", "heading"]].to_numpy())
        for kind in "wv":
            world = frame[[kind + axis for axis in "xyz"]].to_numpy(copy=True)
            own = frame[[f"{kind}{axis}_body" for axis in "xyz"]].to_numpy()
            assert own == pytest.approx(attitude.apply(world, inverse=True), abs=1e-12)
        assert run["jet_command"][:-1] == pytest.approx((run["wx_body"] + run["vz_body"])[:-1])
    metrics, engine = result.runs["engine"].metrics, result.runs["engine"]
    assert metrics["wy_body_rms"] == pytest.approx(np.sqrt(np.mean(engine["wy_body"] ** 2)))
    assert metrics["z_mean"] == pytest.approx(engine["z"].mean())


def test_a_symmetric_top_precesses_as_eulers_equations_say(top):
    run = cosim.run(top, plant="exact", overrides={"exact.accuracy": 1e-10}).runs["exact"]
    across, spin = run["wx_body"] + 1j * run["wy_body"], run["wz_body"][0]
    assert run["wz_body"] == pytest.approx(spin, abs=1e-7)
    assert across == pytest.approx(across[0] * np.exp(0.8j * spin * run.t), abs=1e-7)


def test_a_peak_between_samples_is_found(top):
    changes = {"duration": 3, "initial.z": 99, "controller.rate": 1, "expect.exact.wx_body_max": 9}
    run = cosim.run(top, plant="exact", overrides=changes).runs["exact"]
    size = np.hypot(run["wx_body"][0], run["wy_body"][0])
    assert run["wx_body"].max() < 0.99 * size
    assert run.metrics["wx_body_max"] == pytest.approx(size, rel=1e-4)


def test_a_linear_system_and_an_open_plant_read_them(top):
    gain = {"use": {"D": [[2.0]]}, "inputs": ["wy_body"], "outputs": ["jet_command"]}
    run = cosim.run(top, plant="exact", overrides={"controller": gain}).runs["exact"]
    assert run["jet_command"][:-1] == pytest.approx(2 * run["wy_body"][:-1])
    with cosim.open_plant(top, plant="exact") as plant:
        assert plant.read().wy_body == pytest.approx(run["wy_body"][0])
