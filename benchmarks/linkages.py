"""`exact` against Exudyn, to 1e-6 on the squeezer and the governor of `cosim verify`.

The error is the largest in the squeezer's seven angles at 0.03 s, and in the governor's height and
speed at 1 s and 10 s, against the answers of `cosim verify`. cosim records 30 samples of the
squeezer and 100 of the governor, at the loosest power of ten that is accurate enough. "With set-up"
runs from the description to the answer, in a new process after its imports; cosim's includes
loading LLVM.

Exudyn runs its fast build at the best settings found: planar bodies and the trapezoidal rule of
index 2 for the squeezer, and a kinematic tree and ODE23 for the governor. Its implicit solvers are
of second order, so it also gets what is no setting of its own: (4·x(h/2) − x(h))/3, at the cost of
both runs. The trials covered free bodies and trees, generalised alpha at spectral radii from 0.6
to 1, full and modified Newton with both residuals and tolerances from 1e-3 to 1e-10, and three
linear solvers; for the governor's tree, which has no constraints, also seven explicit solvers.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import exudyn_machines as peer
import numpy as np
from measuring import Row, at_least, best_of, cold_and_warm, table

from cosim.base.signals import Array
from cosim.workflows.verify.machines import SQUEEZER_ANGLES, exudyn_answers
from cosim.workflows.verify.trials import finished, load

ALLOWED, ROUNDS = 1e-6, 3
_TRAPEZOIDAL = "TrapezoidalIndex2"


class Problem(NamedTuple):
    overrides: dict[str, Any]
    answers: list[tuple[str, float, float]]  # each signal, time and value
    plain: tuple[peer.Settings, int]  # with the count of steps
    extrapolated: tuple[peer.Settings, int]  # with the coarser count


PROBLEMS = {
    "squeezer": Problem(
        {"record.loads": []},
        [(joint, 0.03, angle) for joint, angle in SQUEEZER_ANGLES.items()],
        (peer.Settings(peer.squeezer_bodies, _TRAPEZOIDAL, newton=1e-10), 22_000),
        (peer.Settings(peer.squeezer_bodies, _TRAPEZOIDAL, newton=1e-9), 340),
    ),
    "governor": Problem(
        {"controller.rate": 10},
        list(exudyn_answers("governor")),
        (peer.Settings(peer.governor_tree, "ODE23", tolerance=1e-5), 10_000),
        (peer.Settings(peer.governor_tree, _TRAPEZOIDAL, newton=1e-6), 2_100),
    ),
}


def error(name: str, found: Array) -> float:
    return float(np.abs(found - [value for _, _, value in PROBLEMS[name].answers]).max())


def own(name: str, accuracy: float) -> peer.Run:
    began, problem = time.process_time(), PROBLEMS[name]
    run = finished(replace(load(name, problem.overrides), accuracy=accuracy), "exact")
    found = np.array([np.interp(at, run.t, run[signal]) for signal, at, _ in problem.answers])
    return peer.Run(run.cpu_seconds, time.process_time() - began, found)


def own_whole(name: str, accuracy: float) -> float:
    return checked(name, own(name, accuracy)).whole


def plain(name: str, settings: peer.Settings, steps: int) -> peer.Run:
    return peer.solve(settings, sorted({at for _, at, _ in PROBLEMS[name].answers}), steps)


def extrapolated(name: str, settings: peer.Settings, steps: int) -> peer.Run:
    coarse, fine = (plain(name, settings, count) for count in (steps, 2 * steps))
    found = (4 * fine.answers - coarse.answers) / 3
    return peer.Run(coarse.solving + fine.solving, coarse.whole + fine.whole, found)


def checked(name: str, run: peer.Run, least: float = 0.0) -> peer.Run:
    if not least <= (off := error(name, run.answers)) <= ALLOWED:
        raise RuntimeError(f"{name}: an error of {off:.2g} is outside {least:g} to {ALLOWED:g}")
    return run


def race(name: str) -> Iterator[Row]:
    problem, overheads = PROBLEMS[name], []
    accuracies = (10.0**-power for power in range(2, 12))
    accuracy = next(a for a in accuracies if error(name, own(name, a).answers) <= ALLOWED)

    def theirs(solve: Callable[[], peer.Run]) -> float:
        # Its steps are stored, so a peer that does needless work voids the race too.
        run = checked(name, solve(), ALLOWED / 4)
        overheads.append(run.whole - run.solving)
        return run.solving

    ours, best, tricked = best_of(
        ROUNDS,
        lambda: checked(name, own(name, accuracy)).solving,
        partial(theirs, partial(plain, name, *problem.plain)),
        partial(theirs, partial(extrapolated, name, *problem.extrapolated)),
    )
    cold, warm = cold_and_warm(partial(own_whole, name, accuracy))
    what = f"{name.capitalize()}: `exact` faster than Exudyn"
    yield at_least(what, best / ours, 5, f" ({ours * 1e3:.3g} ms against {best * 1e3:.0f} ms)")
    yield at_least(f"{what} extrapolated", tricked / ours, 5, f" ({tricked * 1e3:.0f} ms)")
    for how, whole in (("cold", cold), ("cached", warm)):
        first, second = ((each + min(overheads)) / whole for each in (best, tricked))
        measured = f"{first:.3g} times ({whole * 1e3:.0f} ms), or {second:.3g} against extrapolated"
        yield Row(f"The same with set-up, {how}", measured)


if __name__ == "__main__":
    print(table(row for name in PROBLEMS for row in race(name)))
