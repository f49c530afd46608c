"""`run` and `compare`."""

import json
import platform
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from cosim.analysis.estimates import lost_estimates
from cosim.analysis.extrapolation import extrapolated
from cosim.analysis.gaps import gaps
from cosim.analysis.load_doubts import doubtful_loads
from cosim.analysis.ratings import overheated, overloaded, passed_bounds
from cosim.base.errors import InputError, unknown
from cosim.base.markup import Html
from cosim.base.parameters import describe
from cosim.base.recording import LOG, Recording
from cosim.base.spec import to_document, unrepeatable
from cosim.base.units import to_si
from cosim.plants.analytic.holding import weak_motors
from cosim.plants.analytic.trim import jolts
from cosim.results.disagreement import disagreement
from cosim.results.folder import check_destination, saving, write_report, write_runs
from cosim.results.log_comparison import LogComparison
from cosim.results.result import Result
from cosim.results.thinning import thinned_result
from cosim.results.verdict import checks, log_checks, verdict
from cosim.robot.interface import Robot
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.scenario.toml.reader import Overrides, Source, load_scenario, resolved
from cosim.scenario.toml.timing import chosen_step
from cosim.simulation.aliasing import aliased_rotors
from cosim.simulation.between_samples import Between
from cosim.simulation.loop import Progress, simulate
from cosim.simulation.parallel import Job, aside, simulate_all
from cosim.simulation.plants import check_plant, plant_model
from cosim.simulation.step_search import with_step
from cosim.workflows import replay as replaying
from cosim.workflows.against_log import replay as log_replaying
from cosim.workflows.against_log.drive import driven
from cosim.workflows.against_log.procedure import against_log
from cosim.workflows.explain import procedure as explaining
from cosim.workflows.margin_metrics import with_margins
from cosim.workflows.sizing import sizing_of


def run(
    scenario: Source,
    *,
    plant: str = ENGINE,
    overrides: Overrides | None = None,
    out: str | Path | None = None,
    progress: Progress | None = None,
    live: bool = False,
    gui: bool = False,
    port: int | None = None,
) -> Result:
    """Run a scenario on one plant. Nothing is written unless `out` names a folder.

    `live` shows it in a browser, served on `port` or a free one. `gui` uses PyBullet's window.
    """
    if live and gui:
        raise InputError("--live and --gui are two ways to watch a run. Choose one.")
    if port is not None and not live:
        raise InputError("--port is the ground station's. Add --live.")
    loaded = prepare(scenario, overrides, out, for_engine=plant == ENGINE)
    check_plant(loaded, plant)
    # Imported late: the viewers' libraries are slow to load.
    if live:
        from cosim.workflows.live.station import run_live

        loaded, recording = run_live(loaded, plant, port, saves=out is not None)
    elif gui:
        from cosim.workflows.live.desktop import run_in_window

        recording = run_in_window(loaded, plant)
    else:
        recording = simulate(loaded, plant, progress, advise=True)
    result = judge(loaded, {plant: recording}, progress=progress)
    return deliver(thinned_result(result, loaded.sampling.stride), out, progress)


def compare(
    scenario: Source,
    *,
    models: Sequence[str] | None = None,
    explain: bool = False,
    replay: float | str | None = None,
    overrides: Overrides | None = None,
    out: str | Path | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
    log: str | Path | None = None,
) -> Result:
    """Run a scenario on the engine and on `models` (by default all), and measure their gaps.

    `explain` splits each gap by cause. `replay` [s] also feeds the engine's inputs to each model,
    restarting it that often. `jobs` limits the processes; with 1, every plant runs in this one.

    `log` is a measured log, which becomes the run "log". Without a controller in the scenario, the
    plants get its inputs and its start. `replay` is then against the log.
    """
    loaded = prepare(scenario, overrides, out)
    if not isinstance(log, str | Path | None):
        raise InputError("log is the path of one file. Compare once for each log.")
    logged = None if log is None else driven(loaded, Path(log), overrides)
    loaded = logged.scenario if logged else loaded
    chosen = [models] if isinstance(models, str) else models or loaded.models
    for model in chosen:
        if model not in loaded.models:
            raise unknown("model", model, loaded.models)
    shown = [model for model in loaded.models if model in chosen]
    interval = None if replay is None else to_si(replay, "s")
    if interval is not None:
        replaying.check_interval(loaded, interval)
        for model in shown:
            plant_model(loaded, model)  # one that cannot be restarted refuses here, before any run
    needed, extra = shown, {}
    if explain:
        loaded = explaining.sharpened(loaded)
        needed = list(loaded.models[: loaded.models.index(shown[-1]) + 1])
        extra = explaining.extra_jobs(loaded)
    work = {plant: Job(loaded, plant, advise=True) for plant in (ENGINE, *needed)} | extra
    looks = cache(loaded.engine_robot.drawn)
    get_ready = None if out is None else partial(_prepare_report, looks)
    runs = simulate_all(work, progress, jobs, get_ready)
    if runs[ENGINE].step_cause:
        loaded = with_step(loaded, runs[ENGINE].step)
        if explain:
            runs |= simulate_all(explaining.extra_jobs(loaded), progress, jobs)
    compared = {plant: runs[plant] for plant in (ENGINE, *shown)}
    measured = against_log(loaded, logged, compared) if logged else None
    result = judge(loaded, compared, measured.comparison if measured else None, progress)
    if out is not None:
        # Only then: saving draws them, and a result that still held the cache would not pickle.
        result = replace(result, looks=looks)
    if explain:
        result = replace(result, explanation=explaining.explain(loaded, result, runs))
    if interval is not None:
        horizons = {
            model: log_replaying.replay(loaded, model, logged.log, interval)
            if logged
            else replaying.replay(loaded, model, runs[ENGINE], interval)
            for model in shown
        }
        result = replace(result, horizons=horizons)
    result = thinned_result(result, loaded.sampling.stride)
    if measured:
        repeat = f"# Repeat this comparison with --log {json.dumps(str(log))}.\n"
        result = replace(
            result,
            runs={**result.runs, LOG: measured.run},
            warnings=(*measured.warnings, *result.warnings),
            resolved_scenario=repeat + result.resolved_scenario,
        )
    return deliver(result, out, progress, jobs)


def prepare(
    source: Source, overrides: Overrides | None, out: str | Path | None, for_engine: bool = True
) -> BuiltScenario:
    """Find every mistake in the request before anything runs."""
    scenario = load_scenario(source, overrides, for_engine)
    if out is not None:
        check_destination(Path(out))
    return scenario


def judge(
    scenario: BuiltScenario,
    runs: Mapping[str, Recording],
    log: LogComparison | None = None,
    progress: Progress | None = None,
) -> Result:
    """Compare each model with the engine, if that ran, and apply the scenario's checks."""
    robot, lead = scenario.robot, scenario.robot_of(next(iter(runs)))
    shortened = []
    if (engine := runs.get(ENGINE)) and engine.step and engine.step_cause:
        scenario = with_step(scenario, engine.step)
        shortened.append(chosen_step(engine.step, engine.step_cause))
    between = Between(scenario, runs)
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
    warnings += extrapolated(robot, runs)
    saturated = {e.subject for run in runs.values() for e in run.events if e.kind == "saturation"}
    warnings += weak_motors(robot, scenario.setup.start, saturated)
    warnings += scenario.warnings
    if apart := disagreement(scenario, runs, found):
        warnings.insert(0, apart.warning)
    if "linear" in runs and "published" not in scenario.models:
        warnings += jolts(robot)
    warnings += unrepeatable(to_document(scenario.spec).data)
    # Only a robot with visuals of its own is kept to draw them: a URDF's class would not pickle.
    has_visuals = type(lead).visuals is not Robot.visuals
    return Result(
        scenario=scenario.name,
        description=scenario.description,
        verdict=verdict(scenario, judged, runs, found, apart.phrase if apart else "", log),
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


def deliver(
    result: Result, out: str | Path | None, progress: Progress | None, jobs: int | None = None
) -> Result:
    """Save a result with its report, if `out` asks for that."""
    if out is None:
        return result
    # Imported late: the report's libraries are slow to load.
    from cosim.display.report.page import plots, render_report

    tell = progress or (lambda task, done: None)
    tell("report", 0.0)
    result = result.drawn()
    with saving(result, Path(out)) as new:

        def write_and_plot() -> Html:
            write_runs(result, new)
            return plots(result)

        # The replay takes as long as these two together.
        with aside(write_and_plot, jobs) as plotted:
            write_report(render_report(result, plotted), new)
    tell("report", 1.0)
    return replace(result, folder=Path(out))


def _prepare_report(looks: Callable[[], object]) -> None:
    import_module("cosim.display.report.page")
    looks()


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
    libraries = {name: version(name) for name in ("pybullet", "casadi", "numpy", "scipy")}
    return {"cosim": version("pybullet-cosim"), **libraries, "python": platform.python_version()}
