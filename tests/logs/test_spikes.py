import numpy as np
import pytest

from cosim.logs.spikes import angle_spikes, spikes

COUNT = 2000


def motions(random):
    t = np.cumsum(random.uniform(0.7, 1.3, COUNT)) / 200
    swing, phase = np.sin(random.uniform(1, 9) * t), (t * random.uniform(0.5, 3)) % 1
    since = (t - 4).clip(0)
    return t, {
        "swing": swing,
        "bounce": 4 * phase * (1 - phase),
        "its rate": 1 - 2 * phase,
        "steps": np.floor(3 * swing),
        "ringing": np.exp(-40 * since) * np.sin(200 * since),
        "rest": 0 * t,
        "coarse encoder": np.round(20 * swing + random.normal(0, 0.3, COUNT)) / 20,
        "flicker": 1.0 * (random.random(COUNT) < 0.01),
    }


@pytest.mark.parametrize("seed", range(10))
def test_real_motion_is_kept(seed):
    random = np.random.default_rng(seed)
    t, signals = motions(random)
    for name, x in signals.items():
        for noise in (0,) if name == "flicker" else (0, 1e-3, 0.05):
            assert not spikes(t, x + random.normal(0, noise, COUNT)).any(), (name, noise)
    kept = np.r_[:500, 600, 700:COUNT]
    assert not spikes(t[kept], signals["swing"][kept]).any()


@pytest.mark.parametrize("seed", range(10))
def test_planted_spikes_are_found_and_nothing_else(seed):
    random = np.random.default_rng(seed)
    t, signals = motions(random)
    rows = [0, 100, 300, 301, 500, 501, 502, 700, 702, 900, 905, COUNT - 1]
    x = signals["swing"] + random.normal(0, 1e-3, COUNT)
    x[rows] += random.choice([-1, 1], len(rows)) * random.uniform(0.2, 2, len(rows))
    x[[0, -1, 100]] = 99
    assert np.flatnonzero(spikes(t, x)).tolist() == rows


@pytest.mark.parametrize("size", [0.5, np.pi, 100])
def test_a_wrap_is_no_spike(size):
    t = np.arange(COUNT) / 200
    angle = np.pi + 5 * (t - 5).clip(0) ** 2 / 5 + np.random.default_rng(0).normal(0, 1e-3, COUNT)
    angle = (angle + np.pi) % (2 * np.pi) - np.pi
    angle[[400, 1500]] += size
    assert np.flatnonzero(angle_spikes(t, angle)).tolist() == [400, 1500]
