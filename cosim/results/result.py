"""The outcome of `run` or `compare`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from cosim.analysis.gap import Gap, severity, was_compared
from cosim.base.errors import InputError
from cosim.base.gains import Gains
from cosim.base.markup import tag
from cosim.base.notebook import card
from cosim.base.parameters import Parameter
from cosim.base.recording import Recording
from cosim.base.summaries import brief, some
from cosim.mechanism.decor import Tie
from cosim.mechanism.description import Mechanism
from cosim.results.check import Check, Status, status_of
from cosim.results.explanation import Explanation
from cosim.results.horizon import Horizon
from cosim.results.log_comparison import LogComparison
from cosim.results.sizing import Sizing

# pandas and matplotlib are slow to load, so the methods that need them import them.
if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

HEADLINES: dict[Status, str] = {"pass": "PASS", "fail": "FAIL", "unjudged": "NOT JUDGED"}
_SIZES = ("max", "rms", "time_of_max")


@dataclass(frozen=True, eq=False)
class Result:
    """The runs of one scenario, the models' gaps from the engine, and the verdict on them."""

    scenario: str  # the scenario's name or file
    description: str  # what the scenario does, and the outcome it expects
    verdict: str  # the outcome, in one sentence
    runs: Mapping[str, Recording]  # each plant's recording; the engine's first, if it ran
    gaps: Mapping[str, Mapping[str, Gap]]  # the gaps from the engine, by model and signal
    checks: tuple[Check, ...]  # each tolerance and expectation, with its outcome
    mechanism: Mechanism  # the one that the first run used
    featured: tuple[str, ...]  # the measurements that tell the story, most telling first
    metric_units: Mapping[str, str]
    parameters: tuple[Parameter, ...]  # the robot's parameters, with their provenance
    engine_parameters: tuple[Parameter, ...]  # only those that differ from `parameters`
    settings: Mapping[str, str]  # for people: engine step, controller, control rate
    versions: Mapping[str, str]
    resolved_scenario: str  # TOML that repeats this run
    warnings: tuple[str, ...] = ()  # the warnings about the scenario and its runs
    explanation: Explanation | None = None  # the gaps' causes, given `explain`
    # How long each model holds in a replay.
    horizons: Mapping[str, Horizon] = field(default_factory=dict)
    folder: Path | None = field(default=None)  # where it was saved
    # Makes `mechanism` with its visuals, which are too costly to make for every run.
    looks: Callable[[], Mechanism] | None = field(default=None, repr=False)
    sizing: Sizing | None = None  # if the scenario has something to size
    log: LogComparison | None = None  # with a measured log, which is then the last of `runs`
    robots: Mapping[str, "Result"] = field(default_factory=dict)  # of a team, each one's own
    ties: tuple[Tie, ...] = ()  # between a team's robots, as drawn; a link is written ROBOT.LINK
    steered: bool = False  # by hand, in this live run or in the one that it repeats
    # Of a saved result, the digest of each file that it was made from, by path. None if unknown.
    sources: Mapping[str, str] | None = None

    def drawn(self) -> "Result":
        """This result, with mechanisms that have their looks."""
        if self.robots:
            robots = {name: robot.drawn() for name, robot in self.robots.items()}
            first = next(iter(robots.values()))
            return replace(self, mechanism=first.mechanism, looks=None, robots=robots)
        return replace(self, mechanism=self.looks(), looks=None) if self.looks else self

    @property
    def passed(self) -> bool:
        """Whether no check failed, which is also so when nothing was judged."""
        return all(check.passed for check in self.checks)

    @property
    def status(self) -> Status:
        """One of "pass", "fail" and "unjudged". A pass needs a check that was judged."""
        return status_of(self.checks)

    @property
    def gains(self) -> Gains | None:
        """The controller's, if it gives them. They are the same on every plant."""
        return next((run.gains for run in self.runs.values() if run.gains), None)

    @property
    def telling_gaps(self) -> list[str]:
        """The compared signals that are judged or tell the story, most telling first.

        Of a team's, each such signal is that of the robot in which a model is furthest off.
        """
        if self.robots:
            return self._furthest_gaps()
        gaps = [(name, gap) for model in self.gaps.values() for name, gap in model.items()]
        compared = dict.fromkeys(name for name, _ in gaps)
        story = [n for n in dict.fromkeys(["position", *self.featured, *compared]) if n in compared]
        judged = {name for name, gap in gaps if gap.tolerance is not None}
        # A model may give only a few signals, so each model has its own first four.
        first = {n for model in self.gaps.values() for n in [s for s in story if s in model][:4]}
        return [name for name in story if name in first or name in judged]

    def _furthest_gaps(self) -> list[str]:
        telling = {name: robot.telling_gaps for name, robot in self.robots.items()}
        found = []
        for signal in dict.fromkeys(signal for own in telling.values() for signal in own):
            for gaps in self.gaps.values():
                names = (f"{name}.{signal}" for name, own in telling.items() if signal in own)
                sizes = {name: severity(gaps[name]) for name in names if name in gaps}
                found += sorted(sizes, key=sizes.__getitem__, reverse=True)[:1]
        return list(dict.fromkeys(found))

    def to_pandas(self) -> "pd.DataFrame":
        """The gaps in SI units, one row per model and signal. NaN where none was compared."""
        import pandas as pd

        if not self.gaps:
            plant = next(iter(self.runs))
            raise InputError(
                f"this result has one run and no gaps. Use runs[{plant!r}].to_pandas()."
            )
        rows = [
            {"model": model, "signal": name, "unit": gap.unit, "tolerance": gap.tolerance}
            | ({size: getattr(gap, size) for size in _SIZES} if was_compared(gap) else {})
            for model, gaps in self.gaps.items()
            for name, gap in gaps.items()
        ]
        frame = pd.DataFrame(rows, columns=["model", "signal", *_SIZES, "tolerance", "unit"])
        return frame.astype({"tolerance": float}).set_index(["model", "signal"])

    def plot(self, *signals: str, figure: str = "signals") -> "Figure":
        """Plot every plant's "signals", "inputs" or "path", or the models' "gaps"."""
        from cosim.results.notebook import plot

        return plot(self, figure, signals)

    def __repr__(self) -> str:
        failed = [check.key for check in self.checks if not check.passed]
        lines = [
            self.verdict,
            *(f"{plant}: {run.stop.phrase}" for plant, run in self.runs.items()),
            f"failed: {some(failed, 4)}" if failed else "",
            f"saved in {self.folder}" if self.folder else "",
        ]
        return brief(f"{HEADLINES[self.status]} {self.scenario}", lines, self.warnings)

    def _repr_html_(self) -> str:
        from cosim.results.notebook import evidence

        findings = list(self.explanation.sentences if self.explanation else ())
        findings += [self.log.drive] if self.log else []
        findings += [horizon.sentence for horizon in self.horizons.values()]
        passed = None if self.status == "unjudged" else self.passed
        body = tag("p", self.verdict), evidence(self, findings)
        return card(HEADLINES[self.status], passed, self.scenario, *body, warnings=self.warnings)
