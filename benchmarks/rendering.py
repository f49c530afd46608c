"""Video: all cores beside one, and a long film's memory beside a short one's.

Each film is a fresh `cosim render` of the Gyrobot's circle, start-up included.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measuring import Process, Row, at_least, at_most, python, table

import cosim
from cosim.base.processes import cores

FPS = 20


def film(folder: Path, kind: str, frames: int, processes: int) -> Process:
    out = folder / f"{frames}-{processes}.{kind}"
    options = f"--size 640x360 --fps {FPS} --end {(frames - 1) / FPS} --jobs {processes}"
    job = python(["-m", "cosim", "render", f"{folder}/run", "--out", str(out), *options.split()])
    if not out.is_file():
        raise RuntimeError(f"{out.name} was not written")
    return job


def rows(frames: int = 480) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cosim.compare("gyrobot/circle", models=["exact"], out=folder / "run")
        long = {kind: film(folder, kind, frames, cores()) for kind in ("mp4", "gif")}
        alone, together = film(folder, "mp4", frames, 1).seconds, long["mp4"].seconds
        yield at_least(
            f"Video: {cores()} processes faster than one",
            alone / together,
            0.75 * cores(),
            f" ({frames / together:.1f} frames/s at 640 by 360)",
        )
        for kind, job in long.items():
            short = film(folder, kind, frames // 8, cores())
            yield at_most(
                f"Video: largest process's memory with the {kind.upper()} 8 times as long",
                job.megabytes / short.megabytes,
                1.1,
                f" ({job.megabytes:.0f} MB)",
            )


if __name__ == "__main__":
    print(table(rows(*map(int, sys.argv[1:]))))
