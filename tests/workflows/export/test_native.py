import shutil
import zipfile
from contextlib import contextmanager

import fmpy
import numpy as np
import pytest
from fmpy.fmi1 import FMICallException
from fmpy.fmi2 import FMU2Slave
from fmpy.validation import validate_fmu
from urdfs import joint, link, robot

from cosim.base.errors import InputError
from cosim.scenario.toml.reader import load_scenario
from cosim.simulation.loop import Loop
from cosim.workflows.export.native import export_native, packing
from cosim.workflows.export.native.generation import _string
from cosim.workflows.export.native.tuning import tunable_model

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
PD = {"controller.use": "pd", "duration": 1.0}


class Exported:
    def __init__(self, folder, name, overrides, plant="exact"):
        self.scenario, self.path = load_scenario(name, overrides), folder / "plant.fmu"
        with pytest.MonkeyPatch.context() as patch:
            # Optimising takes most of an export's time.
            patch.setattr(packing, "_FLAGS", (*packing._FLAGS, "-O0"))
            export_native(self.scenario, plant, self.path)
        self.folder = fmpy.extract(self.path, folder / "unzipped")
        self.about = fmpy.read_model_description(self.path)
        self.refs = {v.name: v.valueReference for v in self.about.modelVariables}
        robot = self.scenario.robot
        self.inputs = [self.refs[signal.name] for signal in robot.inputs]
        self.outputs = [self.refs[signal.name] for signal in robot.measurements]

    @contextmanager
    def running(self):
        identifier = self.about.coSimulation.modelIdentifier
        fmu = FMU2Slave(
            guid=self.about.guid, unzipDirectory=self.folder, modelIdentifier=identifier
        )
        fmu.instantiate()
        fmu.setupExperiment(startTime=0.0)
        fmu.enterInitializationMode()
        fmu.exitInitializationMode()
        yield fmu
        fmu.freeInstance()

    def gap(self, fmu, scenario, plant="exact"):
        """Close the scenario's loop around the FMU, and compare it with the built-in run."""
        loop = Loop(scenario, plant)
        loop.advance(scenario.ticks + 1)
        assert loop.stop.reason == "finished"
        controller, rows = scenario.controller.build(setup=scenario.setup), []
        getattr(controller, "reset", list)()
        for tick in range(scenario.ticks):
            rows.append(fmu.getReal(self.outputs))
            command = controller.command(tick / scenario.rate, scenario.robot.reading(rows[-1]))
            if isinstance(command, dict):
                command = loop.stepper.clip(command)
            fmu.setReal(self.inputs, list(command))
            fmu.doStep(tick / scenario.rate, scenario.setup.period)
        rows.append(fmu.getReal(self.outputs))
        return np.abs(rows - loop.rows(0)[:, : len(self.outputs)]).max()


@pytest.fixture(scope="module")
def gyrobot(tmp_path_factory):
    return Exported(tmp_path_factory.mktemp("fmu"), "gyrobot/balance", PD)


def test_it_is_valid_and_holds_sources_units_and_urdf(gyrobot):
    assert validate_fmu(str(gyrobot.path)) == []
    assert {"sources/fmu.c", "resources/robot.urdf"} <= set(
        zipfile.ZipFile(gyrobot.path).namelist()
    )
    torque = next(u.baseUnit for u in gyrobot.about.unitDefinitions if u.name == "N m")
    assert (torque.kg, torque.m, torque.s) == (1, 2, -2)


def test_the_pd_loop_matches_the_built_in_run_beside_another_instance(gyrobot):
    with gyrobot.running() as fmu, gyrobot.running() as other:
        other.doStep(0.0, 0.05)
        before = other.getReal(gyrobot.outputs)
        assert gyrobot.gap(fmu, gyrobot.scenario) < 1e-9
        assert other.getReal(gyrobot.outputs) == before


def test_tuned_parameters_match_a_rebuilt_plant(gyrobot):
    tunable = [v for v in gyrobot.about.modelVariables if v.variability == "tunable"]
    values = {v.name: 1.15 * float(v.start) + 1e-4 for v in tunable}
    assert {"wheel_mass", "frame_mass", "yaw_friction"} <= set(values)
    assert not {"wheel_radius", "hang", "ground_friction"} & set(values)
    changed = load_scenario(
        "gyrobot/balance", PD | {f"parameters.{k}": v for k, v in values.items()}
    )
    with gyrobot.running() as fmu:
        assert gyrobot.gap(fmu, changed) > 1e-4
        fmu.reset()
        fmu.setReal([gyrobot.refs[name] for name in values], list(values.values()))
        assert gyrobot.gap(fmu, changed) < 1e-9


def test_any_step_gives_the_same_motion_and_inputs_are_clipped(gyrobot):
    limit, ends = gyrobot.scenario.robot.mechanism.actuators[0].limit, []
    with gyrobot.running() as fmu:
        saved = fmu.getFMUstate()
        for steps, torque in (([0.02], limit), ([0.0003, 0.0, 0.0126, 0.0071], 50 * limit)):
            fmu.setFMUstate(saved)
            fmu.setReal(gyrobot.inputs, [torque, 0.1])
            for index, step in enumerate(steps):
                fmu.doStep(sum(steps[:index]), step)
            ends.append(fmu.getReal(gyrobot.outputs))
        fmu.freeFMUstate(saved)
    np.testing.assert_allclose(*ends, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("drive_torque", np.nan, "must be finite"),
        ("wheel_mass", 0.0, "must be positive"),
        ("wheel_radius", 1.0, "is fixed"),
        ("lean", 0.0, "is an output"),
    ],
)
def test_a_bad_value_is_refused(gyrobot, capsys, name, value, said):
    with gyrobot.running() as fmu, pytest.raises(FMICallException):
        fmu.setReal([gyrobot.refs[name]], [value])
    assert f"{name} {said}" in capsys.readouterr().out


def test_a_stop_is_logged_as_in_the_built_in_run(gyrobot, capsys):
    ideal = {"duration": 20.0, "exact.contact": "ideal"}
    loop = Loop(load_scenario("gyrobot/balance", ideal), "exact")
    loop.controller, loop.held = None, [0.0, 1.0]
    loop.advance(10**6)
    assert loop.stop.reason in ("fell", "outside_model")
    with gyrobot.running() as fmu:
        fmu.setReal(gyrobot.inputs, loop.held)
        with pytest.raises(FMICallException):
            fmu.doStep(0.0, 20.0)
    assert f"at {loop.stop.time:.6g} s: {loop.stop.detail}" in capsys.readouterr().out


@pytest.mark.slow
def test_it_ends_at_the_scenarios_fall_limit(tmp_path, capsys):
    limits = {"fall_limit": {"lean": False, "tilt": {"max": "5 deg"}}}
    limited = Exported(tmp_path, "gyrobot/balance", limits, "published")
    with limited.running() as fmu:
        fmu.setReal(limited.inputs, [0.0, 1.0])
        with pytest.raises(FMICallException):
            fmu.doStep(0.0, 1.0)
    # 5° at 1 rad/s, after the servo's lag of 20 ms, is 0.107 s.
    assert "at 0.11 s: tilt passed its fall limit of 5°" in capsys.readouterr().out


def test_take_off_and_a_push_match_the_built_in_run(tmp_path):
    push = {"force": [0.5, 0.2, 0.0], "at": 1.2003, "duration": 0.1}
    qball = Exported(tmp_path, "qball2/hover", {"duration": 2.0, "pushes": [push]}, "published")
    with qball.running() as fmu:
        assert qball.gap(fmu, qball.scenario, "published") < 1e-9
        z, x = fmu.getReal([qball.refs["z"], qball.refs["x"]])
    assert z > qball.scenario.setup.start.z + 0.01 and abs(x) > 1e-4


@pytest.mark.parametrize(
    ("name", "overrides", "said"),
    [
        ("qball2/rotor-fault", {}, "the faults of front"),
        ("gyrobot/release", {"actuators.drive.delay": 0.01}, "actuators.drive.delay"),
        ("gyrobot/release", {"actuators.tilt.rate_limit": 5.0}, "actuators.tilt.rate_limit"),
    ],
)
def test_what_it_cannot_hold_is_refused_by_name(tmp_path, name, overrides, said):
    with pytest.raises(InputError, match=said):
        export_native(load_scenario(name, overrides), "exact", tmp_path / "plant.fmu")
    assert not any(tmp_path.iterdir())


def test_only_parameters_that_move_the_robot_are_tunable():
    _, tunable = tunable_model(load_scenario("wallbot/coast"), "exact")
    names = {parameter.name for parameter in tunable}
    assert "mass" in names
    assert not {"magnet_reach", "torque_limit", "track"} & names


def test_equations_that_call_python_are_refused(scenario, tmp_path):
    source = f"""import math
class Own:
    states = {[signal.name for signal in load_scenario(scenario()).robot.signals]}
    def derivative(self, x, u):
        return [math.sin(x.lean)] * len(self.states)
"""
    loaded = load_scenario(scenario('[published]\nuse = "own.py:Own"', own=source))
    with pytest.raises(InputError, match="calls Python code"):
        export_native(loaded, "published", tmp_path / "plant.fmu")


def test_no_compiler(gyrobot, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="needs a C compiler"):
        export_native(gyrobot.scenario, "exact", tmp_path / "plant.fmu")


def test_names_stay_text_in_c():
    assert _string('a"\\\n??/é') == r'"a\042\134\012\077\077/\303\251"'


def hoist(folder, **keys):
    """A load of 1 kg that falls along its slide."""
    slide = joint("slide", "base", "load", "prismatic", more='<limit lower="-9" upper="9"/>')
    urdf = robot('<link name="base"/>', link("load"), slide.replace("0 1 0", "0 0 -1"))
    (folder / "hoist.urdf").write_text(urdf)
    path = folder / "hoist.toml"
    path.write_text('format = 1\nrobot = "hoist.urdf"\nworld = "fixed"\nduration = 0.05')
    return Exported(folder, path, keys, "linear" if "linear" in keys else "exact")


def test_an_overloaded_servo_reverses_its_force_just_as_it_passes_its_rate(tmp_path):
    exported = hoist(tmp_path, actuators={"slide": {"mode": "rate", "limit": 3.0}})
    with exported.running() as fmu:
        fmu.setReal(exported.inputs, [0.28])
        fmu.doStep(0.0, 0.05)
        wanted = 0.28 + (9.81 - 3) * (0.05 - 0.28 / (9.81 + 3))
        assert fmu.getReal([exported.refs["slide_rate"]]) == pytest.approx([wanted], abs=1e-7)


def test_a_model_in_discrete_time_takes_only_whole_periods(tmp_path):
    system = {"A": [[0.5, 0], [0, 0.5]], "B": [[1], [0]], "dt": 0.005}
    linear = {"use": system, "states": ["slide", "slide_rate"]}
    exported = hoist(tmp_path, actuators={"slide": {"limit": 20.0}}, linear=linear)
    with exported.running() as fmu:
        fmu.setReal(exported.inputs, [1 - 9.81])
        fmu.doStep(0.0, 0.01)
        assert fmu.getReal([exported.refs["slide"]]) == pytest.approx([1.5])
        with pytest.raises(FMICallException):
            fmu.doStep(0.01, 0.001)


@pytest.mark.slow
def test_a_chain_whose_friction_is_solved_in_a_subroutine_is_exported(tmp_path, monkeypatch):
    monkeypatch.setattr("cosim.workflows.export.native.tuning.describe", lambda parameters: [])
    dry = '<dynamics friction="0.01"/>'
    links = [link(f"l{n}", 0.2, (3e-4, 3e-4, 1e-4), "0 0 -0.05") for n in range(10)]
    joints = [joint(f"j{n}", f"l{n}", f"l{n + 1}", xyz="0 0 -0.1", more=dry) for n in range(9)]
    (tmp_path / "chain.urdf").write_text(robot(*links, *joints))
    path = tmp_path / "chain.toml"
    path.write_text('format = 1\nrobot = "chain.urdf"\nworld = "fixed"\nduration = 0.05\n')
    exported = Exported(tmp_path, path, {"initial.j0": 0.3})
    loop = Loop(exported.scenario, "exact")
    loop.advance(exported.scenario.ticks + 1)
    with exported.running() as fmu:
        fmu.doStep(0.0, 0.05)
        end = fmu.getReal(exported.outputs)
    assert np.abs(np.subtract(end, loop.rows(0)[0, : len(end)])).max() > 0.1
    assert end == pytest.approx(loop.rows(0)[-1, : len(end)], abs=1e-6)
