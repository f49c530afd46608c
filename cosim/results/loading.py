"""Reads a result folder back."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cosim.base.errors import InputError
from cosim.base.text import read_bytes
from cosim.results.codec import decode
from cosim.results.folder import ARRAYS, CONTENTS, checksum
from cosim.results.outputs import not_a_result
from cosim.results.result import Result
from cosim.results.shared_rows import restored
from cosim.results.summary import FORMAT

_REMEDY = "Copy the folder again, or repeat the run from its scenario.toml."


def load(folder: str | Path) -> Result:
    """Open a stored result. This needs neither the engine nor the files that the run read."""
    folder = Path(folder)
    sums = _checksums(folder)
    for name, expected in sums.items():
        if not (folder / name).is_file():
            raise InputError(f"{folder / name} is missing. {_REMEDY}")
        if checksum(folder / name) != expected:
            raise InputError(f"{folder / name} is damaged or was edited. {_REMEDY}")
    try:
        with np.load(folder / ARRAYS, allow_pickle=False) as stored:
            contents, arrays = json.loads((folder / CONTENTS).read_bytes()), dict(stored)
        result: Result = decode(contents, arrays)
        shared = decode(contents.get("shared_rows"), arrays)
        runs = {}
        for plant, run in result.runs.items():
            if f"{plant}.csv" not in sums:
                raise KeyError(plant)
            title_rows = 1 + sum(signal.header.count("\n") for signal in run.signals)
            data = np.loadtxt(
                folder / f"{plant}.csv",
                delimiter=",",
                skiprows=title_rows,
                ndmin=2,
                encoding="utf-8",
            )
            runs[plant] = replace(run, data=data.reshape(len(run.configuration), len(run.signals)))
            if result.robots:
                own = {name: robot.runs[plant] for name, robot in result.robots.items()}
                runs[plant] = restored(runs[plant], own, shared[plant])
        robots = {
            name: replace(robot, runs={plant: run.robots[name] for plant, run in runs.items()})
            for name, robot in result.robots.items()
        }
    except (OSError, ValueError, LookupError, TypeError, AttributeError, zipfile.BadZipFile):
        raise InputError(f"{folder} holds files that do not belong together. {_REMEDY}") from None
    return replace(result, runs=runs, robots=robots, folder=folder)


def _checksums(folder: Path) -> dict[str, Any]:
    path = folder / "summary.json"
    if not path.is_file():
        raise not_a_result(folder)
    try:
        summary = json.loads(read_bytes(path, 200_000_000))
        if "study" in summary:
            raise not_a_result(folder)
        if summary["format"] > FORMAT:
            raise InputError(f"{folder} was written by a newer cosim. Upgrade cosim.")
        sums = dict(summary["checksums"])
        inside = all((folder / name).resolve().is_relative_to(folder.resolve()) for name in sums)
        if inside and {ARRAYS, CONTENTS} <= set(sums):
            return sums
    except (ValueError, LookupError, TypeError, RecursionError, OSError):
        pass
    raise InputError(f"{path} is damaged, or is not that of a run or a comparison. {_REMEDY}")
