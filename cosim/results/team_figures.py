"""A team's paths on one map. Call these within `style.house_style()`."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cosim.base.plotting import style
from cosim.base.plotting.curves import drawable, readable_range
from cosim.base.plotting.palette import REFERENCE, pen, robot_pen
from cosim.base.recording import Recording
from cosim.base.signals import Array
from cosim.results.outcome import Outcome

_MOST_POINTS = 24_000  # of all paths together


def map_figure(result: Outcome) -> Figure:
    figure, (axes,) = style.sheet(1, panel_height=5.2)
    draw_paths(axes, result)
    axes.set_title("On the wall" if result.mechanism.world.kind == "wall" else "From above")
    lead, *models = result.runs
    start = {"marker": "o", "color": style.INK, "markerfacecolor": "white", "linestyle": ""}
    more = {f"{lead}, a colour for each robot": {"color": style.MUTED}, "start": start}
    runs = [run for own in result.robots.values() for run in own.runs.values()]
    stopped = {str(n): run for n, run in enumerate(runs) if run.stop.reason != "finished"}
    if stopped:
        more["stopped early"] = style.stop_mark(style.MUTED)
    style.legend(figure, models, {}, reference=any("x_ref" in run for run in runs), more=more)
    return figure


def draw_paths(axes: Axes, result: Outcome) -> None:
    """The first plant's in each robot's colour, with its name at the start; the others thinly."""
    lead = next(iter(result.runs))
    most = _MOST_POINTS // (len(result.robots) * (len(result.runs) + 1))
    framed = []
    for number, (name, own) in enumerate(result.robots.items()):
        run, colour = own.runs[lead], robot_pen(number).colour
        if "x_ref" in run and "y_ref" in run:
            framed.append(_thinned(np.column_stack([run["x_ref"], run["y_ref"]]), most))
            axes.plot(*framed[-1].T, **style.stroke(REFERENCE), label="reference")
        for plant, each in own.runs.items():
            path = _thinned(_path(each), most)
            line: dict[str, Any] = {"color": colour, "linewidth": 1.8}
            if plant == lead:
                framed.append(path)
                axes.plot(*path[0], marker="o", color=colour, markerfacecolor="white", zorder=4)
                offset: dict[str, Any] = {"xytext": (5, 5), "textcoords": "offset points"}
                axes.annotate(name, path[0], color=colour, weight="bold", zorder=5, **offset)
            else:
                line = style.stroke(pen(plant)) | {"linewidth": 0.8}
            axes.plot(*path.T, **line, label=plant)
            if each.stop.reason != "finished":
                axes.plot(*path[-1], **style.stop_mark(str(line["color"])), zorder=4)
    # A model that diverges must not shrink the rest to a dot.
    limits, _ = readable_range(framed, trusted=len(framed))
    axes.ignore_existing_data_limits = True
    axes.update_datalim(limits)
    axes.set(xlabel="x [m]", ylabel="y [m]")
    axes.set_aspect("equal", adjustable="datalim")
    axes.autoscale_view()


def _path(run: Recording) -> Array:
    """A robot that does not measure its position is where its root link is."""
    if "x" in run and "y" in run:
        return np.column_stack([run["x"], run["y"]])
    return run.configuration[:, :2]


def _thinned(points: Array, most: int) -> Array:
    return drawable(points[np.unique(np.linspace(0, len(points) - 1, max(2, most)).astype(int))])
