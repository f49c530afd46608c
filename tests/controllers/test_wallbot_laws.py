import math

import numpy as np
import pytest

import cosim


def published(**overrides):
    overrides = {name.replace("__", "."): value for name, value in overrides.items()}
    return cosim.run("wallbot/figure8", plant="published", overrides=overrides).runs["published"]


def test_pd_plus_makes_the_error_a_critically_damped_oscillator():
    run = published(
        duration=1,
        path={"shape": "figure8", "period": 10, "ramp": 1},
        initial__x=0.02,
        controller__rate=5000,
        engine={"step": 0.0002},
    )
    expected = 0.02 * (1 + 10 * run.t) * np.exp(-10 * run.t)
    np.testing.assert_allclose(run["x"] - run["x_ref"], expected, atol=3e-5)
    np.testing.assert_allclose(run["y"], run["y_ref"], atol=3e-5)


def test_plain_pd_sags_until_its_gain_carries_the_weight():
    run = published(
        duration=3, path={"shape": "hold"}, initial__heading=-math.pi / 2, controller__use="pd"
    )
    assert run["y"][-1] == pytest.approx(-0.6 * 9.81 / (0.63 * 100), rel=1e-6)
