"""Several results on one board: their signals and gaps together, and their differences."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from cosim.base.plotting.palette import pen
from cosim.base.recording import LOG
from cosim.display.comparison.entries import Entry, difference_name, moved, telling
from cosim.display.workbench.contents import Contents, Curve, Marker, Plant, Trace, contents
from cosim.display.workbench.targets import Links

_MOST_SHOWN = 3  # signals at first, each above its difference
# Long, unlike a model's, so that each result shows where they coincide.
_DASHES = ((14.0, 4.0), (14.0, 3.0, 2.0, 3.0), (24.0, 8.0))
_PALER = 0.4  # the share of white in a model's line, which would vanish on its engine's otherwise


def together(shown: Sequence[Entry]) -> Contents:
    """A colour stands for a result. Its models are paler, and keep their usual dashes."""
    first, own = shown[0], [contents(entry.result) for entry in shown]
    traces: dict[str, Trace] = {}
    for entry, alone in zip(shown, own, strict=True):
        named = (
            replace(trace, curves=[replace(c, plant=entry.line(c.plant)) for c in trace.curves])
            for trace in alone.traces
        )
        for trace in (*named, *_differences(entry)):
            name = trace.name
            if name in traces and traces[name].unit != trace.unit:
                name = f"{name} of {entry.letter}"
            traces.setdefault(name, replace(trace, name=name, curves=[])).curves.extend(
                trace.curves
            )
    differing = dict.fromkeys(name for entry in shown[1:] for name in moved(first, entry))
    signals = (list(differing) or telling(first, shown[1]))[:_MOST_SHOWN]
    pairs = [name for signal in signals for name in (signal, difference_name(signal))]
    gaps = [name for name in own[0].shown if traces[name].role == "gap"][:1]
    return replace(
        own[0],
        plants=[p for n, alone in enumerate(own) for p in _plants(n, shown[n], alone.plants)],
        traces=list(traces.values()),
        shown=[name for name in (*pairs, *gaps) if name in traces],
        markers=[
            replace(marker, plant=entry.line(marker.plant or next(iter(entry.result.runs))))
            for entry, alone in zip(shown, own, strict=True)
            for marker in (*alone.markers, *_failures(entry), *_largest(first, entry))
        ],
    )


def hidden(shown: Sequence[Entry]) -> list[str]:
    """At first each result shows two plants, its log and whatever failed: more is a tangle."""
    kept = {LOG, *(c.plant for entry in shown for c in entry.result.checks if not c.passed)}
    return [e.line(plant) for e in shown for plant in list(e.result.runs)[2:] if plant not in kept]


def _failures(entry: Entry) -> Iterator[Marker]:
    links = Links(entry.result)
    for check in (check for check in entry.result.checks if not check.passed):
        if (target := links.target(check.plant, check)) and target.time is not None:
            yield Marker(f"{check.key} fails", target.time, target.time, check.plant, target.trace)


def _largest(first: Entry, entry: Entry) -> Iterator[Marker]:
    for found in entry.differences[:1]:
        for signal in moved(first, entry)[:_MOST_SHOWN]:
            time, name = found.gaps[signal].time_of_max, difference_name(signal)
            yield Marker(f"largest {name}", time, time, found.new.plant, name)


def _plants(number: int, entry: Entry, plants: Sequence[Plant]) -> Iterator[Plant]:
    lead, *models = plants
    own = _DASHES[(number - 1) % len(_DASHES)] if number else ()
    astray = any(
        name.endswith("_ref") and gap.max > 0
        for found in entry.differences[:1]
        for name, gap in found.gaps.items()
    )
    plants = [replace(p, name=entry.line(p.name), own_reference=astray) for p in plants]
    yield replace(plants[0], colour=entry.colour, dashes=own, leads=not lead.doubtful)
    paler = bytes(round(c + _PALER * (255 - c)) for c in bytes.fromhex(entry.colour[1:]))
    for model, renamed in zip(models, plants[1:], strict=True):
        dashes = pen("other" if model.name == LOG else model.name).dashes
        yield replace(renamed, colour=f"#{paler.hex()}", dashes=dashes)


def _differences(entry: Entry) -> Iterator[Trace]:
    for found in entry.differences:
        for signal, gap in found.gaps.items():
            curve = Curve(entry.line(found.new.plant), gap.t, gap.values)
            yield Trace(difference_name(signal), gap.unit, "difference", [curve])
