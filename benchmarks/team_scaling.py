"""Teams of 30 robots against 3, each robot under its own controller for 1 s.

Each run is a new process with an empty cache. Its CPU time and peak memory cover reading the
scenario, deriving, running and recording. The loop starts once all is derived.
"""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from measuring import Row, empty_cache, table

from cosim.scenario.toml.team import load_any
from cosim.simulation.team.loop import TeamLoop

FEW, MANY, TARGET, ROUNDS = 3, 30, 12, 2
KINDS: dict[str, tuple[float, dict[str, Any]]] = {  # the spacing [m], and every robot's keys
    "gyrobot": (1.0, {"initial": {"lean": 0.05}, "controller": {"use": "lqr"}}),
    "qball2": (
        1.5,
        {"path": {"shape": "hover", "height": 1, "move": 2}, "controller": {"use": "pid"}},
    ),
    "wallbot": (
        0.5,
        {
            "parameters": {"board_height": 5},
            "controller": {"use": "pd-plus"},
            "path": {"shape": "hold"},
        },
    ),
}


def measure(kind: str, plant: str, count: int) -> tuple[float, float, float]:
    """The CPU time [s] in all and of the loop alone, and the peak memory [MB]."""
    spacing, keys = KINDS[kind]
    robots = {}
    for n in range(count):
        place = {"x": spacing * (n % 4 - 1.5), "y": spacing * (n // 4 - 3.5)}
        robots[f"r{n}"] = keys | {"initial": keys.get("initial", {}) | place}
        if kind == "wallbot":
            robots[f"r{n}"]["path"] = keys["path"] | place
    began = time.process_time()
    team = load_any({"robot": kind, "duration": 1, "robots": robots})
    loop = TeamLoop(team, plant)  # type: ignore[arg-type]
    derived = time.process_time()
    while loop.stop is None:
        loop.advance(50)
    ran = time.process_time() - derived
    stops = {run.stop.reason for run in loop.finish().robots.values()}
    if stops != {"finished"}:
        raise RuntimeError(f"{count} of {kind} ended as {stops} on {plant}")
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return time.process_time() - began, ran, megabytes


def _afresh(kind: str, plant: str, count: int) -> list[float]:
    command = [sys.executable, __file__, kind, plant, str(count)]
    with empty_cache():
        found: list[float] = json.loads(subprocess.check_output(command))
    return found


def rows() -> Iterator[Row]:
    for kind in KINDS:
        for plant in ("engine", "exact"):
            rounds = [[_afresh(kind, plant, n) for n in (FEW, MANY)] for _ in range(ROUNDS)]
            few, many = np.min(rounds, axis=0).tolist()
            whole, loop, memory = (more / less for less, more in zip(few, many, strict=True))
            measured = (
                f"CPU time {whole:.3g} times ({many[0]:.2g} s), loop {loop:.3g} times, "
                f"memory {memory:.3g} times ({many[2]:.0f} MB)"
            )
            met = max(whole, loop, memory) <= TARGET
            yield Row(f"`{kind}` on `{plant}`", measured, f"at most {TARGET}", met)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps(measure(sys.argv[1], sys.argv[2], int(sys.argv[3]))))
    else:
        print(table(rows()))
