import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import cumulative_trapezoid

from cosim.base.errors import InputError
from cosim.controllers.paths.board import Figure8, Hold, Wipe

SIZES = st.floats(0.2, 1.0)


@settings(max_examples=10)
@given(st.sampled_from([Figure8, Wipe]), SIZES, SIZES, st.floats(0.3, 5))
def test_velocity_and_acceleration_integrate_to_the_path_from_rest(shape, width, height, ramp):
    t = np.arange(0, 15, 2e-4)
    path = shape(width=width, height=height, ramp=ramp, x=0.3).sample(t)
    for axis in "xy":
        travel, gain = (cumulative_trapezoid(path[p + axis], t, initial=0) for p in "va")
        assert np.abs(path[axis] - path[axis][0] - travel).max() < 1e-6
        # The acceleration steps at each end of a half circle.
        assert np.abs(path[f"v{axis}"] - gain).max() < 3e-3


@pytest.mark.parametrize(("height", "end"), [(0.4, 0.3), (0.35, -0.3)])
def test_a_wipe_runs_from_the_top_left_and_stops_on_the_bottom_edge(height, end):
    path = Wipe(height=height, y=1.0).sample(np.array([0.0, 60.0]))
    assert path["x"] == pytest.approx([-0.3, end])
    assert path["y"] == pytest.approx([1 + height / 2, 1 - height / 2])
    assert not path["vx"].any()


def test_a_figure8_has_its_stated_size():
    path = Figure8().sample(np.arange(0, 31, 0.005))
    assert (np.ptp(path["x"]), np.ptp(path["y"])) == pytest.approx((1.4, 2.8))


def test_hold_stays_put():
    path = Hold(x=0.2, y=-1).sample(np.arange(3.0))
    assert {name: set(values) for name, values in path.items()} == {
        **{name: {0} for name in ("vx", "vy", "ax", "ay")},
        "x": {0.2},
        "y": {-1},
    }


def test_a_spacing_of_zero_is_refused():
    with pytest.raises(InputError, match="spacing"):
        Wipe(spacing=0)
