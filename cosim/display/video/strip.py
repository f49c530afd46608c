"""A row of plots under the scene. It is drawn once, and each frame adds the time's cursor."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image, ImageDraw

from cosim.base.errors import InputError, unknown
from cosim.base.plotting import style
from cosim.base.plotting.curves import drawable, readable_range, thinned
from cosim.base.plotting.legible import Legible
from cosim.base.plotting.palette import REFERENCE, pen
from cosim.base.units import display_unit
from cosim.results.result import Result

_MOST_PLOTS = 4
_SMALLEST = (320, 240)  # [pixels] of a frame with plots


@dataclass(frozen=True, eq=False)
class Strip:
    picture: Image.Image
    span: tuple[float, float]  # [s]
    panels: tuple[tuple[float, float, float, float], ...]  # left, top, right, bottom [pixels]

    def at(self, t: float) -> Image.Image:
        """The strip at time `t`, with the later part of each curve faded."""
        picture = self.picture.copy()
        canvas = ImageDraw.Draw(picture, "RGBA")
        for left, top, right, bottom in self.panels:
            x = float(np.interp(t, self.span, (left, right)))
            canvas.rectangle((x, top, right, bottom - 1), (255, 255, 255, 140))
            canvas.line((x, top, x, bottom), "#1f2937", max(1, picture.height // 100))
        return picture


def draw_strip(
    result: Result, signals: Sequence[str] | None, span: tuple[float, float], size: tuple[int, int]
) -> Strip:
    """Return the strip for a frame of this size."""
    known = [signal.name for signal in next(iter(result.runs.values())).signals[1:]]
    names = list(signals or [name for name in result.featured if name in known][:3] or known[:3])
    for name in names:
        if name not in known:
            raise unknown("signal", name, known)
    if not 0 < len(names) <= _MOST_PLOTS:
        raise InputError(f"the strip has room for 1 to {_MOST_PLOTS} signals, not {len(names)}.")
    if size[0] < _SMALLEST[0] or size[1] < _SMALLEST[1]:
        raise InputError("plots need a size of at least {}x{}.".format(*_SMALLEST))
    width, height = size[0], round(0.28 * size[1])
    dpi = min(width / 9, height / 1.4)
    with style.house_style():
        figure = Legible((width / dpi, height / dpi), dpi, facecolor="white", layout="constrained")
        canvas = FigureCanvasAgg(figure)
        for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
            _plot(axes, result, name, span)
        canvas.draw()  # type: ignore[no-untyped-call]
    pixels = np.asarray(canvas.buffer_rgba())  # type: ignore[no-untyped-call]
    picture = Image.new("RGB", (width, height), "white")
    picture.paste(Image.fromarray(pixels))
    boxes = [axes.bbox for axes in figure.axes]
    panels = tuple((box.x0, len(pixels) - box.y1, box.x1, len(pixels) - box.y0) for box in boxes)
    return Strip(picture, span, panels)


def _plot(axes: Axes, result: Result, name: str, span: tuple[float, float]) -> None:
    lead = next(iter(result.runs.values()))
    sources = [(REFERENCE, lead, f"{name}_ref")] if f"{name}_ref" in lead else []
    trusted = len(sources) + 1
    sources += [(pen(plant), run, name) for plant, run in result.runs.items() if name in run]
    curves = []
    for _, run, column in sources:
        first, last = np.searchsorted(run.t, span)
        shown = slice(max(0, first - 1), last + 1)
        curves.append(thinned(run.t[shown], drawable(run[column][shown])))
    limits, _ = readable_range([values[:, None] for _, values in curves], trusted)
    si_unit = next(signal.unit for signal in lead.signals if signal.name == name)
    unit, factor = display_unit(si_unit, float(np.abs(limits).max()))
    for (line, _, _), (t, values) in zip(sources, curves, strict=True):
        axes.plot(t, factor * values, color=line.colour, lw=1.5, ls=(0, line.dashes))
    low, high = factor * limits[:, 0]
    margin = max(0.08 * (high - low), 1e-4 * abs(high)) or 1.0
    axes.set(xlim=span, ylim=(low - margin, high + margin))
    axes.set_title(f"{name.replace('_', ' ')} [{unit or '1'}]", loc="left", size=10, pad=3)
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:g} s")
    # A common factor or offset would be printed under the title, and be missed.
    axes.yaxis.set_major_formatter(lambda value, _: f"{round(value, 14) + 0:.7g}".replace("-", "−"))
    axes.locator_params(nbins=4)
    axes.tick_params(labelsize=9)
