"""`study`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from cosim.base.document import split_key
from cosim.base.errors import InputError
from cosim.base.processes import cores
from cosim.base.spec import toml_text, unrepeatable
from cosim.base.versions import versions
from cosim.simulation.loop import Progress
from cosim.workflows.study import output, repeat
from cosim.workflows.study.journal import journal_for
from cosim.workflows.study.plan import Design, Plan
from cosim.workflows.study.preflight import CheckedStudy, preflight
from cosim.workflows.study.reader import read_plan
from cosim.workflows.study.record import Answer, Row, Sensitivity, listed
from cosim.workflows.study.result import StudyResult
from cosim.workflows.study.scheduler import Backend, Scheduler
from cosim.workflows.study.shown_units import units_shown
from cosim.workflows.study.spec import StudySource
from cosim.workflows.study.statistics import sensitivities, yield_of
from cosim.workflows.study.workers import Workers

# Runs that end so count as failures, but may say more of the simulation than of the design.
_DOUBTFUL = ("outside_model", "step_too_coarse", "diverged", "controller_error")


def study(
    file: StudySource,
    *,
    out: str | Path | None = None,
    overrides: Mapping[str, object] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> StudyResult:
    """Run a study: a built-in name, a TOML file, a mapping of its keys or a `Study`.

    Nothing is written, or resumed, unless `out` names a folder. `overrides` change keys of the
    study, or else of its scenario. `jobs` limits the runs at one time. `scheduler` is the address
    of a Dask cluster.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs {jobs} is impossible. Give 1 or more.")
    tell = progress or (lambda task, done: None)
    folder = None if out is None else Path(out)
    checked = preflight(read_plan(file, overrides))
    if folder:
        output.check_destination(folder)
    pool: Backend = Workers(jobs or cores())
    if scheduler is not None:
        from cosim.workflows.study.cluster import Cluster

        pool = Cluster(scheduler, checked, jobs)
    try:
        with journal_for(folder) as journal:
            schedule = Scheduler(checked, pool, journal, tell)
            rows, answers = schedule.run()
            rows, answers = _with_commands(checked, rows, answers, folder)
            result = _result(checked, rows, answers, schedule.reused)
            if folder:
                result = output.save(result, folder, journal, repeat.saved_scenario(checked))
    finally:
        pool.close()
    tell(f"{len(rows)} runs", 1.0)
    return result


def _with_commands(
    study: CheckedStudy, rows: list[Row], answers: list[Answer], folder: Path | None
) -> tuple[list[Row], list[Answer]]:
    new = [replace(r, command=repeat.command(study, r, n, folder)) for n, r in enumerate(rows, 1)]
    now = dict(zip(map(id, rows), new, strict=True)).get
    return new, [replace(a, best=now(id(a.best)), failing=now(id(a.failing))) for a in answers]


def _result(
    study: CheckedStudy, rows: list[Row], answers: list[Answer], reused: int
) -> StudyResult:
    plan = study.plan
    units = {variable.name: variable.unit for variable in plan.variables}
    units |= {name: column.unit for name, column in plan.columns.items()}
    units |= {name: "" if unit == "1" else unit for name, unit in study.metrics.items()}
    units |= {"objective": ""} if plan.goal else {}
    yields = [
        yield_of(point, rows[index * plan.samples : (index + 1) * plan.samples])
        for index, point in enumerate(plan.points() if plan.samples else ())
    ]

    def said(point: Design, sentence: str) -> str:
        sentence = f"with {listed(point, units)}, {sentence}" if point else sentence
        return f"{sentence[0].upper()}{sentence[1:]}."

    sentences = [said(answer.point, answer.sentence) for answer in answers]
    for found in yields:
        share = f"{found.successes} of {found.samples} succeed: a yield of "
        share += f"{100 * found.successes / found.samples:.1f} %, with a 95 % interval of "
        sentences.append(
            said(found.point, f"{share}{100 * found.low:.1f} to {100 * found.high:.1f} %")
        )
    tally = f"{sum(row.succeeded for row in rows)} of {len(rows)} designs succeed."
    varied = [*plan.computed, *(key for variable in plan.variables for key in variable.keys)]
    bounds_vary = not study.success and any("expect" in split_key(key) for key in varied)
    typed = {key: value for key, value in plan.fixed.items() if key not in plan.origins}
    return StudyResult(
        study=plan.document.name,
        description=plan.description,
        scenario=plan.scenario.name,
        plant=plan.plant,
        kind=plan.kind,
        criteria=study.criteria,
        sentences=tuple(sentences or [tally]),
        variables={variable.name: variable.kind for variable in plan.variables},
        units=units,
        rows=tuple(rows),
        answers=tuple(answers),
        yields=tuple(yields),
        sensitivities=_sensitivities(plan, rows, answers, list(units)),
        reused=reused,
        warnings=(*study.warnings, *_doubts(rows), *unrepeatable(plan.stated)),
        versions=versions(),
        shown_in=units_shown(study.metrics, study.sizes, rows),
        bounds={} if bounds_vary else study.bounds,
        resolved_study=toml_text(plan.stated)
        + "".join(f"# --set {key}={value}\n" for key, value in typed.items()),
    )


def _sensitivities(
    plan: Plan, rows: list[Row], answers: list[Answer], names: list[str]
) -> tuple[Sensitivity, ...]:
    inputs = [v.name for v in plan.variables if v.is_numeric]
    if plan.searched or (plan.goal and plan.point_count > 1):
        inputs = [v.name for v in plan.of_kind("grid") if v.is_numeric]
        rows = [answer.best for answer in answers if answer.best and answer.status == "found"]
    else:
        # The metrics of a run that stopped early cover less time than the others'.
        plant = plan.goal.plant if plan.goal else plan.plant
        rows = [row for row in rows if row.finding.stop == "finished" and row.plant == plant]
    skipped = [*inputs, *(v.name for v in plan.variables if not v.is_numeric)]
    return tuple(sensitivities(rows, inputs, [name for name in names if name not in skipped]))


def _doubts(rows: list[Row]) -> list[str]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        if row.outcome == "error":
            what = "could not be done, and will be tried again next time"
        elif row.outcome == "impossible":
            what = "were impossible designs, counted as failures"
        elif row.outcome == "failure" and row.finding.stop in _DOUBTFUL:
            what = f"ended as {row.finding.stop}, counted as failures"
        else:
            continue
        groups.setdefault(what, []).append(row)
    return [
        f"{len(group)} of {len(rows)} runs {what}. The first: {group[0].finding.detail}"
        for what, group in groups.items()
    ]
