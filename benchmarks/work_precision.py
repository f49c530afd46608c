"""CPU time to come within 1 mm and 0.1 mm of the truth, beside MuJoCo.

Three motions of 2 s are sampled at 20 Hz: the disc and the bicycle of `cosim verify`, on 1 mm
crowns and pushed sideways at 0.5 rad/s, and `gyrobot/release`. The error is the largest distance
of the (rear) wheel's centre from the truth. The truth is `exact` at an accuracy of 1e-12, which
must agree with 1e-10 to a nanometre. The time is the stepping loop's. Setting up is left out for
all, which favours cosim: deriving and compiling `exact` takes far longer than these runs, and has a
row of its own. cosim's loop records and checks as in any run; MuJoCo's only copies the position.

Steps shorten from 50 ms by about √2 at a time; for `exact` the accuracy tightens instead.
"Extrapolated" is 2·x(h/2) − x(h), at the cost of both runs. The time given is that of the
cheapest run within the distance, provided that every finer run, and at least one, is within it
too. A series ends with its first run of over 1 s: "not reached" means not by then.
Each time is the least of three rounds.

MuJoCo has the same bodies and the same torus for a wheel: a flat ellipsoid with a margin.
Armature holds the Gyrobot's tilt and flywheel rate, and joint damping gives its friction torques.
Each figure is the best of five settings, with the implicit or the RK4 integrator, elliptic cones
and contacts that stiffen as the step shortens. They were chosen from trials of all five
integrators, both cones, the Newton and PGS solvers, noslip, cylinder wheels, a free joint or
hinges at the root, and contact stiffness, damping, impedance and margin.

The misses have two causes. PyBullet's integrator is of first order and explicit in the gyroscopic
terms, so on these motions it needs shorter steps than MuJoCo's implicit or RK4 one. And `exact` is
within 0.1 mm at about its cheapest, one or two steps per sample, so it saves nothing at 1 mm.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from matplotlib.figure import Figure
from measuring import Row, at_least, best_of, cpu_time, table
from mujoco_peer import Settings, roll

from cosim.base.files import replacing_file
from cosim.base.plotting import style
from cosim.base.plotting.palette import pen
from cosim.base.signals import Array
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.scenario.toml.reader import load_scenario
from cosim.simulation.loop import simulate
from cosim.simulation.stepper import Stepper
from cosim.workflows.verify.trials import load

CHART = Path(__file__).resolve().parent.parent / "docs/images/work-precision.svg"
DISTANCES = (1e-3, 1e-4)  # [m]
ROUNDS = 3  # so that each contestant meets a quiet moment
LONGEST = 1.0  # [s] of CPU time
STEPS_PER_SAMPLE = sorted(base * 2**power for base in (1, 3) for power in range(14))
ACCURACIES = [10.0**-power for power in range(1, 6)]
# A contact without a spring that acts from just above the floor never lets go between steps.
_CLINGING: dict[str, Any] = {"stiffness": 1e-15, "reach": 1e-3}
MUJOCO = (
    Settings("RK4", 2.7, free=True, **_CLINGING),
    Settings("IMPLICIT", 1.8, **_CLINGING),
    Settings("IMPLICIT", 1.0, stiffness=0.01, impedance=0.99),
    Settings("RK4", 2.7, **_CLINGING),
    Settings("RK4", 2.7, stiffness=0.01, impedance=0.9),
)

Run: TypeAlias = tuple[float, Array]  # CPU time, and positions that are NaN if it failed


class Point(NamedTuple):
    seconds: float
    error: float  # [m]


Series: TypeAlias = list[Point]  # from coarse to fine


def problems() -> dict[str, BuiltScenario]:
    sampled = {"controller.rate": 20, "duration": 2}
    pushed = sampled | {"initial.wx": 0.5}
    found = {
        "Disc": load("disc", pushed | {"wheels.disc.crown": 0.001}, for_engine=True),
        "Bicycle": load("bicycle", pushed, for_engine=True),
        "Gyrobot": load_scenario("gyrobot/release", sampled),
    }
    return {name: replace(one, model_robot=one.engine_robot) for name, one in found.items()}


def own_run(scenario: BuiltScenario, plant: str) -> Run:
    run = simulate(scenario, plant)
    if run.stop.reason != "finished":
        return run.cpu_seconds, np.full((scenario.ticks + 1, 3), np.nan)
    return run.cpu_seconds, np.column_stack([run[axis] for axis in "xyz"])


def engine(scenario: BuiltScenario, step: float) -> Run:
    return own_run(replace(scenario, solver=replace(scenario.solver, step=step)), ENGINE)


def exact(scenario: BuiltScenario, accuracy: float) -> Run:
    return own_run(replace(scenario, accuracy=accuracy), "exact")


def steadied(run: Callable[[float], Run], fineness: float) -> Run:
    """A short run's time is the lesser of two."""
    seconds, positions = run(fineness)
    if seconds < 0.03 and np.isfinite(positions).all():
        seconds = min(seconds, run(fineness)[0])
    return seconds, positions


def point(seconds: float, positions: Array, truth: Array) -> Point:
    error = float(np.linalg.norm(positions - truth, axis=1).max())
    return Point(seconds, math.inf if math.isnan(error) else error)


def refine(
    run: Callable[[float], Run], period: float, truth: Array, longest: float = LONGEST
) -> tuple[Series, Series]:
    """The runs as they are, and extrapolated."""
    runs: dict[float, Run] = {}
    plain, extrapolated = [], []
    for count in STEPS_PER_SAMPLE:
        seconds, positions = runs[count] = steadied(run, period / count)
        plain.append(point(seconds, positions, truth))
        if coarse := runs.get(count / 2):
            extrapolated.append(point(seconds + coarse[0], 2 * positions - coarse[1], truth))
        if seconds > longest or time_within(min(DISTANCES), [plain]) < math.inf:
            break
    return plain, extrapolated


def time_within(distance: float, family: list[Series]) -> float:
    times = [
        series[first].seconds
        for series in family
        for first in range(len(series) - 1)
        if all(later.error <= distance for later in series[first:])
    ]
    return min(times, default=math.inf)


def race(scenario: BuiltScenario) -> dict[str, list[Series]]:
    truth, period = exact(scenario, 1e-12)[1], scenario.setup.period
    if (doubt := point(*exact(scenario, 1e-10), truth).error) > 1e-9:
        raise RuntimeError(f"the truth is uncertain by {doubt:g} m")
    own = refine(partial(engine, scenario), period, truth)
    peers: list[tuple[Series, Series]] = []
    for settings in MUJOCO:
        if not (settings.free and scenario.robot.mechanism.forces):
            # A run longer than the best so far could not improve on it.
            best = min(LONGEST, time_within(min(DISTANCES), [plain for plain, _ in peers]))
            peers.append(refine(partial(roll, scenario, settings=settings), period, truth, best))
    solved = [steadied(partial(exact, scenario), accuracy) for accuracy in ACCURACIES]
    return {
        "engine": [own[0]],
        "extrapolated engine": [own[1]],
        "exact": [[point(*run, truth) for run in solved]],
        "MuJoCo": [plain for plain, _ in peers],
        "extrapolated MuJoCo": [extrapolated for _, extrapolated in peers],
    }


def draw(races: Mapping[str, Mapping[str, list[Series]]]) -> None:
    """Of each contestant, the runs that no cheaper one beats."""
    with style.house_style(), replacing_file(CHART) as staged:
        figure = Figure(figsize=(11, 3.9), layout="constrained")
        panels = figure.subplots(1, len(races), sharex=True, sharey=True)
        for axes, (problem, found) in zip(panels, races.items(), strict=True):
            for name, family in found.items():
                front = [Point(0, math.inf)]
                for candidate in sorted(one for series in family for one in series):
                    if candidate.error < front[-1].error:
                        front.append(candidate)
                base = name.removeprefix("extrapolated ")
                colour = style.MUTED if base == "MuJoCo" else pen(base).colour
                line = "o-" if base == name else "s--"
                axes.loglog(*np.transpose(front[1:]) * 1e3, line, color=colour, ms=3, label=name)
            for distance in DISTANCES:
                axes.axhline(distance * 1e3, color=style.INK, linewidth=0.6)
            axes.set(title=problem, xlabel="CPU time [ms]", ylim=(1e-3, 1e2))
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_formatter("{x:g}")
                axis.set_minor_formatter("")
        panels[0].set_ylabel("largest error [mm]")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
        figure.savefig(staged, metadata={"Date": None}, facecolor="white")


def against(what: str, own: float, peer: float, target: float) -> Row:
    if math.inf in (own, peer):
        measured = "not reached" if own == math.inf else "MuJoCo did not reach it"
        return Row(what, measured, f"at least {target:g}", own < peer)
    return at_least(what, peer / own, target)


def rows() -> Iterator[Row]:
    scenarios = problems()
    races: dict[str, dict[str, list[Series]]] = {problem: {} for problem in scenarios}
    for _ in range(ROUNDS):
        for problem, scenario in scenarios.items():
            for name, family in race(scenario).items():
                races[problem].setdefault(name, []).extend(family)
    draw(races)
    for problem, found in races.items():
        (setting_up,) = best_of(2, partial(cpu_time, partial(Stepper, scenarios[problem], "exact")))
        yield Row(f"{problem}: setting up `exact`, once", f"{setting_up * 1e3:.0f} ms")
        for distance in DISTANCES:
            times = {name: time_within(distance, family) for name, family in found.items()}
            task = f"{problem} within {distance * 1e3:g} mm"
            shown = (
                f"{name} {'not reached' if taken == math.inf else f'{taken * 1e3:.3g} ms'}"
                for name, taken in times.items()
            )
            yield Row(task, ", ".join(shown))
            peer = min(times["MuJoCo"], times["extrapolated MuJoCo"])
            for name, target in (("extrapolated engine", 1), ("exact", 10)):
                yield against(
                    f"{task}: {name} faster than MuJoCo's best", times[name], peer, target
                )


if __name__ == "__main__":
    print(table(rows()))
