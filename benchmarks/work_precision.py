"""CPU time to come within 1 mm and 0.1 mm of the truth, beside MuJoCo.

Three motions of 2 s are sampled at 20 Hz: the disc and the bicycle of `cosim verify`, on 1 mm
crowns and pushed sideways at 0.5 rad/s, and `gyrobot/release`. The error is the largest distance
of the (rear) wheel's centre from the truth: `exact` at an accuracy of 1e-12, which must agree with
1e-10 to a nanometre. The times are the stepping loops'. cosim's records and checks as in any run;
MuJoCo's only copies the position.

Steps shorten by about √2 at a time; for `exact` the accuracy tightens instead. "Extrapolated" is
2·x(h/2) − x(h), at the cost of both runs. Each time is that of the cheapest run within the
distance, provided that every finer run, and at least one, is within it too. A series ends with its
first run of over 0.7 s: "not reached" means not by then.

MuJoCo has the same bodies and the same torus for a wheel: a flat ellipsoid with a margin.
Armature holds the Gyrobot's tilt and flywheel rate, and joint damping gives its friction torques.
Each figure is the best of five settings, with the implicit or the RK4 integrator, elliptic cones
and contacts that stiffen as the step shortens. They were chosen from trials of all five
integrators, both cones, the Newton and PGS solvers, noslip, cylinder wheels, a free joint or
hinges at the root, and contact stiffness, damping, impedance and margin.

Set-up is all but the loop, from reading the scenario on, in a new process after its imports.
MuJoCo's is counted as nothing. The run length at which `exact` has made up for it is worked out
from both loops' costs at 0.1 mm, although neither would hold that error for so long.

The engine is slower than MuJoCo, since PyBullet's integrator is of first order. `exact` is within
0.1 mm at about its cheapest, so it saves nothing at 1 mm.
"""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from matplotlib.figure import Figure
from measuring import Row, at_least, best_of, cold_and_warm, table
from mujoco_peer import Settings, roll

from cosim.base.files import replacing_file
from cosim.base.plotting import style
from cosim.base.plotting.palette import pen
from cosim.base.signals import Array
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.scenario.toml.reader import load_scenario
from cosim.simulation.loop import simulate
from cosim.simulation.step_search import with_step
from cosim.workflows.verify.trials import load

CHART = Path(__file__).resolve().parent.parent / "docs/images/work-precision.svg"
PROBLEMS, DURATION = ("Disc", "Bicycle", "Gyrobot"), 2.0  # [s]
DISTANCES = (1e-3, 1e-4)  # [m]
ROUNDS = 5  # so that each contestant meets a quiet moment
LONGEST = 0.7  # [s] of CPU time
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
    runs: tuple[Callable[[], Run], ...] = ()  # what it took

    def timed(self) -> float:
        return sum(run()[0] for run in self.runs) if self.runs else math.inf


Series: TypeAlias = list[Point]  # from coarse to fine


def problem(name: str) -> BuiltScenario:
    sampled = {"controller.rate": 20, "duration": DURATION}
    pushed = sampled | {"initial.wx": 0.5}
    if name == "Disc":
        found = load("disc", pushed | {"wheels.disc.crown": 0.001}, for_engine=True)
    elif name == "Bicycle":
        found = load("bicycle", pushed, for_engine=True)
    else:
        found = load_scenario("gyrobot/release", sampled)
    return replace(found, model_robot=found.engine_robot)


def own_run(scenario: BuiltScenario, plant: str) -> Run:
    run = simulate(scenario, plant)
    if run.stop.reason != "finished":
        return run.cpu_seconds, np.full((scenario.ticks + 1, 3), np.nan)
    return run.cpu_seconds, np.column_stack([run[axis] for axis in "xyz"])


def engine(scenario: BuiltScenario, step: float) -> Run:
    # A stated step, or cosim would repeat a coarse run with a finer one and time only that.
    return own_run(with_step(scenario, step), ENGINE)


def exact(scenario: BuiltScenario, accuracy: float) -> Run:
    return own_run(replace(scenario, accuracy=accuracy), "exact")


def setting_up(name: str) -> float:
    began = time.process_time()
    loop, _ = exact(problem(name), ACCURACIES[-1])
    return time.process_time() - began - loop


def steadied(run: Callable[[], Run]) -> Run:
    """A short run's time is the lesser of two."""
    seconds, positions = run()
    if seconds < 0.03 and np.isfinite(positions).all():
        seconds = min(seconds, run()[0])
    return seconds, positions


def point(seconds: float, positions: Array, truth: Array, *runs: Callable[[], Run]) -> Point:
    error = float(np.linalg.norm(positions - truth, axis=1).max())
    return Point(seconds, math.inf if math.isnan(error) else error, runs)


def refine(
    run: Callable[[float], Run], period: float, truth: Array, longest: float = LONGEST
) -> tuple[Series, Series]:
    """The runs as they are, and extrapolated."""
    runs: dict[float, Run] = {}
    plain, extrapolated = [], []
    for count in STEPS_PER_SAMPLE:
        fine, rough = partial(run, period / count), partial(run, 2 * period / count)
        seconds, positions = runs[count] = steadied(fine)
        plain.append(point(seconds, positions, truth, fine))
        if coarse := runs.get(count / 2):
            both = point(seconds + coarse[0], 2 * positions - coarse[1], truth, fine, rough)
            extrapolated.append(both)
        if seconds > longest or cheapest(min(DISTANCES), [plain]).runs:
            break
    return plain, extrapolated


def cheapest(distance: float, family: list[Series]) -> Point:
    within = [
        series[first]
        for series in family
        for first in range(len(series) - 1)
        if all(later.error <= distance for later in series[first:])
    ]
    return min(within, key=lambda one: one.seconds, default=Point(math.inf, math.inf))


def survey(scenario: BuiltScenario) -> dict[str, list[Series]]:
    """Every contestant's runs. Their errors never change, so only the winners are run again."""
    truth, period = exact(scenario, 1e-12)[1], scenario.setup.period
    if (doubt := point(*exact(scenario, 1e-10), truth).error) > 1e-9:
        raise RuntimeError(f"the truth is uncertain by {doubt:g} m")
    own = refine(partial(engine, scenario), period, truth)
    peers: list[tuple[Series, Series]] = []
    for settings in MUJOCO:
        if not (settings.free and scenario.robot.mechanism.forces):
            # A run longer than the best so far could not improve on it.
            best = min(LONGEST, cheapest(min(DISTANCES), [plain for plain, _ in peers]).seconds)
            peers.append(refine(partial(roll, scenario, settings=settings), period, truth, best))
    solving = [partial(exact, scenario, accuracy) for accuracy in ACCURACIES]
    return {
        "engine": [own[0]],
        "extrapolated engine": [own[1]],
        "exact": [[point(*steadied(run), truth, run) for run in solving]],
        "MuJoCo": [plain for plain, _ in peers],
        "extrapolated MuJoCo": [extrapolated for _, extrapolated in peers],
    }


def draw(races: Mapping[str, Mapping[str, list[Series]]]) -> None:
    """Of each contestant, the runs that no cheaper one beats."""
    with style.house_style(), replacing_file(CHART) as staged:
        figure = Figure(figsize=(11, 3.9), layout="constrained")
        panels = figure.subplots(1, len(races), sharex=True, sharey=True)
        for axes, (title, found) in zip(panels, races.items(), strict=True):
            for name, family in found.items():
                front = [(0.0, math.inf)]
                for seconds, error in sorted(one[:2] for series in family for one in series):
                    if error < front[-1][1]:
                        front.append((seconds, error))
                base = name.removeprefix("extrapolated ")
                colour = style.MUTED if base == "MuJoCo" else pen(base).colour
                line = "o-" if base == name else "s--"
                axes.loglog(*np.transpose(front[1:]) * 1e3, line, color=colour, ms=3, label=name)
            for distance in DISTANCES:
                axes.axhline(distance * 1e3, color=style.INK, linewidth=0.6)
            axes.set(title=title, xlabel="CPU time [ms]", ylim=(1e-3, 1e2))
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_formatter("{x:g}")
                axis.set_minor_formatter("")
        panels[0].set_ylabel("largest error [mm]")
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
        figure.savefig(staged, metadata={"Date": None}, facecolor="white")


def winning_times(found: Mapping[str, list[Series]], distance: float) -> dict[str, float]:
    winners = [cheapest(distance, family) for family in found.values()]
    # The long runs are many times the rest, and steadier, so they are not repeated.
    timers = [one.timed if one.seconds < 0.2 else partial(float, one.seconds) for one in winners]
    return dict(zip(found, best_of(ROUNDS, *timers), strict=True))


def rows() -> Iterator[Row]:
    surveys = {name: survey(problem(name)) for name in PROBLEMS}
    draw(surveys)
    for name, found in surveys.items():
        for distance in DISTANCES:
            times = winning_times(found, distance)
            task = f"{name} within {distance * 1e3:g} mm"
            shown = (
                f"{who} {'not reached' if taken == math.inf else f'{taken * 1e3:.3g} ms'}"
                for who, taken in times.items()
            )
            yield Row(task, ", ".join(shown))
        own, peer = times["exact"], min(times["MuJoCo"], times["extrapolated MuJoCo"])
        if math.inf in (own, peer):
            raise RuntimeError(f"{task}: no race, since the times are {times}")
        yield at_least(f"{task}: `exact` faster than MuJoCo's best", peer / own, 10)
        cold, warm = (
            f"{DURATION * seconds / (peer - own) if own < peer else math.inf:.3g} s "
            f"(set-up {seconds * 1e3:.0f} ms)"
            for seconds in cold_and_warm(partial(setting_up, name), repeats=1)
        )
        what = f"{name}: run length beyond which `exact` wins with its set-up"
        yield Row(what, f"cold {cold}, cached {warm}")


if __name__ == "__main__":
    print(table(rows()))
