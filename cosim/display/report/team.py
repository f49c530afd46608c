"""The report's tables of a team: its checks, its own metrics, and a row for each robot."""

from dataclasses import replace

from cosim.analysis.gap import was_compared
from cosim.base.markup import Html, folded, join, table, tag
from cosim.base.plotting.palette import robot_pen
from cosim.base.recording import Recording
from cosim.base.units import show
from cosim.display.report.document import BADGES
from cosim.display.workbench.targets import Links
from cosim.results import tables
from cosim.results.result import Result


def is_own(result: Result, name: str) -> bool:
    """Whether a signal or metric is the team's, and not one robot's."""
    robot, dot, _ = name.partition(".")
    return not dot or robot not in result.robots


def checks(result: Result) -> Html:
    """The team's own and every failure. What holds of single robots is folded."""
    links = Links(result)
    routine = [c for c in result.checks if c.passed and c.key.startswith("robots.")]
    first = tables.checks(result, [check for check in result.checks if check not in routine], links)
    summary = f"{len(routine)} checks of single robots, which hold"
    return join([first, folded(summary, tables.checks(result, routine, links))])


def metrics(result: Result) -> Html:
    def own(run: Recording) -> Recording:
        return replace(
            run,
            metrics={name: v for name, v in run.metrics.items() if is_own(result, name)},
            unmeasured={name: why for name, why in run.unmeasured.items() if is_own(result, name)},
        )

    return tables.metrics(replace(result, runs={p: own(run) for p, run in result.runs.items()}))


def robots(result: Result) -> Html:
    lead = next(iter(result.runs))
    gaps = (join(["Gap of ", tables.plant_name(model)]) for model in result.gaps)
    return table(
        ("Robot", "Kind", "Checks", f"Ending on {lead}", "Tracking, at worst", *gaps),
        (
            (
                robot_name(result, name),
                own.mechanism.name,
                tag("span", BADGES[own.status][1], class_=own.status),
                _ending(own.runs[lead]),
                _tracking(own, own.runs[lead]),
                *(_gap(own, model, Links(own, name)) for model in result.gaps),
            )
            for name, own in result.robots.items()
        ),
    )


def robot_name(result: Result, name: str) -> Html:
    swatch = tables.swatch(robot_pen(list(result.robots).index(name)))
    return tag("span", swatch, tag("b", name), class_="whole")


def _ending(run: Recording) -> str:
    if run.stop.reason == "finished":
        return "finished"
    return tag("strong", f"{run.stop.reason.replace('_', ' ')} at {tables.seconds(run.stop.time)}")


def _tracking(own: Result, run: Recording) -> str:
    if "tracking_max" not in run.metrics:
        return "–"
    return show(run.metrics["tracking_max"], own.metric_units["tracking_max"])


def _gap(own: Result, model: str, links: Links) -> str:
    """The largest, in the first signal that breaks its tolerance or else the most telling."""
    found = own.gaps.get(model, {})
    gaps = [(n, found[n]) for n in own.telling_gaps if n in found and was_compared(found[n])]
    broken = [
        (n, gap) for n, gap in gaps if not (gap.tolerance is None or gap.max <= gap.tolerance)
    ]
    if not gaps:
        return "not compared"
    name, gap = (broken or gaps)[0]
    size: str = show(gap.max, gap.unit)
    size = tag("span", f"✗ {size}", class_="fail") if broken else size
    stop = own.runs[model].stop
    ended = "" if stop.reason == "finished" else f", to {tables.seconds(stop.time)}"
    return links(model, gap, tag("span", size, tag("small", f" {name}{ended}"), class_="whole"))
