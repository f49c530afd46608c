"""A run's clearance: its closest pairs, its interferences and their metrics."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cosim.analysis.clearance.request import INTERFERENCES, LEAST, metrics_of
from cosim.base.clearance import PRECISION, Clearance
from cosim.base.recording import Recording
from cosim.base.signals import Array
from cosim.base.units import show
from cosim.robot.coverage import missing_signals
from cosim.robot.interface import Robot
from cosim.robot.measurements import configurations
from cosim.scenario.scenario import BuiltScenario

_BEND = 2e-5  # [m] by which a path may leave the straight line between two of its poses


def with_clearance(
    scenario: BuiltScenario,
    run: Recording,
    metrics: Collection[str],
    repeat: Callable[[], Recording | None] | None,
    is_coarse: bool,
) -> tuple[Recording, list[str]]:
    """Also returns warnings. `repeat` gives the run at every step, if the samples are too few."""
    # Imported late: the libraries for meshes are slow to load.
    from cosim.analysis.clearance.survey import Survey

    request, robot = scenario.clearance, scenario.robot_of(run.plant)
    assert request
    if run.stop.reason in ("diverged", "step_too_coarse"):
        return run, [f"clearance is not measured on {run.plant}, whose run broke down."]
    if missing_signals(robot, run.plant):
        return run, [f"clearance is not measured on {run.plant}, which gives only some signals."]
    mechanism = robot.drawn()
    t, positions = run.t, _positions(robot, run.t, run.configuration)
    survey = Survey(mechanism, request, positions[0])
    levers = survey.levers()
    # Between close samples, even a kink leaves the chord by under half their second difference.
    bend = (np.abs(np.diff(positions, 2, axis=0)) @ levers).max(initial=0.0) / 2
    if repeat and (is_coarse or bend > _BEND) and (dense := repeat()):
        measured = np.column_stack([dense[signal.name] for signal in robot.measurements])
        later = t > dense.duration + 1e-12
        finer = _positions(robot, dense.t, configurations(robot, measured))
        t, positions = np.append(dense.t, t[later]), np.vstack([finer, positions[later]])
        kept = _corners(t, positions * levers, np.searchsorted(t, run.t - 1e-12))
        t, positions = t[kept], positions[kept]
    named = {
        links: [name for name in metrics_of(links) if name in metrics]
        or [metrics_of(links)[0]] * bool(request.pairs)
        for links in request.links(mechanism)
    }
    found, touches = survey.along(t, positions, [links for links in named if named[links]])
    measures = {name: pair.distance for pair in found.pairs for name in named[pair.links]}
    if found.pairs:
        interfering = float(sum(pair.interferes for pair in found.pairs))
        measures = {LEAST: found.pairs[0].distance, INTERFERENCES: interfering} | measures
    events = tuple(sorted((*run.events, *touches), key=lambda event: event.start))
    run = replace(run, clearance=found, events=events, metrics={**run.metrics, **measures})
    return run, [*_doubts(run.plant, found, [k for k in named if named[k]]), *found.warnings]


def _positions(robot: Robot, t: Array, configuration: Array) -> Array:
    """A model need not keep the angle of a rotor whose rate is held."""
    positions = configuration[:, 7:].copy()
    for column, joint in enumerate(robot.mechanism.movable_joints):
        if joint.held_rate is not None:
            positions[:, column] = positions[0, column] + joint.held_rate * t
    return positions


def _corners(t: Array, moves: Array, samples: NDArray[np.intp]) -> NDArray[np.intp]:
    """The samples, and enough other rows that straight lines between them follow `moves` [m]."""
    kept = np.unique(np.minimum(samples, len(t) - 1))
    while True:
        chords = np.column_stack([np.interp(t, t[kept], move[kept]) for move in moves.T])
        astray = np.flatnonzero(np.abs(moves - chords).sum(axis=1) > _BEND)
        if not len(astray):
            return np.asarray(kept)
        after = np.unique(np.searchsorted(kept, astray))
        kept = np.union1d(kept, (kept[after - 1] + kept[after]) // 2)


def _doubts(plant: str, found: Clearance, named: Collection[tuple[str, str]]) -> list[str]:
    """Of the pairs whose search ran out while they could still change a metric."""
    least = max(found.pairs[0].distance - PRECISION, 0.0) if found.pairs else 0.0
    return [
        f"on {plant}, the least distance found between {pair.subject} is "
        f"{show(pair.distance, 'm')}, but only {show(pair.at_least, 'm')} is proven. "
        "Shorten the run, or name fewer parts in clearance.pairs."
        for pair in found.pairs
        if not pair.is_proven and (pair.links in named or pair.at_least <= least)
    ]
