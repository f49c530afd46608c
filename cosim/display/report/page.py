"""report.html: one file that works offline."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from matplotlib.figure import Figure

from cosim.analysis.joint_tracking import error_signals
from cosim.base.markup import Html, folded, join, note, section, table, tag
from cosim.base.parameters import Parameter
from cosim.base.plotting import style
from cosim.base.plotting.signals import signal_figure
from cosim.display.report import team
from cosim.display.report.against_log import log_section
from cosim.display.report.causes import cause_section
from cosim.display.report.clearance import clearance_section
from cosim.display.report.document import BADGES, banner, document, resource
from cosim.display.report.horizons import horizon_section
from cosim.display.report.replay import replay
from cosim.display.report.sizing import sizing_section
from cosim.results import figures, tables
from cosim.results.result import Result
from cosim.results.team_figures import map_figure

_MOST_PLOTTED = 4  # robots of a team, since each one's plots take a second and 0.2 MB


def render_report(result: Result, plotted: Callable[[], Html] | None = None) -> str:
    """Return the whole page: the verdict, its evidence, a replay, plots, and what was run.

    `plotted` gives `plots(result)`, if they are being drawn elsewhere.
    """
    return document(
        result.scenario,
        _verdict(result),
        _team_evidence(result) if result.robots else _evidence(result),
        section("Replay", replay(result)),
        plotted() if plotted else plots(result),
        _team_parameters(result) if result.robots else _parameters(result),
        folded("The controller's gains", tables.gains(result.gains)),
        _columns(
            section("Settings", table((), result.settings.items())),
            section("Versions", table((), result.versions.items())),
        ),
        folded("The scenario that repeats this run", tag("pre", result.resolved_scenario)),
        tag("script", resource("map.js")),
    )


def _verdict(result: Result) -> Html:
    state, badge = BADGES[result.status]
    return banner(
        state, badge, result.verdict, result.scenario, result.description, warnings=result.warnings
    )


def _evidence(result: Result) -> Html:
    telling, others = _gap_signals(result)
    return join(
        [
            _columns(
                section("Checks", tables.checks(result)),
                section("Runs", tables.runs(result), folded("Metrics", tables.metrics(result))),
            ),
            log_section(result),
            section(
                "Largest gaps from the engine",
                tables.gaps(result, telling),
                folded("The other signals", tables.gaps(result, others)),
            ),
            cause_section(result),
            horizon_section(result.horizons, result),
            _clearance(result),
        ]
    )


def _clearance(result: Result) -> Html:
    return clearance_section(result.mechanism, {p: run.clearance for p, run in result.runs.items()})


def _team_evidence(result: Result) -> Html:
    return join(
        [
            section("Checks", team.checks(result)),
            _columns(
                section("Runs", tables.runs(result)),
                section("The team's metrics", team.metrics(result)),
            ),
            section("Robots", team.robots(result)),
            cause_section(result),
        ]
    )


def plots(result: Result) -> Html:
    return _team_plots(result) if result.robots else _robot_plots(result)


def _team_plots(result: Result) -> Html:
    own = team.signals(result)
    with style.house_style():
        paths, figure = _figure(map_figure(result)), _figure(signal_figure(result.runs, own))
    collisions = {
        plant: replace(run, events=tuple(e for e in run.events if e.kind == "collision"))
        for plant, run in result.runs.items()
    }
    return join(
        [
            section("Paths", paths),
            section("The team's signals", figure),
            section("Collisions", tables.events(replace(result, runs=collisions))),
            section("Each robot", *_each_robot(result)),
        ]
    )


def _each_robot(result: Result) -> Iterator[Html]:
    """Every robot has its tables. Figures go first to those that failed or stopped."""

    def is_well(name: str) -> tuple[bool, bool]:
        own = result.robots[name]
        return own.passed, all(run.stop.reason == "finished" for run in own.runs.values())

    plotted = sorted(result.robots, key=is_well)[:_MOST_PLOTTED]
    if len(plotted) < len(result.robots):
        yield note(
            f"Only {', '.join(plotted)} have plots here. The command cosim view plots any signal."
        )
    for name, own in result.robots.items():
        if name in plotted:
            content = _evidence(own), _robot_plots(own)
        else:
            brief = replace(own, explanation=None, horizons={})
            findings = list(own.explanation.sentences if own.explanation else ())
            findings += [horizon.sentence for horizon in own.horizons.values()]
            with style.house_style():
                sizing = sizing_section(own)
            said = (tag("p", sentence) for sentence in findings)
            content = _evidence(brief), join([*said, sizing, section("Events", tables.events(own))])
        gains = folded("The controller's gains", tables.gains(own.gains))
        settings = section("Settings", table((), own.settings.items()))
        title = tag("summary", team.robot_name(result, name), " ", own.verdict)
        yield tag("details", title, *content, gains, settings, class_="robot")


def _robot_plots(result: Result) -> Html:
    runs = result.runs.values()
    inputs = dict.fromkeys(signal.name for run in runs for signal in run.with_role("input"))
    with style.house_style():
        sizing = sizing_section(result)
        path = _figure(figures.path_figure(result))
        signals = _figure(signal_figure(result.runs, _featured(result)))
        gaps = _figure(figures.gap_figure(result, _gap_signals(result)[0]))
        margins = dict.fromkeys(s.name for run in runs for s in run.signals if _is_contact(s.name))
        contacts = _figure(signal_figure(result.runs, list(margins)[:6]))
        commands = _figure(signal_figure(result.runs, list(inputs)))
    about_gaps = "Each model's distance from the engine, drawn over the time that both ran."
    return join(
        [
            sizing,
            section("Path", path),
            section("Signals", signals),
            section("Gaps", note(about_gaps), gaps) if gaps else Html(),
            section("Inputs", commands),
            section("Contacts", contacts),
            section("Events", tables.events(result)),
        ]
    )


def _is_contact(signal: str) -> bool:
    return signal.endswith(("_normal_force", "_grip"))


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


def _featured(result: Result) -> list[str]:
    measured = next(iter(result.runs.values())).with_role("measurement")
    names = [n for n in result.featured if any(n in run for run in result.runs.values())]
    logged = [name for name in result.log.telling_gaps if name != "position"] if result.log else []
    errors = error_signals(next(iter(result.runs.values())))[:6]
    return list(dict.fromkeys([*logged, *(names or [s.name for s in measured[:6]]), *errors]))


def _gap_signals(result: Result) -> tuple[list[str], list[str]]:
    """Split the signals compared into those that are judged or tell the story, and the rest."""
    compared = dict.fromkeys(name for model in result.gaps.values() for name in model)
    telling = result.telling_gaps
    return telling, [name for name in compared if name not in telling]


def _columns(*sections: Html) -> Html:
    return tag("div", *sections, class_="columns")


def _figure(figure: Figure | None) -> Html:
    return Html() if figure is None else tag("figure", Html(style.svg(figure)))
