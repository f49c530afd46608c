"""The plots of a fit's report. Call these within `style.house_style()`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from scipy.signal import periodogram

from cosim.base.plotting import style
from cosim.base.plotting.curves import drawable, readable_range, thinned
from cosim.base.plotting.signals import say_cut_off
from cosim.base.signals import Array
from cosim.base.units import display_unit

_STROKES: dict[str, dict[str, Any]] = {
    "measured": {"color": "#9aa3af", "linewidth": 2.8},
    "before": {"color": "#e69f00", "linewidth": 1.1, "linestyle": (0, (4.0, 2.5))},
    "after": {"color": "#0072b2", "linewidth": 1.2},
    "holding the velocities": {"color": "#cc79a7", "linewidth": 1.25, "linestyle": (0, (1.8, 1.4))},
    "noise": {"color": style.INK, "linewidth": 0.9, "linestyle": (0, (1.0, 2.0))},
}
_WINDOWS, _HORIZONS, _BANDS, _SPECTRA = 6, 25, 120, 200
_FEWEST_SAMPLES = 8


@dataclass(frozen=True, eq=False)
class Stretch:
    """One signal in one window. `predicted` has "before", "after" and "holding the velocities"."""

    label: str  # where in the data it is
    horizon: Array  # [s] since the prediction began
    measured: Array
    predicted: Mapping[str, Array]

    def errors(self, kind: str) -> Array:
        return drawable(self.predicted[kind] - self.measured)


@dataclass(frozen=True, eq=False)
class Predicted:
    name: str
    unit: str
    stretches: Sequence[Stretch]
    noise: float | None


def prediction_figure(signals: Sequence[Predicted]) -> Figure:
    """A row for each signal: measured and predicted, then the residuals."""
    figure, panels = style.sheet(2 * len(signals))
    for signal, left, right in zip(signals, panels[::2], panels[1::2], strict=True):
        shown = _chosen(signal.stretches)
        curves = {"measured": [s.measured for s in shown]}
        curves |= {k: [drawable(s.predicted[k]) for s in shown] for k in ("after", "before")}
        _joined(left, signal.name, signal, shown, curves)
        errors = {kind: [s.errors(kind) for s in shown] for kind in ("after", "before")}
        _joined(right, f"{signal.name}: predicted − measured", signal, shown, errors)
    _legend(figure, ("measured", "before", "after"))
    return figure


def error_figure(signals: Sequence[Predicted]) -> Figure:
    """A row for each signal: the error against the horizon, then the residuals' spectrum."""
    figure, panels = style.sheet(2 * len(signals))
    for signal, left, right in zip(signals, panels[::2], panels[1::2], strict=True):
        _horizon(left, signal)
        _spectrum(right, signal)
    noisy = ["noise"] if any(signal.noise for signal in signals) else []
    _legend(figure, ("before", "after", "holding the velocities", *noisy))
    return figure


def error_by_horizon(stretches: Sequence[Stretch], kind: str) -> tuple[Array, Array]:
    """Horizons [s], and the RMS error at each over all the windows."""
    horizons = np.concatenate([each.horizon for each in stretches])
    errors = np.concatenate([each.errors(kind) for each in stretches])
    count = min(_HORIZONS, max(len(each.horizon) for each in stretches))
    bins = np.searchsorted(np.linspace(horizons.min(), horizons.max(), count + 1)[1:-1], horizons)
    middles, squares = _means(bins, horizons, errors**2)
    return middles, np.sqrt(squares)


def residual_spectrum(stretches: Sequence[Stretch], kind: str) -> tuple[Array, Array]:
    """Frequencies [Hz], and the errors' amplitude density at each, averaged over the windows."""
    frequencies, powers = [np.empty(0)], [np.empty(0)]
    for each in stretches[:: 1 + len(stretches) // _SPECTRA]:
        t, errors = each.horizon, each.errors(kind)
        if len(t) >= _FEWEST_SAMPLES and np.isfinite(errors).all():
            even = np.linspace(t[0], t[-1], len(t))
            f, power = periodogram(np.interp(even, t, errors), 1 / (even[1] - even[0]), "hann")
            frequencies.append(f[1:-1])
            powers.append(power[1:-1])
    f, power = np.concatenate(frequencies), np.concatenate(powers)
    if not len(f):
        return f, power
    # Windows that differ by a row have slightly different frequencies, which must share a band.
    lowest = float(np.median([each[0] for each in frequencies[1:]]))
    multiples = np.log(np.maximum(np.round(f / lowest), 1))
    f, power = _means((multiples * _BANDS / (1 + multiples.max())).astype(int), f, power)
    return f, np.sqrt(power)


def _means(bins: Any, x: Array, y: Array) -> tuple[Array, Array]:
    counts = np.bincount(bins)
    filled = counts > 0
    x, y = (np.bincount(bins, each)[filled] / counts[filled] for each in (x, y))
    return x, y


def _chosen(stretches: Sequence[Stretch]) -> list[Stretch]:
    """The worst window, and others spread over the data."""
    if len(stretches) <= _WINDOWS:
        return list(stretches)
    worst = int(np.argmax([np.mean(each.errors("after") ** 2) for each in stretches]))
    spread = np.linspace(0, len(stretches) - 1, _WINDOWS).round().astype(int)
    spread[np.abs(spread - worst).argmin()] = worst
    return [stretches[index] for index in spread]


def _joined(
    axes: Axes,
    title: str,
    signal: Predicted,
    shown: Sequence[Stretch],
    curves: Mapping[str, Sequence[Array]],
) -> None:
    """Windows side by side. The first of `curves` sets the scale."""
    spans = np.array([np.ptp(each.horizon) for each in shown])
    gap = 0.06 * spans.mean() or 1.0
    starts = np.append(0, np.cumsum(spans + gap))
    t = np.concatenate(
        [
            np.append(s.horizon - s.horizon[0], spans[i] + gap / 2) + starts[i]
            for i, s in enumerate(shown)
        ]
    )
    lines = {k: np.concatenate([np.append(p, np.nan) for p in ps]) for k, ps in curves.items()}
    limits, wild = readable_range([line[:, None] for line in lines.values()], trusted=1)
    unit, factor = display_unit(signal.unit, float(np.abs(limits).max()))
    for kind in (kind for kind in _STROKES if kind in lines):
        rows = _thinned_rows(lines[kind])
        axes.plot(t[rows], factor * lines[kind][rows], **_STROKES[kind], gid=kind)
    low, high = factor * limits[:, 0]
    margin = max(0.1 * (high - low), 1e-4 * abs(high)) or 1.0
    axes.set(xlim=(0, starts[-1] - gap / 2), ylim=(low - margin, high + margin), title=title)
    axes.set_xticks(starts[:-1], [each.label for each in shown], ha="left")
    axes.set_ylabel(f"[{unit or '1'}]")
    axes.yaxis.set_major_formatter(FuncFormatter(_tick))
    count = len(signal.stretches)
    which = "each window" if len(shown) == count else f"{len(shown)} of {count} windows"
    axes.set_xlabel(f"start of {which}, about {np.median(spans):.2g} s long")
    say_cut_off(axes, [list(lines)[index] for index in wild])


def _thinned_rows(values: Array) -> Any:
    """Thinning keeps the peaks, but would lose the breaks between windows."""
    missing = np.isnan(values)
    breaks = np.flatnonzero(missing[1:] & ~missing[:-1]) + 1
    return np.union1d(thinned(np.arange(len(values), dtype=float), values)[0].astype(int), breaks)


def _horizon(axes: Axes, signal: Predicted) -> None:
    kinds = ("holding the velocities", "before", "after")
    curves = {kind: error_by_horizon(signal.stretches, kind) for kind in kinds}
    if signal.noise:
        ends = curves["after"][0][[0, -1]]
        curves["noise"] = ends, np.full(2, signal.noise)
    _logarithmic(axes, signal.unit, curves, "")
    axes.set(title=f"{signal.name}: RMS error", xlabel="horizon [s]", xlim=(0, None))


def _spectrum(axes: Axes, signal: Predicted) -> None:
    curves = {kind: residual_spectrum(signal.stretches, kind) for kind in ("before", "after")}
    axes.set(title=f"{signal.name}: spectrum of the residuals", xlabel="frequency [Hz]")
    if _logarithmic(axes, signal.unit, curves, "/√Hz"):
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=20))
        axes.xaxis.set_major_formatter(FuncFormatter(_tick))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.minorticks_off()


def _logarithmic(axes: Axes, si: str, curves: Mapping[str, tuple[Array, Array]], per: str) -> bool:
    """Whether there was anything to draw."""
    values = np.concatenate([y for _, y in curves.values()])
    if not (values := values[(values > 0) & (values < 1e30)]).size:
        style.remark(axes, "nothing to show")
        return False
    unit, factor = display_unit(si, float(np.median(values)))
    for kind, (x, y) in curves.items():
        axes.plot(x, factor * np.where(y > 0, y, np.nan), **_STROKES[kind], gid=kind)
    # Neither an exact start nor a model that diverges may flatten the rest.
    low, high = np.clip([values.min(), values.max()], *np.median(values) * np.array([1e-4, 1e4]))
    axes.set(
        yscale="log", ylim=(factor * low / 2, factor * high * 2), ylabel=f"[{unit or '1'}{per}]"
    )
    axes.yaxis.set_major_locator(
        LogLocator(subs=(1, 2, 5) if high < 20 * low else (1,), numticks=9)
    )
    axes.yaxis.set_major_formatter(FuncFormatter(_tick))
    axes.minorticks_off()
    return True


def _tick(value: float, _: int) -> str:
    return f"{value:.7g}".replace("-", "−")


def _legend(figure: Figure, kinds: Sequence[str]) -> None:
    style.legend(figure, [], {}, more={kind: _STROKES[kind] for kind in kinds})
