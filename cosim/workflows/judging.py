"""From the runs of one robot to its result."""

import math
import platform
from collections.abc import Mapping

from cosim.analysis.estimates import lost_estimates
from cosim.analysis.extrapolation import extrapolated
from cosim.analysis.gaps import gaps
from cosim.analysis.load_doubts import doubtful_loads
from cosim.analysis.ratings import overheated, overloaded, passed_bounds
from cosim.base.parameters import describe
from cosim.base.recording import Recording
from cosim.base.spec import to_document, unrepeatable
from cosim.base.versions import versions
from cosim.plants.analytic.holding import weak_motors
from cosim.plants.analytic.trim import jolts
from cosim.results.disagreement import disagreement
from cosim.results.log_comparison import LogComparison
from cosim.results.result import Result
from cosim.results.steering import with_steering
from cosim.results.verdict import checks, log_checks, verdict
from cosim.robot.interface import Robot
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.scenario.toml.reader import resolved
from cosim.scenario.toml.timing import chosen_step
from cosim.simulation.aliasing import aliased_rotors
from cosim.simulation.between_samples import Between
from cosim.simulation.loop import Progress
from cosim.simulation.step_search import with_step
from cosim.simulation.team.company import Company
from cosim.workflows.margin_metrics import with_margins
from cosim.workflows.sizing import sizing_of


def judge(
    scenario: BuiltScenario,
    runs: Mapping[str, Recording],
    log: LogComparison | None = None,
    progress: Progress | None = None,
    company: Company | None = None,
    quiet_until: float = math.inf,
) -> Result:
    """Compare each model with the engine, if that ran, and apply the scenario's checks.

    A robot of a team has `company`, which could not have upset it before `quiet_until` [s].
    """
    robot, lead = scenario.robot, scenario.robot_of(next(iter(runs)))
    shortened = []
    if (engine := runs.get(ENGINE)) and engine.step and engine.step_cause:
        scenario = with_step(scenario, engine.step)
        shortened.append(chosen_step(engine.step, engine.step_cause))
    between = Between(scenario, runs, company)
    found = {
        model: {
            name: between.gap(model, name, gap)
            for name, gap in gaps(
                robot, run, runs[ENGINE], scenario.tolerances.get(model, {})
            ).items()
        }
        for model, run in runs.items()
        if model != ENGINE and ENGINE in runs
    }
    bounds = {plant: expected.metrics for plant, expected in scenario.expectations.items()}
    runs = {plant: between.run(plant, bounds.get(plant, {})) for plant in runs}
    doubts: list[str] = []
    for plant in (plant for plant in bounds if plant in runs):
        runs[plant], of_margins = with_margins(scenario, runs[plant], bounds[plant], progress)
        lacking = (why for name, why in runs[plant].unmeasured.items() if name in bounds[plant])
        doubts += [*(f"a metric on {plant} has no value: {why}" for why in lacking), *of_margins]
    units = scenario.metric_units
    judged = checks(scenario.expectations, runs, found, units)
    judged += log_checks(scenario, runs, log) if log else ()
    parameters = describe(robot.parameters)
    # What this run showed comes before what reading found, since the terminal shows only a few.
    warnings = [*shortened, *doubts, *lost_estimates(robot, runs)]
    warnings += between.warnings
    warnings += aliased_rotors(scenario, runs)
    warnings += passed_bounds(robot, runs)
    warnings += doubtful_loads(scenario.engine_robot, runs.get(ENGINE))
    warnings += overheated(robot, runs)
    warnings += overloaded(robot, runs)
    warnings += extrapolated(robot, runs, company.ties_of(scenario.setup.name) if company else ())
    saturated = {e.subject for run in runs.values() for e in run.events if e.kind == "saturation"}
    warnings += weak_motors(robot, scenario.setup.start, saturated)
    warnings += scenario.warnings
    if apart := disagreement(scenario, runs, found, quiet_until):
        warnings.insert(0, apart.warning)
    if "linear" in runs and "published" not in scenario.models:
        warnings += jolts(robot)
    warnings += unrepeatable(to_document(scenario.spec).data)
    # Only a robot with visuals of its own is kept to draw them: a URDF's class would not pickle.
    has_visuals = type(lead).visuals is not Robot.visuals
    found_verdict = verdict(scenario, judged, runs, found, apart.phrase if apart else "", log)
    return Result(
        scenario=scenario.name,
        description=scenario.description,
        verdict=with_steering(found_verdict, scenario),
        steered=scenario.steered is not None,
        runs=runs,
        gaps=found,
        checks=judged,
        mechanism=lead.mechanism if has_visuals else lead.drawn(),
        looks=lead.drawn if has_visuals else None,
        featured=tuple(robot.featured),
        metric_units={name: units[name] for run in runs.values() for name in run.metrics},
        parameters=parameters,
        engine_parameters=tuple(p for p in describe(lead.parameters) if p not in parameters),
        settings=_settings(scenario),
        versions=_versions(),
        resolved_scenario=resolved(scenario),
        sizing=sizing_of(scenario, runs),
        log=log,
        warnings=tuple(dict.fromkeys(warnings)),
    )


def _settings(scenario: BuiltScenario) -> dict[str, str]:
    return {
        "controller": scenario.controller.name if scenario.controller else "none",
        "control rate": f"{scenario.rate:g} Hz",
        **({"record rate": f"{scenario.record_rate:g} Hz"} if scenario.spec.record else {}),
        "engine step": f"{scenario.solver.step * 1e3:g} ms",
        "engine solver iterations": f"at most {scenario.solver.iterations}",
        "models' error per step": f"at most {scenario.accuracy:.2g}",
        "seed": str(scenario.seed),
    }


def _versions() -> dict[str, str]:
    return versions() | {"python": platform.python_version()}
