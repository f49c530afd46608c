"""Export the Gyrobot's engine, then its exact model, as an FMU, and close its PD loop in FMPy."""

import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import fmpy

import cosim

SCENARIO, PD = "gyrobot/balance", {"controller.use": "pd"}
DURATION = 3.0  # [s]


def close_loop(path: Path) -> list[dict[str, float]]:
    """Return the measurements at each tick."""
    with cosim.open_plant(SCENARIO, plant="exact", overrides=PD) as plant:
        controller: Any = plant.controller()
    measured = [signal.name for signal in plant.outputs if signal.role == "measurement"]

    description = fmpy.read_model_description(path)
    references = {v.name: v.valueReference for v in description.modelVariables}
    inputs = [references[signal.name] for signal in plant.inputs]
    outputs = [references[name] for name in measured]

    with tempfile.TemporaryDirectory() as folder:
        fmu = fmpy.instantiate_fmu(fmpy.extract(path, folder), description)
        fmu.setupExperiment(startTime=0.0)
        fmu.enterInitializationMode()
        fmu.exitInitializationMode()
        rows = [dict(zip(measured, fmu.getReal(outputs), strict=True))]
        for tick in range(round(DURATION / plant.period)):
            t = tick * plant.period
            fmu.setReal(inputs, controller.command(t, SimpleNamespace(**rows[-1])))
            fmu.doStep(t, plant.period)
            rows.append(dict(zip(measured, fmu.getReal(outputs), strict=True)))
        fmu.terminate()
        fmu.freeInstance()
    return rows


def main(plant: str = "engine") -> list[dict[str, float]]:
    with tempfile.TemporaryDirectory() as folder:
        rows = close_loop(cosim.export_fmu(SCENARIO, Path(folder, "gyrobot.fmu"), plant=plant))
    print(f"The lean went from {rows[0]['lean']:.3g} rad to {rows[-1]['lean']:.3g} rad.")
    return rows


if __name__ == "__main__":
    main("engine")
    main("exact")
