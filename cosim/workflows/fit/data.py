"""The windows of a fit, from logs or from an engine run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cosim.base.errors import InputError, unknown
from cosim.base.recording import INTERVENTIONS, Event, Recording
from cosim.base.signals import Signal
from cosim.robot.interface import is_servo
from cosim.scenario.scenario import BuiltScenario
from cosim.workflows.fit import records as recorded
from cosim.workflows.fit.protocol import Length, Protocol, Start
from cosim.workflows.fit.readings import readable
from cosim.workflows.fit.records import Record
from cosim.workflows.fit.windows import (
    FEWEST_ROWS,
    Window,
    cut,
    cut_for_testing,
    held_out,
    left_out,
    stretches,
    usual_length,
)

# Noise calls for long windows. The engine has none, but may lose windows to its contacts.
_FOR_A_LOG, _FOR_THE_ENGINE = 8, 16
_RUN = 40  # samples that no two measurements have alike by chance
_FEWEST, _FEWEST_WITH_TESTS = 6, 3  # windows


@dataclass(frozen=True, eq=False)
class Data:
    source: str
    signals: tuple[Signal, ...]
    windows: tuple[Window, ...]  # to fit, less any that are held out for want of `tests`
    tests: tuple[Window, ...]
    warnings: tuple[str, ...]
    records: tuple[Record, ...]

    @property
    def fewest(self) -> int:
        return _FEWEST_WITH_TESTS if self.tests else _FEWEST


def from_engine(scenario: BuiltScenario, model: str, protocol: Protocol, run: Recording) -> Data:
    lagging = {a.name for a in scenario.robot.mechanism.actuators if a.lag and is_servo(a)}

    def spoils(event: Event, window: Window) -> bool:
        if event.kind in INTERVENTIONS:
            return False  # the model is given these too
        if event.kind == "saturation":
            # A saturated servo's rate does not tell what it is being asked for.
            return event.subject in lagging and event.start <= window.t[0] <= event.end
        return bool(event.start <= window.t[-1] and event.end >= window.t[0])

    record = recorded.from_engine(scenario, run)
    data = _data(record.source, model, protocol, [record], [], _FOR_THE_ENGINE)
    windows, warnings = data.windows, []
    if run.stop.reason != "finished":
        warnings.append(f"The engine's run ended at {run.stop.time:.5g} s: {run.stop.detail}.")
    kept = [w for w in windows if not any(spoils(event, w) for event in run.events)]
    if len(kept) < len(windows):
        kinds = {e.kind.replace("_", " ") for e in run.events if any(spoils(e, w) for w in windows)}
        warnings.append(left_out(windows, kept, f"the engine had {', '.join(sorted(kinds))}"))
    return replace(data, windows=tuple(kept), warnings=tuple(warnings))


def from_logs(
    scenario: BuiltScenario,
    model: str,
    protocol: Protocol,
    logs: Sequence[Path],
    tests: Sequence[Path],
) -> Data:
    for paths in (logs, tests):
        places = [path.resolve() for path in paths]
        if twice := [path for path in paths if places.count(path.resolve()) > 1]:
            raise InputError(f"{twice[0]} is given twice, and would count double. Remove one.")
    training = recorded.from_logs(scenario, logs, test=False)
    testing = recorded.from_logs(scenario, tests, test=True)
    for test in testing:
        if twin := next((each for each in training if _is_copy(each, test)), None):
            raise InputError(
                f"{test.source} has the same data as {twin.source}, which is fitted, so it "
                "would test nothing. Give --test another log."
            )
    source = str(logs[0]) if len(logs) == 1 else f"{logs[0]} and {len(logs) - 1} more"
    data = _data(source, model, protocol, training, testing, _FOR_A_LOG)
    leaks = (
        f"{test.source} repeats rows of {each.source}, which is fitted, so its gaps may flatter."
        for test in testing
        for each in training
        if _shares_rows(each, test)
    )
    return replace(data, warnings=(*data.warnings, *leaks))


def needs_lead(record: Record, start: Start) -> bool:
    """Whether a test's start must be fitted, wholly or for the states that are not logged."""
    logged = all(s.name in record.measured for s in record.scenario.robot.measurements)
    return start == "fitted" or (start == "logged" and not logged)


def _shares_rows(one: Record, other: Record) -> bool:
    """Whether a lively run of one's samples, from its beginning, middle or end, is in the other."""
    for name in sorted(one.measured.keys() & other.measured.keys())[:1]:
        pair = one.measured[name].values, other.measured[name].values
        for ours, theirs in (pair, pair[::-1]):
            for first in np.linspace(0, max(len(ours) - _RUN, 0), 3).astype(int):
                run = ours[first : first + _RUN]
                if len(np.unique(run)) > _RUN / 2 and run.tobytes() in theirs.tobytes():
                    return True
    return False


def _is_copy(one: Record, other: Record) -> bool:
    shared = [
        (c.values, other.measured[n].values) for n, c in one.measured.items() if n in other.measured
    ]
    return bool(shared) and all(a.shape == b.shape and (a == b).all() for a, b in shared)


def _data(
    source: str,
    model: str,
    protocol: Protocol,
    training: Sequence[Record],
    testing: Sequence[Record],
    usual: int,
) -> Data:
    records = (*training, *testing)
    signals, warnings = _signals(source, model, protocol, training)
    names = [signal.name for signal in signals]

    def wholes(chosen: Sequence[Record], start: Start) -> list[Window]:
        found = []
        for record in chosen:
            if not record.measured.keys() & names:
                raise InputError(f"{record.source} has none of {', '.join(names)}. Log some.")
            found += (parts := stretches(record, names, start))
            notes = list(record.notes)
            if len(parts) > 1:
                notes.append(
                    f"No window spans the {len(parts) - 1} places where rows are missing, the "
                    f"first after {parts[0].t[-1]:.4g} s."
                )
            warnings.extend(f"{record.source}: {n}" if len(records) > 1 else n for n in notes)
        return found

    fitted = wholes(training, protocol.start)
    length = protocol.window
    if not length and protocol.start != "rest":
        length = usual_length(fitted, usual)
        if protocol.horizon and not testing and fitted:
            length = _test_length(fitted[0], protocol)
    windows = [window for whole in fitted for window in cut(whole, length)]

    tests: list[Window] = []
    for whole in wholes(testing, protocol.test_start):
        lead = needs_lead(whole.record, protocol.test_start)
        if protocol.test_start == "rest" and whole.start != "rest":
            continue
        if protocol.horizon:
            tests += cut_for_testing(whole, protocol, lead)
        else:
            parts = cut(whole, None if whole.start == "rest" else length)
            tests += [held_out(part, protocol, lead) for part in parts]
    tested = {window.record for window in tests}
    for record in testing:
        if record not in tested:
            raise InputError(f"{record.source} is too short to test on. Record for longer.")
        if absent := [name for name in names if name not in record.measured]:
            warnings.append(f"{record.source} does not test {', '.join(absent)}: it has none.")

    data = Data(source, signals, tuple(windows), tuple(tests), tuple(warnings), records)
    if len(windows) < data.fewest:
        rows, span = sum(len(w.t) for w in fitted), sum(w.t[-1] - w.t[0] for w in fitted)
        remedy = ", or shorten --window" if protocol.window or not length else ""
        raise InputError(
            f"{source} has {rows} rows over {span:.4g} s, too few for {data.fewest} windows of "
            f"{FEWEST_ROWS} rows. Record for longer{remedy}."
        )
    return data


def _test_length(whole: Window, protocol: Protocol) -> Length:
    """That of a lead-in and a horizon, so that a window which is held out can hold them."""
    lead = needs_lead(whole.record, protocol.test_start)
    parts = protocol.horizon, protocol.lead_in or (protocol.horizon if lead else None)
    return Length(sum(part.rows(whole.t, 0) for part in parts if part), in_rows=True)


def _signals(
    source: str, model: str, protocol: Protocol, records: Sequence[Record]
) -> tuple[tuple[Signal, ...], list[str]]:
    logged = dict.fromkeys(name for record in records for name in record.measured)
    for name in protocol.signals:
        if name not in logged:
            raise protocol.table.error("signals", str(unknown("logged signal", name, logged)))
    wanted, given = protocol.signals or tuple(logged), readable(records[0].scenario, model)
    signals = tuple(each.signal for name, each in given.items() if name in wanted)
    if not signals:
        raise InputError(
            f"{source} has only {', '.join(wanted)}, which the {model} model does not give. "
            "Log a signal that it does."
        )
    unused = ", ".join(name for name in wanted if name not in given)
    warning = f"The {model} model does not give {unused}, so that is not fitted."
    return signals, [warning] if unused else []
