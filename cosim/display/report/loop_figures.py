"""Bode, Nyquist, step and pole plots of a loop. Call these within `style.house_style()`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from cosim.analysis.loop_response import Complex, LoopMargins, LoopResponse
from cosim.base.plotting import style
from cosim.base.signals import Array

_MODEL: dict[str, Any] = {"color": "#e69f00", "linewidth": 2.0}
_MEASURED: dict[str, Any] = {"color": "#0072b2", "marker": "o", "markersize": 3, "ls": ""}
_GUIDE: dict[str, Any] = {"color": style.MUTED, "linewidth": 0.8}
_MARGIN: dict[str, Any] = {"color": "#b3300b", "linewidth": 1.8}
_AGREES: dict[str, Any] = {"color": "#009e73", "linewidth": 1.2, "linestyle": (0, (4.0, 2.5))}
_PLAIN = FuncFormatter(lambda value, _: f"{value:g}".replace("-", "−"))


@dataclass(frozen=True, eq=False)
class Drawn:
    """One input's loop. It has a model's response, a measured one, or both."""

    margins: LoopMargins
    model: LoopResponse | None
    measured: LoopResponse | None
    agrees_to: float | None  # [rad/s]
    step: Array | None
    period: float  # [s] between the step's samples


def loop_figure(loop: Drawn) -> Figure:
    figure, panels = style.sheet(5 if loop.step is None else 6, 2.0)
    gain, nyquist, phase, sensitivity, complementary = panels[:5]
    named: dict[str, dict[str, Any]] = {}
    for response, pen in ((loop.model, _MODEL), (loop.measured, _MEASURED)):
        if response is None:
            continue
        kind = "measured" if response.measured else "linearised"
        named[f"{response.source}, {kind}"] = pen
        shown = response.frequencies > 0
        omega, values = response.frequencies[shown], response.values[shown]
        gain.plot(omega, _decibels(values), gid=f"gain-{kind}", **pen)
        phase.plot(omega, _phase(omega, values, loop), gid=f"phase-{kind}", **pen)
        sensitivity.plot(omega, _decibels(1 / (1 + values)), **pen)
        complementary.plot(omega, _decibels(values / (1 + values)), **pen)
        near = np.where(np.abs(values) < 1e3, values, np.nan)
        nyquist.plot(near.real, near.imag, gid=f"nyquist-{kind}", **pen)
        nyquist.plot(near.real, -near.imag, alpha=0.25, **pen)
        if response.uncertainty is not None:
            spread = 8.686 * response.uncertainty[-len(omega) :] / np.abs(values)
            ends = _decibels(values) + np.minimum(spread, 20) * [[-1], [1]]
            gain.vlines(omega, *ends, color=pen["color"], linewidth=0.8)
    titles = {
        gain: ("Bode: gain of L", "dB"),
        phase: ("Bode: phase of L", "°"),
        sensitivity: ("Sensitivity S", "dB"),
        complementary: ("Complementary sensitivity T", "dB"),
    }
    for axes, (title, unit) in titles.items():
        axes.set(title=title, ylabel=unit, xlabel="ω [rad/s]", xscale="log")
        axes.xaxis.set_major_formatter(_PLAIN)
        axes.xaxis.set_minor_formatter(NullFormatter())
        if unit == "dB":
            axes.axhline(0, **_GUIDE)
            axes.set_ylim(bottom=max(axes.get_ylim()[0], -100))
        if loop.agrees_to:
            axes.axvline(loop.agrees_to, **_AGREES)
    _mark_margins(gain, phase, loop)
    _finish_nyquist(nyquist, loop.margins)
    style.remark(sensitivity, f"peak {loop.margins.sensitivity_peak:.3g}")
    style.remark(complementary, f"peak {loop.margins.complementary_peak:.3g}")
    if loop.step is not None:
        _step(panels[5], loop.step, loop.period)
    named["margins"] = _MARGIN
    if loop.agrees_to:
        named[f"they agree up to {loop.agrees_to:.3g} rad/s"] = _AGREES
    style.legend(figure, (), {}, more=named)
    return figure


def pole_figure(poles: Sequence[complex]) -> Figure:
    figure, (axes,) = style.sheet(1, 2.6)
    places = np.array(poles)
    axes.plot(places.real, places.imag, "x", color=style.INK, gid="poles")
    axes.axvline(0, **_GUIDE)
    axes.set_xscale("symlog", linthresh=1)
    axes.set_yscale("symlog", linthresh=1)
    axes.set(title="Closed-loop poles", xlabel="real [1/s]", ylabel="imaginary [rad/s]")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(_PLAIN)
    axes.margins(0.08)
    axes.autoscale_view()
    return figure


def _decibels(values: Complex) -> Array:
    decibels: Array = 20 * np.log10(np.abs(values) + 1e-300)
    return decibels


def _phase(omega: Array, values: Complex, loop: Drawn) -> Array:
    """[°] Unwrapped, in the turn that is nearest −180° where the phase margin is read."""
    degrees = np.degrees(np.unwrap(np.angle(values)))
    there = np.interp(loop.margins.phase_margin_frequency or omega[0], omega, degrees)
    turned: Array = degrees - 360 * np.round((there + 179) / 360)
    return turned


def _mark_margins(gain: Axes, phase: Axes, loop: Drawn) -> None:
    m, response = loop.margins, loop.measured or loop.model
    limits = {
        "gain-margin": (m.gain_margin, m.gain_margin_frequency),
        "lower-gain-margin": (m.lower_gain_margin, m.lower_gain_margin_frequency),
    }
    for name, (factor, at) in limits.items():
        if factor and at:
            gain.plot([at, at], [0, -20 * np.log10(factor)], gid=name, **_MARGIN)
    phase.axhline(-180, **_GUIDE)
    if response and (at := m.phase_margin_frequency):
        there = np.degrees(np.angle(-response.at(np.array([at]))[0]))
        phase.plot([at, at], [-180, there - 180], gid="phase-margin", **_MARGIN)
    phase.set_ylim(bottom=max(phase.get_ylim()[0], -720))
    phase.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 1.5, 3, 4.5, 9, 10]))


def _finish_nyquist(axes: Axes, margins: LoopMargins) -> None:
    axes.add_patch(Circle((0, 0), 1, fill=False, linestyle=":", **_GUIDE))
    if (factor := margins.disk_gain_margin) < 100:
        centre, radius = -(factor + 1 / factor) / 2, (factor - 1 / factor) / 2
        axes.add_patch(Circle((centre, 0), radius, color=_MARGIN["color"], alpha=0.12, lw=0))
    axes.plot([-1], [0], "+", markersize=10, gid="critical-point", **_MARGIN)
    axes.set(title="Nyquist", xlabel="real", ylabel="imaginary", xlim=(-6, 3), ylim=(-2, 2))


def _step(axes: Axes, step: Array, period: float) -> None:
    """Up to a little after it has settled."""
    away = np.flatnonzero(np.abs(step - step[-1]) > 0.01 * np.abs(step).max())
    shown = step[: int(1.3 * away.max(initial=0)) + 10]
    kept = np.unique(np.geomspace(1, len(shown), 1500).round().astype(int) - 1)
    axes.plot(kept * period, shown[kept], gid="step", **_MODEL)
    axes.set(title="Step response of T", xlabel="t [s]")
