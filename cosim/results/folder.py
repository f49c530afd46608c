"""Writes a result folder."""

import csv
import hashlib
import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from cosim.base.errors import InputError
from cosim.base.files import check_folder, replacing_folder
from cosim.base.json_output import to_json
from cosim.base.recording import Recording
from cosim.base.signals import Array
from cosim.results.codec import Encoder
from cosim.results.result import Result
from cosim.results.shared_rows import Rows, stripped
from cosim.results.summary import summary

CONTENTS, ARRAYS = "replay/result.json", "replay/arrays.npz"


def check_destination(folder: Path, scenario: object = None) -> None:
    """Refuse a folder that must not be replaced, such as the result that holds `scenario`."""
    if _summary(folder).get("irreplaceable"):
        raise InputError(
            f"{folder} holds a run that was steered by hand, which nothing replaces. "
            "Choose a new folder with --out, or delete that one."
        )
    check_folder(folder, earlier_files)
    is_file = isinstance(scenario, str | Path)
    if is_file and Path(str(scenario)).resolve() == (folder / "scenario.toml").resolve():
        raise InputError(
            f"{folder} is the result that this scenario came from. Choose a new folder with --out."
        )


@contextmanager
def saving(result: Result, folder: Path, irreplaceable: bool = False) -> Iterator[Path]:
    """Give the new folder for `write_runs` and `write_report`; then finish and publish it.

    An irreplaceable result goes to a folder that was claimed for it with its scenario.toml.
    """
    owned = (lambda _: ["scenario.toml"]) if irreplaceable else earlier_files
    with replacing_folder(folder, owned) as new:
        yield new
        files = sorted([*(entry.name for entry in new.iterdir()), "summary.json"])
        needed = [CONTENTS, ARRAYS, *(f"{plant}.csv" for plant in result.runs)]
        sums = {name: checksum(new / name) for name in needed}
        marks = {"irreplaceable": True} if irreplaceable else {}
        text = to_json(summary(result) | marks | {"files": files, "checksums": sums})
        (new / "summary.json").write_text(text, encoding="utf-8")


def write_runs(result: Result, new: Path) -> None:
    for plant, run in result.runs.items():
        _write_csv(run, new / f"{plant}.csv")
    (new / "scenario.toml").write_text(result.resolved_scenario, encoding="utf-8")
    _write_replay(result, new)


def write_report(report: str, new: Path) -> None:
    (new / "report.html").write_text(report, encoding="utf-8")


def checksum(path: Path) -> str:
    """The same whichever line ends a text file was given on its way to another system."""
    digest, is_text = hashlib.sha256(), path.suffix != ".npz"
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block.replace(b"\r", b"") if is_text else block)
    return digest.hexdigest()


def cell(text: str) -> str:
    """Keep a spreadsheet from running a user's text as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def earlier_files(folder: Path, mark: str = "runs") -> Collection[str] | None:
    """What an earlier output wrote here, if its summary has the key `mark` of the same kind."""
    earlier = _summary(folder)
    if mark not in earlier or earlier.get("irreplaceable"):
        return None
    return files if isinstance(files := earlier.get("files"), list) else None


def _summary(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / "summary.json").read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _write_csv(run: Recording, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerow(cell(s.header) for s in run.signals)
        for first in range(0, len(run.data), 1000):
            file.write(_lines(run.data[first : first + 1000]))


def _lines(rows: Array) -> str:
    """Each number has the fewest digits that read back as the same."""
    if not np.isinf(rows).any():
        # Five times as quick as repr, but JSON has no infinity.
        text = msgspec.json.encode(rows.tolist())[2:-2].decode()
        return text.replace("],[", "\n").replace("null", "nan") + "\n"
    return "".join(",".join(map(repr, row)) + "\n" for row in rows.tolist())


def _write_replay(result: Result, folder: Path) -> None:
    """All of the result that the CSV files lack."""
    runs, encode = {}, Encoder()
    own: dict[str, dict[str, Recording]] = {name: {} for name in result.robots}
    shared: dict[str, dict[str, Rows]] = {plant: {} for plant in result.runs}
    for plant, run in result.runs.items():
        runs[plant] = replace(run, data=np.empty(0), robots={})
        for name, rest, rows in stripped(run):
            own[name][plant], shared[plant][name] = rest, rows
    robots = {name: _storable(robot, own[name]) for name, robot in result.robots.items()}
    contents = encode(replace(_storable(result, runs), robots=robots))
    if robots:
        contents["shared_rows"] = encode(shared)
    (folder / CONTENTS).parent.mkdir(exist_ok=True)
    (folder / CONTENTS).write_text(json.dumps(contents), encoding="utf-8")
    np.savez(folder / ARRAYS, **encode.arrays)


def _storable(result: Result, runs: Mapping[str, Recording]) -> Result:
    """A force law is code, and is left out."""
    mechanism = replace(result.mechanism, forces=())
    return replace(result, runs=runs, mechanism=mechanism, folder=None, looks=None)
