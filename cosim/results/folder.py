"""Writes a result folder."""

import csv
import json
from collections.abc import Collection
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from cosim.files import check_folder, replacing_folder
from cosim.jsonform import to_json
from cosim.mechanism.description import Link, Mechanism
from cosim.mechanism.urdf_writer import write_urdf
from cosim.results.recording import Recording
from cosim.results.result import Result
from cosim.results.summary import FORMAT, summary


def check_destination(folder: Path) -> None:
    check_folder(folder, _earlier_files)


def save(result: Result, folder: Path, report: str) -> Result:
    with replacing_folder(folder, _earlier_files) as new:
        (new / "report.html").write_text(report, encoding="utf-8")
        (new / "scenario.toml").write_text(result.resolved_scenario, encoding="utf-8")
        for plant, run in result.runs.items():
            _write_csv(run, new / f"{plant}.csv")
        _write_replay(result, new / "replay")
        files = sorted([*(entry.name for entry in new.iterdir()), "summary.json"])
        text = to_json(summary(result) | {"files": files})
        (new / "summary.json").write_text(text, encoding="utf-8")
    return replace(result, folder=folder)


def cell(text: str) -> str:
    """Keep a spreadsheet from running a user's text as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def _earlier_files(folder: Path) -> Collection[str] | None:
    try:
        earlier = json.loads((folder / "summary.json").read_bytes())
        return list(earlier["files"]) if "runs" in earlier else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _write_csv(run: Recording, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerow(cell(s.header) for s in run.signals)
        for first in range(0, len(run.data), 1000):
            rows = run.data[first : first + 1000].tolist()
            file.writelines(",".join(map(repr, row)) + "\n" for row in rows)


def _write_replay(result: Result, folder: Path) -> None:
    """What a viewer needs beyond the CSV files: the robot's looks, its poses and its world."""
    world = result.mechanism.world
    write_urdf(result.mechanism, folder / "robot")
    if world.obstacles:
        write_urdf(
            Mechanism("obstacles", (Link("world", visuals=world.obstacles),)), folder / "world"
        )
    for plant, run in result.runs.items():
        np.save(folder / f"{plant}.npy", run.configuration)
    scene: dict[str, Any] = {
        "format": FORMAT,
        "world": {"kind": world.kind, "g": world.g, "board": world.board},
        "featured": result.featured,
        "signals": {plant: [asdict(s) for s in run.signals] for plant, run in result.runs.items()},
    }
    (folder / "scene.json").write_text(to_json(scene), encoding="utf-8")
