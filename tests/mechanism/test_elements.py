"""A user's own element, declared once, works on every plant and in every workflow."""

import math
import runpy
import shutil

import numpy as np
import pytest
from pytest import approx
from urdfs import joint, link, robot

import cosim

CODE = """
from dataclasses import dataclass
from cosim import kit

@dataclass(frozen=True, kw_only=True)
class Spring(kit.Element):
    joint: str
    stiffness: float = kit.quantity("{effort}/{travel}", "non-negative")

    def act(self, motion, state, command):
        stretch = motion.joints[self.joint]
        pull = -self.stiffness * stretch
        outputs = {"{effort}": kit.Output(pull, "{effort}")}
        return kit.Action(efforts={self.joint: pull}, energy=-pull * stretch / 2, outputs=outputs)

@dataclass(frozen=True, kw_only=True)
class Coil(kit.Element):
    joint: str
    constant: float = kit.parameter(0.1, "N m", "assumed", "torque per ampere")
    inductance: float = kit.quantity("1", "positive", 0.05)
    input = kit.Input("voltage", "1")
    bounds = (-6, 6)
    states = (kit.State("current", "1"),)

    def act(self, motion, state, command):
        drop = command - 2 * state.current - self.constant * motion.rates[self.joint]
        torque = self.constant * state.current
        return kit.Action(efforts={self.joint: torque}, rates={"current": drop / self.inductance})

@dataclass(frozen=True, kw_only=True)
class Faulty(kit.Element):
    fault: str

    def act(self, motion, state, command):
        angle = motion.joints["j"]
        return {
            "branch": lambda: kit.Action(efforts={"j": 1.0 if angle > 0 else 0.0}),
            "joint": lambda: kit.Action(efforts={"k": 1.0}),
            "size": lambda: kit.Action(loads=[kit.Load(link="a", force=[1, 2])]),
            "return": lambda: 3.0,
            "rate": lambda: kit.Action(rates={"heat": 1.0}),
            "output": lambda: kit.Action(outputs={"x": 1.0}),
        }[self.fault]()

class Volts:
    def command(self, t, y):
        return [9.0]
"""
INERTIA, MASS = 0.01, 1.0
SPRING = '[[elements]]\nuse = "mine.py:Spring"\njoint = "j"\nstiffness = 4\n[initial]\nj = 0.2\n'
COIL = '[[elements]]\nuse = "mine.py:Coil"\njoint = "j"\n[controller]\nuse = "mine.py:Volts"\n'


@pytest.fixture
def rig(tmp_path):
    """A balanced rotor, or a level slide."""

    def write(text, kind="continuous"):
        parts = '<link name="base"/>', link("a"), joint("j", "base", "a", kind)
        (tmp_path / "r.urdf").write_text(robot(*parts))
        (tmp_path / "mine.py").write_text(CODE)
        (tmp_path / "s.toml").write_text(f'format = 1\nrobot = "r.urdf"\nduration = 0.5\n{text}')
        return tmp_path / "s.toml"

    return write


@pytest.mark.parametrize(
    ("kind", "inertia", "output", "unit"),
    [
        ("continuous", INERTIA, "spring_torque", "N m/rad"),
        ("prismatic", MASS, "spring_force", "N/m"),
    ],
)
def test_a_spring_meets_its_closed_form(rig, tmp_path, kind, inertia, output, unit):
    result = cosim.compare(rig(SPRING, kind), jobs=1)
    for plant, error in (("exact", 1e-7), ("linear", 1e-7), ("engine", 6e-4)):
        run = result.runs[plant]
        assert run["j"] == approx(0.2 * np.cos(math.sqrt(4 / inertia) * run.t), abs=error)
    for plant, error in (("exact", 1e-7), ("engine", 3e-3)):
        assert result.runs[plant]["energy"] == approx(4 * 0.2**2 / 2, rel=error)
        assert result.runs[plant][output] == approx(-4 * result.runs[plant]["j"])
    assert {p.name: p.unit for p in result.parameters}["spring_stiffness"] == unit


def coil_closed_form(t):
    """Rate and current under 6 V, from L i' = 6 - 2 i - k w and J w' = k i."""
    values, vectors = np.linalg.eig(np.array([[0, 0.1 / INERTIA], [-0.1 / 0.05, -2 / 0.05]]))
    final = np.array([60.0, 0.0])
    return final[:, None] - (vectors * np.linalg.solve(vectors, final)) @ np.exp(
        np.outer(values, t)
    )


def test_an_element_with_a_state_and_a_bounded_command(rig, tmp_path):
    result = cosim.compare(rig(COIL), jobs=1, out=tmp_path / "out")
    for plant, error in (("exact", 1e-6), ("linear", 1e-6), ("engine", 3e-3)):
        run = cosim.load(tmp_path / "out").runs[plant]
        assert np.array([run["j_rate"], run["coil_current"]]) == approx(
            coil_closed_form(run.t), abs=error
        )
        assert np.all(run["coil_voltage"] == 6)
    assert {p.name: p.provenance for p in result.parameters}["coil_constant"] == "assumed"


def test_a_state_that_is_quicker_than_the_engines_step_stays_stable(rig):
    run = cosim.run(rig(COIL), overrides={"parameters.coil_inductance": 1e-9}).runs["engine"]
    assert run["j_rate"][-1] == approx(60 * (1 - math.exp(-0.25)), rel=1e-3)


def test_a_spring_too_stiff_for_the_step_shortens_it(rig):
    overrides = {"parameters.spring_stiffness": 1e6, "duration": 0.02}
    run = cosim.run(rig(SPRING), overrides=overrides).runs["engine"]
    assert run.stop.reason == "finished"
    assert run.step < 2 / math.sqrt(1e6 / INERTIA)


def test_its_numbers_are_parameters_for_fit_and_linearize(rig):
    path = rig(SPRING)
    fit = cosim.fit(path, "spring_stiffness", overrides={"engine.parameters.spring_stiffness": 5})
    assert fit.overrides["parameters.spring_stiffness"] == approx(5, rel=2e-3)
    linear = cosim.linearize(path, overrides={"parameters.spring_stiffness": "9 N m/rad"})
    assert sorted(np.imag(linear.eigenvalues)) == approx([-30, 30])


def test_a_saved_scenario_still_follows_the_elements_table(rig, tmp_path):
    cosim.run(rig(SPRING), plant="exact", out=tmp_path / "out")
    again = cosim.linearize(tmp_path / "out/scenario.toml", overrides={"elements[0].stiffness": 1})
    assert max(np.imag(again.eigenvalues)) == approx(10)


def test_its_equations_are_printed(rig, tmp_path):
    derived = cosim.derive_equations(rig(COIL))
    (tmp_path / "printed.py").write_text(derived.python)
    printed = runpy.run_path(str(tmp_path / "printed.py"))
    assert printed["applied"]([0], [10], [6, 2]) == approx([0.2])
    assert printed["state_rates"]([0], [10], [6, 2]) == approx([(6 - 4 - 1) / 0.05])


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_it_is_part_of_the_exported_fmu(rig, tmp_path):
    fmpy = pytest.importorskip("fmpy")
    cosim.export_fmu(rig(COIL), tmp_path / "m.fmu", plant="exact")
    run = fmpy.simulate_fmu(
        str(tmp_path / "m.fmu"),
        stop_time=0.5,
        output_interval=0.005,
        start_values={"coil_voltage": 6},
    )
    assert run["coil_current"] == approx(coil_closed_form(run["time"])[1], abs=1e-6)


def test_an_element_acts_on_a_built_in_robot():
    jet = {"name": "jet", "link": "body", "force": 5.0}
    result = cosim.run("qball2/drop", overrides={"thrusters": [jet], "duration": 0.05})
    assert "jet_command" in result.runs["engine"]


def test_the_wall_robots_motor_records_its_net_torque():
    overrides = {"duration": 0.02, "initial.speed": 0.0}
    run = cosim.run("wallbot/coast", overrides=overrides).runs["engine"]
    assert run["left_wheel_net_torque"] == approx(0)
    top = {p.name: p.value for p in cosim.run("wallbot/coast", overrides=overrides).parameters}
    overrides["initial.speed"] = 0.75 * top["top_wheel_rate"] * top["wheel_radius"]
    run = cosim.run("wallbot/coast", overrides=overrides).runs["engine"]
    assert run["left_wheel_net_torque"][0] == approx(-top["torque_limit"] / 2)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('use = "mine.py:Faulty"\nfault = "branch"', "casadi.if_else"),
        ('use = "mine.py:Faulty"\nfault = "joint"', "unknown movable joint 'k'"),
        ('use = "mine.py:Faulty"\nfault = "size"', "three numbers"),
        ('use = "mine.py:Faulty"\nfault = "return"', "must return a cosim.kit.Action"),
        ('use = "mine.py:Faulty"\nfault = "rate"', "one rate for each"),
        ('use = "mine.py:Faulty"\nfault = "output"', r"Output\(value, unit\)"),
        ('use = "mine.py:Volts"', "an element is a class that derives"),
        ('use = "mine.py:Spring"\njoint = "j"', "stiffness"),
        ('use = "mine.py:Spring"\njoint = "j"\nstiffness = -1', r"line 7, elements\[0\].stiffness"),
        ('use = "mine.py:Spring"\njoint = "j"\nstiffness = "2 kg"', "kg"),
        ('use = "mine.py:Spring"\njoint = "j"\nstifness = 1', "Did you mean 'stiffness'"),
        ('use = "mine.py:Coil"\njoint = "j"\nname = "j"', "Rename it"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(rig, table, message):
    with pytest.raises(cosim.InputError, match=message):
        cosim.run(rig(f"[[elements]]\n{table}"))
