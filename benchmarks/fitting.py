"""How well `fit` recovers a planted error, how often its intervals hold, and how fast it is."""

import argparse
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import fitting_peer as peer
import numpy as np
from measuring import Row, at_least, at_most, empty_cache, python, table
from scipy.signal import cont2discrete, lfilter

import cosim
from cosim.robot.body_parameters import all_parameters
from cosim.scenario.toml.reader import load_scenario

PLANTED = {
    "gyrobot/tilt-step": ["flywheel_mass", "tilt_lag"],
    "qball2/roll-step": ["mass", "inertia"],
    "wallbot/figure8": ["yaw_inertia", "eraser_damping"],
}
SEEDS, NOISE = 20, 1e-4  # [m or rad]
SLIDER = """<robot name="slider"><link name="base"/><link name="cart"><inertial><mass value="1"/>
<inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="rail" type="prismatic"><parent link="base"/><child link="cart"/><axis xyz="1 0 0"/>
<limit lower="-9" upper="9" effort="99" velocity="99"/></joint></robot>"""
SPRUNG = """format = 1
robot = "slider.urdf"
duration = 1
actuators.rail.mode = "torque"
joints.rail = { stiffness = 40, damping = 1 }
"""


def rows() -> Iterator[Row]:
    yield from accuracy()
    yield from speed()
    yield from growth()


def speed(folder: Path | None = None) -> Iterator[Row]:
    """`folder` has a double pendulum's robot.urdf and six logs, as `peer.generate` writes them."""
    with tempfile.TemporaryDirectory() as scratch, empty_cache():
        if folder is None:
            peer.generate(folder := Path(scratch))
        logs, joints = sorted(folder.glob("trajectory_*.csv.xz")), ["shoulder", "elbow"]
        ours = ["t", *(joint + end for end in ("", "_rate", "_torque") for joint in joints)]
        scenario = cosim.Scenario(
            robot=folder.absolute() / "robot.urdf",
            duration=10,
            actuators={joint: {"mode": "torque"} for joint in joints},
            log={"columns": dict(zip(ours, peer.COLUMNS, strict=True))},
            fit={"window": "2 s", "horizon": "1000 rows", "start": "logged", "signals": joints},
        )
        fit = cosim.fit  # which imports it: neither side's imports are timed
        began = time.process_time()
        found = fit(scenario, peer.FITTED, log=logs[:3], test=logs[3:])
        seconds = time.process_time() - began
        known = {p.name: p.value for p in all_parameters(load_scenario(scenario).robot)}
        start = [found.parameters[name].start for name in peer.FITTED]
        theirs = []
        for ftol in (1e-8, 1e-3):  # SciPy's default, and about where cosim stops
            began = time.process_time()
            errors = peer.fit(logs[:3], logs[3:], start, [known[n] for n in peer.KNOWN], ftol)
            theirs.append((time.process_time() - began, np.degrees(errors)))
    (usual, errors), (early, _) = theirs
    note = f" ({seconds:.1f} s and {usual:.1f} s)"
    yield at_least("A double pendulum's whole fit, faster than SciPy's", usual / seconds, 5, note)
    yield Row("The same, with SciPy stopped as early", f"{early / seconds:.3g} times")
    for joint, error in zip(joints, errors, strict=True):
        own = np.degrees(found.gaps[joint].after)
        yield Row(f"Its {joint}'s error on the test logs", f"{own:.3g}°; SciPy's is {error:.3g}°")


def growth() -> Iterator[Row]:
    """The whole command, on six minutes at 1 kHz and on an hour."""
    top, bottom, _ = cont2discrete(([1], [1.1, 1.5, 40]), 1e-3)
    random, used = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "slider.urdf").write_text(SLIDER)
        (scenario := Path(folder, "s.toml")).write_text(SPRUNG)
        for count in (360_000, 3_600_000):
            force, log = np.repeat(random.normal(0, 3, count // 100), 100), Path(folder, "log.csv")
            place = lfilter(top[0], bottom, force) + random.normal(0, NOISE, count)
            data = np.column_stack([np.arange(count) / 1000, place, force])
            np.savetxt(log, data, "%.6f", ",", header="t,rail,rail_force", comments="")
            asked = ["--parameter", "cart_mass", "rail_damping", "--log", str(log)]
            used.append(python(["-m", "cosim", "fit", str(scenario), *asked]))
    (short, small), (long, large) = used
    yield at_most("Time for ten times the log", long / short, 12, f" ({long:.0f} s for an hour)")
    yield at_most("Memory for ten times the log", large / small, 10, f" ({large:.0f} MB)")


def accuracy() -> Iterator[Row]:
    for scenario, names in PLANTED.items():
        truth = _planted(scenario)
        short = {} if scenario.startswith("qball2") else {"duration": 3}
        found = cosim.fit(scenario, names, overrides={"engine.parameters": truth, **short})
        for name, estimate in found.parameters.items():
            error = 100 * abs(estimate.value / truth[name] - 1)
            met = error <= 0.5 and estimate.low <= truth[name] <= estimate.high
            yield Row(f"{scenario}: error in {name}", f"{error:.2g} %", "at most 0.5 %", met)
    for memory in (0.0, 0.9):
        yield coverage(memory)


def coverage(memory: float, scenario: str = "qball2/figure8") -> Row:
    """Logs of the pose alone, whose noise keeps the share `memory` from row to row."""
    truth = _planted("qball2/roll-step")
    changes = {"parameters": truth, "duration": 4}
    run = cosim.run(scenario, plant="exact", overrides=changes).runs["exact"]
    pose = ["x", "y", "z", "roll", "pitch", "heading"]
    names = ["t", *pose, *(signal.name for signal in run.with_role("input"))]
    inside = []
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(SEEDS):
            white = np.random.default_rng(seed).normal(0, NOISE, (len(run.t), len(pose)))
            data, log = np.column_stack([run[name] for name in names]), Path(folder, "log.csv")
            data[:, 1:7] += lfilter([(1 - memory**2) ** 0.5], [1, -memory], white, axis=0)
            np.savetxt(log, data, delimiter=",", header=",".join(names), comments="")
            found = cosim.fit(scenario, list(truth), log=log, overrides={"duration": 4}).parameters
            inside += [p.determined and p.low <= truth[n] <= p.high for n, p in found.items()]
    what = f"99 % intervals that hold the truth, with noise of correlation {memory:g}"
    met = sum(inside) >= 0.95 * len(inside)
    return Row(what, f"{sum(inside)} of {len(inside)}", "at least 95 %", met)


def _planted(scenario: str) -> dict[str, float]:
    nominal = load_scenario(scenario).robot.parameters
    return {name: 1.1 * getattr(nominal, name) for name in PLANTED[scenario]}


if __name__ == "__main__":
    parts = {"accuracy": accuracy, "speed": speed, "growth": growth}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--logs", type=Path, help="time the fit of the double pendulum in here")
    options = parser.parse_args()
    print(table(speed(options.logs) if options.logs else parts.get(options.only, rows)()))
