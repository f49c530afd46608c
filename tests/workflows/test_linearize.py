import json
import math
import sys

import numpy as np
import pytest
from machines import disc
from scipy.io import loadmat

import cosim
from cosim.cli import main
from cosim.plants.analytic.exact import exact_model
from cosim.plants.analytic.linearisation import DesignModel
from cosim.plants.analytic.trim import linear_at, trim
from cosim.plants.engine_settings import Solver
from cosim.robot.generic.robot import MechanismRobot
from cosim.robot.measurements import starting_point
from cosim.workflows.perturbation import perturbed

URDF = """<robot name="pendulum"><link name="base"/>
<link name="bob"><inertial><origin xyz="0 0 -0.3"/><mass value="1"/>
<inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="pivot" type="continuous"><parent link="base"/><child link="bob"/>
<axis xyz="0 1 0"/><dynamics damping="0.02"/></joint></robot>"""
DRIVEN = {"actuators.pivot.mode": "torque", "trim.pivot": "60 deg"}


@pytest.fixture
def pendulum(tmp_path):
    (tmp_path / "robot.urdf").write_text(URDF)
    path = tmp_path / "pendulum.toml"
    path.write_text('format = 1\nrobot = "robot.urdf"\nworld = "fixed"\nduration = 2.0\n')
    return path


@pytest.mark.parametrize(("plant", "error"), [("exact", 1e-9), ("linear", 1e-9), ("engine", 5e-3)])
def test_a_pendulum_held_at_an_angle(pendulum, plant, error):
    result = cosim.linearize(pendulum, plant=plant, overrides=DRIVEN)
    assert result.steady
    assert result.point.inputs.pivot_torque == pytest.approx(2.943 * math.sin(math.pi / 3))
    expected = np.array([[0, 1, 0], [-14.715, -0.2, 10]])
    assert np.hstack([result.A, result.B]) == pytest.approx(expected, abs=error)
    (mode,) = result.modes
    assert mode.frequency == pytest.approx(14.715**0.5 / math.tau, abs=error)
    assert mode.damping == pytest.approx(0.1 / 14.715**0.5, abs=error)


def test_a_point_that_is_not_steady_is_named(pendulum, capsys):
    assert main(["linearize", str(pendulum), "--set", "initial.pivot=30 deg"]) == 0
    assert "not steady: pivot_rate changes by 14.7 rad/s per second" in capsys.readouterr().out


def test_passing_through_a_balance_is_not_steady(pendulum):
    assert not cosim.linearize(pendulum, overrides={**DRIVEN, "trim.pivot_rate": 1.0}).steady


def test_the_linear_plant_and_lqr_use_the_trim(pendulum):
    upright = {**DRIVEN, "trim.pivot": "180 deg", "initial.pivot": "178 deg"}
    result = cosim.compare(
        pendulum, models=["linear"], overrides={**upright, "controller.use": "lqr"}
    )
    assert result.runs["engine"]["pivot"][-1] == pytest.approx(math.pi, abs=1e-4)
    assert result.gaps["linear"]["pivot"].max < 1e-4


def test_a_mistake_in_the_trim_names_its_place(pendulum):
    with pytest.raises(cosim.InputError, match=r"trim.*Did you mean 'pivot'"):
        cosim.linearize(pendulum, overrides={"trim.pivto": 1.0})


def test_json_and_matlab_agree(pendulum, tmp_path, capsys):
    out, motor = tmp_path / "model.mat", "actuators.pivot.mode=torque"
    assert main(["linearize", str(pendulum), "--set", motor, "--json", "--out", str(out)]) == 0
    printed, saved = json.loads(capsys.readouterr().out), loadmat(out, simplify_cells=True)
    assert saved["cosim_format"] == printed["format"] == 1
    assert list(saved["states"]) == printed["states"] == ["pivot", "pivot_rate"]
    assert saved["A"].tolist() == printed["A"]
    assert [[v.real, v.imag] for v in saved["eigenvalues"]] == printed["eigenvalues"]
    assert main(["linearize", str(pendulum), "--out", str(pendulum)]) == 2


def test_python_control(pendulum, monkeypatch):
    result = cosim.linearize(pendulum, overrides=DRIVEN)
    assert result.to_control()["pivot", "pivot_torque"].dcgain() == pytest.approx(10 / 14.715)
    monkeypatch.setitem(sys.modules, "control", None)
    with pytest.raises(cosim.InputError, match=r"pip install .*\[control\]"):
        result.to_control()


def test_the_engine_finds_the_wobble_of_a_rolling_disc():
    robot = MechanismRobot(disc())
    design = DesignModel(exact_model(robot))
    point = trim(design, starting_point(robot, {"speed": 2.0})).point
    linear = perturbed(robot, linear_at(design, point), Solver())
    # With crown c, at spin ω: λ² = (m g (r − c) − C ω² (C + m r²) / A) / (A + m r²)
    expected = math.sqrt((0.04 * 10**2 * 0.12 / 0.02 - 2 * 9.81 * 0.198) / 0.1)
    assert np.linalg.eigvals(linear.A).imag.max() == pytest.approx(expected, rel=1e-4)


def test_what_the_matrices_leave_out_is_named(pendulum):
    assert cosim.linearize(pendulum, overrides=DRIVEN).warnings == ()
    flawed = {
        "actuators.pivot.delay": "50 ms",
        "wind": {"velocity": [3, 0, 0], "drag": 0.2, "link": "bob"},
    }
    (warning,) = cosim.linearize(pendulum, overrides=DRIVEN | flawed).warnings
    assert "the delay of 'pivot', the wind" in warning


def test_a_mass_placed_in_millimetres_draws_a_warning(pendulum):
    pendulum.with_name("robot.urdf").write_text(URDF.replace("-0.3", "-300"))
    assert "'bob' is 300 m from its frame" in cosim.linearize(pendulum).warnings[0]
