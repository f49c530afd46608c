"""The problems that are whole machines: the squeezer, the governor and the slider-crank."""

import tomllib
from collections.abc import Iterator
from importlib.resources import files

import numpy as np

from cosim.base.recording import Recording
from cosim.base.signals import Array
from cosim.scenario.toml.reader import Overrides
from cosim.workflows.verify.figures import Figure, engine_figure, exact_figure
from cosim.workflows.verify.trials import engine_runs, finished, load

# Andrews' squeezer at 0.03 s, from the Test Set for IVP Solvers.
SQUEEZER_ANGLES = {  # [rad]
    "crank": 15.8107711963,
    "rod": -15.7563710598,
    "rocker": 0.0408222401,
    "upper": 0.5244099659,
    "upper_rod": -0.5347301163,
    "lower": 1.0480807410,
    "lower_rod": 0.5347301163,
}
SQUEEZER_PINS = {  # [N] along x and y, from the rod on the link that it is pinned to
    "loop1": (199.17533, -29.75531),
    "loop2": (23.06654, 31.45271),
    "loop3": (22.64249, 11.61741),
}
_EXUDYN_BAR = 1e-5
_UNITS = {"sleeve": "m", "shaft_rate": "rad/s", "slider": "m", "crank": "rad"}
# The later answers take the engine a million steps or more.
_FIRST_SECOND = {"duration": 1}


def squeezer_exact() -> Iterator[Figure]:
    run = finished(load("squeezer"), "exact")
    for joint, known in SQUEEZER_ANGLES.items():
        yield exact_figure(f"{joint} at 0.03 s", "rad", known, run[joint][-1], 1e-6)
    for loop, force in SQUEEZER_PINS.items():
        bar = 1e-4 * float(np.linalg.norm(force))
        yield exact_figure(f"pin of {loop} at 0.03 s", "N", force, _pin(run, loop), bar)


def squeezer_engine() -> Iterator[Figure]:
    runs = engine_runs("squeezer")
    for joint, known in SQUEEZER_ANGLES.items():
        angles = [run[joint][-1] for run in runs]
        yield engine_figure(f"{joint} at 0.03 s", "rad", known, angles, bar=1e-4)
    for loop, force in SQUEEZER_PINS.items():
        forces = [_pin(run, loop) for run in runs]
        yield engine_figure(f"pin of {loop} at 0.03 s", "N", force, forces, bar=1e-2)


def governor_exact() -> Iterator[Figure]:
    return _exact_against_exudyn("governor")


def governor_engine() -> Iterator[Figure]:
    return engine_against_exudyn("governor", _FIRST_SECOND)


def slider_crank_exact() -> Iterator[Figure]:
    return _exact_against_exudyn("slider-crank")


def slider_crank_engine() -> Iterator[Figure]:
    return engine_against_exudyn("slider-crank", _FIRST_SECOND)


def _exact_against_exudyn(problem: str) -> Iterator[Figure]:
    run = finished(load(problem), "exact")
    for signal, time, known in exudyn_answers(problem):
        found = np.interp(time, run.t, run[signal])
        yield exact_figure(f"{signal} at {time:g} s", _UNITS[signal], known, found, _EXUDYN_BAR)


def engine_against_exudyn(problem: str, overrides: Overrides) -> Iterator[Figure]:
    runs = engine_runs(problem, overrides)
    for signal, time, known in exudyn_answers(problem):
        if round(runs[0].t[-1], 6) >= time:
            found = [np.interp(time, run.t, run[signal]) for run in runs]
            yield engine_figure(f"{signal} at {time:g} s", _UNITS[signal], known, found)


def exudyn_answers(problem: str) -> Iterator[tuple[str, float, float]]:
    """Each signal, time and value that Exudyn gave."""
    answers = tomllib.loads((files(__package__) / "exudyn.toml").read_text(encoding="utf-8"))
    for signal, answer in answers[problem].items():
        for time, value in zip(answer["times"], answer["values"], strict=True):
            yield signal, time, value


def _pin(run: Recording, loop: str) -> Array:
    return -np.array([run[f"{loop}_reaction_force_{axis}"][-1] for axis in "xy"])
