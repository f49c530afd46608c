"""One result minus another of the same robot, signal by signal."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cosim.analysis.gap import Gap
from cosim.base.recording import Recording
from cosim.base.signals import Array, Signal
from cosim.results.result import Result

_SAME_INSTANT = 1e-9  # [s] two clocks' rounding


@dataclass(frozen=True, eq=False)
class RunDifference:
    """`new` minus `old` at the times `t`. A signal is NaN where either run has no value."""

    old: Recording
    new: Recording
    t: Array
    gaps: Mapping[str, Gap]
    wrapped: frozenset[str]  # the angles whose difference is taken the short way round
    interpolated: bool  # whether some of `t` falls between the samples of one run

    @property
    def plant(self) -> str:
        old, new = self.old.plant, self.new.plant
        return old if old == new else f"{new} − {old}"

    @property
    def is_partial(self) -> bool:
        """Whether one run lacks a signal, or a value, that the other has at some time in `t`."""
        if {s.header for s in self.old.signals} != {s.header for s in self.new.signals}:
            return True
        return any(
            (np.isnan(_at(self.t, self.old, s)) != np.isnan(_at(self.t, self.new, s))).any()
            for s in self.old.signals
        )


def same_robot(one: Result, other: Result) -> bool:
    """By name or, since a revised export is often renamed, by parts. Of teams, the same kinds."""
    first, second = ([r.mechanism for r in each.robots.values() or [each]] for each in (one, other))
    if {m.name for m in first} == {m.name for m in second}:
        return True
    ours, theirs = (
        {frozenset([*(k.name for k in m.links), *(j.name for j in m.joints)]) for m in each}
        for each in (first, second)
    )
    return ours == theirs and all(m.joints for m in first)


def run_differences(old: Result, new: Result) -> list[RunDifference]:
    """Of each plant that both ran or, if there is none, of their first plants."""
    pairs = [(run, new.runs[plant]) for plant, run in old.runs.items() if plant in new.runs]
    firsts = next(iter(old.runs.values())), next(iter(new.runs.values()))
    movers = {f"{name}." if name else "": own for name, own in (old.robots or {"": old}).items()}
    floating = [prefix for prefix, own in movers.items() if own.mechanism.world.floating]
    return [difference(*pair, floating) for pair in pairs or [firsts]]


def difference(old: Recording, new: Recording, floating: list[str]) -> RunDifference:
    """`floating` are the prefixes of the robots whose x, y and z make up a `position`."""
    t = common_times(old.t, new.t)
    theirs = {signal.name: signal for signal in new.signals[1:]}
    turning = {signal.name for signal in (*old.signals, *new.signals) if signal.wraps}
    apart: dict[str, tuple[str, Array]] = {}
    wrapped = set()
    for signal in old.signals[1:]:
        if signal.name not in theirs or theirs[signal.name].unit != signal.unit:
            continue
        with np.errstate(invalid="ignore", over="ignore"):
            values = _at(t, new, signal) - _at(t, old, signal)
            if signal.role == "input":
                # A run's last row repeats its last command, where a longer run has a new one.
                values[_is_last(t, old, signal) != _is_last(t, new, signal)] = np.nan
            if signal.name.removesuffix("_ref") in turning:
                values = values - math.tau * np.round(values / math.tau)
                wrapped.add(signal.name)
        apart[signal.name] = signal.unit, values
    apart = dict(_positions(apart, floating)) | apart
    gaps = {name: gap for name, (unit, values) in apart.items() if (gap := _gap(unit, t, values))}
    between = any(
        (np.abs(run.t[_before(t, run.t)] - t) > _SAME_INSTANT).any() for run in (old, new)
    )
    return RunDifference(old, new, t, gaps, frozenset(wrapped), between)


def common_times(one: Array, other: Array) -> Array:
    """The slower run's own samples, while both ran.

    On the faster clock, the error of interpolating the slower run would pass for a difference.
    """
    first, last = max(one[0], other[0]), min(one[-1], other[-1])
    shared = (t[(t >= first - _SAME_INSTANT) & (t <= last + _SAME_INSTANT)] for t in (one, other))
    return np.asarray(min(shared, key=len))


def _before(t: Array, times: Array) -> NDArray[np.intp]:
    return np.asarray(np.maximum(np.searchsorted(times, t + _SAME_INSTANT, "right") - 1, 0))


def _at(t: Array, run: Recording, signal: Signal) -> Array:
    """A sample where there is one. Between them an input is held, and the rest is interpolated."""
    values, before = run[signal.name], _before(t, run.t)
    if signal.role == "input":
        return np.asarray(values[before])
    on_sample = np.abs(run.t[before] - t) <= _SAME_INSTANT
    return np.asarray(np.where(on_sample, values[before], np.interp(t, run.t, values)))


def _is_last(t: Array, run: Recording, signal: Signal) -> NDArray[np.bool_]:
    known = run.t[~np.isnan(run[signal.name])]
    return np.asarray(t >= known.max(initial=-math.inf) - _SAME_INSTANT)


def _positions(
    apart: Mapping[str, tuple[str, Array]], floating: list[str]
) -> Iterator[tuple[str, tuple[str, Array]]]:
    for prefix in floating:
        axes = [apart[prefix + axis] for axis in "xyz" if prefix + axis in apart]
        if axes and all(unit == "m" for unit, _ in axes):
            yield f"{prefix}position", ("m", np.hypot.reduce([np.abs(v) for _, v in axes], axis=0))


def _gap(unit: str, t: Array, values: Array) -> Gap | None:
    if not (known := np.isfinite(values)).any():
        return None
    sizes = np.where(known, np.abs(values), -1.0)
    worst = int(sizes.argmax())
    rms = float(np.hypot.reduce(sizes[known]) / math.sqrt(known.sum()))
    return Gap(unit, t, np.where(known, values, np.nan), float(sizes[worst]), rms, float(t[worst]))
