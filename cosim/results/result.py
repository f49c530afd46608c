"""The outcome of `run` or `compare`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from cosim.analysis.gap import Gap
from cosim.base.parameters import Parameter
from cosim.base.recording import Recording
from cosim.mechanism.description import Mechanism
from cosim.results.check import Check, Status, status_of
from cosim.results.explanation import Explanation
from cosim.results.horizon import Horizon

HEADLINES: dict[Status, str] = {"pass": "PASS", "fail": "FAIL", "unjudged": "NOT JUDGED"}


@dataclass(frozen=True, eq=False)
class Result:
    """The runs of one scenario, the models' gaps from the engine, and the verdict on them."""

    scenario: str
    description: str  # what the scenario does, and the outcome it expects
    verdict: str  # one sentence
    runs: Mapping[str, Recording]  # by plant; the engine first, if it ran
    gaps: Mapping[str, Mapping[str, Gap]]  # by model, then by signal; empty for `run`
    checks: tuple[Check, ...]
    mechanism: Mechanism  # the one that the first run used
    featured: tuple[str, ...]  # the measurements that tell the story, most telling first
    metric_units: Mapping[str, str]
    parameters: tuple[Parameter, ...]
    engine_parameters: tuple[Parameter, ...]  # only those that differ from `parameters`
    settings: Mapping[str, str]  # for people: engine step, controller, control rate
    versions: Mapping[str, str]
    resolved_scenario: str  # TOML that repeats this run
    warnings: tuple[str, ...] = ()
    explanation: Explanation | None = None
    horizons: Mapping[str, Horizon] = field(default_factory=dict)  # by model, from a replay
    folder: Path | None = field(default=None)  # where it was saved
    # Makes `mechanism` with its visuals, which are too costly to make for every run.
    looks: Callable[[], Mechanism] | None = field(default=None, repr=False)

    def drawn(self) -> "Result":
        """This result, with a mechanism that has its looks."""
        return replace(self, mechanism=self.looks(), looks=None) if self.looks else self

    @property
    def passed(self) -> bool:
        """Whether no check failed, which is also so when nothing was judged."""
        return all(check.passed for check in self.checks)

    @property
    def status(self) -> Status:
        """It is "pass" only if the scenario asked for something that was judged, and all held."""
        return status_of(self.checks)

    @property
    def telling_gaps(self) -> list[str]:
        """The compared signals that are judged or tell the story, most telling first."""
        gaps = [(name, gap) for model in self.gaps.values() for name, gap in model.items()]
        compared = dict.fromkeys(name for name, _ in gaps)
        story = [n for n in dict.fromkeys(["position", *self.featured, *compared]) if n in compared]
        judged = {name for name, gap in gaps if gap.tolerance is not None}
        return [name for rank, name in enumerate(story) if rank < 4 or name in judged]
