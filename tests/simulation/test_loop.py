import numpy as np
import pytest

import cosim
from cosim.scenario.toml.reader import load_scenario
from cosim.simulation.loop import Loop, simulate


def controlled(scenario, late, **overrides):
    source = f"""
import numpy as np
class Law:
    def command(self, t, y):
        return (0, 0) if t < 0.05 else {late}
"""
    path = scenario("[controller]\nuse = 'law.py:Law'", law=source)
    return cosim.run(path, plant="published", overrides=overrides)


@pytest.mark.parametrize(
    ("late", "detail"),
    [
        ("1 / 0", "ZeroDivisionError at law.py, line 5"),
        ("y.laen", "Did you mean 'lean'"),
        ("np.array([0, np.nan])", "nan for tilt_rate_command"),
        ("(float('inf'), 0)", "inf for drive_torque"),
        ("(1, 2, 3)", "in place of 2 numbers (drive_torque, tilt_rate_command)"),
        ("np.eye(2)", "in place of 2 numbers"),
        ("None", "in place of 2 numbers"),
        ("('1', '2')", "in place of 2 numbers"),
        ("(1j, 0)", "in place of 2 numbers"),
        ("{'drive_torq': 1}", "Did you mean 'drive_torque'"),
    ],
)
def test_a_controller_that_fails_ends_the_run_and_keeps_the_recording(scenario, late, detail):
    result = controlled(scenario, late)
    run = result.runs["published"]
    assert (run.stop.reason, run.stop.time, len(run.t)) == ("controller_error", 0.05, 11)
    assert detail in run.stop.detail
    assert not result.passed


@pytest.mark.parametrize("late", ["[9, 0]", "np.array([[9], [0]])", "{'drive_torque': 9}"])
def test_a_command_in_any_form_is_clipped_and_held(scenario, late):
    run = controlled(scenario, late).runs["published"]
    assert run["drive_torque"].tolist() == [0.0] * 10 + [3.0] * 11


def test_a_fall_ends_the_run_and_passes_only_if_expected(scenario):
    still = {"duration": 2, "initial.speed": 0, "parameters.flywheel_speed": 0}
    result = cosim.run(scenario(), overrides=still)
    run = result.runs["engine"]
    assert run.stop.reason == "fell"
    assert abs(run["lean"][-2]) < np.radians(45) < abs(run["lean"][-1])
    assert not result.passed
    assert cosim.run(scenario(), overrides=still | {"expect.engine.stop": "fell"}).passed


@pytest.mark.parametrize("plant", ["engine", "exact"])
def test_the_numbers_depend_on_neither_earlier_runs_nor_pauses(scenario, plant):
    loaded = load_scenario(scenario())
    whole = simulate(loaded, plant)
    loop = Loop(loaded, plant)
    while loop.stop is None:
        loop.advance(3)
    assert loop.finish().data.tobytes() == whole.data.tobytes()


def test_a_metric_that_the_run_never_reached_fails_its_check(scenario):
    more = "[path]\nshape = 'line'\nspeed = 4\nsettle = 5\n[expect.engine]\ntracking_max = 100"
    assert not cosim.run(scenario(more)).passed
