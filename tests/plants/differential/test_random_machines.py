"""The engine, `exact` and MuJoCo agree on random machines, or cosim says why they do not.

COSIM_DIFFERENTIAL=2000 makes the slow target run that many.
"""

import os

import numpy as np
import pytest
from plants.differential.random_machines import PERIOD, Machine

import cosim
from cosim.scenario.toml.reader import load_scenario
from cosim.simulation.loop import Loop

QUICK, ALL = 8, int(os.environ.get("COSIM_DIFFERENTIAL", "60"))
# Shares of the range of the motion. A repair of rounded moments moves them by up to 0.5 %.
EXACT, REPAIRED, ENGINE = 1e-5, 5e-3, 0.02


def outcome(seed, folder):
    machine = Machine(seed, folder)
    path = machine.scenario()
    result = cosim.compare(path, models=["exact"], jobs=1)
    engine, exact = result.runs["engine"], result.runs["exact"]
    assert exact.stop.reason == "finished"
    if engine.stop.reason == "step_too_coarse":
        # Damping that acts within the engine's shortest step is past its limit.
        assert "the damping of joint" in engine.stop.detail
        assert machine.quickest_decay() < 1e-7
        return "too stiff for the engine"
    assert engine.stop.reason == "finished"
    peer = machine.in_mujoco(2 * round(PERIOD / engine.step))
    motion = max(machine.distance(peer, np.tile(row, (len(peer), 1))) for row in peer)
    allowed = (EXACT if machine.digits == 17 else REPAIRED) * motion
    assert machine.distance(exact.configuration, peer) < allowed
    gap = machine.distance(engine.configuration, peer)
    if gap < ENGINE * motion:
        return "shortened" if engine.step < 2.5e-4 else "agrees"
    # The cause must be the true one: the engine's step, so that a shorter one closes the gap.
    assert any("with no contact" in warning for warning in result.warnings)
    finer = cosim.run(path, overrides={"engine.step": engine.step / 8}).runs["engine"]
    assert machine.distance(finer.configuration, peer) < gap / 3
    return "flagged"


@pytest.mark.parametrize(
    "seed", [pytest.param(s, marks=[pytest.mark.slow] * (s >= QUICK)) for s in range(ALL)]
)
def test_a_random_machine(seed, tmp_path, record_property):
    record_property("outcome", outcome(seed, tmp_path))


@pytest.mark.slow
@pytest.mark.parametrize("seed", [570, 1325, 361])
def test_exact_passes_over_damping_of_nanoseconds(seed, tmp_path):
    machine = Machine(seed, tmp_path)
    assert machine.quickest_decay() < 1.1e-7
    loop = Loop(load_scenario(machine.scenario(), for_engine=False), "exact")
    loop.advance(10**6)
    assert loop.stop.reason == "finished"
    assert loop.stepper.plant.steps < 1500
    # MuJoCo's implicit method is of first order.
    peer = 2 * machine.in_mujoco(200, implicit=True) - machine.in_mujoco(100, implicit=True)
    motion = max(machine.distance(peer, np.tile(row, (len(peer), 1))) for row in peer)
    allowed = (EXACT if machine.digits == 17 else REPAIRED) * motion
    assert machine.distance(loop.finish().configuration, peer) < allowed
