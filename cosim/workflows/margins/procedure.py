"""`margins`, and its folder, which appears whole or not at all."""

import json
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from cosim.base.files import check_folder, replacing_folder
from cosim.base.json_output import to_json
from cosim.scenario.scenario import ENGINE
from cosim.scenario.toml.reader import Overrides, Source, load_scenario
from cosim.simulation.loop import Progress
from cosim.workflows.margins.analysis import margins_in
from cosim.workflows.margins.report import render_report
from cosim.workflows.margins.result import Margins

SUMMARY, REPORT = "margins.json", "report.html"


def margins(
    scenario: Source,
    *,
    plant: str | None = None,
    measure: bool = False,
    overrides: Overrides | None = None,
    out: str | Path | None = None,
    progress: Progress | None = None,
) -> Margins:
    """Break the loop at each input, in the steady motion that the scenario ends in.

    `measure` injects a signal in place of linearising. `plant` is by default `exact`, or the
    engine with `measure`. `out` names a folder for the report.
    """
    if out is not None:
        check_folder(Path(out), _earlier_files)
    if plant is None:
        plant = ENGINE if measure else "exact"
    loaded = load_scenario(scenario, overrides, for_engine=plant == ENGINE)
    found = margins_in(loaded, plant, measure, progress)
    if out is None:
        return found
    texts = {SUMMARY: to_json(found.summary()), REPORT: render_report(found)}
    with replacing_folder(Path(out), _earlier_files) as new:
        for name, text in texts.items():
            # A file's name need not be valid Unicode.
            (new / name).write_text(text, encoding="utf-8", errors="replace")
    return replace(found, folder=Path(out))


def _earlier_files(folder: Path) -> Collection[str] | None:
    try:
        return (SUMMARY, REPORT) if "loops" in json.loads((folder / SUMMARY).read_bytes()) else None
    except (OSError, ValueError, TypeError):
        return None
