"""How well `fit` recovers a planted error, and how often its intervals hold the truth."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measuring import Row, table
from scipy.signal import lfilter

import cosim
from cosim.scenario.toml.reader import load_scenario

PLANTED = {
    "gyrobot/tilt-step": ["flywheel_mass", "tilt_lag"],
    "qball2/roll-step": ["mass", "inertia"],
    "wallbot/figure8": ["yaw_inertia", "eraser_damping"],
}
SEEDS, NOISE = 20, 1e-4  # [m or rad]


def rows() -> Iterator[Row]:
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
    print(table(rows()))
