"""Records cut into windows that a model is asked to predict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cosim.base.signals import Array, Signal
from cosim.logs.log import Channel
from cosim.mechanism.description import Mechanism
from cosim.workflows.fit.protocol import Length, Protocol, Start
from cosim.workflows.fit.records import Record, delays_of

Indices: TypeAlias = NDArray[np.intp]

FEWEST_ROWS = 8  # in a window
_LONGEST = 0.5  # [s] of a window, by default
_DROPOUT = 10  # times the usual step between rows
_SAME_INSTANT = 1e-7  # [s]
_MEMORY = 30  # time constants, after which a lag has forgotten
_NEARLY_WHOLE = 0.95  # of a horizon in seconds, which a log's last window may have


class Plan(NamedTuple):
    steps: Array  # one row for each: the inputs, and its length
    rows: Indices  # how many steps precede each of the window's rows


@dataclass(frozen=True, eq=False)
class Window:
    record: Record
    t: Array
    measured: Array  # a row for each of `t` and a column for each signal, NaN if it has no sample
    start: Start = "fitted"
    since: float = 0.0  # [s] from when the record runs unbroken up to it
    lead: int = 0  # of a held-out window, the rows that its prediction may know
    _plans: dict[tuple[float, bytes], Plan] = field(default_factory=dict, init=False, repr=False)

    def part(self, first: int, end: int | None, start: Start) -> "Window":
        return Window(self.record, self.t[first:end], self.measured[first:end], start, self.since)

    def plan(self, step: float, shifts: Array) -> Plan:
        """Steps of at most `step`, with each input later by its shift."""
        if (key := (step, shifts.tobytes())) not in self._plans:
            if len(self._plans) > 1:
                del self._plans[next(reversed(self._plans))]
            spans = np.diff(instants := self.instants)
            counts = np.maximum(np.ceil(spans / step - 1e-6), 1).astype(int)
            taken = np.append(0, np.cumsum(counts))
            edges = np.interp(np.arange(taken[-1] + 1), taken, instants)
            late = np.pad(shifts, (0, len(self.record.inputs) - len(shifts)))
            means = [_means(c, edges - s) for c, s in zip(self.record.inputs, late, strict=True)]
            steps = np.column_stack([*means, np.diff(edges)])
            self._plans[key] = Plan(steps, taken[instants.searchsorted(self.t)])
        return self._plans[key]

    @cached_property
    def instants(self) -> Array:
        """Its rows' times, and those at which an input changes."""
        instants = self.t
        for channel in self.record.inputs:
            low, high = channel.t.searchsorted(self.t[[0, -1]])
            changes = channel.t[low:high]
            near = instants.searchsorted([changes - _SAME_INSTANT, changes + _SAME_INSTANT])
            instants = np.union1d(instants, changes[near[0] == near[1]])
        return instants


def _means(channel: Channel, edges: Array) -> Array:
    """A held input's mean between edges. It is continuous in a shift, so a delay has a slope."""
    first = (channel.t.searchsorted(edges[:-1] + _SAME_INSTANT / 1e3, "right") - 1).clip(0)
    last = (channel.t.searchsorted(edges[1:] - _SAME_INSTANT / 1e3, "right") - 1).clip(0)
    if (first >= last).all():
        return np.asarray(channel.values[first])
    values = channel.values[first[0] : last[-1] + 1]
    knots = np.concatenate([edges[:1], channel.t[first[0] + 1 : last[-1] + 1], edges[-1:]])
    integral = np.interp(edges, knots, np.append(0, np.cumsum(values * np.diff(knots))))
    means = np.clip(np.diff(integral) / np.diff(edges), values.min(), values.max())
    return np.asarray(np.where(first >= last, channel.values[first], means))


def lagged(channel: Channel, now: float, lag: float) -> float:
    """A held input through a first-order lag. Before its first sample it had that value."""
    first, last = (channel.t.searchsorted([now - _MEMORY * lag, now], "right") - 1).clip(0)
    changes, ages = np.diff(channel.values[first : last + 1]), now - channel.t[first + 1 : last + 1]
    return float(channel.values[last] - changes @ np.exp(-ages / lag))


def stretches(record: Record, signals: Sequence[str], start: Start) -> list[Window]:
    """The record between its dropouts, across which nothing is known of the inputs."""
    channels = {i: record.measured[n] for i, n in enumerate(signals) if n in record.measured}
    t = np.unique(np.concatenate([channel.t for channel in channels.values()]))
    t = t[np.append(True, np.diff(t) > _SAME_INSTANT)]
    measured = np.full((len(t), len(signals)), np.nan)
    for index, channel in channels.items():
        measured[t.searchsorted(channel.t, "right") - 1, index] = channel.values
    spans = np.diff(t)
    usual = np.quantile(spans, 0.9) if len(spans) else 0.0
    # What a delayed input was before the log began is not known, unless nothing moved.
    delay = delays_of(record.scenario).max(initial=0.0)
    first = 0 if start == "rest" else int(t.searchsorted(delay - _SAME_INSTANT))
    ends = [int(end) for end in np.flatnonzero(spans > _DROPOUT * usual) + 1 if end > first]
    later = "fitted" if start == "rest" else start
    return [
        Window(record, t[low:high], measured[low:high], start if low == first else later, t[low])
        for low, high in pairwise([first, *ends, len(t)])
        if high > low
    ]


def usual_length(wholes: Sequence[Window], fewest: int) -> Length:
    total = sum(whole.t[-1] - whole.t[0] for whole in wholes)
    return Length(min(_LONGEST, total / fewest) or _LONGEST)


def cut(whole: Window, length: Length | None) -> list[Window]:
    """Into equal windows. No two share a row, so that they do not share its noise."""
    rows, wanted = len(whole.t), 1
    if length:
        wanted = round((rows if length.in_rows else whole.t[-1] - whole.t[0]) / length.amount)
    count = min(max(wanted, 1), rows // FEWEST_ROWS)
    later = "fitted" if whole.start == "rest" else whole.start
    edges = [index * rows // max(count, 1) for index in range(count + 1)]
    return [whole.part(a, b, later if a else whole.start) for a, b in pairwise(edges)]


def cut_for_testing(whole: Window, protocol: Protocol, needs_lead: bool) -> Iterator[Window]:
    """Into windows of a lead-in and the protocol's horizon. Errors grow with it, so it is exact."""
    horizon, t, first = protocol.horizon, whole.t, 0
    assert horizon is not None
    lead_in = protocol.lead_in or (horizon if needs_lead else None)
    while True:
        lead = lead_in.rows(t, first) if lead_in else 0
        wanted = max(horizon.rows(t, first + lead), 2)
        scored = min(wanted, len(t) - first - lead)
        least = wanted if horizon.in_rows else _NEARLY_WHOLE * wanted
        if scored < (least if first else 2):
            return
        yield replace(whole.part(first, first + lead + scored, whole.start), lead=max(lead, 1))
        first += lead + scored
        if whole.start == "rest":
            return


def held_out(window: Window, protocol: Protocol, needs_lead: bool) -> Window:
    """One of `cut`'s windows, as a test: by default its first half leads in, if any must."""
    start, rows = protocol.test_start, len(window.t)
    if start == "rest" and window.start != "rest":
        start, needs_lead = "fitted", True
    lead = rows // 2 if needs_lead else 1
    if protocol.lead_in and (lead := protocol.lead_in.rows(window.t, 0)) >= rows:
        raise protocol.table.error("lead_in", "it fills a whole window. Lengthen window.")
    if protocol.horizon:
        wanted = max(protocol.horizon.rows(window.t, lead), 2)
        if wanted > 1.5 * (rows - lead):
            raise protocol.table.error(
                "horizon", "with its lead-in, it outlasts a window. Lengthen window, or use --test."
            )
        rows = lead + wanted
    return replace(window.part(0, rows, start), lead=lead)


def left_out(windows: Sequence[Window], kept: Sequence[Window], reason: str) -> str:
    remaining = set(kept)
    first = next(window for window in windows if window not in remaining)
    count = f"{len(windows) - len(kept)} of {len(windows)} windows"
    return f"Left out {count}, the first at {first.t[0]:.4g} s, because {reason}."


def stop_reached(window: Window, signals: Sequence[Signal], mechanism: Mechanism) -> str | None:
    """Says which joint the data shows within a sample's travel of its stop, if any.

    A model that is fitted to a rebound turns short of the stop, so its own guards do not tell.
    """
    ranges = {joint.name: joint.limits for joint in mechanism.movable_joints}
    for signal, column in zip(signals, window.measured.T, strict=True):
        if limits := ranges.get(signal.name):
            values = column[np.isfinite(column)]
            room = np.minimum(values - limits[0], limits[1] - values)
            if (room[1:] <= room[:-1] - room[1:]).any():
                return f"joint {signal.name!r} reaches its stop"
    return None
