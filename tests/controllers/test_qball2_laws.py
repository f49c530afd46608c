import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cosim
from cosim.base.errors import InputError
from cosim.base.signals import reading_type
from cosim.controllers.paths.flight import Circle, FigureEight, Hover, Square, Steps

START = reading_type("xyz")([1.0, 2.0, 3.0])


def fly(name, overrides):
    return cosim.run(f"qball2/{name}", plant="exact", overrides=overrides).runs["exact"]


@pytest.mark.parametrize("law", ["pid", "lqr", "geometric"])
def test_each_law_recovers_from_a_throw_at_any_heading(law):
    throw = {"z": 3, "roll": 0.4, "pitch": -0.2, "heading": 2, "vx": 0.5, "yaw_rate": 1}
    changes = {"controller.use": law, "initial": throw, "path.shape": "steps", "duration": 12}
    run = fly("figure8", changes)
    assert run.stop.reason == "finished"
    assert run["tracking_error"].max() > 0.1
    assert run["tracking_error"][-1] < 0.02
    assert run["heading"][-1] == pytest.approx(2, abs=1e-3)


def test_the_lqrs_integrals_remove_the_offset_of_a_weak_rotor():
    run = fly("rotor-fault", {"controller.use": "lqr", "duration": 8})
    assert run["tracking_error"][-1] < 1e-3
    assert abs(run["heading"][-1]) < 1e-3


def test_the_feedforward_holds_a_fast_path_with_slow_rotors_at_any_heading():
    changes = {"path.period": 5, "duration": 5, "initial.heading": 1}
    run = fly("figure8", changes | {"parameters.rotor_bandwidth": 10})
    assert np.abs(run["roll"]).max() > 0.25
    assert run["tracking_error"].max() < 0.005


@settings(max_examples=15)
@given(st.sampled_from([Circle, FigureEight, Hover, Square]), st.floats(0.5, 3))
def test_a_path_leaves_from_rest_and_its_rates_are_its_derivatives(shape, size):
    t = np.arange(0, 8, 1e-3)
    path = shape(START, size).sample(t)
    for axis in "xyz":
        assert (path[axis][0], path[f"v{axis}"][0]) == pytest.approx((START[axis], 0))
        for value, rate in ((axis, f"v{axis}"), (f"v{axis}", f"a{axis}")):
            slope = np.gradient(path[value], t, edge_order=2)
            assert np.abs(slope - path[rate]).max() < 1e-4


def test_the_figure_eight_has_its_size_and_period():
    path = FigureEight(START).sample(np.linspace(0, 11, 2201))
    assert (np.ptp(path["x"]), np.ptp(path["y"])) == pytest.approx((2, 1), abs=1e-4)
    assert (path["x"][-1], path["y"][-1]) == pytest.approx((1, 2))


@pytest.mark.parametrize("points", [[1, 2, 3], [[1, 2]], "here", [[1, 2, "3 kg"]]])
def test_points_that_are_not_positions_are_refused(points):
    with pytest.raises(InputError):
        Steps(START, points)


def test_a_path_on_the_floor_is_refused():
    with pytest.raises(InputError, match="gives no z"):
        fly("figure8", {"path": {"shape": "line", "speed": 1}})


@pytest.mark.parametrize("law", ["lqr", "geometric"])
def test_a_lag_set_on_the_actuators_is_the_one_designed_for(law):
    lags = {f"actuators.{rotor}.lag": 0.2 for rotor in ("front", "back", "left", "right")}
    by_actuator, by_parameter = (
        fly("figure8", {"controller.use": law, "duration": 1} | changes)
        for changes in (lags, {"parameters.rotor_bandwidth": 5})
    )
    assert by_actuator["front_command"] == pytest.approx(by_parameter["front_command"], abs=1e-12)
