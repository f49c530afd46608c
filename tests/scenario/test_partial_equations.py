"""Equations that cover four of a free robot's signals are compared in those, and in no other."""

import json
import zipfile

import numpy as np
import pytest
import urdfs

import cosim

GIVEN = ["z", "pitch", "vz", "wy"]
SCENARIO = """
format = 1
robot = "lander.urdf"
duration = 0.6
world = "floor"
[initial]
x = 0.3
z = 2.0
pitch = 0.2
[[thrusters]]
name = "jet"
link = "body"
position = [0.002, 0, 0]
force = 20
[controller]
use = "own.py:Hold"
[published]
use = "own.py:Planar"
[tolerance.published]
z = "2 mm"
"""
CODE = """
import numpy as np

class Planar:
    states = ["z", "pitch", "vz", "wy"]

    def __init__(self, thrust: float = 20.0):
        self.thrust = thrust

    def derivative(self, x, u):
        force = self.thrust * u.jet_command
        return [x.vz, x.wy, force * np.cos(x.pitch) - 9.81, -0.002 * force / 0.02]

    def outputs(self, x, u):
        return {}

class Hold:
    def command(self, t, y):
        return 0.5 + 0.1 * np.sin(9 * t) - 0.1 * y.vz
"""


@pytest.fixture
def lander(tmp_path):
    shape = urdfs.collision('box size="0.2 0.2 0.1"')
    body = urdfs.link("body", 1.0, (0.015, 0.02, 0.03), more=shape)
    (tmp_path / "lander.urdf").write_text(urdfs.robot(body), "utf-8")
    (tmp_path / "own.py").write_text(CODE, "utf-8")
    (tmp_path / "lander.toml").write_text(SCENARIO, "utf-8")
    return tmp_path / "lander.toml"


def rewrite(scenario, old, new):
    (scenario.parent / "own.py").write_text(CODE.replace(old, new), "utf-8")


def names(run):
    return [signal.name for signal in run.signals]


def test_only_what_is_given_is_recorded_compared_explained_replayed_and_stored(lander, tmp_path):
    result = cosim.compare(lander, explain=True, replay=0.2, out=tmp_path / "out", jobs=1)
    assert result.status == "pass"
    assert "give only z, pitch, vz, wy" in " ".join(result.warnings)
    assert result.runs["published"]["z"] == pytest.approx(result.runs["exact"]["z"], abs=1e-6)
    assert result.runs["exact"]["x"][-1] > 0.4
    stored = cosim.load(tmp_path / "out")
    for model in ("published", "linear"):
        assert names(stored.runs[model]) == ["t", *GIVEN, "jet_command"]
        assert list(stored.gaps[model]) == [*GIVEN, "jet_command"]
        assert list(stored.explanation.splits[model]) == [*GIVEN, "jet_command"]
        assert set(stored.horizons[model].gaps) == set(GIVEN)
        assert not any(name.startswith(("x_", "roll_")) for name in stored.runs[model].metrics)
    assert stored.explanation.cause("linear") == "linearisation"
    assert {"position", "x", "wy_body"} <= set(stored.gaps["exact"])
    summary = json.loads((tmp_path / "out/summary.json").read_text("utf-8"))
    assert "position" not in summary["gaps"]["published"]
    for figure in ("signals", "gaps"):
        assert cosim.render(tmp_path / "out", tmp_path / f"{figure}.svg", figure=figure)


@pytest.mark.parametrize(
    "key",
    [
        "tolerance.published.x",
        "tolerance.linear.position",
        "tolerance.published.vx_body",
        "expect.published.roll_rms",
    ],
)
def test_a_check_on_a_missing_signal_is_refused(lander, key):
    with pytest.raises(cosim.InputError, match=rf"{key}.*does not give.*z, pitch, vz, wy"):
        cosim.compare(lander, overrides={key: 1.0})


@pytest.mark.parametrize(
    "read", ["y.x", "y['x']", "y[0]", "y[:3][0]", "np.asarray(y)[2]", "[*y][2]", "y.vx_body"]
)
def test_a_controller_cannot_read_a_missing_signal(lander, read):
    rewrite(lander, "y.vz", read)
    stop = cosim.run(lander, plant="published").runs["published"].stop
    assert stop.reason == "controller_error"
    assert "own.py, line" in stop.detail
    assert "the published model does not give" in stop.detail


def test_a_given_signal_keeps_its_place_in_the_reading(lander):
    by_name = cosim.run(lander, plant="published").runs["published"]
    rewrite(lander, "y.vz", "y[8]")
    assert (cosim.run(lander, plant="published").runs["published"].data == by_name.data).all()


def test_a_misspelt_output_is_not_taken_for_one_left_out(lander):
    rewrite(lander, "return {}", "return {'rol': 0}")
    with pytest.raises(cosim.InputError, match="Did you mean 'roll'"):
        cosim.run(lander, plant="published")


def test_a_model_without_height_is_not_held_on_the_floor(lander):
    code = CODE.replace('"z", "pitch", "vz", "wy"', '"pitch", "wy"').replace("y.vz", "0")
    code = code.replace("x.vz, x.wy, force * np.cos(x.pitch) - 9.81", "x.wy")
    (lander.parent / "own.py").write_text(code, "utf-8")
    changes = {"initial.z": 0.05, "initial.pitch": 0, "tolerance": None}
    run = cosim.run(lander, plant="published", overrides=changes).runs["published"]
    assert run.stop.reason == "finished"
    assert run["pitch"][-1] < -0.15


def test_sensors_that_need_a_missing_signal_are_not_recorded(lander):
    sensors = [{"kind": "imu", "link": "body"}, {"kind": "mocap", "link": "body"}]
    run = cosim.run(lander, plant="published", overrides={"sensors": sensors}).runs["published"]
    assert "vz_estimate" in run
    assert "body_mocap_z" in run
    assert not {"x_estimate", "body_imu_ax", "body_mocap_x"} & set(names(run))


def test_an_environment_observes_only_what_is_given(lander):
    pytest.importorskip("gymnasium")
    env = cosim.gym_env(lander, lambda t, y, u: y.z, plant="published")
    assert [signal.name for signal in env.observations] == GIVEN
    assert env.reset(seed=0)[0] == pytest.approx([2, 0.2, 0, 0])
    observation, reward, *_ = env.step(np.zeros(1))
    assert observation[0] == reward < 2


def test_its_linearisation_has_its_outputs_only(lander):
    linear = cosim.linearize(lander, plant="published")
    assert list(linear.states) == list(linear.outputs) == GIVEN
    assert pytest.approx(np.eye(4)) == linear.C
    assert linear.B[:, 0] == pytest.approx([0, 0, 20 * np.cos(0.2), -2])
    assert list(linear.summary()["point"]["outputs"]) == GIVEN


@pytest.mark.slow
def test_it_is_fitted_in_its_own_signals(lander):
    found = cosim.fit(lander, ["published.thrust"], overrides={"published.thrust": 17.0})
    assert list(found.gaps) == GIVEN
    assert found.parameters["published.thrust"].value == pytest.approx(20, rel=1e-3)
    assert len(repr(found)) < 1000


@pytest.mark.slow
def test_its_fmu_has_its_outputs_only(lander, tmp_path):
    fmpy = pytest.importorskip("fmpy")
    with pytest.warns(UserWarning, match="give only|standing"):
        path = cosim.export_fmu(lander, tmp_path / "planar.fmu", plant="published")
    assert b'name="roll"' not in zipfile.ZipFile(path).read("modelDescription.xml")
    fall = fmpy.simulate_fmu(str(path), stop_time=0.5)
    assert list(fall.dtype.names) == ["time", *GIVEN]
    assert fall["z"][-1] == pytest.approx(2 - 9.81 / 8)
    assert fall["vz"][-1] == pytest.approx(-9.81 / 2)


def test_a_wheeled_robot_can_be_modelled_without_its_wheels(tmp_path):
    class Surge:
        states = ("x", "vx")

        def derivative(self, x, u):
            return [x.vx, 0.0]

    (tmp_path / "cart.urdf").write_text(urdfs.cart(), "utf-8")
    scenario = {"robot": str(tmp_path / "cart.urdf"), "world": "floor", "duration": 0.05}
    scenario |= {"initial": {"speed": 1.0}, "published": {"use": Surge}}
    result = cosim.compare(scenario, models=["published"], jobs=1)
    assert names(result.runs["published"]) == ["t", "x", "vx"]
    assert result.runs["published"]["x"][-1] == pytest.approx(0.05)
    assert result.gaps["published"]["x"].max < 0.01
