"""A stiff machine neither makes a model crawl, nor needs a step chosen for the engine."""

import math
import shutil

import numpy as np
import pytest
from pytest import approx
from scipy.linalg import expm
from urdfs import joint, link, robot
from workflows.export.test_native import Exported

import cosim
from cosim.plants.analytic import plant as integration
from cosim.plants.analytic.rosenbrock import rosenbrock_step
from cosim.scenario.toml.reader import load_scenario
from cosim.simulation.loop import Loop
from cosim.simulation.plants import plant_model
from cosim.symbolic.expressions import Buffered
from cosim.workflows.verify.trials import FOLDER

INERTIA, G = 0.01, 9.81
MOTOR = """
[actuators.j]
mode = "voltage"
voltage = 12
torque_constant = 0.2
resistance = 2
inductance = 2e-6
[controller]
use = "open-loop"
steps = [{at = 0, j_voltage = 6}, {at = 0.25, j_voltage = -3}]
"""
TORQUE = """
[actuators.j]
mode = "torque"
[controller]
use = "open-loop"
steps = [{at = 0, j_torque = 3}, {at = 0.2, j_torque = 0.5}, {at = 0.3, j_torque = -2}]
"""
# A slide along z, hung from a point 1 m above its zero.
HUNG = 'link = "a"\nother_point = [0, 0, 1]\nlength = 1\nname = "tie"\n'


@pytest.fixture
def rig(tmp_path):
    """A balanced rotor, or 1 kg on an upright slide."""

    def write(text, kind="continuous", com="0 0 0", duration=0.5):
        axle = joint("j", "base", "a", kind)
        if kind == "prismatic":
            axle = axle.replace("0 1 0", "0 0 1")
        (tmp_path / "r.urdf").write_text(robot('<link name="base"/>', link("a", com=com), axle))
        path = tmp_path / "s.toml"
        path.write_text(f'format = 1\nrobot = "r.urdf"\nduration = {duration}\n{text}')
        return path

    return write


def counted(path, overrides=None):
    """The run of `exact`, and how many steps it tried."""
    loop = Loop(load_scenario(path, overrides, for_engine=False), "exact")
    loop.advance(10**6)
    assert loop.stop.reason == "finished", loop.stop
    return loop.finish(), loop.stepper.plant.steps


def motor_states(inductance):
    """The rate and the current at the end."""
    state = np.zeros(2)
    for volts in (6, -3):
        matrix = np.array([[0, 0.2 / INERTIA], [-0.2 / inductance, -2 / inductance]])
        steady = np.array([volts / 0.2, 0])
        state = steady + expm(matrix * 0.25) @ (state - steady)
    return state


def test_a_winding_of_microhenries_takes_few_steps_for_any_numbers(rig):
    path = rig(MOTOR)
    for inductance in (2e-6, 3e-8):  # Explicit steps would number 150 000 and 10 million.
        run, steps = counted(path, {"actuators.j.inductance": inductance})
        assert [run["j_rate"][-1], run["j_current"][-1]] == approx(motor_states(inductance), 1e-6)
        assert steps < 1500


def test_a_reset_repeats_the_run(rig):
    loop = Loop(load_scenario(rig(MOTOR), for_engine=False), "exact")
    loop.advance(60)
    first = loop.rows(0).copy()
    loop.reset()
    loop.advance(60)
    assert np.array_equal(loop.rows(0), first)


def test_a_stiff_damped_bushing_creeps_as_it_should(rig):
    text = '[[bushings]]\nlink = "a"\nstiffness = 1e7\ndamping = 1e6\n[exact]\naccuracy = 1e-12'
    run, steps = counted(rig(text, "prismatic"))
    sag = G / 1e7
    assert run["j"][-1] == approx(
        expm(np.array([[0, 1], [-1e7, -1e6]]) / 2)[0, 0] * sag - sag, 1e-6
    )
    assert steps < 1500


def test_dry_friction_sticks_and_slips_beside_damping_of_50_ns(rig):
    text = f"{TORQUE}[joints.j]\ndamping = 2e5\nfriction = 1\n[exact]\naccuracy = 1e-12"
    run, steps = counted(rig(text))
    assert run["j"][[40, 60, 100]] == approx(np.array([0.4, 0.4, 0.2]) / 2e5, rel=1e-5)
    assert np.ptp(run["j"][41:61]) < 1e-12
    assert steps < 2000


def test_a_jump_in_a_quick_windings_voltage_is_crossed(rig):
    """A lossy gear's driver asks for another voltage whenever the joint turns back."""
    text = MOTOR.replace('"voltage"', '"position"\nkp = 5\nefficiency = 0.8').split("steps")[0]
    path = rig(text + "steps = [{at = 0, j_command = 0.1}]")
    run, steps = counted(path, {"actuators.j.inductance": 1e-11})
    ideal, _ = counted(path, {"actuators.j.inductance": 0})
    assert run["j_rate"].min() < 0
    assert run["j"] == approx(ideal["j"], abs=1e-6)
    assert steps < 3000


def test_a_limited_servo_holds_and_gives_way_beside_stiff_damping(rig):
    text = """
        [joints.j]
        damping = 1e4
        [actuators.j]
        mode = "rate"
        limit = 100
        [controller]
        use = "open-loop"
        steps = [{at = 0, j_rate_command = 1}, {at = 0.1, j_rate_command = -0.005},
                 {at = 0.3, j_rate_command = -1}]
    """
    run, steps = counted(rig(text))
    assert run["j_rate"][[15, 55, 95]] == approx([0.01, -0.005, -0.01], rel=1e-5)
    assert run["j"][-1] == approx(0.001 - 0.001 - 0.002, rel=1e-4)
    assert steps < 2000


def test_a_stiffness_that_ends_holds_nothing_back(rig):
    """The mass sinks against a damper, until the cable that holds it is thrown slack."""
    text = f"""
        [[cables]]
        {HUNG}
        damping = 1e9
        stiffness = 1
        [initial]
        j = -1e-3
        [actuators.j]
        mode = "torque"
        [controller]
        use = "open-loop"
        steps = [{{at = 0.25, j_force = {G + 1}}}]
    """
    run, steps = counted(rig(text, "prismatic"))
    assert run["j"][-1] == approx(-1e-3 + 0.25**2 / 2, abs=1e-6)
    assert steps < 2000


def test_a_closed_loop_stays_closed(monkeypatch):
    path = FOLDER / "slider-crank.toml"
    changes = {"joints.swivel.damping": 1e5, "joints.crank.stiffness": 1e3, "joints.crank.rest": 1}
    changes |= {"duration": 0.02}
    run, steps = counted(path, changes)
    monkeypatch.setattr(integration, "PATIENCE", math.inf)
    explicit, many = counted(path, changes)
    assert steps < many / 10
    for name in ("crank", "slider", "swivel", "crank_rate"):
        assert run[name] == approx(explicit[name], abs=1e-9)


def test_a_vibration_is_left_to_the_explicit_method(rig, monkeypatch):
    monkeypatch.setattr("cosim.simulation.plants.implicit_stepper", None)
    run, steps = counted(rig("[joints.j]\nstiffness = 1e5\n[initial]\nj = 0.01"))
    assert steps > 10 * integration.PATIENCE
    assert run["j"][-1] == approx(0.01 * math.cos(0.5 * math.sqrt(1e7)), abs=1e-7)


def test_a_vibration_too_quick_to_integrate_is_named(rig):
    stop = cosim.run(
        rig(f"[[springs]]\n{HUNG}stiffness = 1e15\n[initial]\nj = 1e-6", "prismatic"), plant="exact"
    )
    assert "element 'tie' vibrates at 5.03e+06 Hz" in stop.runs["exact"].stop.detail


def test_the_implicit_step_is_of_fifth_order(rig):
    model = plant_model(load_scenario(rig("", com="0 0 -0.3"), for_engine=False), "exact")
    end = rosenbrock_step(model, model.state).end
    step = Buffered([model.state, model.symbols.step], [end])

    def swing(count):
        state = [2.0, 1.0]
        for _ in range(count):
            (state,) = step(state, 1 / count)
        return state

    errors = [np.linalg.norm(swing(count) - swing(1000)) for count in (40, 80)]
    assert math.log2(errors[0] / errors[1]) == approx(5, abs=0.3)


def test_the_engine_follows_a_stiff_spring_closely(rig):
    result = cosim.run(rig(f"[[springs]]\n{HUNG}stiffness = 4e6", "prismatic", duration=0.05))
    run, sag = result.runs["engine"], G / 4e6
    assert "element 'tie' vibrates at 318 Hz" in result.warnings[-1]
    assert run["j"] == approx(sag * (np.cos(2000 * run.t) - 1), abs=0.025 * sag)


def test_a_cable_that_is_slack_at_the_start_shortens_the_step_too(rig):
    text = f"[[cables]]\n{HUNG}stiffness = 1e6\ndamping = 300\n[initial]\nj = 1e-3"
    result = cosim.run(rig(text, "prismatic", duration=0.1))
    assert any("during the run element 'tie' vibrates" in each for each in result.warnings)
    assert result.runs["engine"].step < 1e-4


@pytest.mark.parametrize(("constant", "longest"), [(0.2, None), (30, 0.01 * 2 / 30**2)])
def test_a_quick_winding_counts_only_by_its_back_emf(rig, constant, longest):
    scenario = load_scenario(rig(MOTOR), {"actuators.j.torque_constant": constant})
    if longest is None:
        assert scenario.solver.step == 0.00025
    else:
        assert longest / 5 < scenario.solver.step < longest
        assert "element 'j' acts within" in scenario.warnings[0]


@pytest.mark.slow
def test_fit_finds_a_stiff_motors_resistance(rig):
    changes = {"engine.parameters.j_resistance": 2.5, "duration": 1}
    fit = cosim.fit(rig(MOTOR), "j_resistance", overrides=changes)
    assert fit.parameters["j_resistance"].value == approx(2.5, rel=1e-3)
    assert not any("stiff" in warning for warning in fit.warnings)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_exported_model_is_implicit_too(rig, tmp_path):
    # Explicit steps would pass the budget of a period.
    exported = Exported(tmp_path, rig(MOTOR), {"actuators.j.inductance": 3e-8})
    with exported.running() as fmu:
        assert exported.gap(fmu, exported.scenario) < 1e-9
