"""From the loop's columns to a Recording."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cosim.analysis.events import events
from cosim.analysis.joint_tracking import ERROR, joint_errors
from cosim.analysis.metrics import TRACKING_ERROR, measure, tracked_axes
from cosim.analysis.step_response import last_move, step_metrics
from cosim.analysis.sweeping import sweep_metrics, swept_shares
from cosim.base.recording import Event, Recording, Stop
from cosim.base.signals import Array, Signal
from cosim.control.sensing.sampling import channels_needing
from cosim.robot.body_rates import body_rate_signals, body_rates
from cosim.robot.coverage import missing_signals
from cosim.robot.measurements import configurations
from cosim.scenario.changes import offsets
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.simulation.interventions import interventions

TIME = Signal("t", "s", "time")


def recording(
    scenario: BuiltScenario,
    plant: str,
    own: Mapping[Signal, Array],
    stop: Stop,
    cpu_seconds: float,
    fallbacks: Sequence[Event] = (),
) -> Recording:
    """`own` has the measurements, the inputs and any diagnostics."""
    robot, reference = scenario.robot_of(plant), scenario.setup.reference
    measured = np.column_stack([own[signal] for signal in robot.measurements])
    count = len(measured)
    columns = {TIME: np.arange(count) / scenario.sample_rate}
    columns |= {signal: own[signal] for signal in (*robot.measurements, *robot.inputs)}
    if reference:
        for signal in robot.measurements:
            if signal.name in reference:
                wanted = Signal(f"{signal.name}_ref", signal.unit, "reference")
                columns[wanted] = set_point(scenario, signal.name, count)
        if axes := tracked_axes(robot, reference):
            named = {signal.name: values for signal, values in own.items()}
            errors = [named[axis] - set_point(scenario, axis, count) for axis in axes]
            columns[TRACKING_ERROR] = np.linalg.norm(errors, axis=0)
    # The elements' outputs come last, so that adding an element moves no other column.
    last = (*robot.element_signals.outputs, *robot.loads)
    outputs = {signal: own[signal] for signal in last if signal in own}
    columns |= {s: _held_to(count, values) for s, values in own.items() if s not in outputs}
    data = np.column_stack(list(columns.values()))
    run = Recording(plant, tuple(columns), data, configurations(robot, measured), stop, cpu_seconds)
    shares = swept_shares([(robot, robot.sweeps, run)], run.t)
    derived = {**robot.derived(run), **shares}
    taken = {signal.name for signal in (*columns, *derived)}
    asked = [name for expected in scenario.expectations.values() for name in expected.metrics]
    asked += scenario.wanted_metrics
    of_rates = tuple(signal.name for signal in body_rate_signals(robot))
    if not scenario.is_brief or any(name.startswith(of_rates) for name in asked):
        derived |= {s: v for s, v in body_rates(robot, measured).items() if s.name not in taken}
    derived |= outputs
    for joint, error in joint_errors(robot, reference).items():
        derived[error] = run[f"{joint}_ref"] - run[joint]
    if derived:
        data = np.column_stack([data, *derived.values()])
        run = replace(run, signals=(*columns, *derived), data=data)
    done = interventions(scenario, stop.time)
    found = sorted((*done, *events(robot, run), *fallbacks), key=lambda event: event.start)
    run = _without_missing(scenario, replace(run, events=tuple(found)))
    # The warnings of a compliant link's missed peaks read its usual metrics.
    is_brief = scenario.is_brief and not robot.mechanism.compliant
    metrics = measure(robot, run, scenario.settle, asked, scenario.sizing, is_brief)
    figures, unmeasured = step_metrics(run, asked, *_steps(scenario, count)) if asked else ({}, {})
    step = scenario.solver.step if plant == ENGINE else None
    swept, unreached = sweep_metrics(run.t, {s: v for s, v in shares.items() if s.name in run})
    metrics, unmeasured = metrics | figures | swept, unmeasured | unreached
    return replace(run, metrics=metrics, unmeasured=unmeasured, step=step)


def _steps(scenario: BuiltScenario, count: int) -> tuple[dict[str, int], int]:
    """The sample at which each set-point last moves, and that of the operator's last command."""
    per_period = scenario.sampling.per_period
    changes = [change for change in scenario.changes if change.tick < scenario.ticks]
    moved = {name for change in changes for name in change.offset or ()}
    begins = {name: per_period * last_move(offsets(changes, name, count)) for name in moved}
    if reference := scenario.setup.reference:
        begins |= {name: last_move(set_point(scenario, name, count)) for name in reference.names}
    commands = (c.tick for c in changes if c.offset is not None or c.manual is not None)
    return begins, per_period * max(commands, default=0)


def _without_missing(scenario: BuiltScenario, run: Recording) -> Recording:
    """Drop the signals that a model does not give, and all that was computed from them."""
    robot = scenario.robot_of(run.plant)
    if not (missing := missing_signals(robot, run.plant)):
        return run
    dropped = {*missing, *(name + end for name in missing for end in ("_estimate", ERROR))}
    dropped |= {signal.name for signal in robot.derived_signals}
    if set(tracked_axes(robot, scenario.setup.reference)) & set(missing):
        dropped.add(TRACKING_ERROR.name)
    if scenario.sensing:
        dropped.update(channels_needing(robot, scenario.sensing.sensors, missing))
    kept = [index for index, signal in enumerate(run.signals) if signal.name not in dropped]
    return replace(
        run,
        signals=tuple(run.signals[index] for index in kept),
        data=run.data[:, kept],
        events=tuple(e for e in run.events if e.kind != "joint_stop" or e.subject not in missing),
    )


def set_point(scenario: BuiltScenario, signal: str, count: int) -> Array:
    """A signal's set-point at the first `count` samples, as the scenario's changes moved it."""
    reference = scenario.sampling.reference or scenario.setup.reference
    assert reference
    planned = reference[signal][:count]
    if not scenario.changes:
        return planned
    per_period = scenario.sampling.per_period
    moved = offsets(scenario.changes, signal, count // per_period + 1)
    return planned + np.repeat(moved, per_period)[:count]


def _held_to(count: int, values: Array) -> Array:
    """What is computed for a period has no entry for the last sample, which begins none."""
    missing = count - len(values)
    return np.append(values, [values[-1] if len(values) else 0.0] * missing) if missing else values
