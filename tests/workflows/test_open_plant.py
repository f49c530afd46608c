import runpy
from pathlib import Path

import numpy as np
import pytest

import cosim

EXAMPLES = Path(__file__).parents[2] / "examples/interop"


@pytest.mark.parametrize("plant", ["engine", "exact"])
def test_the_same_inputs_give_the_built_in_run(plant):
    changes = {"duration": 0.3, "pushes[0].at": 0.1, "actuators.tilt.delay": "10 ms"}
    run = cosim.run("gyrobot/push", plant=plant, overrides=changes).runs[plant]
    with cosim.open_plant("gyrobot/push", plant=plant, overrides=changes) as opened:
        commands = np.column_stack([run[signal.name] for signal in opened.inputs])[:-1]
        for _ in range(2):
            assert [opened.step(u).lean for u in commands] == run["lean"][1:].tolist()
            assert opened.reset().lean == run["lean"][0]


def test_a_bouncing_and_a_rolling_plant_do_not_touch_each_other():
    def heights(*names):
        plants = [cosim.open_plant(name) for name in names]
        rows = [[plant.step({}).z for plant in plants] for _ in range(600)]
        return np.transpose(rows).tolist()

    names = ("qball2/drop", "gyrobot/bumps")
    assert heights(*names) == [heights(name)[0] for name in names]


def test_a_fall_stops_the_plant_until_it_is_reset():
    plant = cosim.open_plant(
        "gyrobot/balance", overrides={"parameters.flywheel_speed": 0, "controller": {}}
    )
    with pytest.raises(cosim.PlantStopped, match="fell at"):
        while plant.t < 5:
            plant.step([0, 0])
    with pytest.raises(cosim.PlantStopped):
        plant.step([0, 0])
    plant.reset()
    with pytest.raises(cosim.InputError, match="in place of 2 numbers"):
        plant.step([0])


def test_the_example_rights_the_robot():
    assert abs(runpy.run_path(str(EXAMPLES / "own_loop.py"))["y"].lean) < 0.005


def test_the_controller_comes_reset_as_in_a_run(tmp_path):
    law = "class Law:\n def reset(self): self.u = [0.1, 0]\n def command(self, t, y): return self.u"
    (tmp_path / "law.py").write_text(law)
    changes = {"controller": {"use": f"{tmp_path}/law.py:Law"}}
    with cosim.open_plant("gyrobot/balance", plant="exact", overrides=changes) as plant:
        assert plant.controller().command(0.0, plant.read()) == [0.1, 0]
