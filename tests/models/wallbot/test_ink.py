import math

import numpy as np
import pytest

from cosim.analysis.sweeping import Specks
from cosim.models.wallbot.parameters import WallbotParameters
from cosim.models.wallbot.robot import Wallbot

P = WallbotParameters(ink_x=0.5, ink_y=-1.0)
AREA = 0.6 * 0.4


def share(x, y, z=0.0):
    x, y, z = np.broadcast_arrays(np.array(x, dtype=float), y, z)
    (ink,), t = Wallbot(P).decor(), np.arange(len(x), dtype=float)
    specks = Specks(ink)
    specks.sweep(ink, t, np.column_stack([x + 0.5, y - 1.0, z]))
    return specks.share(t)


def test_a_resting_eraser_wipes_its_own_disc():
    assert share([0, 0], 0) == pytest.approx(math.pi * 0.04**2 / AREA, abs=3e-4)


@pytest.mark.parametrize("samples", [2, 200])
@pytest.mark.parametrize(("y", "wiped"), [(0.0123, 0.08), (0.2, 0.04), (0.3, 0)])
def test_a_stroke_wipes_a_band_however_it_is_sampled(samples, y, wiped):
    assert share(np.linspace(-1, 1, samples), y)[-1] == pytest.approx(wiped / 0.4, abs=3e-4)


def test_going_over_it_again_adds_nothing():
    _, once, twice = share([-1, 1, -1], 0)
    assert twice == once > 0


def test_a_lifted_eraser_wipes_nothing():
    assert share([-1, 0, 1], 0, [0, 0.005, 0])[-1] == 0
