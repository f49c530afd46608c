"""A fit's folder, which appears whole or not at all."""

import json
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from cosim.base.files import replacing_folder
from cosim.base.json_output import to_json
from cosim.workflows.fit.result import Fit

SUMMARY, REPORT, SCENARIO = "fit.json", "report.html", "scenario.toml"


def earlier_files(folder: Path) -> Collection[str] | None:
    """A fit that lists no files wrote only its summary."""
    try:
        earlier = json.loads((folder / SUMMARY).read_bytes())
        if "held_out_windows" not in earlier:
            return None
        return [SUMMARY, *(name for name in (REPORT, SCENARIO) if name in earlier.get("files", ()))]
    except (OSError, ValueError, TypeError, AttributeError):
        return None


def save(found: Fit, folder: Path, report: str, scenario: str | None) -> Fit:
    texts = {REPORT: report} | ({} if scenario is None else {SCENARIO: scenario})
    found = replace(found, folder=folder, files=(SUMMARY, *texts))
    texts[SUMMARY] = to_json(found.summary())
    with replacing_folder(folder, earlier_files) as new:
        for name, text in texts.items():
            # A file's name need not be valid Unicode.
            (new / name).write_text(text, encoding="utf-8", errors="replace")
    return found
