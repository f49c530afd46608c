import pytest

import cosim


@pytest.mark.slow
def test_the_fleet_needs_every_robot():
    result = cosim.run("gyrobot/fleet", plant="exact", overrides={"robots.d": None})
    assert [check.key for check in result.checks if not check.passed] == [
        "expect.exact.covered_final"
    ]
    # It leaves 3 of the 24 lanes, less what the neighbours' wider swaths reach of them.
    left = 3 * (2 * 0.24 - 0.255) / 5.76
    assert result.runs["exact"].metrics["covered_final"] == pytest.approx(1 - left, abs=0.006)
