"""A result's numbers as HTML tables, for its report and for a notebook."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from cosim.analysis.gap import Gap, was_compared
from cosim.base.gains import Gains
from cosim.base.markup import Html, join, note, table, tag
from cosim.base.parameters import Parameter
from cosim.base.plotting.palette import Pen, pen
from cosim.base.recording import INTERVENTIONS, Event, Recording, Stop
from cosim.base.units import show
from cosim.results.check import Check, lack
from cosim.results.outcome import Outcome

Subject: TypeAlias = Check | Gap | Event | Stop
# Given a plant, what a cell is about and its content, it may make the cell lead to a plot.
Link: TypeAlias = Callable[[str, Subject, str], str]


def _unlinked(plant: str, subject: Subject, content: str) -> str:
    return content


def swatch(style: Pen) -> Html:
    dashes = " ".join(f"{2 * length:g}" for length in style.dashes) or "none"
    line = tag(
        "path", d="M0 4H26", stroke=style.colour, stroke_width="2.5", stroke_dasharray=dashes
    )
    return tag("svg", line, class_="swatch", width="26", height="8", aria_hidden="true")


def checks(result: Outcome, only: Sequence[Check] | None = None, link: Link = _unlinked) -> Html:
    """Failures first."""
    is_unjudged = result.status == "unjudged"
    return table(
        ("", "Check", "Wanted", "Found"),
        (
            (
                "not asked for" if check.passed and is_unjudged else _outcome(check.passed),
                link(check.plant, check, _key(check.key)),
                check.wanted,
                check.found,
            )
            for check in sorted(result.checks if only is None else only, key=lambda c: c.passed)
        ),
    )


def _key(key: str) -> Html:
    """A long one may break before its last name, or it would push the values out of sight."""
    path, dot, name = key.rpartition(".")
    return tag("code", path + dot, Html("<wbr>" * (len(key) > 36)), name)


def runs(result: Outcome, link: Link = _unlinked) -> Html:
    rows = []
    for plant, run in result.runs.items():
        ending: str = run.stop.reason.replace("_", " ")
        if run.stop.reason != "finished":
            ending = link(plant, run.stop, tag("strong", ending))
        detail = f": {run.stop.detail}" if run.stop.detail else ""
        cost = f"{run.cpu_seconds:.2g} s" if run.cpu_seconds < 10 else f"{run.cpu_seconds:.0f} s"
        times = seconds(run.stop.time), "–" if plant == "log" else cost
        rows.append((plant_name(plant), join([ending, detail]), *map(_whole, times)))
    return table(("Plant", "Ending", "At", "CPU time"), rows)


def metrics(result: Outcome) -> Html:
    plants = [plant for plant in result.runs if plant != "log"]
    recordings = [result.runs[plant] for plant in plants]
    return table(
        ("Metric", *map(plant_name, plants)),
        (
            (
                tag("code", name),
                *(
                    show(run.metrics[name], result.metric_units.get(name, "1"))
                    if name in run.metrics
                    else lack(run.unmeasured[name])
                    if name in run.unmeasured
                    else "–"
                    for run in recordings
                ),
            )
            for name in dict.fromkeys(n for r in recordings for n in (*r.metrics, *r.unmeasured))
        ),
    )


def gains(found: Gains | None) -> Html:
    if found is None:
        return Html()
    titles, *rows = found.rows()
    cells = ((tag("code", name), tag("code", signal), *rest) for name, signal, *rest in rows)
    return join([note(found.caption), table([title.capitalize() for title in titles], cells)])


def gaps(result: Outcome, signals: Sequence[str], link: Link = _unlinked) -> Html:
    if not signals:
        return Html()
    models = result.gaps.values()
    rows = [
        (
            tag("code", name),
            *(
                link(m, own[name], _gap(own[name])) if name in own else "–"
                for m, own in result.gaps.items()
            ),
        )
        for name in signals
    ]
    spans = ("compared over", *(_span(model.values()) for model in models))
    return table(("Signal", *map(plant_name, result.gaps)), [*rows, spans])


def events(result: Outcome, link: Link = _unlinked) -> Html:
    """One row for each kind and subject, since a chattering contact makes thousands."""
    grouped: dict[tuple[str, str, str], list[Event]] = defaultdict(list)
    for plant, run in result.runs.items():
        for event in sorted(run.events, key=lambda event: event.start):
            grouped[plant, event.kind, event.subject].append(event)
    return table(
        ("Plant", "Event", "Of", "Times", "First began", "Last ended", "In all"),
        (
            (
                plant_name(plant),
                link(plant, group[0], kind.replace("_", " ")),
                join([tag("code", subject), _done(group)]),
                str(len(group)),
                seconds(group[0].start),
                seconds(max(event.end for event in group)),
                seconds(sum(_lasted(event, result.runs[plant]) for event in group)),
            )
            for (plant, kind, subject), group in grouped.items()
        ),
    )


def _done(group: list[Event]) -> str:
    """What interventions did. A slider that is dragged makes dozens."""
    said = [f"{event.detail} at {event.start:.4g} s" for event in group if event.detail]
    shown = said if len(said) <= 4 else [*said[:2], f"{len(said) - 3} more", said[-1]]
    return f": {'; '.join(shown)}" if said else ""


def _lasted(event: Event, run: Recording) -> float:
    """`end` is the last sample that shows it, and each sample stands for a period."""
    if event.kind in INTERVENTIONS:
        return event.end - event.start  # these times are exact
    if run.judged_period:
        return min(event.end + run.judged_period, run.duration) - event.start
    after = min(int(run.t.searchsorted(event.end, "right")), len(run.t) - 1)
    return float(run.t[after]) - event.start


def parameters(listed: Iterable[Parameter]) -> Html:
    """Values are in SI units, as a scenario would set them."""
    return table(
        ("Parameter", "Value", "Source", "Meaning"),
        (
            (
                tag("code", p.name),
                _whole(f"{p.value:.6g}" + ("" if p.unit == "1" else f" {p.unit}")),
                tag(
                    "span",
                    "set by the scenario" if p.provenance == "scenario" else p.provenance,
                    class_=f"source {p.provenance}",
                ),
                p.meaning,
            )
            for p in listed
        ),
    )


def seconds(time: float) -> str:
    return f"{time:.5g} s"


def _whole(text: str) -> Html:
    return tag("span", text, class_="whole")


def plant_name(name: str) -> Html:
    return _whole(join([swatch(pen(name)), name]))


def _outcome(passed: bool) -> Html:
    return tag("span", "✓ pass" if passed else "✗ fail", class_="pass" if passed else "fail")


def _gap(gap: Gap) -> str:
    if not was_compared(gap):
        return "not compared"
    largest: str = show(gap.max, gap.unit)
    if gap.tolerance is not None and not gap.max <= gap.tolerance:
        largest = tag("span", f"✗ {largest}", class_="fail")
    rest = f" at {gap.time_of_max:.3g} s, RMS {show(gap.rms, gap.unit)}"
    return _whole(join([largest, tag("small", rest)]))


def _span(model: Iterable[Gap]) -> str:
    times = next((gap.t for gap in model if len(gap.t)), None)
    return "–" if times is None else f"{times[0]:.5g} to {seconds(times[-1])}"
