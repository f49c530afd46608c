"""What the plants are given when they are compared with a log."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cosim.analysis.gaps import POSITION, position_axes
from cosim.base.errors import InputError
from cosim.base.signals import Array
from cosim.base.summaries import some
from cosim.control.plugins import Plugin
from cosim.logs.log import Channel, Log
from cosim.scenario.scenario import BuiltScenario
from cosim.scenario.toml.reader import Overrides, build
from cosim.workflows.against_log.state import LoggedState, held
from cosim.workflows.measured import read_logs

_RATES = (200, 400, 1000, 2000, 4000)  # [Hz] multiples of the default, in whole engine steps
_DROPOUT = 10  # times the usual step between rows


@dataclass(frozen=True, eq=False)
class Driven:
    """A scenario that is ready to run beside `log`. `drive` says in words what moves its plants."""

    scenario: BuiltScenario
    log: Log
    open_loop: bool
    drive: str
    warnings: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class _Playback:
    """A controller that gives one row of `commands` in each period, and its own factory."""

    commands: Array
    rate: float

    def __call__(self) -> "_Playback":
        return self

    def command(self, t: float, y: object) -> list[float]:
        return self.commands[round(t * self.rate)].tolist()  # type: ignore[no-any-return]


def driven(scenario: BuiltScenario, path: Path, overrides: Overrides | None) -> Driven:
    """By the scenario's controller if it has one, or else by the log's inputs from its start."""
    log, *others = read_logs(scenario, path, test=True)
    warnings = list(log.notes)
    if others:
        warnings.insert(0, f"{path} holds {len(others) + 1} pieces; only the first is compared.")
    if log.duration < scenario.setup.period:
        raise InputError(
            f"{log.source} spans {log.duration:.3g} s, under one period. Log for longer."
        )
    _check_tolerances(scenario, log)
    asked = {key: value for key, value in (overrides or {}).items() if key in log.settings}
    if log.settings:
        scenario = build(scenario.spec.changed({**log.settings, **asked}))
    if scenario.controller:
        drive = (
            f"The scenario's controller, {scenario.controller.name}, drives each plant from the "
            "scenario's start, which is taken as the log's first row."
        )
        return Driven(scenario, log, False, drive, tuple(warnings))
    state = LoggedState(scenario.robot, log)
    scenario = _from_logged_start(scenario, log, state(0.0), "duration" in (overrides or {}))
    if log.inputs:
        playback = _Playback(commands(scenario, log), scenario.rate)
        scenario = replace(scenario, controller=Plugin("the logged inputs", playback, {}))
        warnings += _lost_inputs(scenario, log)
    drive = "The scenario has no controller, so each plant starts as the log does"
    drive += " and gets the logged inputs, open loop." if log.inputs else "."
    if state.estimated:
        drive += f" The start of {some(state.estimated)} is estimated from the first rows."
    known = {*log.measured, *state.estimated}
    if unknown := [s.name for s in scenario.robot.signals if s.name not in {*known, "speed"}]:
        drive += f" That of {some(unknown)} is the scenario's, since the log does not show it."
    return Driven(scenario, log, True, drive, tuple(warnings))


def commands(scenario: BuiltScenario, log: Log) -> Array:
    """Each logged input's mean over each control period, so that no impulse is lost or late."""
    edges = np.arange(scenario.ticks + 1) / scenario.rate
    columns = [np.empty((scenario.ticks, 0))]
    for signal, actuator in zip(
        scenario.robot.inputs, scenario.robot.mechanism.actuators, strict=True
    ):
        channel = log.inputs[signal.name]
        t = np.union1d(channel.t, edges[[0, -1]])
        levels = np.clip(held(channel, t[:-1]), *actuator.bounds)
        impulse = np.append(0, np.cumsum(levels * np.diff(t)))
        means = np.diff(np.interp(edges, t, impulse)) * scenario.rate
        columns.append(np.clip(means, levels.min(), levels.max())[:, None])
    return np.hstack(columns)


def _from_logged_start(
    scenario: BuiltScenario, log: Log, state: dict[str, float], keep_duration: bool
) -> BuiltScenario:
    robot, spec = scenario.robot, scenario.spec
    settable = {*robot.settable, *(level.name for level in robot.levels.values())}
    start = {name: value for name, value in state.items() if name in settable}
    # A lagged actuator is taken to have reached its first command.
    for signal, actuator in zip(robot.inputs, robot.mechanism.actuators, strict=True):
        if actuator.lag and (level := robot.levels.get(actuator.name)):
            first = float(np.clip(log.inputs[signal.name].values[0], *actuator.bounds))
            start.setdefault(level.name, first)
    if start.keys() >= {"vx", "vy"}:
        start.pop("speed", None)
    kept = {n: v for n, v in scenario.initial.items() if n != "speed" or "vx" not in start}
    changes: dict[str, object] = {"initial": kept | start, "changes": None}
    rate = scenario.rate
    if not (spec.controller or spec.record or "step" in (spec.engine or {})):
        # Sampled well above the log's rate, a plant meets each change of input on time.
        wanted = 2 * max(map(_rate_of, (*log.inputs.values(), *log.measured.values())))
        changes["controller.rate"] = rate = next((r for r in _RATES if r >= wanted), _RATES[-1])
    duration = min(log.duration, scenario.setup.duration) if keep_duration else log.duration
    changes["duration"] = max(1, np.floor(duration * rate + 1e-6)) / rate
    try:
        return build(spec.changed(changes))
    except InputError as error:
        raise InputError(
            f"the plants cannot start as {log.source} does, and run for as long: {error}"
        ) from None


def _rate_of(channel: Channel) -> float:
    return 0.99 / float(np.median(np.diff(channel.t))) if len(channel.t) > 1 else 0.0


def _lost_inputs(scenario: BuiltScenario, log: Log) -> list[str]:
    found, robot = [], scenario.robot
    if quick := [name for name, each in log.inputs.items() if _rate_of(each) > scenario.rate]:
        found.append(
            f"{some(quick)} is logged faster than controller.rate, {scenario.rate:g} Hz, so the "
            "plants get its mean over each period."
        )
    for signal, actuator in zip(robot.inputs, robot.mechanism.actuators, strict=True):
        t, values = log.inputs[signal.name].t, log.inputs[signal.name].values
        steps = np.diff(t)
        usual = np.quantile(steps, 0.9) if len(steps) else 0.0
        for row in np.flatnonzero(steps > _DROPOUT * usual)[:1]:
            found.append(
                f"{signal.name} has no rows from {t[row]:.4g} to {t[row + 1]:.4g} s. The plants "
                "hold its last value, so later gaps may be the log's fault."
            )
        if rows := np.count_nonzero(np.clip(values, *actuator.bounds) != values):
            found.append(
                f"{signal.name} passes its actuator's limit in {rows} rows; it is clipped."
            )
    return found


def _check_tolerances(scenario: BuiltScenario, log: Log) -> None:
    shown = {*log.measured, *log.inputs}
    if len(shown & set(position_axes(scenario.robot))) > 1:
        shown.add(POSITION)
    for name in (name for limits in scenario.log_tolerances.values() for name in limits):
        if name not in shown:
            raise InputError(
                f"{scenario.name}: tolerance.log limits {name}, which {log.source} lacks. "
                "Name its column under [log.columns], or remove that tolerance."
            )
        if name in log.inputs and not scenario.controller:
            raise InputError(
                f"{scenario.name}: tolerance.log limits {name}, which the plants take from the "
                "log, since there is no controller. Remove that tolerance."
            )
