"""One run of a study, as a worker does it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

from cosim.base.cache import cache_folder
from cosim.base.document import Document
from cosim.base.errors import InputError
from cosim.base.file_tracking import digest, noting_reads, stamp
from cosim.base.recording import Recording
from cosim.base.section import Section
from cosim.base.spec import from_document, to_document
from cosim.base.units import show
from cosim.control.plugins import blame
from cosim.results.check import Check
from cosim.results.narrative import happenings, told
from cosim.results.team import with_robots
from cosim.results.verdict import checks, digits_apart, worded
from cosim.scenario.scenario import ENGINE, Bounds, BuiltScenario, Expectation
from cosim.scenario.spec import Scenario
from cosim.scenario.team import Built, BuiltTeam
from cosim.scenario.toml.checks import read_ideal_contact
from cosim.scenario.toml.team import build_any
from cosim.simulation.aliasing import aliased_rotors
from cosim.simulation.between_samples import Between
from cosim.simulation.loop import simulate
from cosim.simulation.step_search import with_step
from cosim.simulation.team.company import Company
from cosim.simulation.team.loop import simulate_team
from cosim.workflows.margin_metrics import with_margins

FINISHING = Expectation(("finished",), {})  # success, where nothing else defines it


class Trial(NamedTuple):
    scenario: Document
    plant: str
    judged_as: str  # the plant whose `[expect]` applies, if `success` is None
    success: Expectation | None
    metrics: tuple[str, ...]
    sizes: tuple[tuple[str, float], ...] = ()  # by metric, that which chooses its unit in words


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


def read_any(document: Document, for_engine: bool) -> Built:
    return build_any(from_document(Scenario, document), for_engine)


def expected_of(scenario: Built, plant: str, default: Expectation = FINISHING) -> Expectation:
    """A team's has its own bounds and its robots', as NAME.metric, and any robot's endings."""
    if not isinstance(scenario, BuiltTeam):
        return scenario.expectations.get(plant, default)
    each = {name: expected_of(member, plant) for name, member in scenario.members.items()}
    bounds = {f"{name}.{k}": ends for name, own in each.items() for k, ends in own.metrics.items()}
    return Expectation(
        tuple(dict.fromkeys(stop for own in each.values() for stop in own.stops)),
        {**scenario.expectations.get(plant, FINISHING).metrics, **bounds},
        any(own.states_stop for own in each.values()),
    )


class _Ran(NamedTuple):
    run: Recording
    notes: list[str]  # that a success must carry
    happened: list[str]  # which it carries too if nothing was asked


def _run(trial: Trial) -> Finding:
    # A study's warnings are those of the designs that it read beforehand.
    document = replace(trial.scenario, is_unheeded=True)
    scenario = read_any(document, ENGINE in (trial.plant, trial.judged_as))
    expected = trial.success or expected_of(scenario, trial.judged_as)
    limits = dict.fromkeys(trial.metrics, Bounds(None, None)) | dict(expected.metrics)
    if isinstance(scenario, BuiltTeam):
        ran, expected = _together(trial, scenario, expected, limits)
    else:
        scenario = replace(_prepared(trial, scenario, limits), is_brief=True)
        ran = _measured(scenario, simulate(scenario, trial.plant), limits)
    return _judged(scenario, ran, expected, list(limits), dict(trial.sizes))


def _prepared(trial: Trial, scenario: BuiltScenario, limits: Iterable[str]) -> BuiltScenario:
    if trial.success and not scenario.ideal_contact:
        # The study's idea of success may need `exact` to end at a touch, as a scenario's may.
        exact = Section(to_document(scenario.spec)).table("exact")
        ideal = read_ideal_contact(exact, {"exact": trial.success})
        scenario = replace(scenario, ideal_contact=ideal)
    return replace(scenario, wanted_metrics=tuple(limits))


def _measured(
    scenario: BuiltScenario,
    run: Recording,
    limits: Mapping[str, Bounds],
    company: Company | None = None,
) -> _Ran:
    between = Between(scenario, {run.plant: run}, company)
    run, doubts = with_margins(scenario, between.run(run.plant, limits), limits)
    notes = [*between.warnings[:1], *aliased_rotors(scenario, {run.plant: run}), *doubts[:1]]
    return _Ran(run, notes, list(happenings(scenario.robot_of(run.plant).mechanism, run)))


def _together(
    trial: Trial, team: BuiltTeam, expected: Expectation, limits: Mapping[str, Bounds]
) -> tuple[_Ran, Expectation]:
    """The run ends as its first robot to end wrongly did, and is held to that robot's endings."""
    own = {
        name: {k.partition(".")[2]: v for k, v in limits.items() if k.startswith(f"{name}.")}
        for name in team.members
    }
    team = replace(team, members={n: _prepared(trial, m, own[n]) for n, m in team.members.items()})
    run = simulate_team(team, trial.plant)
    company = Company(with_step(team, run.step))
    each = {n: _measured(m, run.robots[n], own[n], company) for n, m in team.members.items()}
    run = with_robots(run, {name: ran.run for name, ran in each.items()})
    for name in sorted(each, key=lambda name: run.robots[name].stop.time):
        stops = (trial.success or expected_of(team.members[name], trial.judged_as)).stops
        if (stop := run.robots[name].stop).reason not in stops:
            detail = ": ".join(filter(None, [f"robot {name}", stop.detail]))
            run = replace(run, stop=replace(stop, detail=detail))
            expected = replace(expected, stops=stops)
            break
    notes = [told(event) for event in run.events if event.kind == "collision"][:1]
    notes += [f"robot {name}: {note}" for name, ran in each.items() for note in ran.notes][:2]
    happened = [f"robot {name}: {text}" for name, ran in each.items() for text in ran.happened]
    return _Ran(run, notes, happened[:2]), expected


def _missed(
    check: Check, value: float | None, bounds: Bounds, unit: str, size: float | None
) -> str:
    digits = digits_apart(unit, value, bounds.low, bounds.high)
    found = check.found if value is None else show(value, unit, digits, size)
    return f"{found}, wanted {worded(bounds, unit, digits, size)}"


def _judged(
    scenario: Built,
    ran: _Ran,
    expected: Expectation,
    wanted: Sequence[str],
    sizes: Mapping[str, float],
) -> Finding:
    run, units = ran.run, dict.fromkeys(wanted, "1") | dict(scenario.metric_units)
    judged = checks({run.plant: expected}, {run.plant: run}, {}, units)
    metrics = {n: run.metrics[n] for n in wanted if math.isfinite(run.metrics.get(n, math.nan))}
    stop = run.stop
    if stop.reason not in expected.stops:
        detail = ": ".join(filter(None, [judged[0].found, stop.detail]))
        lasted = stop.time / scenario.duration
        return Finding("failure", detail, stop.reason, metrics, 2 - lasted)
    missed = [
        f"{name} is {_missed(check, run.metrics.get(name), bounds, units[name], sizes.get(name))}"
        for (name, bounds), check in zip(expected.metrics.items(), judged[1:], strict=True)
        if not check.passed
    ]
    if not missed:
        notes = list(ran.notes)
        notes += dict.fromkeys(run.unmeasured[name] for name in wanted if name in run.unmeasured)
        notes += [f"{name} is unlimited" for name in wanted if run.metrics.get(name) == math.inf]
        if not any(check.asked for check in judged):
            # Lying on the floor is finishing too.
            notes += ran.happened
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
