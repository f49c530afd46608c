"""The comparison as one page, which works offline."""

import json
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files

from cosim.base.markup import Html, folded, join, note, section, tag
from cosim.base.units import show
from cosim.display.comparison import signals, tables
from cosim.display.comparison.entries import Entry, entries, moved
from cosim.display.replay.element import replay_together
from cosim.display.report import team
from cosim.display.report.document import BADGES, document, resource
from cosim.display.workbench.page import assets, board
from cosim.display.workbench.targets import Links
from cosim.results import tables as result_tables
from cosim.results.differences import same_robot
from cosim.results.result import Result


def groups(results: Mapping[str, Result]) -> list[dict[str, Result]]:
    """Those of one robot together, in the order given."""
    found: list[dict[str, Result]] = []
    for name, result in results.items():
        alike = (group for group in found if same_robot(next(iter(group.values())), result))
        if (group := next(alike, None)) is None:
            found.append(group := {})
        group[name] = result
    return found


def render_comparison(results: Mapping[str, Result], most_bytes: int | None = None) -> str:
    """Each result against the first. With `most_bytes`, the plots' samples are thinned to fit."""
    alike, *others = groups(results)
    shown = entries(alike)
    first, apart = shown[0], {name: result for group in others for name, result in group.items()}
    return document(
        " and ".join(results),
        tag("style", _resource("comparison.css")),
        tag(
            "header",
            tag("h1", *_headline(shown)),
            tag(
                "div",
                *(_verdict(entry.chip, entry.name, entry.result) for entry in shown),
                *(_verdict(Html(), name, result) for name, result in apart.items()),
                class_="verdicts",
            ),
            *(_incomparable(first, name, result) for name, result in apart.items()),
        ),
        *(_compared(shown, most_bytes) if shown[1:] else ()),
        tag("script", resource("tables.js")),
    )


def _headline(shown: Sequence[Entry]) -> Iterator[str]:
    first, *rest = shown
    if not rest:
        yield f"No other result is of the same robot as {first.name}, so none is compared with it."
    for entry in rest:
        lead = entry.differences[0]
        differing = moved(first, entry)
        plant = lead.plant if lead.old.plant == lead.new.plant else "their first plants"
        if not lead.gaps:
            said = [f"{entry.letter} and {first.letter} have no signal or no time in common."]
        elif not differing:
            until = result_tables.seconds(lead.t[-1])
            extent = "wherever both have a value, up" if lead.is_partial else "in every signal"
            said = [f"On {plant}, {entry.letter} equals {first.letter} {extent} to {until}."]
        else:
            gap = lead.gaps[differing[0]]
            where = f"{show(gap.max, gap.unit)} in {differing[0]}"
            said = [
                f"On {plant}, {entry.letter} differs from {first.letter} by up to ",
                tables.jump(entry, lead, differing[0], f"{where}, at {gap.time_of_max:.5g} s"),
                ".",
            ]
        yield tag("span", *said)


def _verdict(chip: Html, name: str, result: Result) -> Html:
    warnings = join(tag("p", text, class_="warning") for text in result.warnings)
    return tag(
        "article",
        tag("h2", chip, name, tag("span", BADGES[result.status][1], class_=result.status)),
        tag("p", result.verdict),
        folded(f"Warnings: {len(result.warnings)}", warnings),
        class_=BADGES[result.status][0],
    )


def _incomparable(first: Entry, name: str, result: Result) -> Html:
    def kinds(result: Result) -> str:
        names = dict.fromkeys(own.mechanism.name for own in result.robots.values() or [result])
        return ("a team of " if result.robots else "") + " and ".join(names)

    return tag(
        "p",
        f"{name} is of {kinds(result)}, and {first.name} is of {kinds(first.result)}. Their "
        "signals, metrics and parameters do not mean the same, so none is compared.",
        class_="warning",
    )


def _compared(shown: Sequence[Entry], most_bytes: int | None) -> Iterator[Html]:
    first, *rest = shown
    for entry in rest:
        title = f"What changed from {first.letter} to {entry.letter}"
        yield section(title, tables.changed(first, entry))
    leads = {entry.line(next(iter(entry.result.runs))): entry for entry in shown}
    stage = replay_together(
        {line: entry.result for line, entry in leads.items()},
        {line: entry.colour for line, entry in leads.items()},
    )
    yield assets()
    yield tag(
        "section",
        board(signals.together(shown), stage, most_bytes),
        note(f"A difference is the line's result minus {first.letter}, on the same plant."),
        tag("script", _resource("comparison.js"), data_hidden=json.dumps(signals.hidden(shown))),
    )
    for entry in rest:
        title = f"Largest differences, {entry.letter} − {first.letter}"
        yield section(title, tables.differences(first, entry))
    yield section("Metrics", tables.metrics(shown))
    yield from map(_evidence, shown)


def _evidence(entry: Entry) -> Html:
    result = entry.result
    telling, links = result.telling_gaps, Links(result)
    compared = dict.fromkeys(name for model in result.gaps.values() for name in model)
    parts = {
        "Checks": team.checks(result)
        if result.robots
        else result_tables.checks(result, link=links),
        "Runs": result_tables.runs(result, links),
        "Largest gaps from the engine": join(
            [
                result_tables.gaps(result, telling, links),
                folded(
                    "The other signals",
                    result_tables.gaps(result, [n for n in compared if n not in telling], links),
                ),
            ]
        ),
        "Events": result_tables.events(result, links),
    }
    return tag(
        "section",
        tag("h2", entry.chip, entry.name),
        tag("p", tag("code", result.scenario), " ", result.description, class_="description"),
        *(join([tag("h3", title), content]) for title, content in parts.items() if content),
        folded("The scenario that repeats this run", tag("pre", result.resolved_scenario)),
        class_="evidence",
        data_letter=entry.letter,
    )


def _resource(name: str) -> Html:
    return Html(files("cosim.display.comparison").joinpath(name).read_text(encoding="utf-8"))
