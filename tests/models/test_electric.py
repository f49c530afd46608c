"""The electrical versions of the built-in robots, and their studies, against statics."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy.integrate import quad

import cosim

pytestmark = pytest.mark.slow


def test_the_flywheel_spins_up_as_its_current_limit_allows():
    """I ω' = k i − b ω, where b takes the no-load current at the no-load speed."""
    run = cosim.run("gyrobot/spin-up", plant="exact", overrides={"duration": 2}).runs["exact"]
    drag, inertia = 0.025**2 * 0.4 / (24 - 0.3 * 0.4), 2.4 * 0.05**2 / 2
    final, first = 0.025 * 10 / drag, 3500 * math.tau / 60
    expected = final + (first - final) * np.exp(-drag * run.t / inertia)
    assert run["flywheel_rate"] + run["swing_rate"] == approx(expected, rel=1e-4)


def test_the_smallest_tilt_motor_stalls_at_the_turns_gyroscopic_torque():
    needed = 2.199 * 4.27 / 15 / 100 * 1e3  # [mN m] at the motor's shaft
    search = {"lowest": [0.93 * needed, 1.03 * needed], "tolerance": 1}
    changes = {f"variables.stall_torque.{key}": value for key, value in search.items()}
    changes |= {"plant": "exact", "variables.efficiency.values": [1.0]}
    result = cosim.study("gyrobot/smallest-tilt-motor", overrides=changes, jobs=1)
    rows = sorted(result.rows, key=lambda row: row.values["stall_torque"])
    assert [row.outcome for row in rows] == ["failure", "success"]


def test_the_flight_time_is_the_charge_over_the_current_of_hover():
    capacity = 100.0  # [A s], so that it is soon over
    changes = {"battery.capacity": capacity, "variables.payload.values": [0, 2], "set.duration": 9}
    result = cosim.study("qball2/flight-time", overrides=changes, jobs=1)
    assert result.counts == {"success": 2}
    for row in result.rows:
        thrust = (1.79 + row.values["payload"]) * 9.81 / 4
        power = 4 * thrust**1.5 / math.sqrt(2 * 1.225 * math.pi * 0.127**2) / 0.45

        def seconds(charge, power=power):
            unloaded = 10.5 + 2.1 * charge - 0.02 * 0.3
            volts = (unloaded + math.sqrt(unloaded**2 - 4 * 0.02 * power)) / 2
            return capacity / (power / volts + 0.3)

        life, fall = quad(seconds, 0, 1)[0], math.sqrt(2 * 0.7 / 9.81)
        assert row.finding.metrics["battery_life"] == approx(life, abs=0.011)
        assert row.finding.metrics["duration"] == approx(life + fall, abs=0.011)


def test_the_wiped_area_is_the_batterys_energy_over_that_of_one_rectangle():
    changes = {"plant": "exact", "variables.speed.values": [0.3]}
    (row,) = cosim.study("wallbot/area-per-charge", overrides=changes, jobs=1).rows
    assert row.outcome == "success"
    area = 0.24 / (0.5 - row.finding.metrics["battery_charge_final"])
    stored, taken = 7.7 * 0.5 * 3600, row.finding.metrics["battery_power_mean"] * 18
    assert area == approx(0.24 * stored / taken, rel=0.01)
    assert area == approx(203, rel=0.01)  # the engine's answer, which the manual gives
