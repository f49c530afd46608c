"""Places robots for a run, with the forces of their first sample."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from cosim.plants.pybullet.clients import reusing_clients
from cosim.plants.pybullet.robot import EngineRobot
from cosim.plants.pybullet.world import written


def start_run(
    robots: Sequence[EngineRobot],
    place: Callable[[], None],
    advance: Callable[[], Sequence[EngineRobot]],
    touching: bool = False,
) -> None:
    """Forces exist only after a step, so the first come from trials, each of which spends a world.

    `place` puts the robots in a new world. `advance` steps it, and gives those that it sampled.
    `touching` is whether they may touch each other.
    """
    with reusing_clients(), _keeping_urdfs(robots):
        _start(robots, place, advance, touching)


@contextmanager
def _keeping_urdfs(robots: Sequence[EngineRobot]) -> Iterator[None]:
    with ExitStack() as stack:
        layouts = dict.fromkeys(robot.layout for robot in robots)
        urdfs = {layout: stack.enter_context(written(layout)) for layout in layouts}
        for robot in robots:
            robot.urdf = urdfs[robot.layout]
            stack.callback(setattr, robot, "urdf", None)
        yield


def _start(
    robots: Sequence[EngineRobot],
    place: Callable[[], None],
    advance: Callable[[], Sequence[EngineRobot]],
    touching: bool,
) -> None:
    first: dict[EngineRobot, list[float]] = {}
    if touching or any(robot.needs_trial for robot in robots):
        place()
        for robot in robots:
            robot.refuse_burial()
        due = robots
        while len(first) < len(robots):
            for robot in due:
                robot.begin_trial(math.inf)
            for robot in (due := advance()):
                first.setdefault(robot, robot.forces)
    if gauges := {robot: robot.gauge for robot in robots if robot.gauge}:
        place()
        watches = {robot: gauge.start_watcher(robot.resting) for robot, gauge in gauges.items()}
        due = robots
        while not all(gauge.has_start for gauge in gauges.values()):
            for robot in due:
                robot.begin_trial(0.0, watches.get(robot))
            due = advance()
    place()
    for robot, forces in first.items():
        robot.forces = forces
