"""A study's result folder."""

import csv
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from cosim.base.files import check_folder, replacing_folder
from cosim.base.json_output import to_json
from cosim.results.folder import cell, earlier_files
from cosim.workflows.study.journal import Journal
from cosim.workflows.study.record import Row
from cosim.workflows.study.repeat import SCENARIO
from cosim.workflows.study.result import StudyResult
from cosim.workflows.study.shown_units import as_shown

FORMAT = 1
_PLAIN = (
    *("study", "description", "scenario", "plant", "kind", "criteria", "passed", "sentences"),
    *("counts", "reused", "variables", "units", "warnings", "versions"),
)


def check_destination(folder: Path) -> None:
    check_folder(folder, _earlier_files)


def summary(result: StudyResult) -> dict[str, Any]:
    def run(row: Row | None) -> dict[str, Any] | None:
        if row is None:
            return None
        return {**row.values, "outcome": row.outcome, "detail": row.finding.detail}

    return {
        "format": FORMAT,
        # A study measures; it has no verdict of its own to pass.
        "status": "unjudged" if result.passed else "fail",
        **{name: getattr(result, name) for name in _PLAIN},
        "answers": [
            vars(answer) | {"best": run(answer.best), "failing": run(answer.failing)}
            for answer in result.answers
        ],
        "yields": [asdict(found) for found in result.yields],
        "sensitivities": [asdict(found) for found in result.sensitivities],
    }


def save(result: StudyResult, folder: Path, journal: Journal, scenario: str | None) -> StudyResult:
    # Imported late: the report's libraries are slow to load.
    from cosim.workflows.study.report import plots, render_study

    shown = as_shown(result)
    drawn = plots(shown)
    texts = {f"{name}.svg": svg for name, svg in drawn.items()}
    texts["report.html"] = render_study(shown, drawn)
    texts |= {SCENARIO: scenario} if scenario else {}
    with replacing_folder(folder, _earlier_files) as new:
        for name, text in texts.items():
            (new / name).write_text(text, encoding="utf-8")
        _write_csv(new / "runs.csv", _runs(result))
        if result.answers:
            _write_csv(new / "answers.csv", _answers(result))
        journal.save(new)
        files = sorted([*(entry.name for entry in new.iterdir()), "summary.json"])
        text = to_json(summary(result) | {"files": files})
        (new / "summary.json").write_text(text, encoding="utf-8")
    return replace(result, folder=folder)


def _runs(result: StudyResult) -> Iterator[list[Any]]:
    last = ["outcome", "stop", "detail", "repeat with"]
    yield ["run", "plant", *map(result.header, result.units), *last]
    for number, row in enumerate(result.rows, 1):
        values = map(row.values.get, result.units)
        ending = row.outcome, row.finding.stop, row.finding.detail
        yield [number, row.plant, *values, *ending, row.command]


def _answers(result: StudyResult) -> Iterator[list[Any]]:
    """Only an answer that was found has numbers: the end of a range is not a boundary."""
    searched = [name for name, kind in result.variables.items() if kind in ("highest", "lowest")]
    beyond = [f"failing {result.header(name)}" for name in searched]
    yield [*map(result.header, result.units), *beyond, "status", "detail"]
    for answer in result.answers:
        values = answer.best.values if answer.best and answer.status == "found" else answer.point
        failing = [answer.failing[name] if answer.failing else None for name in searched]
        yield [*map(values.get, result.units), *failing, answer.status, answer.sentence]


def _write_csv(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([cell(v) if isinstance(v, str) else v for v in r] for r in rows)


def _earlier_files(folder: Path) -> Collection[str] | None:
    return earlier_files(folder, "study")
