"""`run` and `compare`."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from pathlib import Path

from cosim.base.errors import InputError, unknown
from cosim.base.recording import LOG, Recording
from cosim.base.units import to_si
from cosim.results.folder import check_destination, saving, write_report, write_runs
from cosim.results.result import Result
from cosim.results.thinning import thinned_result
from cosim.scenario.scenario import ENGINE
from cosim.scenario.sources import digests
from cosim.scenario.team import Built, BuiltTeam
from cosim.scenario.toml.reader import Overrides, Source
from cosim.scenario.toml.team import load_any
from cosim.simulation.loop import Progress
from cosim.simulation.parallel import Job, aside, simulate_all
from cosim.simulation.plants import plant_model
from cosim.simulation.step_search import with_step
from cosim.simulation.team.plants import check_any_plant
from cosim.workflows import replay as replaying
from cosim.workflows.against_log import replay as log_replaying
from cosim.workflows.against_log.drive import driven
from cosim.workflows.against_log.procedure import against_log
from cosim.workflows.explain import procedure as explaining
from cosim.workflows.judging import judge
from cosim.workflows.team.comparing import compare_team
from cosim.workflows.team.judging import judge_team

_REPORT = "cosim.display.report.page"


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
    open_ended: bool = False,
    steered_out: str | Path | None = None,
) -> Result:
    """Run a scenario on one plant. Nothing is written unless `out` names a folder.

    `live` shows it in a browser, served on `port` or a free one. `gui` uses PyBullet's window.

    An `open_ended` live run goes on past the scenario's duration. A run that is steered by hand
    replaces nothing: it goes to `steered_out`, or else `out`, numbered if that is in use.
    """
    if live and gui:
        raise InputError("--live and --gui are two ways to watch a run. Choose one.")
    if port is not None and not live:
        raise InputError("--port is the ground station's. Add --live.")
    if open_ended and not live:
        raise InputError("--open-ended needs someone to end the run. Add --live.")
    loaded = prepare(scenario, overrides, out, for_engine=plant == ENGINE)
    check_any_plant(loaded, plant)
    sources = _sources(loaded, out)

    def conclude(
        ran: Built, recording: Recording, folder: str | Path | None, irreplaceable: bool = False
    ) -> Result:
        if isinstance(ran, BuiltTeam):
            result = judge_team(ran, {plant: recording})
        else:
            result = judge(ran, {plant: recording}, progress=progress)
            result = thinned_result(result, ran.sampling.stride)
        jobs = 1 if live else None  # Ctrl+C would end a second process in the midst of saving
        return deliver(replace(result, sources=sources), folder, progress, jobs, irreplaceable)

    # Imported late: the viewers' libraries are slow to load.
    if live:
        from cosim.workflows.live.keeper import Keeper
        from cosim.workflows.live.session import Session
        from cosim.workflows.live.station import run_live

        keeper = Keeper(conclude, *(None if at is None else Path(at) for at in (out, steered_out)))
        session = Session(loaded, plant, open_ended=open_ended, keeper=keeper)
        with session.guarded():
            run_live(session, port)
            return session.save()
    if gui:
        from cosim.workflows.live.desktop import run_in_window

        recording = run_in_window(loaded, plant)
    else:
        recording = Job(loaded, plant, advise=True).run(progress)
    return conclude(loaded, recording, out)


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
    sources = _sources(loaded, out)
    if not isinstance(log, str | Path | None):
        raise InputError("log is the path of one file. Compare once for each log.")
    interval = None if replay is None else to_si(replay, "s")
    if isinstance(loaded, BuiltTeam):
        if log is not None:
            raise InputError("--log takes one robot. Give it a scenario with that robot's keys.")
        ready = None if out is None else partial(import_module, _REPORT)
        chosen = _chosen(loaded, models)
        result = compare_team(loaded, chosen, explain, interval, progress, jobs, ready)
        return deliver(replace(result, sources=sources), out, progress, jobs)
    logged = None if log is None else driven(loaded, Path(log), overrides)
    loaded = logged.scenario if logged else loaded
    shown = _chosen(loaded, models)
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
    return deliver(replace(result, sources=sources), out, progress, jobs)


def prepare(
    source: Source, overrides: Overrides | None, out: str | Path | None, for_engine: bool = True
) -> Built:
    """Find every mistake in the request before anything runs."""
    scenario = load_any(source, overrides, for_engine)
    if out is not None:
        check_destination(Path(out), source)
    return scenario


def _sources(scenario: Built, out: str | Path | None) -> dict[str, str] | None:
    """Noted before the run, since a file may be edited while it lasts."""
    return None if out is None else digests(scenario.files)


def _chosen(scenario: Built, models: Sequence[str] | None) -> list[str]:
    asked = [models] if isinstance(models, str) else models or scenario.models
    for model in asked:
        if model not in scenario.models:
            raise unknown("model", model, scenario.models)
    return [model for model in scenario.models if model in asked]


def deliver(
    result: Result,
    out: str | Path | None,
    progress: Progress | None,
    jobs: int | None = None,
    irreplaceable: bool = False,
) -> Result:
    """Save a result with its report, if `out` asks for that."""
    if out is None:
        return result
    # Imported late: the report's libraries are slow to load.
    from cosim.display.report.page import render_report

    tell = progress or (lambda task, done: None)
    tell("report", 0.0)
    result = result.drawn()
    with (
        saving(result, Path(out), irreplaceable) as new,
        aside(partial(write_runs, result, new), jobs) as runs_written,
    ):
        write_report(render_report(result), new)
        runs_written()
    tell("report", 1.0)
    return replace(result, folder=Path(out))


def _prepare_report(looks: Callable[[], object]) -> None:
    import_module(_REPORT)
    looks()
