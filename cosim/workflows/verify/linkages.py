"""The problems whose answer is a motion: the top, the pendulum and the double four-bar."""

from collections.abc import Iterator

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from cosim.base.recording import Recording
from cosim.base.signals import Array
from cosim.mechanism.world import GRAVITY
from cosim.workflows.verify.figures import Figure, engine_figure, exact_figure
from cosim.workflows.verify.trials import UnfinishedError, engine_runs, finished, load

# Terze, Müller and Zlatar (2016), as (w, x, y, z).
TOP_ATTITUDE = (-0.708279, 0.438781, 0.545728, 0.089400)
# The IFToMM library of multibody benchmark problems.
PENDULUM_PERIOD = 2.36784  # [s]
CRANK_TIP = (0.328458, 0.944519)  # [m]
_SWING_ENERGY = GRAVITY  # [J] of 1 kg falling 1 m


def top_exact() -> Iterator[Figure]:
    run = finished(load("top"), "exact")
    yield exact_figure("quaternion at 0.2 s", "", TOP_ATTITUDE, _attitude(run), 5e-7)


def top_engine() -> Iterator[Figure]:
    attitudes = [_attitude(run) for run in engine_runs("top")]
    yield engine_figure("quaternion at 0.2 s", "", TOP_ATTITUDE, attitudes)


def pendulum_exact() -> Iterator[Figure]:
    run = finished(load("pendulum"), "exact")
    yield exact_figure("period", "s", PENDULUM_PERIOD, _period(run), 5e-6)
    yield exact_figure("energy drift", "J", 0.0, np.ptp(run["energy"]), 1e-6)


def pendulum_engine() -> Iterator[Figure]:
    runs = engine_runs("pendulum")
    yield engine_figure("period", "s", PENDULUM_PERIOD, [_period(run) for run in runs])
    drifts = [np.ptp(run["energy"]) for run in runs]
    yield engine_figure("energy drift", "J", 0.0, drifts, _SWING_ENERGY)


def four_bar_exact() -> Iterator[Figure]:
    run = finished(load("four-bar"), "exact")
    yield exact_figure("crank tip at 10 s", "m", CRANK_TIP, _tip(run), 5e-7)


def four_bar_engine() -> Iterator[Figure]:
    tips = [_tip(run) for run in engine_runs("four-bar")]
    yield engine_figure("crank tip at 10 s", "m", CRANK_TIP, tips)


def _attitude(run: Recording) -> Array:
    angles = [run[joint][-1] for joint in ("precession", "nutation", "spin")]
    quaternion: Array = np.roll(Rotation.from_euler("ZXY", angles).as_quat(), 1)
    # A quaternion and its negative are the same attitude.
    return quaternion if quaternion[0] < 0 else -quaternion


def _period(run: Recording) -> float:
    passes = CubicSpline(run.t, run["pivot"]).roots(extrapolate=False)
    if len(passes) < 3:
        raise UnfinishedError("the pendulum made no whole swing")
    return float(passes[2] - passes[0])


def _tip(run: Recording) -> Array:
    angle = run["pivot1"][-1]
    return np.array([np.sin(angle), np.cos(angle)])
