"""What each way into or out of cosim costs per step, beside the built-in way.

`open_plant` and the FMUs replay recorded commands, so they lack the built-in loop's controller and
recording. Every run must reach its end, and a replay the same lean.
"""

import runpy
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import fmpy
import numpy as np
from measuring import Row, best_of, table
from scipy.linalg import block_diag

import cosim
from cosim.controllers.gyrobot.balance import LeanPD
from cosim.scenario.toml.reader import load_scenario
from cosim.workflows.verify.trials import finished

SCENARIO, PD = "gyrobot/balance", {"controller.use": "pd"}
_EXAMPLE = Path(__file__).parent.parent / "examples/interop/fmu_controller/balance.py"


def _built_in(plant: str, use: object = "pd", **keys: object) -> Callable[[], float]:
    changes = {"controller": {"use": use, **keys}}
    return lambda: finished(load_scenario(SCENARIO, changes), plant).cpu_seconds


def _repeats(found: float, lean: float) -> None:
    if not abs(found - lean) <= 1e-9:
        raise RuntimeError(f"a replay ends at a lean of {found}, and the built-in run at {lean}")


def _opened(plant: str, commands: list[list[float]], lean: float) -> float:
    with cosim.open_plant(SCENARIO, plant=plant) as opened:
        began = time.process_time()
        for command in commands:
            reading = opened.step(command)
        seconds = time.process_time() - began
    _repeats(reading.lean, lean)
    return seconds


def _in_fmpy(folder: str, commands: list[list[float]], lean: float) -> float:
    """Setting every input and getting every output, as a host would."""
    description = fmpy.read_model_description(folder)
    inputs, outputs = (
        {v.name: v.valueReference for v in description.modelVariables if v.causality == kind}
        for kind in ("input", "output")
    )
    setting, getting = list(inputs.values()), list(outputs.values())
    fmu: Any = fmpy.instantiate_fmu(folder, description)
    fmu.setupExperiment(startTime=0.0)
    fmu.enterInitializationMode()
    fmu.exitInitializationMode()
    began = time.process_time()
    for tick, command in enumerate(commands):
        fmu.setReal(setting, command)
        fmu.doStep(tick * 0.005, 0.005)
        fmu.getReal(getting)
    seconds = time.process_time() - began
    _repeats(fmu.getReal([outputs["lean"]])[0], lean)
    fmu.freeInstance()
    return seconds


def rows() -> Iterator[Row]:
    scenario = load_scenario(SCENARIO, PD)

    def row(what: str, own: Callable[[], float], peer: Callable[[], float]) -> Row:
        mine, theirs = best_of(5, own, peer)
        return Row(what, f"{mine / theirs:.3g} times ({mine / scenario.ticks * 1e6:.0f} µs a step)")

    def plant_rows(plant: str, folder: Path) -> Iterator[Row]:
        run = cosim.run(SCENARIO, plant=plant, overrides=PD).runs[plant]
        commands = np.column_stack([run[s.name] for s in scenario.robot.inputs])[:-1].tolist()
        fmu = cosim.export_fmu(SCENARIO, folder / f"{plant}.fmu", plant=plant)
        unpacked, lean = fmpy.extract(fmu, folder / plant), float(run["lean"][-1])
        peer, against = _built_in(plant), f"against the built-in `{plant}` loop"
        yield row(f"`open_plant` {against}", lambda: _opened(plant, commands, lean), peer)
        yield row(f"Its FMU in FMPy {against}", lambda: _in_fmpy(unpacked, commands, lean), peer)

    with tempfile.TemporaryDirectory() as folder:
        for plant in ("exact", "engine"):
            yield from plant_rows(plant, Path(folder))
        compiled = runpy.run_path(str(_EXAMPLE))["build_fmu"](Path(folder))
        law = LeanPD(scenario.setup)
        gain = {
            "D": -block_diag(law.drive_loop.gains[:3], law.lean_loop.gains[:2]),
            "inputs": ["swing", "swing_rate", "spin_rate", "lean", "lean_rate"],
            "outputs": ["drive_torque", "tilt_rate_command"],
        }
        for kind, use in (("a C FMU", compiled), ("a linear system", gain)):
            what = f"`exact` under {kind} against the built-in PD"
            yield row(what, _built_in("exact", use), _built_in("exact"))


if __name__ == "__main__":
    print(table(rows()))
