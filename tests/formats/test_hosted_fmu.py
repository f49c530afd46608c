"""hosted-1 is an FMU as the first release exported it, without PythonFMU's own files."""

import gc
import shutil
from pathlib import Path

import fmpy
import pytest
import pythonfmu

import cosim

HERE = Path(__file__).parent
FURUTA = HERE.parents[1] / "examples/furuta/balance.toml"


def test_a_hosted_fmu_of_the_first_release_still_runs(tmp_path):
    folder = shutil.copytree(HERE / "hosted-1", tmp_path / "fmu")
    shutil.copytree(Path(pythonfmu.__file__).parent / "resources/binaries", folder / "binaries")
    library = next((folder / "binaries" / fmpy.platform).glob(f"*{fmpy.sharedLibraryExtension}"))
    library.rename(library.with_stem("CosimPlant"))
    run = cosim.run(FURUTA, overrides={"duration": 0.2}).runs["engine"]

    description = fmpy.read_model_description(folder)
    at = {variable.name: [variable.valueReference] for variable in description.modelVariables}
    fmu, swings = fmpy.instantiate_fmu(str(folder), description), []
    try:
        fmu.setupExperiment(startTime=0.0)
        fmu.enterInitializationMode()
        fmu.exitInitializationMode()
        for t, torque in zip(run.t, run["turn_torque"], strict=True):
            swings += fmu.getReal(at["swing"])
            fmu.setReal(at["turn_torque"], [torque])
            fmu.doStep(t, run.t[1])
    finally:
        fmu.freeInstance()
        gc.collect()
    assert max(swings) - min(swings) > 0.05
    assert swings == pytest.approx(run["swing"], abs=1e-9, rel=0)
