"""The share of the flywheel's shaking that the mount passes on, against the closed form."""

import math

import numpy as np
import pytest
from pytest import approx

import cosim

SPEED = 7000 * math.tau / 60
SHAKING = 2.4 * 6.3e-3 * SPEED  # [N] m e ω², where the grade is e ω
MOUNT = 40_000 + 60j * SPEED
TRANSMISSIBILITY = abs(MOUNT / (MOUNT - 2.45 * SPEED**2))


def transmitted(plant, **overrides):
    result = cosim.run("gyrobot/imbalance", plant=plant, overrides=overrides)
    run = result.runs[plant]
    late = run.t > run.t[-1] - 0.3
    waves = np.column_stack([np.cos(SPEED * run.t), np.sin(SPEED * run.t), np.ones_like(run.t)])
    parts = np.linalg.lstsq(waves[late], run["mount_force_z"][late])[0]
    return math.hypot(*parts[:2]) / SHAKING


@pytest.mark.slow
def test_the_mount_isolates_as_the_closed_form_says():
    assert transmitted("exact", duration=1.5) == approx(TRANSMISSIBILITY, rel=1e-6)
    coarse, fine = (transmitted("engine", **{"engine.step": h}) for h in (1.25e-4, 6.25e-5))
    assert 2 * fine - coarse == approx(TRANSMISSIBILITY, rel=1e-3)


@pytest.mark.slow
def test_the_linear_model_does_not_freeze_the_shaking_into_a_push():
    run = cosim.run("gyrobot/imbalance", plant="linear").runs["linear"]
    assert np.abs(run["x"]).max() < 1e-6
