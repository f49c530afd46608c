"""One run of a study, as a worker does it."""

import math
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Literal, NamedTuple

from cosim.base.document import Document
from cosim.base.errors import InputError
from cosim.base.file_tracking import digest, noting_reads, stamp
from cosim.base.section import Section
from cosim.cad.meshes.cache import cache_folder
from cosim.control.plugins import blame
from cosim.results.narrative import happenings
from cosim.results.verdict import checks
from cosim.scenario.scenario import ENGINE, Bounds, Expectation
from cosim.scenario.toml.checks import read_ideal_contact
from cosim.scenario.toml.reader import read_scenario
from cosim.simulation.aliasing import aliased_rotors
from cosim.simulation.between_samples import Between
from cosim.simulation.loop import simulate
from cosim.workflows.margin_metrics import with_margins

FINISHING = Expectation(("finished",), {})  # success, where nothing else defines it


class Trial(NamedTuple):
    scenario: Document
    plant: str
    judged_as: str  # the plant whose `[expect]` applies, if `success` is None
    success: Expectation | None
    metrics: tuple[str, ...]


@dataclass(frozen=True)
class Finding:
    """The outcome of one run, with its metrics."""

    outcome: Literal["success", "failure", "impossible", "error"]
    detail: str = ""
    stop: str = ""
    metrics: dict[str, float] = field(default_factory=dict)
    # How far from success: 0 to 1 for bounds missed, 1 to 2 for an early stop.
    shortfall: float = 3.0
    # The digest of each file that the run read. The finding holds only while they do.
    read: dict[str, str] = field(default_factory=dict, repr=False, compare=False)

    def outdated_by(self) -> Path | None:
        """A file that is no longer as the run read it."""
        return next((Path(p) for p, was in self.read.items() if digest(Path(p)) != was), None)


def versions() -> dict[str, str]:
    names = ("pybullet-cosim", "pybullet", "casadi", "numpy", "scipy")
    return {name.removeprefix("pybullet-"): version(name) for name in names}


def attempt(trial: Trial) -> Finding:
    with noting_reads() as reads:
        finding = _attempt(trial)
    read = {
        str(path): digest(path) if stamp(path) == was else "changed"
        for path, was in reads.files.items()
        if not path.is_relative_to(cache_folder())
    }
    return replace(finding, read=read)


def _attempt(trial: Trial) -> Finding:
    try:
        return _run(trial)
    except InputError as error:
        return Finding("impossible", str(error))
    except (Exception, SystemExit) as error:
        return Finding("error", blame(error))


def _run(trial: Trial) -> Finding:
    scenario = read_scenario(trial.scenario, for_engine=ENGINE in (trial.plant, trial.judged_as))
    expected = trial.success or scenario.expectations.get(trial.judged_as, FINISHING)
    if trial.success and not scenario.ideal_contact:
        # The study's idea of success may need `exact` to end at a touch, as a scenario's may.
        ideal = read_ideal_contact(Section(trial.scenario).table("exact"), {"exact": expected})
        scenario = replace(scenario, ideal_contact=ideal)
    wanted = (*trial.metrics, *expected.metrics)
    run = simulate(replace(scenario, wanted_metrics=wanted), trial.plant)
    limits = dict.fromkeys(trial.metrics, Bounds(None, None)) | dict(expected.metrics)
    between = Between(scenario, {trial.plant: run})
    run, doubts = with_margins(scenario, between.run(trial.plant, limits), wanted)
    units = dict.fromkeys(wanted, "1") | dict(scenario.metric_units)
    judged = checks({trial.plant: expected}, {trial.plant: run}, {}, units)
    metrics = {n: run.metrics[n] for n in wanted if math.isfinite(run.metrics.get(n, math.nan))}
    stop = run.stop
    if stop.reason not in expected.stops:
        detail = ": ".join(filter(None, [judged[0].found, stop.detail]))
        lasted = stop.time / scenario.setup.duration
        return Finding("failure", detail, stop.reason, metrics, 2 - lasted)
    missed = [
        f"{name} is {check.found}, wanted {check.wanted}"
        for name, check in zip(expected.metrics, judged[1:], strict=True)
        if not check.passed
    ]
    if not missed:
        notes = [*between.warnings[:1], *aliased_rotors(scenario, {trial.plant: run})]
        notes += dict.fromkeys(run.unmeasured[name] for name in wanted if name in run.unmeasured)
        notes += [f"{name} is unlimited" for name in limits if run.metrics.get(name) == math.inf]
        notes += doubts[:1]
        if not any(check.asked for check in judged):
            # Lying on the floor is finishing too.
            notes += happenings(scenario.robot_of(trial.plant).mechanism, run)
        return Finding("success", "; ".join(notes), stop.reason, metrics, 0.0)
    excess = sum(
        max(0.0, side * (metrics[name] - end)) / (abs(end) or 1.0)
        if name in metrics
        else float(side > 0 or run.metrics.get(name) != math.inf)
        for name, bounds in expected.metrics.items()
        for side, end in ((-1, bounds.low), (1, bounds.high))
        if end is not None
    )
    return Finding("failure", "; ".join(missed), stop.reason, metrics, excess / (1 + excess))
