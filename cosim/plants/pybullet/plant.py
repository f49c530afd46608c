"""The engine as a plant."""

from collections.abc import Sequence
from functools import partial

from cosim.base.signals import Reading
from cosim.plants.bullet import bullet
from cosim.plants.engine_settings import Solver
from cosim.plants.pybullet.connection import Connection
from cosim.plants.pybullet.contact_notes import ContactNotes
from cosim.plants.pybullet.contacts import Touch
from cosim.plants.pybullet.robot import EngineRobot
from cosim.plants.pybullet.start import start_run
from cosim.plants.pybullet.world import EngineWorld
from cosim.robot.interface import Robot


class EnginePlant:
    """PyBullet, moved only by contact and by the mechanism's declared elements."""

    def __init__(self, robot: Robot, period: float, solver: Solver) -> None:
        self._robot, self._solver = EngineRobot(robot, period, solver), solver
        self.diagnostics = self._robot.diagnostics
        self._world: EngineWorld | None = None

    def reset(self, start: Reading) -> None:
        start_run([self._robot], partial(self._place, start), self._step)

    def observe(self) -> list[float]:
        return self._robot.observe()

    def touches(self) -> list[Touch]:
        return self._robot.touches()

    def note_contacts(self) -> ContactNotes:
        return self._robot.note_contacts()

    def advance(self, inputs: Sequence[float]) -> None:
        if self._world is None:
            raise RuntimeError("reset the plant before stepping it")
        robot = self._robot
        self._world.connection.claim()
        robot.check_coming()
        robot.begin(inputs)
        self._step()
        robot.check_sample()

    def close(self) -> None:
        if self._world:
            self._world.close()
            self._world = None

    def _place(self, start: Reading) -> None:
        # A new world, because contact caches would carry one run into the next.
        self.close()
        robot = self._robot
        robot.enter(Connection([robot.mechanism], self._solver, shared=False), start)
        self._world = robot.world

    def _step(self) -> tuple[EngineRobot]:
        robot = self._robot
        step, client, watch = bullet.stepSimulation, robot.world.client, robot.watch
        for _ in robot.steps:
            step(client)
            if watch:
                watch()
        robot.sample()
        return (robot,)
