"""The comparison's tables: what changed, the largest differences, and the metrics."""

from collections import Counter
from collections.abc import Iterator, Sequence

from cosim.analysis.gap import Gap
from cosim.base.markup import Html, folded, join, note, table, tag
from cosim.base.recording import LOG, Recording
from cosim.base.summaries import some
from cosim.base.units import show
from cosim.display.comparison.entries import Entry, difference_name, telling
from cosim.results import changes
from cosim.results.check import lack
from cosim.results.differences import RunDifference
from cosim.results.tables import seconds

_MOST_UNFOLDED = 12  # rows of changes


def changed(first: Entry, entry: Entry) -> Html:
    old, new = first.result, entry.result
    files = changes.files(old, new)
    stated = {
        "key": changes.keys(old, new),
        "parameter": changes.parameters(old, new),
        "file's content": files or [],
        "version": changes.versions(old, new),
    }
    rows = [(row, kind) for kind, found in stated.items() for row in found]
    parts = [(row, "mechanism") for row in changes.mechanism(old, new)]
    gains = [(row, "gain") for row in changes.gains(old, new)]
    if not rows:
        rows, parts, gains = parts + gains, [], []

    def listed(rows: Sequence[tuple[changes.Row, str]]) -> Html:
        return table(
            ("What", first.chip, entry.chip, "Change"),
            (
                (
                    join([tag("code", r.name), tag("small", f" {kind}")]),
                    r.old,
                    r.new,
                    _whole(r.share),
                )
                for r, kind in rows
            ),
        )

    said = [] if rows else ["Their keys, parameters, mechanisms and versions are the same."]
    if files is None:
        unknown = [each.letter for each in (first, entry) if each.result.sources is None]
        said.append(
            f"Whether their code differs is not known: {' and '.join(unknown)} "
            f"{'were' if unknown[1:] else 'was'} saved without the digests of "
            f"{'their' if unknown[1:] else 'its'} files."
        )
    elif not files and old.sources:
        said.append("The files that they name, and the Python that those import, are the same.")
    return join(
        [
            listed(rows[:_MOST_UNFOLDED]),
            folded(f"{len(rows) - _MOST_UNFOLDED} more", listed(rows[_MOST_UNFOLDED:])),
            folded(f"In the mechanism: {len(parts)}", listed(parts)),
            folded(f"In the controller's gains: {len(gains)}", listed(gains)),
            note(" ".join(said)) if said else Html(),
        ]
    )


def differences(first: Entry, entry: Entry) -> Html:
    found = entry.differences
    leading = telling(first, entry)
    others = [n for n in dict.fromkeys(n for each in found for n in each.gaps) if n not in leading]

    def listed(names: Sequence[str], *last: Sequence[str]) -> Html:
        rows = [
            (
                join([tag("code", name), tag("small", " wrapped" * (name in found[0].wrapped))]),
                *(_cell(entry, each, name) for each in found),
            )
            for name in names
        ]
        return table(("Signal", *(each.plant for each in found)), [*rows, *last])

    return join(
        [
            listed(leading, ("compared over", *map(_span, found))),
            folded(f"The other {len(others)} signals", listed(others)),
            *map(note, _left_out(first, entry)),
        ]
    )


def jump(entry: Entry, found: RunDifference, signal: str, text: str) -> Html:
    """A button that goes to a signal's largest difference."""
    return tag(
        "button",
        text,
        class_="jump",
        data_time=repr(found.gaps[signal].time_of_max),
        data_trace_name=difference_name(signal),
        data_plant=entry.line(found.new.plant),
    )


def _cell(entry: Entry, found: RunDifference, signal: str) -> str:
    if (gap := found.gaps.get(signal)) is None:
        return "–"
    if not gap.max:
        return "none"
    largest = jump(entry, found, signal, f"{_signed(gap)} at {seconds(gap.time_of_max)}")
    return _whole(join([largest, tag("small", f" RMS {show(gap.rms, gap.unit)}")]))


def _signed(gap: Gap) -> str:
    return show(float(gap.values[gap.t.searchsorted(gap.time_of_max)]), gap.unit)


def _span(found: RunDifference) -> str:
    if not len(found.t):
        return "no time in common"
    count = f" {len(found.t)} samples" + ", interpolated" * found.interpolated
    return join([f"{found.t[0]:.5g} to {seconds(found.t[-1])}", tag("small", count)])


def _left_out(first: Entry, entry: Entry) -> Iterator[str]:
    lead = entry.differences[0]
    if lead.old.plant != lead.new.plant:
        yield (
            f"They have no plant in common, so {entry.line(lead.new.plant)} is set against "
            f"{first.line(lead.old.plant)}. The difference includes the gap between those plants."
        )
    for own, other, run, rival in (
        (first, entry, lead.old, lead.new),
        (entry, first, lead.new, lead.old),
    ):
        plants = [p for p in own.result.runs if p not in other.result.runs and p != run.plant]
        if plants:
            yield f"Not compared, since only {own.letter} ran them: {some(plants)}."
        theirs = {signal.header for signal in rival.signals}
        if signals := [s.header for s in run.signals if s.header not in theirs]:
            yield f"Not compared, since only {own.letter} has them: {some(signals, 12)}."
        shared = (name for name in run.robots if name in rival.robots)
        for name in shared:
            if (end := rival.robots[name].duration) < min(
                run.robots[name].duration, rival.duration
            ):
                yield f"In {other.letter}, {name} ends at {seconds(end)}, as does its difference."
        if run.duration > rival.duration:
            yield (
                f"{own.line(run.plant)} goes on to {seconds(run.duration)}, and is not compared "
                f"after {seconds(rival.duration)}. Its metrics are of its whole run."
            )


def metrics(shown: Sequence[Entry]) -> Html:
    """A table for each plant that several ran. The open one has every result."""
    counts = Counter(plant for entry in shown for plant in entry.result.runs if plant != LOG)
    shared = [{e.letter: plant for e in shown} for plant, count in counts.items() if count > 1]
    firsts = {entry.letter: next(iter(entry.result.runs)) for entry in shown}
    of_all = (each for each in shared if counts[each[shown[0].letter]] == len(shown))
    lead = next(of_all, firsts)
    rest = (folded(f"On {e[shown[0].letter]}", _metrics(shown, e)) for e in shared if e != lead)
    return join([_metrics(shown, lead), *rest])


def _metrics(shown: Sequence[Entry], plants: dict[str, str]) -> Html:
    runs = [(e, e.result.runs[p]) for e in shown if (p := plants[e.letter]) in e.result.runs]
    base = runs[0][1].metrics

    def cell(entry: Entry, run: Recording, name: str) -> str:
        if name not in run.metrics:
            return lack(run.unmeasured[name]) if name in run.unmeasured else "–"
        unit, value = entry.result.metric_units.get(name, "1"), run.metrics[name]
        if name not in base or base[name] == value or entry is runs[0][0]:
            return _whole(show(value, unit, 4))
        step = "+" * (value > base[name]) + show(value - base[name], unit)
        change = ", ".join(filter(None, [step, changes.percent(base[name], value)]))
        return join([_whole(show(value, unit, 4)), " ", tag("small", _whole(change))])

    names = dict.fromkeys(name for _, run in runs for name in (*run.metrics, *run.unmeasured))
    header = ("Metric", *(_whole(join([entry.chip, " ", run.plant])) for entry, run in runs))
    robots = {robot for entry in shown for robot in entry.result.robots}
    rows = {name: (tag("code", name), *(cell(*pair, name) for pair in runs)) for name in names}
    single = [rows.pop(name) for name in names if "." in name and name.split(".")[0] in robots]
    return join([table(header, rows.values()), folded("Of single robots", table(header, single))])


def _whole(text: str) -> Html:
    return tag("span", text, class_="whole")
