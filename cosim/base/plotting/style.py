"""The look of the figures: sheets of panels, pens, marks and legends."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox

from cosim.base.plotting.legible import Legible
from cosim.base.plotting.palette import REFERENCE, Pen, pen
from cosim.base.plotting.run import Runs

INK, MUTED = "#1c2430", "#5b6675"
_WIDTH = 11.0  # [in]
_EVENT_MARKERS = {
    "slip": "o",
    "lift_off": "^",
    "impact": "v",
    "saturation": "s",
    "joint_stop": "D",
    "empty": "X",
    "fallback": "P",
}
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a signal may be named $a_b$
    "text.usetex": False,
    "text.color": INK,
    "font.size": 9.0,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "svg.fonttype": "none",
    "svg.hashsalt": "cosim",
    "savefig.bbox": None,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#aab2bd",
    "axes.labelcolor": INK,
    "axes.grid": True,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9.5,
    "axes.titleweight": "bold",
    "axes.titley": 1.03,
    "grid.color": "#e8ebf0",
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
}


@contextmanager
def house_style() -> Iterator[None]:
    """Make and save figures within this."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # Text stays text in the SVG, so it is the browser's fonts that need the glyph.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield


class Sheet(Legible):
    """A figure that keeps the house style wherever it is drawn, and needs no pyplot to show."""

    def draw(self, renderer: RendererBase) -> None:
        with house_style():  # ticks are made only now
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        written = io.BytesIO()
        self.savefig(written, format="png")
        return written.getvalue()


def sheet(panels: int, panel_height: float = 1.65) -> tuple[Figure, list[Axes]]:
    """Lay out panels in two columns. Margins that give way cost less than a layout engine."""
    columns = min(2, panels)
    rows = -(-panels // columns)
    left, right, above, below, legend = 0.85, 0.15, 0.36, 0.5, 0.45
    width, pitch = _WIDTH / columns, above + panel_height + below
    height = legend + rows * pitch
    figure = Sheet(figsize=(_WIDTH, height))
    axes = []
    for row, column in (divmod(panel, columns) for panel in range(panels)):
        x, y = column * width + left, (rows - 1 - row) * pitch + below
        box = (x / _WIDTH, y / height, (width - left - right) / _WIDTH, panel_height / height)
        cell = (column / columns, (y - below) / height, 1 / columns, pitch / height)
        axes.append(figure.add_panel(Bbox.from_bounds(*box), Bbox.from_bounds(*cell)))
    return figure, axes


def stroke(style: Pen) -> dict[str, Any]:
    """A solid line is wider, so that it shows from under the dashed ones that agree with it."""
    if style.dashes:
        return {"color": style.colour, "linewidth": 1.25, "linestyle": (0, style.dashes)}
    return {"color": style.colour, "linewidth": 2.8}


def stop_mark(colour: str) -> dict[str, Any]:
    return {"color": colour, "marker": "X", "markersize": 9, "markeredgecolor": "white", "ls": ""}


def remark(axes: Axes, text: str) -> None:
    axes.text(1, 1.05, text, transform=axes.transAxes, ha="right", size=8, color=MUTED)


def time_axis(axes: Axes, runs: Runs) -> None:
    """Span all the runs, and mark their events along the top and their early stops."""
    end = max(max(run.duration, run.stop.time) for run in runs.values()) or 1.0
    axes.set_xlim(0, 1.01 * end)
    axes.set_xlabel("t [s]")
    top: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "clip_on": False}
    level = 1.0
    for plant, run in runs.items():
        colour = pen(plant).colour
        for kind in dict.fromkeys(event.kind for event in run.events):
            spans = np.array([(e.start, e.end) for e in run.events if e.kind == kind])
            # Events closer than a marker is wide would only thicken the file.
            starts = spans[np.unique(np.round(spans[:, 0] / end * 100), return_index=True)[1], 0]
            spans = np.unique(np.round(spans / end * 500), axis=0) * end / 500
            bars = np.column_stack([spans, np.full(len(spans), np.nan)]).ravel()
            axes.plot(bars, np.full(len(bars), level), color=colour, lw=3, alpha=0.4, **top)
            axes.plot(starts, np.full(len(starts), level), **_event_mark(kind, colour), **top)
        level -= 0.045 if run.events else 0.0
        if run.stop.reason != "finished":
            axes.axvline(run.stop.time, color=colour, linewidth=0.8, alpha=0.7)
            axes.plot([run.stop.time], [0], **stop_mark(colour), zorder=5, **top)


def legend(
    figure: Figure,
    plants: Sequence[str],
    runs: Runs,
    reference: bool = False,
    more: Mapping[str, Mapping[str, Any]] | None = None,
) -> None:
    """Name the plants drawn, and the marks that `runs` put on the time axes."""
    entries: dict[str, Mapping[str, Any]] = {plant: stroke(pen(plant)) for plant in plants}
    if reference:
        entries["reference"] = stroke(REFERENCE)
    entries |= more or {}
    if any(run.stop.reason != "finished" for run in runs.values()):
        entries["stopped early"] = stop_mark(MUTED)
    for kind in dict.fromkeys(event.kind for run in runs.values() for event in run.events):
        entries[kind.replace("_", " ")] = _event_mark(kind, MUTED)
    figure.legend(
        [Line2D([], [], **style) for style in entries.values()],
        list(entries),
        loc="upper left",
        bbox_to_anchor=(0.068, 1.0),
        ncols=8,
        handlelength=2.8,
        columnspacing=1.4,
    )


def svg(figure: Figure) -> str:
    """Return an <svg> element. Matplotlib escapes the text in it."""
    written = io.StringIO()
    blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    figure.savefig(written, format="svg", metadata=blank, transparent=True)
    document = written.getvalue()
    return document[document.index("<svg") :]


def _event_mark(kind: str, colour: str) -> dict[str, Any]:
    return {"color": colour, "marker": _EVENT_MARKERS.get(kind, "*"), "markersize": 4, "ls": ""}
