"""Motors' paths on their envelopes, and spectra. Call these within `style.house_style()`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from cosim.base.plotting import style
from cosim.base.plotting.curves import readable_range
from cosim.base.plotting.palette import pen
from cosim.base.plotting.signals import say_cut_off
from cosim.base.recording import Recording
from cosim.base.signals import Array
from cosim.base.units import conversion, display_unit, show
from cosim.results.sizing import MotorDuty, SignalSpectra

_ENVELOPE: dict[str, Any] = {"color": style.INK, "linewidth": 1.0}
_FAR = 20.0  # an envelope this many times beyond the path would shrink it to a dot
_DECADES = 5  # that a spectrum shows below its peak


def duty_figure(motors: Mapping[str, MotorDuty]) -> Figure | None:
    drawn = {name: m for name, m in motors.items() if any(map(len, m.paths.values()))}
    if not drawn:
        return None
    figure, panels = style.sheet(len(drawn), panel_height=2.3)
    for axes, (name, motor) in zip(panels, drawn.items(), strict=True):
        _duty_panel(axes, motor)
        axes.set_title(name)
    plants = dict.fromkeys(plant for motor in drawn.values() for plant in motor.paths)
    limited = any(motor.envelope for motor in drawn.values())
    style.legend(figure, list(plants), {}, more={"limit in driving": _ENVELOPE} if limited else {})
    return figure


def _duty_panel(axes: Axes, motor: MotorDuty) -> None:
    unit = "rpm" if motor.speed_unit == "rad/s" else motor.speed_unit
    scale = np.array([conversion(motor.speed_unit, unit), 1.0])
    paths = {plant: path * scale for plant, path in motor.paths.items()}
    box, wild = readable_range(list(paths.values()), trusted=1)
    box = np.array([np.minimum(box[0], 0), np.maximum(box[1], 0)])
    for plant, path in paths.items():
        # A motor that holds one speed and one torque has a point for a path.
        still = len(path) and (np.ptp(path, axis=0) <= 0.01 * np.ptp(box, axis=0)).all()
        marks: dict[str, Any] = {"marker": "o", "markevery": [0]} if still else {}
        axes.plot(*path.T, **style.stroke(pen(plant)), **marks, gid=f"duty-{plant}")
    say_cut_off(axes, [list(paths)[index] for index in wild])
    if motor.envelope:
        box = _envelope(axes, np.array(motor.envelope) * scale, box, motor.effort_unit)
    margin = np.where(np.ptp(box, axis=0) > 1e-9, 0.08 * np.ptp(box, axis=0), 1.0)
    (left, bottom), (right, top) = box[0] - margin, box[1] + margin
    effort = "force" if motor.effort_unit == "N" else "torque"
    axes.set(xlim=(left, right), ylim=(bottom, top))
    axes.set(xlabel=f"speed [{unit}]", ylabel=f"{effort} [{motor.effort_unit}]")
    for zero in (axes.axhline, axes.axvline):
        zero(0, color="#aab2bd", linewidth=0.8, zorder=1)


def _envelope(axes: Axes, corners: Array, box: Array, unit: str) -> Array:
    """Draw it in each direction in which the motor drives. Return the box widened to show it."""
    reach = np.abs(box).max(axis=0)
    extent = corners.max(axis=0)
    # The speeds of a motor that only holds still say nothing of the scale.
    near = np.isfinite(extent) & ((extent <= _FAR * reach) | (reach < 1e-9))
    if not near[1]:
        style.remark(axes, f"the limit, {show(corners[0, 1], unit)} at rest, is off the scale")
    corners = np.where(np.isfinite(corners), corners, 2 * reach + 2)
    backwards = bool((box[0] < -0.02 * reach).any())
    for sign in (1, -1)[: 1 + backwards]:
        axes.plot(*(sign * corners.T), **_ENVELOPE, zorder=3, gid=f"envelope{sign:+}")
        shown = sign * np.where(near, extent, 0.0)
        box = np.array([np.minimum(box[0], shown), np.maximum(box[1], shown)])
    return box


def spectrum_figure(
    spectra: Mapping[str, SignalSpectra], runs: Mapping[str, Recording]
) -> Figure | None:
    drawn = {name: each for name, each in spectra.items() if each.curves}
    if not drawn:
        return None
    figure, panels = style.sheet(len(drawn), panel_height=1.9)
    for axes, (name, each) in zip(panels, drawn.items(), strict=True):
        _spectrum_panel(axes, each, runs)
        axes.set_title(name)
    plants = dict.fromkeys(plant for each in drawn.values() for plant in each.curves)
    style.legend(figure, list(plants), {}, more={"dominant": _peak_mark(style.MUTED)})
    return figure


def _spectrum_panel(axes: Axes, spectra: SignalSpectra, runs: Mapping[str, Recording]) -> None:
    lead = next(iter(spectra.curves.values()))
    highest = float(lead[:, 1].max()) or 1.0
    unit, factor = display_unit(spectra.unit, highest)
    floor = factor * highest * 10.0**-_DECADES
    for plant, curve in spectra.curves.items():
        frequencies, amplitudes = curve[1:, 0], np.maximum(factor * curve[1:, 1], floor / 10)
        axes.plot(frequencies, amplitudes, **style.stroke(pen(plant)), gid=f"spectrum-{plant}")
        at, size = (runs[plant].metrics.get(spectra.figures[k]) for k in ("frequency", "amplitude"))
        if at and size:
            axes.plot([at], [factor * size], **_peak_mark(pen(plant).colour), zorder=4)
    axes.set(xscale="log", yscale="log", xlim=lead[[1, -1], 0], ylim=(floor, 3 * factor * highest))
    axes.set(xlabel="frequency [Hz]", ylabel=f"amplitude [{unit or '1'}]")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_locator(NullLocator())


def _peak_mark(colour: str) -> dict[str, Any]:
    return {"color": colour, "marker": "o", "markeredgecolor": "white", "ls": ""}
