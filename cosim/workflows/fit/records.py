"""An engine run or a log, as what reached the machine and what was measured of it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from cosim.base.errors import InputError
from cosim.base.recording import Recording
from cosim.base.signals import Array
from cosim.logs.log import Channel, Log
from cosim.scenario.scenario import BuiltScenario
from cosim.scenario.toml.reader import build
from cosim.workflows.measured import read_logs
from cosim.workflows.restart import delivered, delivered_in


@dataclass(frozen=True, eq=False)
class Record:
    source: str
    scenario: BuiltScenario  # with `settings` applied
    inputs: tuple[Channel, ...]  # after the scenario's delays and faults; then the disturbances
    measured: Mapping[str, Channel]
    settings: Mapping[str, object] = field(default_factory=dict)
    log: int | None = None  # its file's place among the training logs
    notes: tuple[str, ...] = ()


def delays_of(scenario: BuiltScenario) -> Array:
    delays = np.zeros(len(scenario.robot.inputs))
    for index, imperfection in scenario.imperfections.items():
        delays[index] = imperfection.delay
    return delays


def from_engine(scenario: BuiltScenario, run: Recording) -> Record:
    inputs = tuple(_changes(run.t[:-1], values) for values in delivered_in(scenario, run).T)
    measured = {s.name: Channel(run.t, run[s.name]) for s in scenario.robot.measurements}
    return Record("the engine's run", scenario, inputs, measured, log=0)


def from_logs(scenario: BuiltScenario, paths: Sequence[Path], test: bool) -> list[Record]:
    records: list[Record] = []
    for index, path in enumerate(paths):
        for log in read_logs(scenario, path, test):
            alike = (each.scenario for each in records if each.settings == log.settings)
            own = next(alike, None) or _with_settings(scenario, log)
            commands, notes = _within_limits(own, log)
            inputs, place = _reaching(own, log, commands), None if test else index
            records.append(
                Record(log.source, own, inputs, log.measured, log.settings, place, notes)
            )
    return records


def _with_settings(scenario: BuiltScenario, log: Log) -> BuiltScenario:
    if not log.settings:
        return scenario
    own = build(scenario.spec.changed(log.settings))
    if (own.robot.measurements, own.robot.inputs) != (
        scenario.robot.measurements,
        scenario.robot.inputs,
    ):
        raise InputError(
            f"{log.source}: its settings give the robot other signals than the scenario's. "
            "Let them change numbers only."
        )
    return own


def _within_limits(scenario: BuiltScenario, log: Log) -> tuple[list[Channel], tuple[str, ...]]:
    commands, notes, robot = [], list(log.notes), scenario.robot
    for signal, actuator in zip(robot.inputs, robot.mechanism.actuators, strict=True):
        given = log.inputs[signal.name]
        values = np.clip(given.values, *actuator.bounds)
        if clipped := np.count_nonzero(values != given.values):
            notes.append(
                f"{signal.name} passes its actuator's limit in {clipped} rows; it is clipped."
            )
        commands.append(_changes(given.t, values))
    return commands, tuple(notes)


def _reaching(
    scenario: BuiltScenario, log: Log, commands: Sequence[Channel]
) -> tuple[Channel, ...]:
    """A delay shifts an input's times. Rate limits, faults and pushes act by control periods."""
    delays = delays_of(scenario)
    inputs = [Channel(c.t + delay, c.values) for c, delay in zip(commands, delays, strict=True)]
    ticked = [i for i, each in scenario.imperfections.items() if set(each.present) - {"delay"}]
    if ticked or scenario.spells:
        ticks = np.arange(math.ceil(log.duration * scenario.rate) + 1) / scenario.rate
        # The middle of a period is safe from jitter in the log's clock.
        held = [command.held(ticks + scenario.setup.period / 2) for command in commands]
        rows = np.reshape(held, (len(commands), len(ticks))).T
        columns = delivered(replace(scenario, ticks=len(ticks)), rows).T
        for index in ticked:
            inputs[index] = _changes(ticks, columns[index])
        inputs += [_changes(ticks, values) for values in columns[len(commands) :]]
    return tuple(inputs)


def _changes(t: Array, values: Array) -> Channel:
    """A held signal needs only the samples that differ from the one before."""
    differs = np.append(True, values[1:] != values[:-1])[: len(values)]
    return Channel(t[differs], values[differs])
