"""A periodic test signal, and a loop's frequency response from its answer to that signal."""

import math
from dataclasses import dataclass

import numpy as np

from cosim.analysis.loop_response import Complex
from cosim.base.signals import Array

_PER_DECADE = 16  # lines
_NEIGHBOURS = 6  # empty bins that give the noise at a line
_IN_BAND = 0.3  # of the largest |L/(1+L)|. Above the lines that reach it, the loop hardly acts.


@dataclass(frozen=True, eq=False)
class Estimate:
    loop: Complex  # L at each line
    error: Array  # the likely size of each error in L
    distortion: float  # the answer's RMS off the lines, as a share of that on them

    @property
    def band(self) -> slice:
        """The lines at which the loop acts, and so those that decide its margins."""
        closed = np.abs(self.loop / (1 + self.loop))
        return slice(int(np.flatnonzero(closed >= _IN_BAND * min(closed.max(), 1))[-1]) + 1)

    @property
    def doubt(self) -> float:
        """The relative error that nine in ten of those lines keep within."""
        return float(np.quantile(self._relative[self.band], 0.9))

    def known(self, limit: float) -> slice:
        """Without the ends that are lost in noise, whose chance phases would invent margins."""
        lost, top = self._relative > limit, self.band.stop
        # One lost line may be a notch.
        ends = np.flatnonzero((lost & np.append(lost[1:], True))[top:])
        return slice(int(lost.argmin()), top + int(ends[0]) if len(ends) else None)

    @property
    def _relative(self) -> Array:
        return np.asarray(self.error / np.maximum(np.abs(self.loop), 1e-300))


class Multisine:
    """Equal sines at odd harmonics, spaced evenly on a log scale up to the Nyquist frequency.

    An even nonlinearity puts nothing on odd harmonics. The bins left empty show the noise.
    """

    def __init__(self, lowest: float, period: float) -> None:
        # Half of it is odd, so that the Nyquist frequency is a line too.
        self.half = half = max(math.ceil(math.pi / (lowest * period)), 31) | 1
        self.length = 2 * half  # [ticks] of one cycle
        spread = np.geomspace(1, half, round(_PER_DECADE * math.log10(half)) + 1)
        self.harmonics = np.unique(2 * np.round((spread - 1) / 2).astype(int) + 1)
        self.frequencies = self.harmonics * (math.pi / (half * period))
        phases = np.random.default_rng(0).uniform(0, math.tau, (30, len(self.harmonics)))
        phases[:, -1] = 0
        spectra = np.zeros((len(phases), half + 1), complex)
        spectra[:, self.harmonics] = np.exp(1j * phases)
        waves = np.fft.irfft(spectra)
        peaks = np.abs(waves).max(axis=1)
        self._cycle = waves[peaks.argmin()] / peaks.min()

    def wave(self, ticks: int) -> Array:
        """With a peak of 1. It fades in over a quarter of a cycle, to stir slow modes less."""
        fade = np.sin(np.minimum(np.arange(ticks) / self.half, 0.5) * math.pi) ** 2
        return np.asarray(np.resize(self._cycle, ticks) * fade)

    def estimate(self, injected: Array, answer: Array) -> Estimate:
        """From the last whole cycles, at least two, of a record of 2.5 cycles or more.

        `answer` is the change that `injected` made in the controller's command.
        """
        cycles = max(2, 2 * len(answer) // (3 * self.length))
        span, lines = cycles * self.length, cycles * self.harmonics
        # Over whole cycles, Hann's window keeps drift out and spreads a line by just one bin.
        window = np.sin(np.arange(span) * (math.pi / span)) ** 2

        def spectrum(signal: Array, back: int = 0) -> Complex:
            return np.fft.rfft(window * signal[len(signal) - back - span :][:span])

        given, got, back = spectrum(injected)[lines], spectrum(answer), self.half // 2
        closed = -got[lines] / given
        earlier = -spectrum(answer, back)[lines] / spectrum(injected, back)[lines]

        taken = np.concatenate([[0, 1], lines - 1, lines, lines + 1])
        empty = np.setdiff1d(np.arange(len(got)), taken)
        nearest = empty[np.argsort(np.abs(empty - lines[:, None]), axis=1)[:, :_NEIGHBOURS]]
        power = np.abs(got) ** 2
        noise = np.sqrt(power[nearest].mean(axis=1)) / np.abs(given)
        error = np.hypot(noise, np.abs(closed - earlier))
        distortion = math.sqrt(power[empty].sum() / max(1.5 * power[lines].sum(), 1e-300))
        return Estimate(closed / (1 - closed), error / np.abs(1 - closed) ** 2, distortion)

    def leftovers(self, answer: Array) -> Array:
        """The RMS of what fails to repeat after a cycle, in each half cycle: the free motion."""
        change = answer[self.length + self.half :] - answer[self.half : -self.length]
        return np.asarray(np.sqrt((change.reshape(-1, self.half) ** 2).mean(axis=1)))
