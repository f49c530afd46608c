"""A figure whose tick labels differ and stand apart, and whose labels are whole."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import Formatter, MaxNLocator, ScalarFormatter
from matplotlib.transforms import Bbox

_SMALLEST_FONT = 6.5  # [pt] below this, a label is broken into lines instead
_BREAK = "\u200b\n"  # told from a label's own line breaks by a space of no width


def tick_labels(values: Sequence[float]) -> list[str]:
    """With the fewest digits that put each within a hundredth of a step of its value."""
    if not len(values):
        return []
    largest = max(map(abs, values))
    step = float(np.diff(np.unique(values)).min(initial=largest or 1.0))
    values = [0.0 if abs(value) < 1e-6 * step else value for value in values]
    form = "f" if 1e-3 <= largest < 1e7 or not largest else "e"
    for digits in range(21):
        labels = [f"{value:.{digits}{form}}" for value in values]
        if all(abs(float(a) - b) <= 0.01 * step for a, b in zip(labels, values, strict=True)):
            break
    short = (text.replace("e+0", "e").replace("e+", "e").replace("e-0", "e-") for text in labels)
    return [text.replace("-", "−") if float(text) else "0" for text in short]


class _Distinct(Formatter):
    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:.6g}"

    def format_ticks(self, values: list[float]) -> list[str]:
        return tick_labels(values)


class Legible(Figure):
    """Labels are fitted as it is drawn, since only then are the ticks and the fonts known."""

    def __init__(self, *arguments: object, **options: object) -> None:
        super().__init__(*arguments, **options)  # type: ignore[arg-type]
        self._cells: dict[Axes, Bbox] = {}

    def add_panel(self, box: Bbox, cell: Bbox) -> Axes:
        """A panel that shrinks if its labels would leave `cell`. Both are shares of the figure."""
        axes = self.add_axes(box.bounds)
        self._cells[axes] = cell
        return axes

    def draw(self, renderer: RendererBase) -> None:
        panels = [axes for axes in self.axes if axes.axison and axes.get_visible()]
        for axes in panels:
            for axis in (axes.xaxis, axes.yaxis):
                if type(axis.get_major_formatter()) is ScalarFormatter:
                    axis.set_major_formatter(_Distinct())
        engine = self.get_layout_engine()
        for again in range(3 if engine else 1):  # the panels and their labels make room in turn
            if engine and again:
                engine.execute(self)
            for axes in panels:
                _fit(axes, self._cells.get(axes), renderer)
        super().draw(renderer)


def shown_ticks(axis: Axis) -> list[Text]:
    """The labels of the ticks that are in view."""
    low, high = sorted(axis.get_view_interval())
    slack = 1e-9 * (high - low)
    labels = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
    return [text for at, text in labels if low - slack <= at <= high + slack and text.get_text()]


def _fit(axes: Axes, cell: Bbox | None, renderer: RendererBase) -> None:
    """Without a cell, the figure's layout engine makes the room."""
    titles = [text for text in axes.get_children() if isinstance(text, Text) and text.get_text()]
    titles = [text for text in titles if text not in axes.texts]
    # Without a floor, broken labels and the layout engine would squeeze a panel to nothing.
    grid, least = axes.get_gridspec(), np.zeros(2)
    if grid:
        least = 0.5 * np.divide(axes.figure.bbox.size, (grid.ncols, grid.nrows))
    for _ in range(4):  # a panel that shrinks may get other ticks
        width, height = np.maximum(axes.bbox.size, least)
        for text in (*titles, axes.xaxis.label):
            _narrow(text, width, renderer)
        _narrow(axes.yaxis.label, height, renderer)
        across = _spread(axes.xaxis, renderer)
        if cell is None or not _make_room(axes, cell, across, titles, renderer):
            return


def _narrow(text: Text, room: float, renderer: RendererBase) -> None:
    def length() -> float:
        box = text.get_window_extent(renderer)
        return box.height if text.get_rotation() == 90 else box.width

    if not text.get_text() or (found := length()) <= room:
        return
    size = text.get_fontproperties().get_size_in_points()
    text.set_fontsize(max(min(size, _SMALLEST_FONT), 0.97 * size * room / found))
    whole, lines = text.get_text().replace(_BREAK, ""), 1
    while length() > room and lines < len(whole):
        lines += 1
        each = -(-len(whole) // lines)
        text.set_text(_BREAK.join(whole[at : at + each] for at in range(0, len(whole), each)))


def _spread(axis: Axis, renderer: RendererBase) -> list[Bbox]:
    """Use fewer numbers, or turn names upright, until no two touch. Return their boxes."""
    gap = renderer.points_to_pixels(4.0)
    while True:
        labels = shown_ticks(axis)
        boxes = sorted((text.get_window_extent(renderer) for text in labels), key=lambda b: b.x0)
        if all(left.x1 + gap <= right.x0 for left, right in pairwise(boxes)):
            return boxes
        if isinstance(locator := axis.get_major_locator(), MaxNLocator):
            for bins in range(len(labels) - 1, 0, -1):
                locator.set_params(nbins=bins, min_n_ticks=min(bins, 2))
                if len(shown_ticks(axis)) < len(labels):
                    break
            if len(shown_ticks(axis)) < len(labels):
                continue
        if labels[0].get_rotation() == 90:
            return boxes
        axis.set_tick_params(labelrotation=90)


def _make_room(
    axes: Axes, cell: Bbox, across: list[Bbox], titles: list[Text], renderer: RendererBase
) -> bool:
    """Shrink the panel, keeping its shape and so its scales. Return whether that was needed."""
    figure = axes.figure
    room, box = cell.transformed(figure.transSubfigure), axes.bbox
    up = [text.get_window_extent(renderer) for text in shown_ticks(axes.yaxis)]
    above = [text.get_window_extent(renderer) for text in titles]
    used = Bbox.union([box, *across, *up, *above])

    edge = figure.dpi / 72  # a point

    def beyond(axis: Axis) -> float:
        label = axis.label.get_window_extent(renderer)
        size = (label.height if axis is axes.xaxis else label.width) + axis.labelpad * edge
        return size if axis.label.get_text() else 0.0

    lacking = [
        room.x0 - min(used.x0, min([box.x0, *(b.x0 for b in up)]) - beyond(axes.yaxis)),
        room.y0 - (used.y0 - beyond(axes.xaxis)),
        used.x1 - room.x1,
        used.y1 - room.y1,
    ]
    if max(lacking) <= 0:
        return False
    left, below, right, over = (each + edge if each > 0 else 0.0 for each in lacking)
    share = max(0.3, min(1 - (left + right) / box.width, 1 - (below + over) / box.height))
    x, top = box.x0 + left, box.y1 - over
    shrunk = Bbox.from_extents(x, top - share * box.height, x + share * box.width, top)
    axes.set_position(shrunk.transformed(figure.transSubfigure.inverted()))
    return True
