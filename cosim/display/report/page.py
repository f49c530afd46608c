"""report.html: one file that works offline."""

from collections.abc import Iterator
from dataclasses import replace

from cosim.base.markup import Html, folded, join, note, section, table, tag
from cosim.base.parameters import Parameter
from cosim.display.replay.element import replay
from cosim.display.report import team
from cosim.display.report.against_log import log_section
from cosim.display.report.document import BADGES, banner, document, resource
from cosim.display.report.horizons import horizon_section
from cosim.display.workbench.contents import contents
from cosim.display.workbench.page import assets, board
from cosim.display.workbench.targets import Links
from cosim.results import tables
from cosim.results.result import Result

_MOST_BYTES = 4_900_000  # of the page, which can then be sent by mail
_MOST_EXPLAINED = 4  # robots of a team with a figure of causes, since each takes a second


def render_report(result: Result, most_bytes: int | None = _MOST_BYTES) -> str:
    """Return the whole page: the verdict, the replay and plots, the evidence, and what was run.

    A long run's plots are thinned to keep the page within `most_bytes`, unless that is None.
    """
    head, stage = join([_verdict(result), assets()]), replay(result)
    rest = join(
        [
            _team_evidence(result) if result.robots else _evidence(result, Links(result)),
            _team_parameters(result) if result.robots else _parameters(result),
            folded("The controller's gains", tables.gains(result.gains)),
            _columns(
                section("Settings", table((), result.settings.items())),
                section("Versions", table((), result.versions.items())),
            ),
            folded("The scenario that repeats this run", tag("pre", result.resolved_scenario)),
            tag("script", resource("tables.js")),
        ]
    )
    room = most_bytes and max(most_bytes // 3, most_bytes - len(head) - len(stage) - len(rest))
    plots = board(contents(result), stage, room)
    return document(result.scenario, head, plots, rest)


def _verdict(result: Result) -> Html:
    state, badge = BADGES[result.status]
    return banner(
        state, badge, result.verdict, result.scenario, result.description, warnings=result.warnings
    )


def _evidence(result: Result, links: Links) -> Html:
    telling, others = _gap_signals(result)
    metrics = folded("Metrics", tables.metrics(result))
    return join(
        [
            _columns(
                section("Checks", tables.checks(result, link=links)),
                section("Runs", tables.runs(result, links), metrics),
            ),
            log_section(result),
            section(
                "Largest gaps from the engine",
                tables.gaps(result, telling, links),
                folded("The other signals", tables.gaps(result, others, links)),
            ),
            section("Events", tables.events(result, links)),
            _causes(result),
            horizon_section(result, links),
            _clearance(result),
            _sizing(result),
        ]
    )


# These three sections have matplotlib figures. It is slow to load, and most reports need none.


def _causes(result: Result) -> Html:
    if result.explanation is None:
        return Html()
    from cosim.display.report.causes import cause_section

    return cause_section(result)


def _clearance(result: Result) -> Html:
    found = {plant: run.clearance for plant, run in result.runs.items()}
    if not any(found.values()):
        return Html()
    from cosim.display.report.clearance import clearance_section

    return clearance_section(result.mechanism, found)


def _sizing(result: Result) -> Html:
    if result.sizing is None:
        return Html()
    from cosim.base.plotting.style import house_style
    from cosim.display.report.sizing import sizing_section

    with house_style():
        return sizing_section(result)


def _team_evidence(result: Result) -> Html:
    links = Links(result)
    collisions = {
        plant: replace(run, events=tuple(e for e in run.events if e.kind == "collision"))
        for plant, run in result.runs.items()
    }
    return join(
        [
            section("Checks", team.checks(result)),
            _columns(
                section("Runs", tables.runs(result, links)),
                section("The team's metrics", team.metrics(result)),
            ),
            section("Robots", team.robots(result)),
            _causes(result),
            section("Collisions", tables.events(replace(result, runs=collisions), links)),
            section("Each robot", *_each_robot(result)),
        ]
    )


def _each_robot(result: Result) -> Iterator[Html]:
    """Every robot has its tables. Figures of causes go first to those that failed or stopped."""

    def is_well(name: str) -> tuple[bool, bool]:
        own = result.robots[name]
        return own.passed, all(run.stop.reason == "finished" for run in own.runs.values())

    explained = sorted(result.robots, key=is_well)[:_MOST_EXPLAINED]
    for name, own in result.robots.items():
        said = own.explanation.sentences if own.explanation and name not in explained else ()
        shown = own if name in explained else replace(own, explanation=None)
        yield tag(
            "details",
            tag("summary", team.robot_name(result, name), " ", own.verdict),
            _evidence(shown, Links(own, name)),
            *(tag("p", sentence) for sentence in said),
            folded("The controller's gains", tables.gains(own.gains)),
            section("Settings", table((), own.settings.items())),
            class_="robot",
        )


def _team_parameters(result: Result) -> Html:
    """One table for all the robots that have the same."""
    alike: dict[tuple[tuple[Parameter, ...], ...], list[str]] = {}
    for name, own in result.robots.items():
        alike.setdefault((own.parameters, own.engine_parameters), []).append(name)
    return section(
        "Parameters",
        *(
            folded(f"Of {', '.join(names)}", _parameter_tables(result.robots[names[0]]))
            for names in alike.values()
        ),
    )


def _parameters(result: Result) -> Html:
    return section("Parameters", _parameter_tables(result))


def _parameter_tables(result: Result) -> Html:
    content = []
    if assumed := sum(parameter.provenance == "assumed" for parameter in result.parameters):
        count = f"{assumed} of {len(result.parameters)}"
        content.append(note(f"Assumed, not taken from any source: {count}."))
    content.append(tables.parameters(result.parameters))
    if result.engine_parameters:
        content += [tag("h3", "In the engine alone"), tables.parameters(result.engine_parameters)]
    return join(content)


def _gap_signals(result: Result) -> tuple[list[str], list[str]]:
    """Split the signals compared into those that are judged or tell the story, and the rest."""
    compared = dict.fromkeys(name for model in result.gaps.values() for name in model)
    telling = result.telling_gaps
    return telling, [name for name in compared if name not in telling]


def _columns(*sections: Html) -> Html:
    return tag("div", *sections, class_="columns")
