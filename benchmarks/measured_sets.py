"""Fits four public sets of measured logs, as they were saved, and scores each on its test data.

    python benchmarks/measured_sets.py --data FOLDER [NAME ...]

docs/measured.md says what the folder holds. The exit status is 1 if a set misses its bar.
"""

import argparse
import math
import time
from pathlib import Path
from typing import NamedTuple

import cosim

SCENARIOS = Path(__file__).parent / "measured"
POSE = {"position": ("x", "y", "z"), "attitude": ("roll", "pitch", "heading")}


class Recipe(NamedTuple):
    train: tuple[str, ...]  # patterns of file names
    test: tuple[str, ...]
    parameters: tuple[str, ...]


SETS = {
    "dfki-double": Recipe(("trajectory_0[012].csv*",), ("trajectory_0[345].csv*",), ("auto",)),
    "multiarm-single": Recipe(
        ("SinglePendulumData*.mat",), ("SinglePendulumData*.mat",), ("auto",)
    ),
    "bam-servo": Recipe(
        ("*10h28m*.json", "*10h29m04.json"), ("*10h29m[123]?.json",), ("auto", "pivot_offset")
    ),
    "nanobench-crazyflie": Recipe(
        ("B3_figure8_fast_rep1.csv*",),
        ("B2_circle_fast_rep1.csv*",),
        (
            "m1_force=m*_force",
            "body_com_x",
            "body_com_y",
            "body_ixx=body_iyy=body_izz=:1e-3",
            "air_damping_x=air_damping_y=air_damping_z",
            "air_angular_damping_x=air_angular_damping_y",
            "air_angular_damping_z",
        ),
    ),
}


def files(folder: Path, patterns: tuple[str, ...]) -> list[Path]:
    found = sorted(path for pattern in patterns for path in folder.glob(pattern))
    if not found:
        raise SystemExit(f"{folder} has no {' or '.join(patterns)}. See docs/measured.md.")
    return found


def score(name: str, folder: Path, out: Path | None) -> bool:
    """A set's bar is its `[tolerance.fit]`, or else to beat the unfitted model and no model."""
    recipe, scenario, began = SETS[name], SCENARIOS / f"{name}.toml", time.process_time()
    found = cosim.fit(
        scenario,
        recipe.parameters,
        log=files(folder, recipe.train),
        test=files(folder, recipe.test),
        overrides={"robot": str(folder.absolute() / "robot.urdf")},
        out=out,
    )
    spent = time.process_time() - began
    print(f"{name}: {found.held_out_windows} test windows, {found.status}, {spent:.0f} s of CPU")
    bars = [check.passed for check in found.checks if check.key.startswith("tolerance.fit.")]
    beaten = []
    for label, signals in ({n: (n,) for n in found.gaps} if bars else POSE).items():
        gaps = [found.gaps[signal] for signal in signals]
        factor, unit = (180 / math.pi, "°") if gaps[0].unit == "rad" else (1e3, " mm")
        before, after, holding = (
            factor * math.hypot(*(getattr(gap, key) for gap in gaps))
            for key in ("before", "after", "holding")
        )
        beaten.append(after < min(before, holding))
        print(
            f"  {label}: {after:.3g}{unit}; unfitted {before:.3g}{unit}; "
            f"velocities held {holding:.3g}{unit}"
        )
    met = all(bars or beaten)
    print("  meets its bar" if met else "  MISSES its bar", flush=True)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="holds a folder for each set")
    parser.add_argument("--out", type=Path, help="where to keep each fit and its report")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(SETS)}")
    options = parser.parse_args()
    if unknown := set(options.names) - set(SETS):
        parser.error(f"no set {', '.join(unknown)}. Choose from {', '.join(SETS)}.")
    met = [
        score(name, options.data / name, options.out and options.out / name)
        for name in options.names or SETS
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
