import pytest

import cosim
from cosim.scenario.toml.reader import load_scenario
from cosim.simulation import stepper as stepping
from cosim.simulation.stepper import Stepper
from cosim.workflows.live.session import Session

DELAYED = {"duration": 0.1, "actuators.drive.delay": 0.01}


def walk(stepper):
    rows = [(stepper.observed, stepper.sensed)]
    for _ in range(6):
        stepper.step([0.5, 0.1])
        rows.append((stepper.observed, stepper.sensed))
    return rows


@pytest.mark.parametrize("plant", [pytest.param("engine", marks=pytest.mark.slow), "exact"])
def test_a_reset_gives_the_run_of_a_scenario_with_that_start_and_seed(plant):
    stepper = Stepper(load_scenario("gyrobot/noisy", DELAYED), plant)
    first = walk(stepper)
    stepper.reset({"lean": "4 deg"}, seed=7)
    moved = walk(stepper)
    stated = load_scenario("gyrobot/noisy", DELAYED | {"initial.lean": "4 deg", "seed": 7})
    assert moved == walk(Stepper(stated, plant)) != first
    stepper.reset()
    assert walk(stepper) == first


def test_no_reset_builds_a_plant(scenario, monkeypatch):
    session = Session(load_scenario(scenario()), "exact")
    plant = cosim.open_plant(scenario(), plant="exact")
    monkeypatch.delattr(stepping, "build_plant")
    session.advance(5)
    session.reset()
    assert (session.time, len(next(iter(session.seats.values())).lead.rows(0))) == (0, 0)
    assert plant.reset({"lean": 0.1}).lean == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ({"laen": 0}, "Did you mean 'lean'"),
        ({"lean": "2 m"}, "start.lean"),
        ({"lean": 3}, "outside the range"),
        ([0.1], "Give a mapping"),
    ],
)
def test_a_bad_start_is_refused(scenario, start, message):
    with pytest.raises(cosim.InputError, match=message):
        cosim.open_plant(scenario(), plant="linear").reset(start)


@pytest.mark.parametrize(("last", "reason"), [("pass", "finished"), ("1 / 0", "controller_error")])
def test_every_controller_is_closed_once(scenario, tmp_path, last, reason):
    law = f"""
class Law:
    def __init__(self, gain: float = 1.0):
        self.gain = gain
    def command(self, t, y):
        return 0, 0
    def close(self):
        with open({str(tmp_path / "closed")!r}, "a") as file:
            print(self.gain, file=file)
        {last}
"""
    more = "[controller]\nuse = 'law.py:Law'\n[[changes]]\nat = 0.05\ncontroller.gain = 2"
    run = cosim.run(scenario(more, law=law), plant="linear").runs["linear"]
    assert (tmp_path / "closed").read_text().split() == ["1.0", "2.0"]
    assert (run.stop.reason, len(run.t)) == (reason, 21)
