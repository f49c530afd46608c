import json

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import cosim
from cosim.cli import main
from cosim.scenario.toml.reader import load_scenario
from cosim.workflows.fit.unknowns import read_unknowns, rebuilt

URDF = """<robot name="pendulum"><link name="base"/>
<link name="bob"><inertial><origin xyz="0 0 -0.5"/><mass value="1"/>
<inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="pivot" type="continuous"><parent link="base"/><child link="bob"/>
<axis xyz="0 1 0"/></joint></robot>"""
SCENARIO = """format = 1
robot = "pendulum.urdf"
world = "fixed"
duration = 2.0
[initial]
pivot = 1.0
[actuators.pivot]
mode = "torque"
limit = 5.0
[controller]
use = "open-loop"
steps = [{ at = 0.4, pivot_torque = 2.0 }, { at = 1.1, pivot_torque = -1.0 }]
"""
EQUATIONS = """
import casadi, cosim

class Mine(cosim.Equations):
    states = ("pivot", "pivot_rate")

    def __init__(self, inertia=0.26, weight=9.81, arm=0.5, unused=1.0):
        self.inertia, self.moment = inertia, weight * arm

    def derivative(self, x, u):
        return x.pivot_rate, (u.pivot_torque - self.moment * casadi.sin(x.pivot)) / self.inertia
"""
MINE = {"published.use": "mine.py:Mine"}
MASS = 1.1
FORMAT_1 = """{"format": 1, "passed": true, "scenario": "s.toml", "model": "exact",
"source": "log.csv", "confidence": 0.99, "parameters": {}, "gaps": {}, "fitted_windows": 12,
"held_out_windows": 4, "converged": true, "warnings": [], "overrides": {}}"""


@pytest.fixture
def pendulum(tmp_path):
    for name, text in {"pendulum.urdf": URDF, "s.toml": SCENARIO, "mine.py": EQUATIONS}.items():
        (tmp_path / name).write_text(text)
    return tmp_path / "s.toml"


def logged(noise=0.0, seed=0, delay=0.0, damping=0.0):
    """Time, angle and torque at uneven steps, from equations that cosim has no part in."""
    random = np.random.default_rng(seed)
    t = np.union1d(np.cumsum(random.uniform(0.004, 0.016, 400)).round(5), [0, 1, 2, 3])

    def torque(time):
        return np.where(np.floor(time) % 2 == 1, 2.0, 0.0) * (time > 0) * (time < 3)

    def slope(time, x):
        moment = torque(time - delay) - MASS * 9.81 * 0.5 * np.sin(x[0]) - damping * x[1]
        return x[1], moment / (MASS * 0.26)

    angle = solve_ivp(slope, (0, t[-1]), [1, 0], t_eval=t, rtol=1e-8, atol=1e-9).y[0]
    return np.column_stack([t, angle + random.normal(0, noise, len(t)), torque(t)])


def saved(beside, rows, header="t,pivot,pivot_torque"):
    np.savetxt(path := beside.with_name("log.csv"), rows, "%.9f", ",", header=header, comments="")
    return path


def test_a_mass_planted_in_the_engine_is_recovered(pendulum, tmp_path, capsys):
    arguments = ["fit", str(pendulum), "--parameter", "bob_mass", "--out", str(tmp_path / "out")]
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "fit.json").write_text(FORMAT_1)
    assert main([*arguments, "--set", f"engine.parameters.bob_mass={MASS}"]) == 0
    assert "99 % interval" in capsys.readouterr().out
    stored = json.loads((tmp_path / "out" / "fit.json").read_text())
    assert stored.keys() >= json.loads(FORMAT_1).keys()
    mass, gap = stored["parameters"]["bob_mass"], stored["gaps"]["pivot_rate"]
    assert (stored["format"], stored["warnings"]) == (1, [])
    assert stored["overrides"] == {"parameters.bob_mass": mass["value"]}
    assert 0.995 * MASS < mass["low"] < MASS == mass["engine"] < mass["high"] < 1.005 * MASS
    assert gap["after"] < gap["before"] / 10


@pytest.mark.parametrize("seed", range(2))
def test_a_noisy_uneven_log_without_rates_brackets_the_truth(pendulum, seed):
    found = cosim.fit(pendulum, ["bob_mass"], log=saved(pendulum, logged(1e-4, seed)))
    assert 1.0 < found.parameters["bob_mass"].low < MASS < found.parameters["bob_mass"].high < 1.2
    assert (found.passed, found.warnings) == (True, ())


def test_the_scenarios_delay_applies_to_a_log(pendulum):
    log, delayed = saved(pendulum, logged(delay=0.04)), {"actuators.pivot.delay": 0.04}
    found = cosim.fit(pendulum, ["bob_mass"], log=log, overrides=delayed)
    assert found.parameters["bob_mass"].value == pytest.approx(MASS, rel=1e-4)


def test_a_spreadsheets_log_gives_the_clean_result(pendulum):
    rows = logged(1e-3)
    clean = cosim.fit(pendulum, ["bob_mass"], log=saved(pendulum, rows)).parameters["bob_mass"]
    rows[:, 1] = np.degrees(rows[:, 1]) % 360
    lines = [f"{1e3 * t + 5000:.4f};{a:.8f};{u}".replace(".", ",") for t, a, u in rows]
    head = ["Bench run 7", "", "TIME [ms];Pivot (deg);PIVOT_TORQUE [N m]"]
    (messy := pendulum.with_name("messy.csv")).write_text("\r\n".join(head + lines), "utf-8-sig")
    found = cosim.fit(pendulum, ["bob_mass"], log=messy).parameters["bob_mass"]
    assert (found.value, found.low) == pytest.approx((clean.value, clean.low), rel=1e-5)


def test_options_of_a_users_equations_are_fitted_or_doubted(pendulum):
    names = [f"published.{name}" for name in ("inertia", "weight", "arm", "unused")]
    found = cosim.fit(pendulum, names, log=saved(pendulum, logged()), overrides=MINE)
    assert found.parameters["published.inertia"].value == pytest.approx(0.286, rel=1e-4)
    assert [p.determined for p in found.parameters.values()] == [True, False, False, False]
    assert "cannot separate published.weight and published.arm" in found.warnings[0]
    assert "does not excite published.unused" in found.warnings[1]
    assert not found.passed


def test_a_missing_term_is_not_passed_off_as_a_parameter(pendulum):
    found = cosim.fit(pendulum, ["bob_mass"], log=saved(pendulum, logged(damping=0.5)), window=0.6)
    assert any("still misses pivot" in warning for warning in found.warnings)


@pytest.mark.parametrize(
    ("rows", "header", "more", "said"),
    [
        (slice(None, None, -1), "t,pivot,pivot_torque", [], "row 3: t runs backwards"),
        (slice(None), "t,pivot,amps", [], "'pivot_torque' is missing"),
        (slice(None), "t,angle,pivot_torque", [], "no column is a measurement"),
        (slice(1), "t,pivot,pivot_torque", [], "too few"),
        (slice(None), "t,pivot,pivot_torque", ["--parameter", "bob_mas"], "bob_mass"),
        (slice(None), "t,pivot,pivot_torque", ["--model", "engine"], "unknown model"),
        (slice(None), "t,pivot,pivot_torque", ["--window", "nan"], "--window"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(pendulum, capsys, rows, header, more, said):
    log = saved(pendulum, (np.arange(300).reshape(-1, 3) / 1000)[rows], header)
    out = pendulum.with_name("out")
    request = [
        "fit",
        str(pendulum),
        "--parameter",
        "bob_mass",
        "--log",
        str(log),
        "--out",
        str(out),
    ]
    assert main(request + more) == 2
    assert said in capsys.readouterr().err
    assert not out.exists()


def test_a_trial_value_moves_the_operating_point():
    scenario = load_scenario("qball2/roll-step", {"trim": {"z": 1.0}})
    (gain,) = read_unknowns(scenario, ["thrust_gain"])
    hover = scenario.setup.about[-1]
    stronger = rebuilt(scenario, [gain], np.array([2 * gain.value]))
    assert stronger.setup.about[-1] == pytest.approx(hover / 2)


def test_a_log_in_the_wrong_unit_gives_no_value(pendulum):
    rows = logged()
    rows[:, 1] *= 0.1
    found = cosim.fit(pendulum, ["bob_mass"], log=saved(pendulum, rows))
    assert not found.passed
    assert not found.parameters["bob_mass"].determined
    assert any("Check the unit and the sign" in warning for warning in found.warnings)
