"""The shipped studies take minutes, so each is tried on a model, or over a short run."""

import math

import pytest

import cosim

LAP = "gyrobot/fastest-lap"
# These need elements, which no published model has. tests/models/test_electric.py tries them.
ELECTRIC = ("gyrobot/smallest-tilt-motor", "qball2/flight-time", "wallbot/area-per-charge")
STUDIES = [name for name in cosim.catalogue().studies if name not in (LAP, *ELECTRIC)]


@pytest.mark.parametrize("name", STUDIES)
@pytest.mark.slow
def test_a_shipped_study_judges_its_designs(name):
    result = cosim.study(name, overrides={"plant": "published", "duration": 0.05}, jobs=1)
    assert result.counts["success"]
    assert "error" not in result.counts


@pytest.mark.slow
def test_the_fastest_lap_is_set_by_the_flywheels_momentum():
    search = {"variables.speed.highest": [3.8, 4.4], "variables.speed.tolerance": 0.1}
    result = cosim.study(
        LAP, overrides={"plant": "exact", "variables.torque.values": [0.6], **search}, jobs=1
    )
    fastest = max(row.values["speed"] for row in result.rows if row.outcome == "success")
    assert math.tau * 15 / fastest == pytest.approx(math.tau * 2.199 / 0.6, rel=0.03)
