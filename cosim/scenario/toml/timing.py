"""A scenario's clock: the control rate, the recording's, the duration and the engine's step."""

import math
import os
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np

from cosim.base.parameters import scale_of
from cosim.base.section import Section
from cosim.base.signals import Reading
from cosim.base.similarity import similar
from cosim.plants.analytic.stiffness import Mode, armature_ratio, has_modes, quickest_mode
from cosim.plants.engine_settings import Solver
from cosim.robot.interface import Robot
from cosim.robot.measurements import levels_at
from cosim.scenario.sampling import Sampling
from cosim.symbolic.expressions import evaluate

_FASTEST_RATE = 1e6  # [Hz]
SHORTEST_STEP = 1e-7  # [s]
MOST_STEPS = 2e7  # in one run, which takes minutes
_MOST_ITERATIONS = 100_000
# If an armature is n times its link's inertia, the engine's solver needs n iterations to gain e.
_ITERATIONS_PER_RATIO = 12
_MOST_OVERSAMPLING = 10  # times the faster of the control rate and the recording's
# The recording, its gaps and the copies made while saving, in bytes per recorded value.
_BYTES_PER_VALUE = 32
_OTHER_COLUMNS = 20  # inputs, diagnostics and the path
_RUNS_TO_EXPLAIN = 3  # two with finer steps, and one with the engine's parameters


def read_rate(controller: Section) -> float:
    rate = controller.number("rate", "Hz", 200.0, "positive")
    if not 0.01 <= rate <= _FASTEST_RATE:
        raise controller.error("rate", f"{rate:g} Hz is out of range. Use 0.01 Hz to 1000 kHz.")
    return rate


def read_sampling(top: Section, rate: float) -> Sampling:
    """`[record] rate`, as a ratio to the control rate, so that one grid of samples holds both."""
    record = top.table("record")
    record.only(["rate", "loads"])
    wanted = record.number("rate", "Hz", rate, "positive")
    if not 0.01 <= wanted <= _FASTEST_RATE:
        raise record.error("rate", f"{wanted:g} Hz is out of range. Use 0.01 Hz to 1000 kHz.")
    slow, fast = sorted((rate, wanted))
    ratio = Fraction(fast / slow).limit_denominator(_MOST_OVERSAMPLING)
    if not math.isclose(ratio, fast / slow, rel_tol=1e-9):
        whole = round(fast / slow)
        raise record.error(
            "rate",
            f"{wanted:g} Hz is in no simple ratio to the control rate of {rate:g} Hz. "
            f"Use {rate * whole if wanted > rate else rate / whole:.10g}, "
            "or change controller.rate.",
        )
    return Sampling(*(ratio if wanted > rate else 1 / ratio).as_integer_ratio())


def read_ticks(top: Section, rate: float, measurements: int = 0, models: int = 0) -> int:
    """The duration, rounded up to whole control periods, if the largest comparison of it fits."""
    values_per_tick = (measurements + _OTHER_COLUMNS) * (1 + models + _RUNS_TO_EXPLAIN)
    return _ticks(top, top, "duration", rate, values_per_tick)


def read_horizon(top: Section, rate: float, ticks: int) -> int:
    """The periods for which the path and the controller are laid out: at least the run's."""
    if "horizon" not in (steered := top.table("steered")):
        return ticks
    return max(ticks, _ticks(top, steered, "horizon", rate, _OTHER_COLUMNS))


def _ticks(top: Section, table: Section, name: str, rate: float, values_per_tick: int) -> int:
    periods = table.number(name, "s", sign="positive") * rate
    per_period = read_sampling(top, rate).per_period
    samples = periods * per_period
    needed, available = samples * values_per_tick * _BYTES_PER_VALUE, _memory()
    if needed > available:
        key = "record.rate" if per_period > 1 else "controller.rate"
        raise table.error(
            name,
            f"{samples:.3g} samples need about {needed / 1e9:.3g} GB, and this machine has "
            f"{available / 1e9:.3g} GB. Shorten the run or lower {key}.",
        )
    return max(1, math.ceil(periods - 1e-6))


@cache
def _memory() -> float:
    limits = []
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    with suppress(ValueError, OSError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits, default=8e9)


def read_solver(engine: Section, rate: float, per_period: int = 1) -> Solver:
    """Without a stated step, take the longest up to the default that divides the sample time."""
    period, default = 1 / (rate * per_period), Solver()
    step = engine.number("step", "s", default.step, "positive")
    if step < SHORTEST_STEP:
        raise engine.error("step", f"{step:g} s is too short. Use {SHORTEST_STEP:g} s or more.")
    count = max(1, math.ceil(period / step - 1e-6))
    if "step" in engine and abs(period / step - count) > 1e-6 * count:
        what, key = (
            ("sample time", "record") if per_period > 1 else ("control period", "controller")
        )
        raise engine.error(
            "step",
            f"{step:g} s does not divide the {what} of {period:g} s. "
            f"Use {period / count:.10g}, or change {key}.rate.",
        )
    iterations = engine.integer("iterations", default.iterations, least=1)
    if iterations > _MOST_ITERATIONS:
        raise engine.error("iterations", "that many would never finish. Use at most 100000.")
    return Solver(period / count, iterations, automatic="step" not in engine)


def halved_to(step: float, longest: float) -> float:
    """The first of a step's halvings that is at most `longest`. It still divides the period."""
    return float(step / 2 ** max(0, math.ceil(math.log2(step / longest) - 1e-9)))


def stable_solver(
    engine: Section, solver: Solver, robot: Robot, start: Reading, duration: float
) -> Solver:
    """Shorten a step that the scenario leaves open, if an element or a joint's damping needs it.

    Likewise raise the iterations, if an armature needs that.
    """
    needed = math.ceil(_ITERATIONS_PER_RATIO * armature_ratio(robot, start))
    if "iterations" not in engine:
        solver = replace(solver, iterations=min(max(solver.iterations, needed), _MOST_ITERATIONS))
    if needed > solver.iterations:
        engine.warn(
            None,
            f"an armature far outweighs its link, and may take {needed} iterations. With "
            f"{solver.iterations}, the engine can be wrong where it has friction or a servo.",
        )
    if not solver.automatic:
        return solver
    # A small machine is quicker, and the default step suits a full-size one.
    longest = similar(Solver().step, "s", scale_of(robot.parameters))
    solver = replace(solver, step=halved_to(solver.step, longest))
    if not has_modes(robot.mechanism):
        return solver
    sample = [*start, *evaluate(levels_at(robot, start)).ravel()]
    mode = quickest_mode(robot, np.array([sample]), solver.step)
    if mode is None:
        return solver
    longest, cause = affordable(mode, duration)
    if not SHORTEST_STEP <= longest < solver.step:
        return solver
    step = halved_to(solver.step, longest)
    engine.warn(None, chosen_step(step, cause))
    return replace(solver, step=step)


def affordable(mode: Mode, duration: float) -> tuple[float, str]:
    """The longest step for a mode, and its cause. A very long run gets one that is just stable."""
    longest = min(mode.time / 2, max(SHORTEST_STEP, duration / MOST_STEPS))
    if longest <= mode.longest:
        return mode.longest, mode.cause
    return longest, f"{mode.cause} (to follow that closely takes {mode.longest * 1e3:.2g} ms)"


def chosen_step(step: float, cause: str) -> str:
    return f"the engine's step is shortened to {step * 1e3:.4g} ms, since {cause}."
