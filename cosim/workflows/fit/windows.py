"""An engine run or a log, cut into windows that a model is asked to predict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from cosim.base.csv_table import read_table
from cosim.base.errors import InputError
from cosim.base.recording import Event, Recording
from cosim.base.signals import Array
from cosim.robot.coverage import missing_signals
from cosim.robot.interface import is_servo
from cosim.scenario.scenario import BuiltScenario
from cosim.simulation.delivery import Delivery
from cosim.workflows.restart import delivered, delivered_in

FEWEST_WINDOWS = 6
_FEWEST_ROWS = 8  # in a window
_LONGEST = 0.5  # [s] of a window, by default
# Noise calls for long windows. The engine has none, but may lose windows to its contacts.
_FOR_A_LOG, _FOR_THE_ENGINE = 8, 16
_DROPOUT = 10  # times the usual step between rows
_MOST_TICKS = 5_000_000


@dataclass(frozen=True, eq=False)
class Window:
    """The inputs are held from each of `instants` to the next; some instants have a measurement."""

    instants: Array
    inputs: Array
    t: Array
    measured: Array  # one row for each of `t`, one column for each observed signal


@dataclass(frozen=True, eq=False)
class Data:
    source: str
    observed: tuple[int, ...]  # places among the robot's measurements
    windows: tuple[Window, ...]
    warnings: tuple[str, ...]


def from_engine(scenario: BuiltScenario, run: Recording, length: float | None) -> Data:
    robot, source = scenario.robot, "the engine's run"
    measured = np.column_stack([run[signal.name] for signal in robot.measurements])
    whole = Window(run.t, delivered_in(scenario, run), run.t, measured)
    lagging = {a.name for a in robot.mechanism.actuators if a.lag and is_servo(a)}

    def spoils(event: Event, window: Window) -> bool:
        if event.kind == "saturation":
            # A saturated servo's rate does not tell what it is being asked for.
            return event.subject in lagging and event.start <= window.t[0] <= event.end
        return bool(event.start <= window.t[-1] and event.end >= window.t[0])

    warnings = []
    if run.stop.reason != "finished":
        warnings.append(f"The engine's run ended at {run.stop.time:.5g} s: {run.stop.detail}.")
    windows = _cut(whole, length, _FOR_THE_ENGINE, source)
    kept = [w for w in windows if not any(spoils(event, w) for event in run.events)]
    if len(kept) < len(windows):
        kinds = {e.kind.replace("_", " ") for e in run.events if any(spoils(e, w) for w in windows)}
        warnings.append(left_out(windows, kept, f"the engine had {', '.join(sorted(kinds))}"))
    return Data(source, tuple(range(measured.shape[1])), tuple(kept), tuple(warnings))


def from_log(scenario: BuiltScenario, path: Path, length: float | None) -> Data:
    robot = scenario.robot
    units = {"t": "s"} | {s.name: s.unit for s in (*robot.measurements, *robot.inputs)}
    table = read_table(path, units, ["t", *(signal.name for signal in robot.inputs)])
    table.check_increasing("t")
    columns, t = table.columns, table.columns["t"] - table.columns["t"][0]
    observed = {i: s for i, s in enumerate(robot.measurements) if s.name in columns}
    if not observed:
        names = ", ".join(signal.name for signal in robot.measurements)
        raise InputError(f"{path}: no column is a measurement. Add some of: {names}.")
    measured = np.column_stack([_continuous(columns[s.name], s.unit) for s in observed.values()])
    warnings = [f"Ignored columns: {', '.join(table.ignored)}."] if table.ignored else []
    commands = np.empty((len(t), len(robot.inputs)))
    for index, actuator in enumerate(robot.mechanism.actuators):
        name = robot.inputs[index].name
        commands[:, index] = np.clip(columns[name], *actuator.bounds)
        if clipped := np.count_nonzero(commands[:, index] != columns[name]):
            warnings.append(f"{name} passes its actuator's limit in {clipped} rows; it is clipped.")
    if t[-1] * scenario.rate > _MOST_TICKS or (len(t) > 1 and np.median(np.diff(t)) >= 1):
        raise InputError(
            f"{path}: its {len(t)} rows span {t[-1]:.6g} s, too long to follow. If time is not in "
            'seconds, say so in the header, as in "t [ms]".'
        )
    whole = Window(*_reaching(scenario, t, commands), t, measured)
    windows = _cut(whole, length, _FOR_A_LOG, str(path))
    kept = [w for w in windows if np.diff(w.t).max() <= _DROPOUT * np.median(np.diff(t))]
    if len(kept) < len(windows):
        warnings.append(left_out(windows, kept, "rows are missing"))
    return Data(str(path), tuple(observed), tuple(kept), tuple(warnings))


def given_by(scenario: BuiltScenario, model: str, data: Data) -> Data:
    """The data without the signals that the model does not give."""
    missing = missing_signals(scenario.robot, model)
    names = [scenario.robot.measurements[index].name for index in data.observed]
    kept = [column for column, name in enumerate(names) if name not in missing]
    if not kept:
        raise InputError(
            f"{data.source} has only {', '.join(names)}, which the {model} model does not give. "
            "Log a signal that it does."
        )
    windows = tuple(replace(each, measured=each.measured[:, kept]) for each in data.windows)
    return replace(data, observed=tuple(data.observed[i] for i in kept), windows=windows)


def left_out(windows: Sequence[Window], kept: Sequence[Window], reason: str) -> str:
    first = next(window for window in windows if window not in kept)
    count = f"{len(windows) - len(kept)} of {len(windows)} windows"
    return f"Left out {count}, the first at {first.t[0]:.4g} s, because {reason}."


def _continuous(values: Array, unit: str) -> Array:
    """Undo the wrapping of an angle that was logged within one turn."""
    return np.unwrap(values) if unit == "rad" and np.ptp(values) < 1.1 * math.tau else values


def _reaching(scenario: BuiltScenario, t: Array, commands: Array) -> tuple[Array, Array]:
    """When the plant's inputs change, and to what. Delays and pushes act by control periods."""
    if not Delivery(scenario, "exact"):
        return t, commands[:-1]
    ticks = np.arange(math.ceil(t[-1] * scenario.rate) + 1) / scenario.rate
    # The middle of a period is safe from jitter in the log's clock.
    held = commands[t.searchsorted(ticks + scenario.setup.period / 2) - 1]
    inputs = delivered(replace(scenario, ticks=len(ticks)), held)
    instants = np.union1d(t, ticks)
    return instants, inputs[ticks.searchsorted(instants[:-1], "right") - 1]


def _cut(whole: Window, length: float | None, usual: int, source: str) -> list[Window]:
    """No two windows share a row, so that they do not share its noise."""
    t = whole.t
    wanted = round(t[-1] / length) if length else max(usual, round(t[-1] / _LONGEST))
    count = min(wanted, len(t) // _FEWEST_ROWS)
    if count < FEWEST_WINDOWS:
        raise InputError(
            f"{source} has {len(t)} rows over {t[-1]:.4g} s, too few for {FEWEST_WINDOWS} windows "
            f"of {_FEWEST_ROWS} rows. Record for longer{', or shorten --window' if length else ''}."
        )
    windows = []
    for first, end in pairwise(np.arange(count + 1) * len(t) // count):
        low, high = whole.instants.searchsorted(t[[first, end - 1]])
        held = whole.instants[low : high + 1], whole.inputs[low:high]
        windows.append(Window(*held, t[first:end], whole.measured[first:end]))
    return windows
