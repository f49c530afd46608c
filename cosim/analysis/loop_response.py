"""The frequency response of a loop broken at one input, and the margins that follow from it."""

import math
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from cosim.base.extras import require
from cosim.base.signals import Array

Complex: TypeAlias = NDArray[np.complex128]

_FINE = 2000  # frequencies that are added between the given ones


@dataclass(frozen=True, eq=False)
class LoopResponse:
    """L, with the other loops closed and the sign for which the closed loop is 1/(1+L).

    The break is between the controller and the actuator, before any delay. If d is added there
    to the command c, so that the actuator is sent u = c + d, then L = −c/u.
    """

    input: str
    frequencies: Array  # [rad/s] rising, up to π/period. A model's may begin with 0.
    values: Complex
    source: str  # the plant's name
    period: float  # [s] between commands
    uncertainty: Array | None = None  # of a measured response: the likely size of each error

    @property
    def measured(self) -> bool:
        return self.uncertainty is not None

    def at(self, frequencies: Array) -> Complex:
        """Interpolated as on a Bode plot, and NaN outside the known band."""
        from scipy.interpolate import CubicSpline, PchipInterpolator

        known = self.frequencies > 0
        places, values = np.log(self.frequencies[known]), self.values[known]
        bode = np.column_stack([np.log(np.abs(values) + 1e-300), np.unwrap(np.angle(values))])
        # A spline would ring between noisy points, and so invent crossovers.
        curve = (PchipInterpolator if self.measured else CubicSpline)(places, bode)
        wanted = np.log(frequencies)
        size, phase = curve(np.clip(wanted, places[0], places[-1])).T
        inside = (wanted > places[0] - 1e-9) & (wanted < places[-1] + 1e-9)
        return np.where(inside, np.exp(size + 1j * phase), np.nan)


@dataclass(frozen=True)
class LoopMargins:
    """How much one loop may change before it is unstable, with the others as they are.

    Infinity, or 0 for the lower gain margin, means that there is no limit. None means that the
    response does not cover the frequencies that would tell. Frequencies are in rad/s.
    """

    gain_margin: float | None  # the factor, above 1, by which the gain may rise
    gain_margin_frequency: float | None
    lower_gain_margin: float | None  # the factor, below 1, to which it may fall
    lower_gain_margin_frequency: float | None
    phase_margin: float | None  # [rad] the least over all crossovers, of lag or of lead
    phase_margin_frequency: float | None
    delay_margin: float | None  # [s] the least over all crossovers
    delay_margin_frequency: float | None
    disk_margin: float  # α of the balanced disk: gain and phase may change together within it
    disk_gain_margin: float  # the factor, up or down, that this disk allows
    disk_phase_margin: float  # [rad]
    bandwidth: float | None  # above which |L/(1+L)| stays below −3 dB
    sensitivity_peak: float  # the largest |1/(1+L)|
    complementary_peak: float  # the largest |L/(1+L)|
    crossovers: tuple[float, ...]  # where |L| = 1


def margins_of(response: LoopResponse) -> LoopMargins:
    """They mean something only if the closed loop is stable, which the caller must know."""
    control = require("control", "control")
    given = response.frequencies[response.frequencies > 0]
    omega = np.union1d(given, np.geomspace(given[0], given[-1], _FINE)[1:-1])
    omega = omega[np.append(True, np.diff(np.log(omega)) > 1e-9)]
    loop = response.at(omega)
    sampled = control.frd(loop, omega, smooth=True)
    gains, phases, _, turns, crossovers, _ = control.stability_margins(sampled, returnall=True)

    # L is real at both ends of a sampled loop's band, so it meets the axis there without crossing.
    from_zero = response.frequencies[0] == 0
    to_nyquist = given[-1] * response.period > math.pi * (1 - 1e-9)
    limits = list(zip(gains.tolist(), turns.tolist(), strict=True))
    for end, reached in ((0, from_zero), (-1, to_nyquist)):
        if reached and (value := float(response.values[end].real)) < 0:
            limits.append((-1 / value, float(response.frequencies[end])))
    lags = list(zip(np.radians(phases).tolist(), crossovers.tolist(), strict=True))

    low_known = from_zero or not response.measured
    high_known = to_nyquist or abs(loop[-1]) < 1
    no_crossover = (math.inf if low_known and to_nyquist else None, None)
    upper = min((x for x in limits if x[0] > 1), default=(math.inf if to_nyquist else None, None))
    lower = max((x for x in limits if x[0] <= 1), default=(0.0 if low_known else None, None))
    phase = min(((abs(lag), w) for lag, w in lags), default=no_crossover)
    delay = min((((lag % math.tau) / w, w) for lag, w in lags), default=no_crossover)
    if not high_known:
        phase = delay = (None, None)

    sensitivity = 1 / (1 + np.append(loop, response.values[0]))
    disk = 1 / float(np.abs(sensitivity - 0.5).max())
    return LoopMargins(
        gain_margin=upper[0],
        gain_margin_frequency=upper[1],
        lower_gain_margin=lower[0],
        lower_gain_margin_frequency=lower[1],
        phase_margin=phase[0],
        phase_margin_frequency=phase[1],
        delay_margin=delay[0],
        delay_margin_frequency=delay[1],
        disk_margin=disk,
        disk_gain_margin=(2 + disk) / (2 - disk) if disk < 2 else math.inf,
        disk_phase_margin=2 * math.atan(disk / 2),
        bandwidth=_bandwidth(omega, np.abs(1 - sensitivity[:-1])),
        sensitivity_peak=float(np.abs(sensitivity).max()),
        complementary_peak=float(np.abs(1 - sensitivity).max()),
        crossovers=tuple(crossovers.tolist()),
    )


def _bandwidth(omega: Array, complementary: Array) -> float | None:
    above = np.flatnonzero(complementary >= math.sqrt(0.5))
    if not len(above) or above[-1] == len(omega) - 1:
        return None
    around = [above[-1] + 1, above[-1]]
    return float(np.interp(math.sqrt(0.5), complementary[around], omega[around]))
