"""What the races against a bare PyBullet loop share."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from measuring import Row, at_most, best_of

from cosim.plants.pybullet.layout import lay_out
from cosim.plants.pybullet.state import placement, set_start
from cosim.plants.pybullet.world import EngineWorld
from cosim.robot.measurements import motion_of
from cosim.scenario.scenario import BuiltScenario
from cosim.symbolic.expressions import evaluate
from cosim.workflows.verify.trials import finished

# Runs a controller in a world. Returns the CPU time, and the last x, y and perhaps z.
BareLoop: TypeAlias = Callable[[BuiltScenario, EngineWorld, Any], tuple[float, Sequence[float]]]

# Many short rounds, since a short one is more likely to meet a quiet moment.
ROUNDS = 8
# Steps between turns of the friction axes, as in cosim. Along an axle they are solved soonest.
TURNING = 500


def run_bare(loop: BareLoop, scenario: BuiltScenario) -> tuple[float, Sequence[float]]:
    """Give the loop the world and the controller that cosim would start with."""
    robot, layout = scenario.robot, lay_out(scenario.robot.mechanism)
    world = EngineWorld(robot.mechanism, layout, scenario.solver)
    motion = motion_of(robot, robot.configure(scenario.setup.start))
    set_start(world, evaluate(placement(layout, motion)))
    if world.scenery.bounded:
        # Otherwise each link would collide with both forms of the board, and slow the bare loop.
        world.scenery.follow(world.robot, world.surfaces, 0.0)
    assert scenario.controller
    controller = scenario.controller.build(setup=scenario.setup)
    if hasattr(controller, "reset"):
        controller.reset()
    try:
        return loop(scenario, world, controller)
    finally:
        world.close()


def race(
    scenario: BuiltScenario, loop: BareLoop, within: float, *others: Callable[[], float]
) -> list[float]:
    """The least CPU times of the bare loop, the engine and the others.

    The race is void unless the first two end `within` this distance [m] of each other.
    """
    run, (_, end) = finished(scenario, "engine"), run_bare(loop, scenario)
    apart = math.dist(end, [run[axis][-1] for axis in "xyz"[: len(end)]])
    if not apart <= within:
        raise RuntimeError(f"the bare loop ends {apart:g} m from cosim's")
    return best_of(ROUNDS, lambda: run_bare(loop, scenario)[0], timer(scenario, "engine"), *others)


def timer(scenario: BuiltScenario, plant: str) -> Callable[[], float]:
    return lambda: finished(scenario, plant).cpu_seconds


def against_bare(name: str, ratio: float, target: float) -> Row:
    return at_most(f"{name}: engine run's CPU time against a bare PyBullet loop", ratio, target)
