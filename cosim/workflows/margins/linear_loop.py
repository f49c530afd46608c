"""The linear closed loop that a set of pulse responses describes: its poles and its loop gains."""

import math

import numpy as np
from numpy.polynomial.polynomial import polyval
from numpy.typing import NDArray

from cosim.analysis.loop_response import Complex, LoopResponse
from cosim.base.signals import Array
from cosim.workflows.margins.pulses import Pulser, Pulses
from cosim.workflows.margins.realisation import realise

LEAST_GAIN = 1e-3  # 1/|L| below this is lost in the error of the closed loop's response
_NEUTRAL = 0.02  # a mode that grows or decays by less than this in the whole window does neither


def disagreement(pulser: Pulser, pulses: Pulses, later: int) -> float:
    """How far a simulation with other small disturbances, at a later time, is from the linear loop.

    It is a share of the commands' largest change. Steps of every length go to all inputs at once.
    """
    from scipy.signal import fftconvolve

    cycle, window, _, count = pulses.responses.shape
    edges = np.unique(np.geomspace(1, window / 4, 24).astype(int))
    levels = np.random.default_rng(0).uniform(-0.3, 0.3, (len(edges) + 1, count))
    added = levels[np.searchsorted(edges, np.arange(edges[-1]), "right")] * pulses.sizes
    simulated = pulser.change(added, later)[:, :count]
    if len(simulated) < window:
        return math.inf
    predicted = np.zeros((window, count))
    for place, response in enumerate(pulses.responses):
        share = added * ((np.arange(len(added)) + later) % cycle == place)[:, None]
        predicted += fftconvolve(response[:, :count], share[:, None], axes=0)[:window].sum(axis=2)
    free = pulses.sizes > 0
    error, size = (
        np.abs(values[:, free] / pulses.sizes[free]).max()
        for values in (simulated - predicted, predicted)
    )
    return float(error / max(size, 1e-6))


def growing_pole(response: Array, period: float) -> complex | None:
    """[1/s] The pole that outgrows the rest of one pulse's response, if two fits agree on it."""
    if len(response) < 24 or not response.any():
        return None
    found = []
    for part in (response[: len(response) * 3 // 4], response[: len(response) // 2]):
        modes = realise(part[:, :, None], 1e-4)
        if not len(modes.multipliers):
            return None
        largest = np.abs(modes.at(len(part))).max(axis=(1, 2)).argmax()
        pole = poles_of(modes.multipliers, period)[largest]
        found.append(complex(pole.real, abs(pole.imag)))
    agree = abs(found[0] - found[1]) < 0.05 * found[0].real
    return found[1] if agree else None


def poles_of(multipliers: Complex, period: float) -> Complex:
    """[1/s]"""
    return np.asarray(np.log(multipliers + 1e-300) / period, complex)


class LinearLoop:
    """`error` is the share by which it missed a simulation."""

    def __init__(self, pulses: Pulses, period: float, error: float) -> None:
        self._pulses, self.period, self._error = pulses, period, error
        self.cycle, self._window, _, count = pulses.responses.shape
        self._mean = pulses.responses.mean(axis=0)
        # Commands count by their pulses and rates by their largest, so rounding stays small.
        moved = self._mean * pulses.sizes
        commands = np.where(pulses.sizes > 0, pulses.sizes, np.inf)
        commands *= np.abs(moved[:, :count] / commands[:, None]).max() or 1.0
        rates = np.abs(moved[:, count:]).max(initial=0) or 1.0
        self._scales = np.append(commands, np.full(moved.shape[1] - count, rates))
        self._scaled = moved / self._scales[:, None]
        self._noise = max(1e-6, 1e-2 * error)
        self._modes = realise(self._scaled, self._noise)

    def responds(self, index: int) -> bool:
        """Whether a pulse in this input comes back in its own command."""
        return bool(np.abs(self._mean[:, index, index]).sum() > 1e-6)

    def poles(self) -> tuple[complex, ...]:
        """[1/s] Least stable first, without those that another order of model puts elsewhere."""
        own = self._modes.multipliers
        other = realise(self._scaled, self._noise / 5).multipliers
        if not len(own):
            return ()
        poles, others = poles_of(own, self.period), poles_of(other, self.period)
        span = self._window * self.period
        moved = np.abs(poles[:, None] - others).min(axis=1)
        kept = moved < 0.05 * np.abs(poles) + _NEUTRAL / span
        kept &= np.abs(poles.imag) * self.period * self.cycle <= math.pi * (1 + 1e-9)
        kept &= (np.abs(own) > 1e-3) & (self._growth() < _NEUTRAL) | self._growing()
        poles = np.where(np.abs(poles) * span < _NEUTRAL, 0, poles)[kept]
        return tuple(sorted(poles.tolist(), key=lambda pole: (-pole.real, -pole.imag)))

    def lasting(self) -> complex | None:
        """[1/s] The least stable pole, if it grows, or rings without end in a command."""
        poles = poles_of(self._modes.multipliers, self.period)
        count = len(self._pulses.sizes)
        heard = np.abs(self._modes.at(self._window)[:, :count]).max(axis=(1, 2)) > 1e-2
        ringing = (
            heard & (self._growth() > -1e-3) & (np.abs(poles.imag) * self.period * self._window > 3)
        )
        found = poles[self._growing() | ringing]
        return complex(found[found.real.argmax()]) if len(found) else None

    def swells(self) -> bool:
        """Whether the response is far larger at its end than it was early on."""
        quarter = self._window // 4
        return bool(
            np.abs(self._scaled[-quarter:]).max() > 5 * np.abs(self._scaled[:quarter]).max()
        )

    def step(self, index: int) -> Array:
        """The share of a step added to this input that its command has cancelled, each period."""
        return -np.cumsum(self._mean[:, index, index])

    def response(self, index: int, name: str, source: str) -> LoopResponse:
        period = self.period * (self.cycle if self.is_slow(index) else 1)
        omega = np.geomspace(0.02 / (self._window * self.period), math.pi / period, 500)
        # A lightly damped mode is narrower than the grid.
        near = np.abs(poles_of(self._modes.multipliers, self.period).imag)
        omega = np.union1d(omega, near[(near > omega[0]) & (near < 0.99 * omega[-1])].round(6))
        values = self._loop_gain(index, omega)
        trusted = np.abs(values) < 1 / max(LEAST_GAIN, 3 * self._error)
        first = max(int(trusted.argmax()) - 1, 0)
        omega, values = omega[first:], values[first:]
        for _ in range(8):
            ratios = values[1:] / values[:-1] * (1 + values[:-1]) / (1 + values[1:])
            turns = np.maximum(np.abs(np.log(values[1:] / values[:-1])), np.abs(np.log(ratios)))
            wide = np.flatnonzero((turns > 0.15) & (np.abs(values[1:]) > 1e-5))
            middle = np.sqrt(omega[wide] * omega[wide + 1])
            omega = np.insert(omega, wide + 1, middle)
            values = np.insert(values, wide + 1, self._loop_gain(index, middle))
        if not first and abs(values[0].imag) < 0.1 * abs(values[0].real):
            slope = math.log(abs(values[1] / values[0])) / math.log(omega[1] / omega[0])
            if abs(slope) < 0.05:
                omega, values = np.append(0.0, omega), np.append(values[0].real, values)
        return LoopResponse(name, omega, values, source, period)

    def _growth(self) -> Array:
        """The logarithm of the factor by which each mode grows in the window."""
        return np.asarray(self._window * np.log(np.abs(self._modes.multipliers) + 1e-300))

    def _growing(self) -> NDArray[np.bool_]:
        """A slow drift of the operating point also looks like growth, but is within the error."""
        growing = self._growth() > _NEUTRAL
        late = np.abs(self._scaled[-self._window // 4 :]).max()
        parts = np.abs(self._modes.at(self._window)).max(axis=(1, 2))
        return np.asarray(growing & (np.minimum(parts, late) > max(1e-4, 3 * self._error)))

    def is_slow(self, index: int) -> bool:
        """Whether the loop takes one sample in each cycle, and so is a plain loop at that rate."""
        if self.cycle == 1:
            return False
        frequencies = np.array([0.1, 0.4, 0.8]) * math.pi / (self.period * self.cycle)
        sizes = np.linalg.svd(self._lifted(index, frequencies), compute_uv=False)
        return bool((sizes[:, 1] < 1e-2 * sizes[:, 0]).all())

    def _lifted(self, index: int, omega: Array) -> Complex:
        """−T as a matrix from the pulse's place in the cycle to the command's, by frequency."""
        back, cycle = np.exp(-1j * omega * self.period), self.cycle
        matrix = np.zeros((len(omega), cycle, cycle), complex)
        for place, response in enumerate(self._pulses.responses[:, :, index, index]):
            for lag in range(cycle):
                part = back**lag * polyval(back**cycle, response[lag::cycle])
                matrix[:, (place + lag) % cycle, place] = part
        return np.asarray(matrix + self._tail(index, back)[:, None, None] / cycle)

    def _loop_gain(self, index: int, omega: Array) -> Complex:
        if self.is_slow(index):
            closed = np.trace(self._lifted(index, omega), axis1=1, axis2=2)
        else:
            back = np.exp(-1j * omega * self.period)
            closed = polyval(back, self._mean[:, index, index]) + self._tail(index, back)
        loop: Complex = -closed / (1 + closed)
        return loop

    def _tail(self, index: int, back: Complex) -> Complex:
        """The transform of what is left of the response after the window, by its slow modes."""
        modes = self._modes.only((self._growth() > -30) & (self._growth() < 3))
        parts = modes.at(self._window)[:, index, index]
        parts = parts * self._scales[index] / self._pulses.sizes[index]
        sums = (parts / (1 - back[:, None] * modes.multipliers)).sum(axis=1)
        tail: Complex = back**self._window * sums
        return tail
