"""Several robots in one PyBullet world."""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial

from cosim.base.errors import InputError
from cosim.base.signals import Reading, Signal
from cosim.mechanism.contact_signals import ROBOT_CONTACT_FORCE
from cosim.mechanism.ties import Tie, ends_on, signals_on
from cosim.plants.bullet import bullet
from cosim.plants.engine_settings import Solver
from cosim.plants.protocol import Halt
from cosim.plants.pybullet.connection import Connection
from cosim.plants.pybullet.contact_notes import ContactNotes
from cosim.plants.pybullet.contacts import Touch
from cosim.plants.pybullet.encounters import Encounters
from cosim.plants.pybullet.robot import EngineRobot
from cosim.plants.pybullet.start import start_run
from cosim.plants.pybullet.ties import Tethers
from cosim.robot.interface import Robot
from cosim.symbolic.structure import fingerprint


class EngineTeam:
    """Robots that share the surface and the obstacles, collide, and may be tied to each other.

    `periods` [s] are their sample intervals, each a whole number of beats. A robot's first Halt
    is reported, and it goes on under whatever inputs it is given. If it diverges, that is reported
    too, and it leaves the world.
    """

    def __init__(
        self,
        robots: Mapping[str, Robot],
        periods: Mapping[str, float],
        beat: float,
        solver: Solver,
        ties: Sequence[Tie] = (),
    ) -> None:
        _refuse_two_gravities(robots)
        self._solver, self._ties, self._steps = solver, ties, range(round(beat / solver.step))
        self._robots: dict[str, EngineRobot] = {}
        derived: dict[Hashable, EngineRobot] = {}
        for name, robot in robots.items():
            tied = tuple(end.link for end in ends_on(ties, name) if robot.loads)
            key = fingerprint((robot, periods[name], tied))
            if key not in derived:
                derived[key] = EngineRobot(robot, periods[name], solver, True, tied)
            self._robots[name] = derived[key].twin()
        self._names = {robot: name for name, robot in self._robots.items()}
        self._beats = {robot: round(robot.period / beat) for robot in self._names}
        self._tethers = Tethers(ties, self._robots) if ties else None
        self._connection: Connection | None = None
        self._due: list[EngineRobot] = []  # those whose sample interval begins

    def diagnostics(self, robot: str) -> Sequence[Signal]:
        own = self._robots[robot].diagnostics
        return (*own, ROBOT_CONTACT_FORCE, *signals_on(self._ties, robot))

    def reset(self, starts: Mapping[str, Reading]) -> None:
        start_run(list(self._names), partial(self._place, starts), self._beat, touching=True)

    def observe(self, robot: str) -> list[float]:
        each = self._robots[robot]
        return [*each.observe(), each.pressed, *self._pulls.get(each, ())]

    def touches(self, robot: str) -> list[Touch]:
        """Its points of contact in the latest step, those with other robots among them."""
        return self._robots[robot].touches()

    def note_contacts(self, robot: str) -> ContactNotes:
        return self._robots[robot].note_contacts()

    def hold(self, robot: str, inputs: Sequence[float]) -> None:
        self._inputs[self._robots[robot]] = inputs

    def advance(self) -> Mapping[str, Halt]:
        if self._connection is None:
            raise RuntimeError("reset the plant before stepping it")
        self._connection.claim()
        faults, names = self._faults, self._names
        for robot in self._due:
            try:
                robot.check_coming()
            except Halt as halt:
                faults.setdefault(names[robot], halt)
            robot.begin(self._inputs[robot])
        self._due = self._beat()
        halts: dict[str, Halt] = {}
        for robot in self._due:
            name = names[robot]
            try:
                robot.check_sample()
            except Halt as halt:
                faults.setdefault(name, halt)
                if halt.reason == "diverged":
                    halts[name] = halt
                    self._abandon(robot)
            if name in faults and name not in self._halted:
                self._halted.add(name)
                halts[name] = faults[name]
        return halts

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _place(self, starts: Mapping[str, Reading]) -> None:
        # A new world, because contact caches would carry one run into the next.
        self.close()
        mechanisms = [robot.mechanism for robot in self._names]
        self._connection = connection = Connection(mechanisms, self._solver, shared=True)
        for name, robot in self._robots.items():
            try:
                robot.enter(connection, starts[name])
            except InputError as error:
                raise InputError(f"robot {name!r}: {error}") from error
        self._encounters = Encounters(self._robots, self._solver.step)
        self._faults: dict[str, Halt] = self._encounters.lookout.too_fast
        self._halted: set[str] = set()
        self._driven = self._due = list(self._names)
        self._inputs: dict[EngineRobot, Sequence[float]] = {r: r.resting for r in self._names}
        self._tick = 0
        self._pulls: dict[EngineRobot, list[float]] = {}
        if self._tethers:
            self._tethers.attach()
            self._pulls = {r: self._tethers.signals(name) for r, name in self._names.items()}

    def _beat(self) -> list[EngineRobot]:
        """Step the world through one beat. Sample the robots whose intervals end, and give them."""
        connection, encounters, tethers = self._connection, self._encounters, self._tethers
        assert connection is not None
        step, client = bullet.stepSimulation, connection.client
        watches = [robot.watch for robot in self._driven if robot.watch]
        # Taking an item from a robot's steps applies its elements.
        for _ in zip(self._steps, *(robot.steps for robot in self._driven), strict=False):
            encounters.before_step()
            if tethers:
                tethers.before_step()
            connection.before_step(encounters.lookout.apart)
            step(client)
            encounters.after_step()
            if tethers:
                tethers.after_step()
            for watch in watches:
                watch()
        self._tick += 1
        sampled = [robot for robot in self._driven if not self._tick % self._beats[robot]]
        for robot in sampled:
            next(robot.steps, None)
            robot.sample()
            if tethers:
                self._pulls[robot] = tethers.signals(self._names[robot])
        return sampled

    def _abandon(self, robot: EngineRobot) -> None:
        """A robot whose state is not finite can be neither driven nor an obstacle."""
        self._driven = [each for each in self._driven if each is not robot]
        self._due = [each for each in self._due if each is not robot]
        world = robot.world
        for link in world.surfaces:
            bullet.setCollisionFilterGroupMask(world.robot, link, 0, 0, world.client)


def _refuse_two_gravities(robots: Mapping[str, Robot]) -> None:
    (first, world), *rest = ((name, robot.mechanism.world) for name, robot in robots.items())
    for name, other in rest:
        if other.gravity != world.gravity:
            raise InputError(
                f"robots {first!r} and {name!r} differ in their gravity or in which way is up, and "
                "the engine has one world for both. Give them the same world and gravity."
            )
