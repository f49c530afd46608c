import made_up
import numpy as np
import pytest

from cosim.base.plotting.signals import signal_figure
from cosim.results import figures


def texts(axes):
    return [text.get_text() for text in axes.texts]


def test_signals_are_in_the_unit_on_the_axis_and_a_wild_model_is_named():
    result = made_up.ladder()
    (axes,) = signal_figure(result.runs, ["lean"]).axes
    assert axes.get_ylabel() == "[°]"
    assert axes.lines[0].get_ydata() == pytest.approx(np.degrees(result.runs["engine"]["lean"]))
    assert np.ptp(axes.get_ylim()) < 15
    assert texts(axes) == ["off the scale: linear"]


def test_an_engine_that_blew_up_does_not_set_the_scale():
    runs = [made_up.lap("engine", error=1e4, stop="step_too_coarse"), made_up.lap("exact")]
    (axes,) = signal_figure(made_up.result(runs).runs, ["lean"]).axes
    assert texts(axes) == ["off the scale: engine"]


def test_events_and_early_stops_are_marked_at_their_times():
    (axes,) = signal_figure(made_up.ladder().runs, ["lean"]).axes
    marks = {line.get_marker(): list(line.get_xdata()) for line in axes.lines}
    assert (marks["o"], marks["X"]) == ([0.2, 1.0], [2.0])


def test_a_gap_and_its_tolerance_share_the_unit_on_the_axis():
    result = made_up.result([made_up.lap("engine"), made_up.lap("exact", error=1e-3)])
    (axes,) = figures.gap_figure(result, ["position"]).axes
    gap, tolerance = axes.lines
    assert axes.get_ylabel() == "|gap| [mm]"
    assert (gap.get_ydata().max(), tolerance.get_ydata()[0]) == pytest.approx((4.0, 6.0))


def test_a_gap_of_zero_is_said_to_be_below_the_scale():
    (axes,) = figures.gap_figure(made_up.ladder(), ["heading"]).axes
    assert texts(axes) == ["below the scale: exact, published, linear"]


def test_the_path_has_one_scale_on_both_axes():
    axes = figures.path_figure(made_up.ladder()).axes[0]
    origin, corner = axes.transData.transform([(0, 0), (1, 1)])
    across, up = corner - origin
    assert across == pytest.approx(up)
