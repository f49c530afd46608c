"""Which of a result's traces are plotted before the reader chooses any."""

from collections.abc import Iterator

from cosim.analysis.joint_tracking import error_signals
from cosim.display.workbench.targets import FROM_LOG, GAP, OPEN_LOOP, Links
from cosim.results.result import Result

_MOST = 6  # of each kind


def first_shown(result: Result) -> Iterator[str]:
    """What failed comes first. Names may repeat, and some may be of no trace."""
    links, run = Links(result), next(iter(result.runs.values()))
    failed = [links.target(check.plant, check) for check in result.checks if not check.passed]
    yield from list(dict.fromkeys(target.trace for target in failed if target))[:_MOST]
    logged = result.log.telling_gaps if result.log else []
    yield from logged
    if result.robots:
        yield from _of_team(result)
    featured = [name for name in result.featured if any(name in r for r in result.runs.values())]
    yield from featured or [signal.name for signal in run.with_role("measurement")[:_MOST]]
    yield from ("tracking_error", *error_signals(run)[:_MOST])
    yield from (FROM_LOG + name for name in logged)
    yield from (start + name for start in (GAP, OPEN_LOOP) for name in result.telling_gaps)
    if not result.robots:
        yield from [signal.name for signal in run.with_role("input")][:_MOST]
        yield from [s.name for s in run.signals if s.name.endswith(("_normal_force", "_grip"))][
            :_MOST
        ]


def _of_team(result: Result) -> list[str]:
    """The team's own, and the pull of each spring or cable on a robot that is tied."""
    names = [signal.name for signal in next(iter(result.runs.values())).signals[1:]]
    tied = {tie.link.partition(".")[0] for tie in result.ties}
    pulls = [
        name
        for name in names
        if name.partition(".")[0] in tied
        and name.endswith("_force")
        and f"{name.removesuffix('_force')}_energy" in names
    ]
    own = [name for name in names if "." not in name or name.partition(".")[0] not in result.robots]
    return own + pulls[:_MOST]
