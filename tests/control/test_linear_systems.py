import runpy
import sys
from pathlib import Path

import control
import numpy as np
import pytest
from scipy import signal
from scipy.io import savemat

import cosim

EXAMPLES = Path(__file__).parents[2] / "examples"
SWING, BALANCE = EXAMPLES / "furuta/swing.toml", EXAMPLES / "furuta/balance.toml"
LEAD = ([-0.2, -1.0], [1.0, 50.0])


def torque(use, **keys):
    table = {"use": use, "inputs": ["swing"], **keys}
    return cosim.run(SWING, plant="exact", overrides={"controller": table, "duration": 0.3}).runs[
        "exact"
    ]


def test_every_form_of_one_controller_commands_what_scipy_simulates(tmp_path):
    sampled = signal.cont2discrete(LEAD, 0.005, "bilinear")
    savemat(tmp_path / "k.mat", dict(zip("ABCD", signal.tf2ss(*LEAD), strict=True)))
    (tmp_path / "k.py").write_text(f"from scipy import signal\nK = signal.lti(*{LEAD})")
    forms = [control.tf(*LEAD), signal.lti(*LEAD), tmp_path / "k.mat", f"{tmp_path}/k.py:K"]
    forms += [
        control.tf(sampled[0][0], sampled[1], True),
        signal.dlti(sampled[0][0], sampled[1], dt=0.005),
    ]
    for form in forms:
        run = torque(form)
        wanted = signal.lfilter(sampled[0][0], sampled[1], run["swing"])
        assert run["turn_torque"][:-1] == pytest.approx(wanted[:-1], abs=1e-12)


def test_a_transfer_matrix_with_a_slower_sample_time_holds_its_output():
    law = control.tf([[[0.1], [0.01]]], [[[1], [1, 0]]], 0.01)
    run = torque(law, inputs=["swing", "swing_rate"], offsets={"turn_torque": "20 mNm"})
    wanted = 0.02 + 0.1 * run["swing"][2:-1:2] + 0.01 * run["swing_rate"][:-3:2]
    assert run["turn_torque"][2:-1] == pytest.approx(np.repeat(wanted, 2))


@pytest.mark.parametrize(
    ("use", "keys", "message"),
    [
        (control.tf([1, 0], [1]), {}, "a derivative needs a filter"),
        (control.tf([1], [1, 0.5], 0.003), {}, "controller.rate = 333"),
        (control.tf(*LEAD), {"inputs": ["swign"]}, "Did you mean 'swing'"),
        (control.tf(*LEAD), {"inputs": []}, "has 1 inputs. Name each once, from: turn, swing"),
        ({"A": [[1, 2]], "B": [[1]]}, {}, "do not fit together: A is 1×2"),
    ],
)
def test_a_system_that_does_not_fit_is_refused(use, keys, message):
    with pytest.raises(cosim.InputError, match=message):
        torque(use, **keys)


@pytest.mark.parametrize("name", [BALANCE, "qball2/roll-step"])
def test_a_linearisation_comes_back_as_the_same_plant_in_every_form(name, tmp_path):
    short = {"duration": 0.3}
    model = cosim.linearize(name, plant="linear", out=tmp_path / "plant.mat")
    own = cosim.run(name, plant="linear", overrides=short).runs["linear"]
    for form in (
        model.to_control(),
        control.c2d(model.to_control(), own.t[1]),
        tmp_path / "plant.mat",
    ):
        run = cosim.run(name, plant="linear", overrides=short | {"linear.use": form}).runs["linear"]
        for state in model.states:
            assert run[state] == pytest.approx(own[state], abs=1e-5)


def test_the_example_balances_the_pendulum():
    ended = runpy.run_path(str(EXAMPLES / "interop/linear_systems.py"))
    assert ended["result"].passed
    assert 0 < ended["gaps"]["linear"]["swing"].max < 0.02


def test_a_missing_extra_gives_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "control", None)
    with pytest.raises(cosim.InputError, match=r'pip install "pybullet-cosim\[control\]"'):
        cosim.linearize(BALANCE).to_control()


def test_other_variables_of_a_workspace_do_not_replace_the_system(tmp_path):
    system = {"A": -50.0, "B": 1.0, "C": 2.0, "D": 0.0, "Ts": 0}
    savemat(tmp_path / "alone.mat", system)
    savemat(tmp_path / "workspace.mat", system | {"d": 0.03, "dt": 0.005})
    alone, among = (torque(tmp_path / name) for name in ("alone.mat", "workspace.mat"))
    assert among["turn_torque"].tolist() == alone["turn_torque"].tolist()
