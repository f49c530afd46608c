"""Small plots against time, as HTML. A replay sends them once: only a style moves their cursor.

viser's own plot does not serve. It keeps its zoom as a share of the data, so its time axis drifts
from a moving window, and it is rebuilt on each new title or series, which stops a busy page.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cosim.base.markup import Html, tag
from cosim.base.plotting.curves import drawable, readable_range, thinned
from cosim.base.plotting.palette import Pen
from cosim.base.signals import Array
from cosim.base.units import display_unit

_HEIGHT, _WINDOW_HEIGHT = 64, 96  # [px]
_SMALL = "font-size:11px;color:#6b7280;position:absolute;left:3px;background:#f8fafcc0;"
_CURSOR = "position:absolute;top:0;bottom:0;left:var(--time-cursor);border-left:1.5px solid #111827"
_GRID = "position:absolute;top:0;bottom:0;border-left:1px solid #11182718"
_AXIS_ROOM = "padding-bottom:24px"


class Curve(NamedTuple):
    pen: Pen
    t: Array
    values: Array


@dataclass(frozen=True, eq=False)
class Strip:
    """A plot. Its scale fits the first `trusted` curves, and the others unless they diverge."""

    title: str
    unit: str
    curves: Sequence[Curve]
    trusted: int = 1

    @cached_property
    def _limits(self) -> list[float]:
        columns = [drawable(curve.values)[:, None] for curve in self.curves]
        return [float(limit) for limit in readable_range(columns, self.trusted)[0][:, 0]]

    def _formatted(self, value: float) -> str:
        """Format a value in the strip's display unit, to about a thousandth of its range."""
        low, high = self._limits
        unit, factor = display_unit(self.unit, max(abs(low), abs(high)))
        span = factor * (high - low or abs(high)) or 1.0
        decimals = int(np.clip(2 - np.floor(np.log10(span)), 0, 6))
        number = f"{round(value * factor, decimals) + 0.0:.{decimals}f}"
        return f"{number}{unit}" if unit.startswith("°") else f"{number} {unit}"

    def heading(self, t: float) -> str:
        """The title, and the sample at `t` of each curve that lasts so long."""
        readings = []
        for curve in self.curves:
            value = drawable(curve.values[max(0, int(np.searchsorted(curve.t, t + 1e-9)) - 1)])
            known = t <= curve.t[-1] + 1e-9 and np.isfinite(value)
            text = self._formatted(float(value)) if known else "–"
            readings.append(tag("span", text, style=f"color:{curve.pen.colour}"))
        return _block(
            tag("b", self.title, style="flex:1;overflow:hidden;text-overflow:ellipsis"),
            *readings,
            style="display:flex;gap:8px;margin:6px 10px 1px;font-size:12px;white-space:nowrap",
        )

    def plot(self, duration: float) -> str:
        """The whole run, with the cursor."""
        return self._drawn(0.0, duration, _HEIGHT, tag("div", style=_CURSOR, class_="time-cursor"))

    def window(self, start: float, end: float) -> str:
        """A part of the run, over a time axis."""
        power = 10.0 ** math.floor(math.log10((end - start) / 5))
        step = next(n * power for n in (1, 2, 5, 10) if n * power >= (end - start) / 5.001)
        ticks = []
        for count in range(math.ceil(start / step - 1e-9), math.floor(end / step + 1e-9) + 1):
            share = (count * step - start) / (end - start)
            place = f"left:{100 * share:.2f}%;"
            # The labels at the ends lean inwards, to stay in the panel.
            label = f"{_SMALL}{place}top:100%;transform:translateX({-100 * share:.0f}%)"
            ticks += [
                tag("div", style=place + _GRID, class_="time-tick"),
                tag("span", f"{count * step:.9g}\u00a0s", style=f"{label};background:none"),
            ]
        return _block(Html(self._drawn(start, end, _WINDOW_HEIGHT, *ticks)), style=_AXIS_ROOM)

    def _drawn(self, start: float, end: float, height: int, *marks: Html) -> str:
        values = [drawable(curve.values) for curve in self.curves]
        least, most = low, high = self._limits
        margin = 0.08 * (high - low) or 0.1 * abs(high) or 1.0
        low, high = low - margin, high + margin
        lines = []
        for curve, column in zip(self.curves, values, strict=True):
            t, shown = thinned(curve.t, column)
            x = (1000 * (t - start) / (end - start)).tolist()
            y = np.clip(1000 * (high - shown) / (high - low), -1e5, 1e5).tolist()
            points = " ".join(f"{a:.1f},{b:.0f}" for a, b in zip(x, y, strict=True) if b == b)
            lines.append(tag("polyline", points=points, **_stroke(curve.pen)))
        box = {"viewBox": "0 0 1000 1000", "preserveAspectRatio": "none"}
        return _block(
            tag("svg", *lines, width="100%", height=str(height), style="display:block", **box),
            tag("span", self._formatted(most), style=f"{_SMALL}top:0"),
            tag("span", self._formatted(least), style=f"{_SMALL}bottom:0"),
            *marks,
            style="position:relative;margin:0 10px;background:#f8fafc;border:1px solid #e2e7ee",
        )


def cursor(share: float) -> str:
    """Place the cursor of every strip, from 0 to 1."""
    return f"<style>:root{{--time-cursor:{100 * share:.2f}%}}</style>"


def key(entries: Sequence[tuple[str, Pen]]) -> str:
    rows = []
    for label, pen in entries:
        line = tag("polyline", points="0,4 30,4", **_stroke(pen))
        sample = tag("svg", line, width="30", height="8", style="margin-right:6px")
        rows.append(tag("div", sample, label))
    return _block(*rows, style="margin:4px 10px;font-size:12px;overflow-wrap:anywhere")


def _block(*children: str, style: str) -> str:
    # viser cannot send a subclass of str.
    return str(tag("div", *children, style=style))


def _stroke(pen: Pen) -> dict[str, str]:
    return {
        "fill": "none",
        "stroke": pen.colour,
        "stroke_width": "1.6",
        "stroke_dasharray": " ".join(f"{1.6 * length:g}" for length in pen.dashes) or "none",
        "vector_effect": "non-scaling-stroke",
    }
