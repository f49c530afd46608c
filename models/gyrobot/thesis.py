"""`python -m cosim.models.gyrobot.thesis` redraws the simulation figures of the Gyrobot's thesis.

Each is run three ways. The paths' sizes are read off the thesis's axes, and their starts are
assumed: docs/thesis.md says which is which.
"""

import argparse
import math
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cosim.base.document import parse_override
from cosim.base.errors import InputError, unknown
from cosim.base.files import check_folder, replacing_folder
from cosim.base.plotting.palette import REFERENCE, pen
from cosim.base.plotting.style import MUTED, Sheet, house_style, stop_mark, stroke
from cosim.base.recording import Recording
from cosim.base.spec import Overrides, Table
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.scenario.spec import Scenario
from cosim.scenario.toml.reader import build, resolved
from cosim.simulation.parallel import Job, simulate_all

_SPEED = 4.27  # [m/s]


class Experiment(NamedTuple):
    title: str
    scenario: Scenario
    reach: Mapping[str, float]  # [deg] the largest tick on the thesis's axis, where it is known


class Way(NamedTuple):
    label: str
    plant: str
    changes: Overrides
    colour: str


def _tracking(duration: float, path: Table) -> Scenario:
    return Scenario(
        robot="gyrobot",
        duration=duration,
        initial={"speed": _SPEED},
        path={"speed": _SPEED, **path},
        controller={"use": "thesis", "model": "linear"},
    )


def experiments() -> dict[str, Experiment]:
    # The point of a 15 m circle about (20, 20) that is nearest to the robot, at the origin.
    near = 20 - 15 / math.sqrt(2)
    circle = {"shape": "circle", "radius": 15, "x": near, "y": near, "heading": "-45 deg"}
    step = Scenario.read("gyrobot/tilt-step", dict.fromkeys(("description", "tolerance", "expect")))
    return {
        "tilt-step": Experiment("Tilt step (the thesis's figures 4.2 to 4.4)", step, {}),
        "line": Experiment(
            "Line (figures 5.14 and 5.15)",
            _tracking(10, {"shape": "line", "y": 5, "heading": "35 deg"}),
            {"lean": 50, "tilt": 60},
        ),
        "circle": Experiment(
            "Circle (figures 5.16 and 5.17)",
            _tracking(30, circle | {"ramp": 0}),
            {"lean": 60, "tilt": 80},
        ),
        "sinusoid": Experiment(
            "Sinusoid (figures 5.18 and 5.19)",
            _tracking(50, {"shape": "sinusoid", "k": 0.15, "y": 2, "ramp": 0}),
            {"lean": 60, "tilt": 80},
        ),
    }


WAYS = {
    # The published model has no stop, and no limit on the gimbal's torque.
    "thesis": Way(
        "the thesis's model, with no stop",
        "published",
        {"fall_limit.lean": "85 deg"},
        pen("published").colour,
    ),
    "machine": Way("the machine (engine), same law", ENGINE, {}, pen("other").colour),
    "limited": Way(
        "the machine, under virtual-robot",
        ENGINE,
        {"controller": {"use": "virtual-robot"}},
        pen(ENGINE).colour,
    ),
}


def scenarios(experiment: Experiment, overrides: Overrides) -> dict[str, BuiltScenario]:
    """By way. Without a path there is no tracker to exchange, so one way fewer."""
    return {
        name: build(experiment.scenario.changed(way.changes).changed(overrides))
        for name, way in WAYS.items()
        if experiment.scenario.path or "controller" not in way.changes
    }


def figure(experiment: Experiment, runs: Mapping[str, Recording], stop: float) -> Figure:
    """Path, lean and tilt. `stop` [rad] is the gimbal's."""
    sheet = Sheet(figsize=(11, 4.4), layout="constrained")
    panels = sheet.subplot_mosaic([["path", "lean"], ["path", "tilt"]], width_ratios=(2, 3))
    sheet.suptitle(experiment.title, x=0.01, ha="left", weight="bold")
    for name, run in runs.items():
        way = WAYS[name]
        curves = {signal: (run.t, np.degrees(run[signal])) for signal in ("lean", "tilt")}
        ended = "" if run.stop.reason == "finished" else f": {_ending(run)}"
        for panel, (x, y) in (curves | {"path": (run["x"], run["y"])}).items():
            label = way.label + ended if panel == "path" else None
            dashes = (4, 1.5) if name == "machine" else ()
            panels[panel].plot(x, y, color=way.colour, lw=1.3, dashes=dashes, label=label)
            if ended:
                panels[panel].plot(x[-1], y[-1], **stop_mark(way.colour), zorder=5)
    longest, path = max(runs.values(), key=lambda run: run.duration), panels["path"]
    if "x_ref" in longest:
        path.plot(longest["x_ref"], longest["y_ref"], **stroke(REFERENCE), label="reference")
    path.set(xlabel="x [m]", ylabel="y [m]")
    path.set_aspect("equal", adjustable="datalim")
    for signal in ("lean", "tilt"):
        _angle_axes(panels[signal], signal, longest.duration, experiment.reach.get(signal))
    limits = np.degrees([-stop, stop])
    panels["tilt"].hlines(
        limits, 0, longest.duration, MUTED, "--", label="the gimbal's stop", lw=0.8
    )
    sheet.legend(loc="outside lower left", ncols=3)
    return sheet


def _angle_axes(axes: Axes, signal: str, end: float, reach: float | None) -> None:
    axes.set(xlim=(0, end), ylabel=f"{signal} [°]", xlabel="t [s]" if signal == "tilt" else "")
    if reach:
        label = "reach of the thesis's axis" if signal == "tilt" else None
        axes.axhspan(-reach, reach, color=MUTED, alpha=0.08, lw=0, label=label)


def _ending(run: Recording) -> str:
    reason = run.stop.reason.replace("_", " ")
    return reason if reason == "finished" else f"{reason} at {run.stop.time:.1f} s"


def _summary(name: str, run: Recording) -> str:
    lean, tilt = (math.degrees(run.metrics[f"{signal}_peak"]) for signal in ("lean", "tilt"))
    text = f"{name:<19} lean {lean:4.1f}°  tilt {tilt:4.1f}°  {_ending(run)}"
    if "x_ref" in run and run.stop.reason == "finished":
        miss = math.hypot(*(run[axis][-1] - run[f"{axis}_ref"][-1] for axis in "xy"))
        text += f", {miss:.2f} m from the reference"
    stops = [event.start for event in run.events if event.kind == "joint_stop"]
    if stops and run.plant == ENGINE:
        text += f"; met the stop at {min(stops):.2f} s"
    return text


def redraw(out: Path, names: Sequence[str], overrides: Overrides) -> list[str]:
    """Write a picture for each experiment and a scenario for each run. Return a line for each."""
    known = experiments()
    if strange := [name for name in names if name not in known]:
        raise unknown("figure", strange[0], known)
    chosen = {name: known[name] for name in names or known}
    built = {name: scenarios(experiment, overrides) for name, experiment in chosen.items()}
    files = {f"{name}.png" for name in chosen} | {f"{n}-{w}.toml" for n in chosen for w in WAYS}

    def owned(folder: Path) -> set[str] | None:
        return files if any(folder.glob("*-thesis.toml")) else None

    check_folder(out, owned)
    jobs = {f"{n}-{w}": Job(s, WAYS[w].plant) for n in built for w, s in built[n].items()}
    runs = simulate_all(jobs)
    with replacing_folder(out, owned) as folder, house_style():
        for name, experiment in chosen.items():
            stop = built[name]["machine"].engine_robot.parameters.tilt_limit
            drawn = figure(experiment, {way: runs[f"{name}-{way}"] for way in built[name]}, stop)
            drawn.savefig(folder / f"{name}.png", dpi=100)
            for way, scenario in built[name].items():
                (folder / f"{name}-{way}.toml").write_text(resolved(scenario), "utf-8")
    return [_summary(name, run) for name, run in runs.items()]


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        "python -m cosim.models.gyrobot.thesis",
        description="Redraw the simulation figures of the Gyrobot's thesis.",
    )
    parser.add_argument("figures", nargs="*", help=f"of {', '.join(experiments())}; all by default")
    parser.add_argument("--out", type=Path, default=Path("results/gyrobot-thesis"), metavar="DIR")
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="change every run"
    )
    options = parser.parse_args(arguments)
    try:
        lines = redraw(options.out, options.figures, dict(map(parse_override, options.set)))
    except InputError as error:
        print(f"cosim: {error}", file=sys.stderr)
        return 2
    print("The largest angles of each run:", *lines, f"\nFigures: {options.out}", sep="\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
