from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg

from cosim.base.plotting import style
from cosim.base.plotting.curves import usual_range
from cosim.base.plotting.legible import Legible, shown_ticks, tick_labels
from cosim.base.units import show

seeded = settings(max_examples=100, derandomize=True, deadline=None, database=None)


@seeded
@given(st.integers(-(10**9), 10**9), st.sampled_from([1, 2, 2.5, 5]), st.integers(-15, 12))
def test_ticks_read_back_as_their_values(first, step, power):
    values = [(first + n) * step * 10.0**power for n in range(6)]
    read = [float(label.replace("−", "-")) for label in tick_labels(values)]
    assert read == pytest.approx(values, rel=0, abs=0.011 * step * 10.0**power)


def test_ticks_have_no_more_digits_than_they_need():
    assert tick_labels([0.0435, 0.044, 0.0445]) == ["0.0435", "0.0440", "0.0445"]
    assert tick_labels([-2e-9, 1e-25, 2e-9]) == ["−2e−9", "0", "2e−9"]


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 9))]
)
def test_labels_are_whole_and_apart_whatever_the_numbers_and_names(seed):
    random = np.random.default_rng(seed)

    def numbers():
        middle = random.normal() * 10.0 ** random.integers(-12, 12)
        return middle * (1 + np.array([0, 10.0 ** random.integers(-11, 2)]))

    def name():
        return "left_wheel_" * random.integers(1, 10) + "[N m]"

    with style.house_style():
        figure, panels = style.sheet(3)
        if seed % 3 == 2:
            figure = Legible(figsize=(7, 2.5), layout="constrained")
            panels = figure.subplots(1, 2)
        for axes in panels:
            axes.plot(numbers(), numbers())
            axes.set(title=name(), xlabel=name(), ylabel=name())
        if len(panels) == 3:
            panels[2].clear()
            panels[2].plot([f"revision_{n}.urdf" for n in range(9)], range(9))
        (canvas := FigureCanvasAgg(figure)).draw()
    renderer = canvas.get_renderer()
    for axes in panels:
        titles = [text for text in axes.get_children() if hasattr(text, "get_text")]
        ticks = [shown_ticks(axes.xaxis), shown_ticks(axes.yaxis)]
        texts = (*titles, axes.xaxis.label, axes.yaxis.label, *ticks[0], *ticks[1])
        for text in (text for text in texts if text.get_text()):
            box = text.get_window_extent(renderer)
            assert figure.bbox.padded(0.5).contains(*box.p0), text
            assert figure.bbox.padded(0.5).contains(*box.p1), text
            assert not any(box.overlaps(other.bbox) for other in panels if other is not axes), text
        for labels in ticks:
            assert len({text.get_text() for text in labels}) == len(labels) > 0
            boxes = [text.get_window_extent(renderer) for text in labels]
            assert not any(one.overlaps(other) for one, other in pairwise(boxes))


@seeded
@given(st.lists(st.floats(1, 2), min_size=2, max_size=30), st.floats(1e3, 1e30), st.booleans())
def test_one_wild_value_leaves_the_scale_to_the_rest(usual, wild, trusted):
    values = np.array([*usual, wild])
    split = len(values) - (not trusted)
    assert usual_range(values[:split], values[split:]) == (min(usual), max(usual))


def test_a_gap_keeps_three_digits():
    assert (show(0.00275, "m"), show(2.75, "m", like=0.001)) == ("2.75 mm", "2750 mm")
