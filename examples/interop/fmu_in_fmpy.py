"""Export the Gyrobot's engine, then its exact model, as an FMU, and close its PD loop in FMPy."""

import tempfile
from pathlib import Path

import fmpy

import cosim
from cosim.scenario.reader import load_scenario

SCENARIO, PD = "gyrobot/balance", {"controller.use": "pd"}


def close_loop(path: Path) -> list[dict[str, float]]:
    """Return the measurements at each tick."""
    scenario = load_scenario(SCENARIO, PD)
    assert scenario.controller
    controller = scenario.controller.build(setup=scenario.setup)
    robot, period = scenario.robot, scenario.setup.period

    description = fmpy.read_model_description(path)
    references = {v.name: v.valueReference for v in description.modelVariables}
    inputs = [references[signal.name] for signal in robot.inputs]
    outputs = [references[signal.name] for signal in robot.measurements]

    with tempfile.TemporaryDirectory() as folder:
        fmu = fmpy.instantiate_fmu(fmpy.extract(path, folder), description)
        fmu.setupExperiment(startTime=0.0)
        fmu.enterInitializationMode()
        fmu.exitInitializationMode()
        readings = [robot.reading(fmu.getReal(outputs))]
        for tick in range(scenario.ticks):
            fmu.setReal(inputs, controller.command(tick * period, readings[-1]))
            fmu.doStep(tick * period, period)
            readings.append(robot.reading(fmu.getReal(outputs)))
        fmu.terminate()
        fmu.freeInstance()
    return [dict(reading) for reading in readings]


def main(plant: str = "engine") -> list[dict[str, float]]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "gyrobot.fmu")
        cosim.export_fmu(SCENARIO, path, plant=plant)
        rows = close_loop(path)
    print(f"The lean went from {rows[0]['lean']:.3g} rad to {rows[-1]['lean']:.3g} rad.")
    return rows


if __name__ == "__main__":
    main("engine")
    main("exact")
