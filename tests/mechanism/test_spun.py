import numpy as np
import pytest

from cosim.mechanism.inertia import Inertia
from cosim.mechanism.pose import ORIGIN, Pose


def test_a_spun_body_is_the_sum_of_its_shares_round_the_axis():
    body = Inertia(3.0, np.diag([0.3, 0.6, 0.75]), Pose.from_rpy((0.1, 0.2, 0.3), (0.4, 0.5, 0.6)))
    third = Inertia(1.0, body.tensor / 3, body.frame)
    turns = (Pose.from_rpy(rpy=(0, k * np.pi * 2 / 3, 0)) for k in range(3))
    whole, spun = sum(map(third.moved, turns), Inertia()), body.spun(ORIGIN, (0, 1, 0))
    assert spun.com == pytest.approx(whole.com, abs=1e-12)
    assert spun.central == pytest.approx(whole.central, abs=1e-12)
