"""Stores each robot's recording without the rows that its team's table already has."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cosim.base.recording import Recording
from cosim.base.signals import Array

# A robot's times, and the team's row for each of them, or -1 where the robot keeps its own.
Rows = tuple[Array, NDArray[np.intp]]


def stripped(team: Recording) -> Iterator[tuple[str, Recording, Rows]]:
    """Each robot, its recording with only the rows that the team lacks, and where the rest are."""
    for name, run, data, configuration in _parts(team, team.robots):
        rows = np.minimum(team.t.searchsorted(run.t - 1e-9), len(team.t) - 1)
        same = (data[rows] == run.data[:, 1:]).all(axis=1)
        same &= (configuration[rows] == run.configuration).all(axis=1)
        rest = replace(run, data=run.data[~same, 1:], configuration=run.configuration[~same])
        yield name, rest, (run.t, np.where(same, rows, -1))


def restored(
    team: Recording, robots: Mapping[str, Recording], shared: Mapping[str, Rows]
) -> Recording:
    """The team's recording with its robots' whole again."""
    whole = {}
    for name, run, data, configuration in _parts(team, robots):
        t, rows = shared[name]
        data, configuration = data[rows], configuration[rows]
        data[rows < 0], configuration[rows < 0] = run.data, run.configuration
        whole[name] = replace(run, data=np.column_stack([t, data]), configuration=configuration)
    return replace(team, robots=whole)


def _parts(
    team: Recording, robots: Mapping[str, Recording]
) -> Iterator[tuple[str, Recording, Array, Array]]:
    """Each robot with its columns of the team's table, and of the team's configuration."""
    columns, first = {signal.name: i for i, signal in enumerate(team.signals)}, 0
    for name, run in robots.items():
        # For a signal that the team lacks, any column will do: rows that differ are kept.
        own = [columns.get(f"{name}.{signal.name}", 0) for signal in run.signals[1:]]
        last = first + run.configuration.shape[1]
        yield name, run, team.data[:, own], team.configuration[:, first:last]
        first = last
