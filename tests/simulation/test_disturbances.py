import numpy as np
import pytest

import cosim
from cosim.scenario.imperfections import Channel, Fault, Imperfection

PUCK = """
import cosim
from cosim.robot.generic.robot import MechanismRobot
from cosim.mechanism.description import Mechanism
from cosim.mechanism.parts import Link
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.world import World

class Still(cosim.Equations):
    states = "x y z roll pitch heading vx vy vz wx wy wz".split()
    def derivative(self, x, u):
        return [x.vx, x.vy, x.vz] + [0] * 9
    def outputs(self, x, u):
        return {"speed": x.vx}

class Puck(MechanismRobot):
    def __init__(self, parameters=None):
        body = Link("body", Inertia.diagonal(2.0, (0.1, 0.1, 0.1)))
        super().__init__(Mechanism("puck", (body,), world=World("free", g=0)))
    def published(self):
        return Still()
"""


def puck(scenario, more):
    changes = {"robot": "puck.py:Puck", "initial": {}, "duration": 0.5}
    return cosim.compare(scenario(more, puck=PUCK), overrides=changes).runs


def test_a_push_between_samples_gives_every_plant_its_impulse(scenario):
    runs = puck(scenario, "[[pushes]]\nat = '13 ms'\nduration = '3 ms'\nforce = [0, '1 kN', 0]")
    assert len(runs) == 4
    for run in runs.values():
        assert run["vy"][2] == 0
        assert run["vy"][-1] == pytest.approx(1000 * 0.003 / 2.0, rel=1e-9)


def test_wind_drags_every_plant_towards_its_own_speed(scenario):
    for run in puck(scenario, "[wind]\nvelocity = [5, 0, 0]\ndrag = 0.4").values():
        relative = 1 / (1 / 5 + 0.4 / 2.0 * run.t)
        assert run["vx"] == pytest.approx(5 - relative, abs=3e-4)  # the engine's first-order step


@pytest.mark.parametrize(
    ("imperfection", "applied"),
    [
        (Imperfection(delay=0.2), [0, 0, 1, 2, 3]),
        (Imperfection(delay=0.125), [0, 0.75, 1.75, 2.75, 3.75]),
        (Imperfection(rate_limit=5), [0.5, 1, 1.5, 2, 2.5]),
        (Imperfection(faults=(Fault(0.2, 0.4, effectiveness=0.5),)), [1, 2, 1.5, 2, 5]),
        (Imperfection(faults=(Fault(0.2, 0.4, stuck=True),)), [1, 2, 2, 2, 5]),
    ],
)
def test_an_imperfection_shapes_a_ramp(imperfection, applied):
    channel = Channel(imperfection, 0.1, 0.0)
    assert [channel(tick, tick + 1.0) for tick in range(5)] == pytest.approx(applied)


def test_a_delay_reaches_the_plant_and_the_recording(scenario):
    more = "[controller]\nuse = 'law.py:Law'\n[actuators.tilt]\ndelay = '50 ms'"
    law = "class Law:\n    def command(self, t, y): return 0, 0.2"
    run = cosim.run(scenario(more, law=law), plant="published").runs["published"]
    assert run["tilt_rate_command_applied"].tolist() == [0.0] * 10 + [0.2] * 11
    assert np.flatnonzero(run["tilt"])[0] == 11


def test_a_start_inside_an_obstacle_is_refused(scenario):
    with pytest.raises(cosim.InputError, match=r"\.toml.* inside an obstacle"):
        cosim.run(scenario("[[obstacles]]\nshape = 'sphere'\nradius = 0.1\nposition = [0, 0, 0]"))
