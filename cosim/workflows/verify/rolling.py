"""The problems whose answer is a stability limit: the disc and the Whipple bicycle."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from cosim.base.signals import Array
from cosim.mechanism.world import GRAVITY
from cosim.robot.generic.supports import ENGINE_CROWN
from cosim.scenario.scenario import BuiltScenario
from cosim.workflows.verify.figures import Figure, engine_figure, exact_figure
from cosim.workflows.verify.trials import (
    UnfinishedError,
    engine_runs,
    load,
    observed_eigenvalues,
    straight_running,
)


class Modes(NamedTuple):
    """A bicycle's eigenvalues [1/s]."""

    weave: complex
    capsize: float
    castor: float


# Meijaard, Papadopoulos, Ruina and Schwab (2007), by speed [m/s].
BICYCLE_MODES = {
    2: Modes(2.68234518 + 1.68066297j, -3.07158646, -8.67387985),
    4: Modes(0.41325332 + 3.07910819j, -1.42944427, -12.15861427),
    5: Modes(-0.77534188 + 4.46486771j, -0.32286643, -14.07838969),
    6: Modes(-1.52644487 + 5.87673061j, -0.00406690, -16.08537123),
    8: Modes(-2.69348684 + 8.46037971j, 0.14327880, -20.27940894),
}
CRITICAL_SPEEDS = {"weave": 4.29238253634111, "capsize": 6.02426201538837}  # [m/s]
_DISC_RADIUS = 0.5  # [m]
_DISC_CRITICAL_SPEED = math.sqrt(GRAVITY * _DISC_RADIUS / 3)
_EXACT_BAR = 1e-6
_LATERAL = ("roll", "steer", "wx", "steer_rate")
# The engine runs this fraction above and below each critical speed.
_BRACKET = 0.005


def disc_exact() -> Iterator[Figure]:
    scenario = load("disc")

    def squared(speed: float) -> float:
        # The eigenvalues are ±λ and zeros.
        matrix = straight_running(scenario, speed).A
        return float(np.trace(matrix @ matrix)) / 2

    for speed in (1, 2):
        known, found = (np.emath.sqrt(law(speed)) for law in (_disc_law, squared))
        yield exact_figure(
            f"lean at {speed} m/s", "1/s", complex(known), complex(found), _EXACT_BAR
        )
    critical = _zero(squared, _DISC_CRITICAL_SPEED)
    yield exact_figure("critical speed", "m/s", _DISC_CRITICAL_SPEED, critical, _EXACT_BAR)


def disc_engine() -> Iterator[Figure]:
    """The engine has no knife edge, so its crown is extrapolated to zero as its step is."""

    def pairs(speed: float, crown: float) -> NDArray[np.complex128]:
        runs = engine_runs("disc", {"initial.speed": speed, "wheels.disc.crown": crown})
        return np.array([observed_eigenvalues(run, ["roll"]) for run in runs])

    def lean(crown: float) -> NDArray[np.complex128]:
        return np.array([_oscillating(pair) for pair in pairs(2, crown)])

    def critical(crown: float) -> Array:
        return _interpolated_zeros(
            lambda speed: pairs(speed, crown).prod(axis=1).real, _DISC_CRITICAL_SPEED
        )

    thin, thick = ENGINE_CROWN, 2 * ENGINE_CROWN
    known = np.emath.sqrt(_disc_law(2))
    yield engine_figure("lean at 2 m/s, crown to 0", "1/s", known, 2 * lean(thin) - lean(thick))
    speeds = 2 * critical(thin) - critical(thick)
    yield engine_figure("critical speed, crown to 0", "m/s", _DISC_CRITICAL_SPEED, speeds)


def bicycle_exact() -> Iterator[Figure]:
    scenario = load("bicycle")
    for speed, modes in BICYCLE_MODES.items():
        for name, known, found in zip(Modes._fields, modes, _modes(scenario, speed), strict=True):
            yield exact_figure(f"{name} at {speed} m/s", "1/s", known, found, _EXACT_BAR)
    for name, critical in CRITICAL_SPEEDS.items():
        found = _zero(partial(_growth, scenario, name), critical)
        yield exact_figure(f"{name} speed", "m/s", critical, found, _EXACT_BAR)


def bicycle_engine() -> Iterator[Figure]:
    """The engine has no knife edge, so its reference is the exact plant on the same tyres."""

    def observed(speed: float) -> list[Modes]:
        runs = engine_runs("bicycle", {"initial.speed": speed})
        return [_named(observed_eigenvalues(run, _LATERAL[:2])) for run in runs]

    def growths(name: str, speed: float) -> Array:
        return np.array([getattr(modes, name).real for modes in observed(speed)])

    crowned = load("bicycle", for_engine=True)
    for name, known, *found in zip(Modes._fields, _modes(crowned, 5), *observed(5), strict=True):
        yield engine_figure(f"{name} at 5 m/s, crowned", "1/s", known, found)
    for name, near in CRITICAL_SPEEDS.items():
        critical = _zero(partial(_growth, crowned, name), near)
        speeds = _interpolated_zeros(partial(growths, name), critical)
        yield engine_figure(f"{name} speed, crowned", "m/s", critical, speeds)


def _disc_law(speed: float) -> float:
    """The square of a thin disc's lean eigenvalue."""
    return 4 * GRAVITY / (5 * _DISC_RADIUS) - 12 / 5 * (speed / _DISC_RADIUS) ** 2


def _modes(scenario: BuiltScenario, speed: float) -> Modes:
    lateral, _ = straight_running(scenario, speed, _LATERAL).block(_LATERAL, ())
    return _named(np.linalg.eigvals(lateral).astype(np.complex128))


def _growth(scenario: BuiltScenario, mode: str, speed: float) -> float:
    return float(getattr(_modes(scenario, speed), mode).real)


def _oscillating(eigenvalues: NDArray[np.complex128]) -> complex:
    return complex(eigenvalues[eigenvalues.imag.argmax()])


def _named(eigenvalues: NDArray[np.complex128]) -> Modes:
    real = sorted(eigenvalues[eigenvalues.imag == 0].real.tolist())
    if len(real) != 2:
        raise UnfinishedError(f"the bicycle has {len(real)} real eigenvalues, not two")
    return Modes(_oscillating(eigenvalues), real[1], real[0])


def _zero(function: Callable[[float], float], near: float) -> float:
    low, high = 0.8 * near, 1.25 * near
    if not function(low) * function(high) < 0:
        raise UnfinishedError(f"stability does not change between {low:.3g} and {high:.3g} m/s")
    return float(brentq(function, low, high, xtol=1e-12))


def _interpolated_zeros(function: Callable[[float], Array], near: float) -> Array:
    low, high = near * (1 - _BRACKET), near * (1 + _BRACKET)
    below, above = function(low), function(high)
    return low + (high - low) * below / (below - above)
