"""The linearised loop against closed forms for a sampled PD on a sliding mass."""

import json
import math
import re
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import brentq

import cosim
from cosim.cli import main

MASS, KP, KD, PERIOD = 2.0, 50.0, 15.0, 0.02
SLIDER = f"""<robot name="slider"><link name="base"/>
<link name="cart"><inertial><mass value="{MASS}"/>
<inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="slide" type="prismatic"><parent link="base"/><child link="cart"/><axis xyz="1 0 0"/>
<limit lower="-100" upper="100" effort="50" velocity="100"/></joint></robot>"""
FURUTA = Path(__file__).parents[3] / "examples" / "furuta" / "balance.toml"
STORED = Path(__file__).with_name("margins-1.json")
slow = pytest.mark.slow


def pd(t, y):
    return -KP * y.slide - KD * y.slide_rate


class EveryThird:
    held = 0.0

    def reset(self):
        pass

    def command(self, t, y):
        if round(t / PERIOD) % 3 == 0:
            self.held = pd(t, y)
        return self.held


def closed_form(delay, period=PERIOD):
    """The gain, phase and delay margins, and the poles."""
    top = np.polyadd(KP * period**2 / 2 * np.ones(2), KD * period * np.array([1, -1])) / MASS
    bottom = np.polymul([1, -2, 1], [1] + [0] * delay)

    def loop(w):
        z = np.exp(1j * w * period)
        return np.polyval(top, z) / np.polyval(bottom, z)

    crossover = brentq(lambda w: abs(loop(w)) - 1, 1, 40)
    turn = math.pi / period / (delay + 1)
    turn = brentq(lambda w: loop(w).imag, crossover, turn) if delay else turn
    phase = np.angle(-loop(crossover))
    poles = np.log(np.roots(np.polyadd(top, bottom)) + 0j) / period
    return (1 / abs(loop(turn)), phase, phase / crossover), poles


@pytest.fixture
def slider(tmp_path):
    (tmp_path / "slider.urdf").write_text(SLIDER, encoding="utf-8")
    return lambda law=pd, delay=0, **more: {
        "robot": str(tmp_path / "slider.urdf"),
        "world": "fixed",
        "duration": 2,
        "actuators": {"slide": {"mode": "torque", "delay": delay * PERIOD}},
        "controller": {"use": law, "rate": 1 / PERIOD},
        **more,
    }


def figures(found):
    (loop,) = found.loops.values()
    return loop.gain_margin, loop.phase_margin, loop.delay_margin


@pytest.mark.parametrize("delay", [2, *(pytest.param(n, marks=slow) for n in (0, 1, 5))])
def test_a_sampled_loop_with_delay_has_its_closed_form(slider, delay):
    found, (margins, poles) = cosim.margins(slider(delay=delay)), closed_form(delay)
    assert found.method == "linearised"
    assert figures(found) == pytest.approx(margins, rel=1e-4)
    assert np.sort(np.real(found.poles)) == pytest.approx(np.sort(poles.real), rel=1e-3)


@slow
def test_a_law_that_holds_its_command_has_the_margins_of_its_own_rate(slider):
    margins, _ = closed_form(0, 3 * PERIOD)
    assert figures(cosim.margins(slider(EveryThird))) == pytest.approx(margins, rel=1e-3)


@slow
@pytest.mark.parametrize("start", [0, 0.1])
@pytest.mark.parametrize("delay", [7, 12])
def test_an_unstable_loop_gets_no_margins_even_at_its_equilibrium(slider, delay, start):
    scenario = slider(delay=delay, initial={"slide": start})
    found = cosim.margins(scenario)
    assert found.status in (("unstable", "unsteady") if start else ("unstable",))
    assert found.summary()["loops"] == {}


def test_a_loop_that_is_never_steady_or_is_open_gets_no_margins(slider):
    shaken = cosim.margins(slider(lambda t, y: pd(t, y) + 5 * math.sin(3 * t)))
    assert (shaken.status, shaken.loops) == ("unsteady", {})
    assert cosim.margins(slider(lambda t, y: 0.0)).status == "open"


@slow
def test_the_command_stores_the_first_format_and_draws_the_margins(tmp_path, capsys):
    assert main(["margins", str(FURUTA), "--measure", "--json", "--out", str(tmp_path / "m")]) == 0
    printed, stored = json.loads(capsys.readouterr().out), json.loads(STORED.read_bytes())
    assert printed == json.loads((tmp_path / "m" / "margins.json").read_bytes())
    assert printed.keys() >= stored.keys()
    for kind in ("loops", "model_loops"):
        for key, value in stored[kind]["turn_torque"].items():
            assert printed[kind]["turn_torque"][key] == pytest.approx(value, rel=0.02), key

    page = (tmp_path / "m" / "report.html").read_text(encoding="utf-8")

    def drawn(name):
        path = re.search(rf'id="{name}">\s*<path d="([^"]*)"', page)[1]
        return np.array(re.findall(r"-?[\d.]+", path), float).reshape(-1, 2)

    # The bar of the lower gain margin ends on the curve.
    x, y = drawn("lower-gain-margin")[1]
    assert np.interp(x, *drawn("gain-linearised").T) == pytest.approx(y, abs=1)
    assert all(f'id="{name}"' in page for name in ("gain-measured", "nyquist-linearised", "step"))


@slow
def test_the_estimator_and_its_sensors_delay_are_in_the_loop(slider):
    encoder = {"kind": "encoder", "joint": "slide", "noise": 1e-4, "delay": 2 * PERIOD}
    found = cosim.margins(slider(sensors=[encoder]), plant="exact", measure=True)
    (linear,), (measured,) = found.model_loops.values(), found.loops.values()
    assert linear.gain_margin == pytest.approx(measured.gain_margin, rel=0.01)
    assert linear.gain_margin < 0.5 * closed_form(0)[0][0]
