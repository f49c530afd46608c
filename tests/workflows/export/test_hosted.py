import gc
import json
import runpy
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import fmpy
import numpy as np
import pytest
from fmpy.fmi1 import FMICallException
from fmpy.validation import validate_fmu

import cosim
from cosim.base.errors import InputError
from cosim.scenario.toml.reader import load_scenario
from cosim.workflows.export.hosted import export_hosted
from cosim.workflows.export.hosted_resources import Parcel
from cosim.workflows.open_plant import open_plant

ROOT = Path(__file__).parents[3]
BALANCE = "gyrobot/balance"


def exported(source, folder, overrides=None, plant="engine"):
    export_hosted(load_scenario(source, overrides), plant, folder / "staged")
    return Path(fmpy.extract(folder / "staged", folder / "unpacked"))


@pytest.fixture(scope="module")
def gyrobot(tmp_path_factory):
    return exported(BALANCE, tmp_path_factory.mktemp("fmu"))


@contextmanager
def started(folder, **parameters):
    description = fmpy.read_model_description(folder)
    fmu = fmpy.instantiate_fmu(str(folder), description)
    at = {v.name: v.valueReference for v in description.modelVariables}
    fmu.put = lambda **values: fmu.setReal([at[name] for name in values], list(values.values()))
    fmu.value = lambda name: fmu.getReal([at[name]])[0]
    try:
        fmu.setupExperiment(startTime=0.0)
        fmu.put(**parameters)
        fmu.enterInitializationMode()
        fmu.exitInitializationMode()
        yield fmu
    finally:
        fmu.freeInstance()
        gc.collect()


def test_the_examples_loop_in_fmpy_matches_the_built_in_run():
    rows = runpy.run_path(str(ROOT / "examples/interop/fmu_in_fmpy.py"))["main"]()
    run = cosim.run(BALANCE, overrides={"controller.use": "pd"}).runs["engine"]
    assert np.ptp(run["lean"]) > 0.05
    for name in rows[0]:
        assert [row[name] for row in rows] == pytest.approx(run[name], abs=1e-9, rel=0)


def test_it_is_valid_and_declares_its_units_and_its_need_of_python(gyrobot):
    assert validate_fmu(str(gyrobot.parent / "staged")) == []
    description = fmpy.read_model_description(gyrobot)
    assert "needs Python with cosim" in description.description
    declared = {v.name: (v.causality, v.unit) for v in description.modelVariables}
    assert declared["drive_torque"] == ("input", "N m")
    assert declared["lean_rate"] == ("output", "rad/s")
    assert declared["energy"] == ("output", "J")
    assert declared["wheel_mass"] == ("parameter", "kg")
    base = next(unit.baseUnit for unit in description.unitDefinitions if unit.name == "N m")
    assert (base.kg, base.m, base.s, base.rad, base.factor) == (1, 2, -2, 0, 1)


def test_two_instances_keep_their_own_parameters_inputs_and_clocks(gyrobot):
    with started(gyrobot) as plain, started(gyrobot, wheel_mass=2.0) as heavy:
        plain.put(drive_torque=0.1)
        for tick in range(10):
            plain.doStep(tick * 0.01, 0.01)
            heavy.doStep(tick * 0.005, 0.005)
        found = plain.value("lean"), heavy.value("lean")
    with (
        open_plant(BALANCE) as first,
        open_plant(BALANCE, overrides={"parameters.wheel_mass": 2.0}) as second,
    ):
        wanted = (
            [first.step([0.1, 0]).lean for _ in range(20)][-1],
            [second.step([0, 0]).lean for _ in range(10)][-1],
        )
    assert found == pytest.approx(wanted, abs=1e-12, rel=0)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda fmu: fmu.doStep(0, 0.007), "Use a multiple of 0.005 s"),
        (lambda fmu: fmu.doStep(1, 0.005), "cannot step from 1 s"),
        (lambda fmu: fmu.put(wheel_mass=2.0), "before initialisation"),
    ],
)
def test_a_failure_is_an_fmi_error_with_its_message(gyrobot, capsys, mistake, message):
    with started(gyrobot) as fmu, pytest.raises(FMICallException):
        mistake(fmu)
    assert message in capsys.readouterr().err


def test_a_fall_is_an_fmi_error_and_not_an_early_end(gyrobot, capsys):
    with pytest.raises(FMICallException, match="DoStep"):
        fmpy.simulate_fmu(str(gyrobot), start_values={"flywheel_speed": 1.0})
    assert "fell at" in capsys.readouterr().err


def test_a_coarse_engine_step_is_an_fmi_error(tmp_path, capsys):
    free = {"actuators.tilt.mode": "torque", "engine.step": 0.005}
    with pytest.raises(FMICallException, match="DoStep"):
        fmpy.simulate_fmu(str(exported("gyrobot/release", tmp_path, free)))
    assert "step_too_coarse" in capsys.readouterr().err


def test_an_impossible_parameter_fails_the_initialisation(gyrobot, capsys):
    with pytest.raises(FMICallException, match="ExitInit"), started(gyrobot, wheel_mass=-1.0):
        pass
    assert "wheel_mass" in capsys.readouterr().err


@pytest.fixture
def design(tmp_path):
    """A pendulum whose URDF names a mesh in another folder."""
    folder = shutil.copytree(ROOT / "examples/furuta", tmp_path / "design")
    (tmp_path / "design/meshes").mkdir()
    shutil.copy(next((ROOT / "assets/wallbot/meshes").glob("*felt*")), folder / "meshes/a.stl")

    def naming(mesh):
        urdf = folder / "furuta.urdf"
        visual = f'<visual><geometry><mesh filename="{mesh}"/></geometry></visual></link>'
        urdf.write_text(urdf.read_text("utf-8").replace("</link>", visual, 1), "utf-8")
        return folder / "swing.toml"

    return naming


def test_it_runs_with_the_originals_deleted(design, tmp_path):
    source = design("meshes/a.stl")
    run = cosim.run(source, overrides={"duration": 0.2}).runs["engine"]
    unpacked = exported(source, tmp_path)
    assert not [folder for folder in sys.path if "cosim-fmu-" in folder]
    shutil.rmtree(source.parent)
    assert list(unpacked.rglob("a.stl"))
    with started(unpacked) as fmu:
        fmu.doStep(0, 0.2)
        assert fmu.value("swing") == pytest.approx(run["swing"][-1], abs=1e-12)


def test_a_mesh_that_would_stay_outside_is_refused(design, tmp_path):
    with pytest.raises(InputError, match=r"a\.stl is named by its absolute path"):
        exported(design(tmp_path / "design/meshes/a.stl"), tmp_path)
    assert not (tmp_path / "staged").exists()


def test_format_1_opens_and_a_later_one_is_refused(tmp_path):
    index = {"format": 1, "name": "old", "plant": "engine", "versions": {}}
    index["scenario"] = 'format = 1\nrobot = "gyrobot"\nduration = 1\n[controller]\nrate = 100'
    file = tmp_path / "scenario/plant.json"
    file.parent.mkdir()
    file.write_text(json.dumps(index), "utf-8")
    assert Parcel(tmp_path).scenario({"hang": 0.03}).engine_robot.parameters.hang == 0.03
    file.write_text(json.dumps(index | {"format": 2}), "utf-8")
    with pytest.raises(InputError, match="Export it again"):
        Parcel(tmp_path)
