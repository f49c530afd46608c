"""How far a model's run is from the engine's."""

from collections.abc import Collection, Mapping

import numpy as np

from cosim.analysis.attitudes import attitude_gaps
from cosim.analysis.gap import Gap
from cosim.base.recording import Recording
from cosim.base.signals import Array
from cosim.robot.body_rates import body_rate_signals, body_rates
from cosim.robot.coverage import missing_signals
from cosim.robot.interface import Robot

POSITION = "position"


def position_axes(robot: Robot) -> list[str]:
    """The measurements that make up "position"."""
    names = {signal.name for signal in robot.measurements}
    floating = robot.mechanism.world.floating
    return [axis for axis in "xyz" if floating and axis in names and POSITION not in names]


def gap_units(robot: Robot, model: str = "exact") -> dict[str, str]:
    """The unit of all in this model's motion and inputs that can be compared with the engine."""
    missing, axes = missing_signals(robot, model), position_axes(robot)
    position = {POSITION: "m"} if axes and not set(axes) & set(missing) else {}
    signals = (*robot.measurements, *robot.inputs, *body_rate_signals(robot))
    return position | {signal.name: signal.unit for signal in signals if signal.name not in missing}


def compared_units(robot: Robot, model: str = "exact") -> dict[str, str]:
    """`gap_units`, and the reaction loads, which only `exact` has among the models."""
    loads = robot.loads if model == "exact" else ()
    return gap_units(robot, model) | {signal.name: signal.unit for signal in loads}


def differences(
    robot: Robot, model: Array, engine: Array, wanted: Collection[str]
) -> dict[str, Array]:
    """Model minus engine, from rows of measurements, in those of `wanted` that follow from them."""
    names = (signal.name for signal in robot.measurements)
    found = dict(zip(names, (model - engine).T, strict=True))
    found.update(attitude_gaps(robot, model, engine))
    if axes := [found[axis] for axis in position_axes(robot)]:
        found[POSITION] = np.linalg.norm(axes, axis=0)
    if any(signal.name in wanted for signal in body_rate_signals(robot)):
        for signal, both in body_rates(robot, np.vstack([model, engine])).items():
            found[signal.name] = both[: len(model)] - both[len(model) :]
    return {name: found[name] for name in wanted if name in found}


def run_differences(robot: Robot, model: Recording, engine: Recording) -> dict[str, Array]:
    """In everything that can be compared, over the time that both ran."""
    shared, wanted = min(len(model.t), len(engine.t)), gap_units(robot, model.plant)

    def column(run: Recording, name: str) -> Array:
        # What the model lacks keeps its start, as it did inside the model.
        return run[name][:shared] if name in run else np.full(shared, engine[name][0])

    ours, theirs = (
        np.column_stack([column(run, signal.name) for signal in robot.measurements])
        for run in (model, engine)
    )
    others = (signal.name for signal in (*robot.inputs, *body_rate_signals(robot), *robot.loads))
    recorded = {n: column(model, n) - column(engine, n) for n in others if n in model}
    computed = [name for name in wanted if name not in recorded]
    return differences(robot, ours, theirs, computed) | recorded


def gaps(
    robot: Robot, model: Recording, engine: Recording, tolerances: Mapping[str, float]
) -> dict[str, Gap]:
    found, t = run_differences(robot, model, engine), engine.t[: len(model.t)]
    return {
        name: gap_of(unit, t, np.ascontiguousarray(found[name]), tolerances.get(name))
        for name, unit in compared_units(robot, model.plant).items()
    }


def gap_of(unit: str, t: Array, values: Array, tolerance: float | None = None) -> Gap:
    worst = int(np.argmax(np.abs(values)))
    rms = float(np.sqrt(np.mean(values**2)))
    return Gap(unit, t, values, float(abs(values[worst])), rms, float(t[worst]), tolerance)
