"""One robot in the engine: what acts on it in a sample interval, and what is read from it."""

import math
from collections.abc import Callable, Iterator, Sequence
from copy import copy, deepcopy
from typing import Self, TypeAlias

import numpy as np

from cosim.base.errors import InputError
from cosim.base.signals import Reading
from cosim.base.units import show
from cosim.plants.engine_settings import Solver
from cosim.plants.protocol import Halt, TooCoarse
from cosim.plants.pybullet.connection import Connection
from cosim.plants.pybullet.contact_notes import ContactNotes
from cosim.plants.pybullet.contacts import Contacts, Touch
from cosim.plants.pybullet.derivation import Derivation, derive
from cosim.plants.pybullet.joint_constraints import add_armatures
from cosim.plants.pybullet.received import Received
from cosim.plants.pybullet.sliding import Sliding
from cosim.plants.pybullet.speed_limits import GREATEST_TURN, spin_too_fast
from cosim.plants.pybullet.state import read_state, set_start
from cosim.plants.pybullet.stops import arrester
from cosim.plants.pybullet.world import EngineWorld, Urdf
from cosim.robot.interface import Robot
from cosim.symbolic.expressions import packer

Watch: TypeAlias = Callable[[], None]

_BURIED = 1e-3  # [m] deeper than a collision margin


class EngineRobot:
    """It never steps the world, which it may share.

    After `begin`, whoever does takes one item of `steps` before each step and calls `watch` after
    it, then exhausts `steps` and calls `sample`. `tied` names the links that ties pull on.
    """

    world: EngineWorld
    urdf: Urdf | None = None  # of its layout, while one is kept for several worlds
    steps: Iterator[None]
    watch: Watch | None

    def __init__(
        self,
        robot: Robot,
        period: float,
        solver: Solver,
        in_team: bool = False,
        tied: Sequence[str] = (),
    ) -> None:
        self.mechanism, self._solver, self.period = robot.mechanism, solver, period
        self._fastest_spin = GREATEST_TURN / solver.step
        self._bind(derive(robot, solver.step, period, in_team, tuple(tied)))
        self.diagnostics = (*self._sampler.diagnostics, *robot.loads)

    def twin(self) -> Self:
        """An identical robot, even one with a user's code, without deriving anything again."""
        other = copy(self)
        other._bind(deepcopy(self._derivation, {id(self.layout): self.layout}))
        return other

    def _bind(self, derivation: Derivation) -> None:
        self._derivation = derivation
        self.layout, self._drive, self._sampler, self._tunnelling, self.gauge, _ = derivation
        sampler, function = self._sampler, self._sampler.function
        self._pack, self._fresh = packer(function.inputs[0])
        self._carried, self._updated = function.inputs[1].data, function.outputs[0].data
        self._run, self._driven = function.run, self._drive.carried.tolist
        self._size, self._energy = sampler.size, sampler.energy
        self._total = sampler.contacts.stop - 1 if sampler.has_total else 0
        # The observation, the states, and the energy gained and allowed: a list is quick to read.
        self._values: list[float] = [0.0] * (sampler.gained + 2)
        self._listed = function.outputs[0][: sampler.gained + 2].tolist
        # Contact forces and a prescribed motion's effort exist only after a step.
        self._stepped = [*range(sampler.size)[sampler.contacts], *sampler.prescribed]

    def enter(self, connection: Connection, start: Reading) -> None:
        """Take its place in a world that has not yet stepped."""
        mechanism, layout, drive = self.mechanism, self.layout, self._drive
        self.world = world = EngineWorld(mechanism, layout, self._solver, connection, self.urdf)
        self._joints = list(world.joints.values())
        self._reach = world.reach(layout) if world.scenery.bounded else math.inf
        placed, rates, states, levels, (allowance,) = self._derivation.start(list(start))
        set_start(world, placed)
        world.self_contact.refuse_overlap()
        self._sliding = Sliding(mechanism, layout, world, self._solver.step, self.period)
        self._contacts = Contacts(mechanism, world, self._sliding)
        self._notes: ContactNotes | None = None
        spins = dict(zip(drive.armatures, rates.tolist(), strict=True))
        add_armatures(world, drive.armatures, spins)
        self._period_of = drive.attach(world)
        self.received = Received(self._solver.step)
        self.pressed = 0.0  # [N] the mean normal force from other robots in the latest interval
        if self.gauge:
            self.gauge.attach(world, self._sliding, self.received, drive.carried)
        self._arrest = arrester(mechanism, drive.held, world, self._solver.step)
        if self._arrest:
            self._arrest()
        carried, gained = self._sampler.function.inputs[1], self._sampler.gained
        carried[:] = 0.0
        carried[: len(start)] = list(start)
        carried[self._size : gained] = states
        drive.carried[:] = *carried[self._size : gained], 0.0, 0.0
        self.resting = [*levels.tolist(), *[0.0] * 3 * len(mechanism.disturbances)]
        self._inputs: Sequence[float] = self.resting
        self._read()
        carried[gained : gained + 2] = 0.0, allowance
        self._values = carried[: gained + 2].tolist()
        if self._tunnelling:
            self._tunnelling.begin(self._state)

    def refuse_burial(self) -> None:
        if self.mechanism.world.obstacles and (depth := self._contacts.depth()) > _BURIED:
            raise InputError(
                f"the robot starts {show(depth, 'm')} inside an obstacle or a bump. "
                "Change [[obstacles]] or [ground], or move the robot under [initial]."
            )

    @property
    def needs_trial(self) -> bool:
        """Whether its first sample has `forces`."""
        return bool(self._stepped)

    @property
    def forces(self) -> list[float]:
        """Those of its diagnostics that exist only after a step."""
        return [self.pressed, *(self._values[place] for place in self._stepped)]

    @forces.setter
    def forces(self, values: Sequence[float]) -> None:
        self.pressed = values[0]
        for place, value in zip(self._stepped, values[1:], strict=True):
            self._values[place] = value

    def observe(self) -> list[float]:
        observed = self._values[: self._size]
        return observed + self.gauge.values if self.gauge else observed

    def touches(self) -> list[Touch]:
        return self._contacts.touches() + self.received.touches

    def note_contacts(self) -> ContactNotes:
        """Call it at the start of a run, to keep where its contacts are and how they push."""
        self._notes = ContactNotes(self.world.surfaces, self.period, self._solver.step)
        self._contacts.kept = []
        return self._notes

    def check_coming(self) -> None:
        """Raise TooCoarse if the step cannot follow the coming interval."""
        self._earlier = self._state
        if (spin := math.hypot(*self._state[10:13])) > self._fastest_spin:
            raise spin_too_fast(self.layout, spin)
        if self.layout.pairs:
            self.world.self_contact.check_speed(self._solver.step, self.period)

    def begin(self, inputs: Sequence[float]) -> None:
        total = self._values[self._total] if self._total else 0.0
        self._begin(inputs, total, self.gauge.watcher(inputs) if self.gauge else None)

    def begin_trial(self, contact_force: float, gauge: Watch | None = None) -> None:
        """An interval at rest, as if the total contact force [N] had just been `contact_force`."""
        self._begin(self.resting, contact_force, gauge)

    def _begin(self, inputs: Sequence[float], contact_force: float, gauge: Watch | None) -> None:
        watch = self._contacts.watcher(contact_force)
        if gauge:
            watch = _both(watch, gauge) if watch else gauge
        if slide := self._sliding.watcher(self._contacts.touching):
            watch = _both(slide, watch) if watch else slide
        if arrest := self._arrest:
            watch = _both(watch, arrest) if watch else arrest
        self._inputs, self.watch = inputs, watch
        self.steps = self._period_of(self._state, inputs)

    def sample(self) -> None:
        if self.pressed or self.received.any:
            self._credit()
        self._read()
        total = self._total
        if total and (forces := self._contacts.spread(self._values[total])):
            self._values[self._sampler.contacts.start : total] = forces
        if notes := self._notes:
            contacts = self._contacts
            notes.take(contacts.kept, contacts.scale, self.received.touches)
            contacts.kept = [] if notes.wants_next else None

    def check_sample(self) -> None:
        """Raise Halt if the interval that has just been sampled went wrong."""
        values = self._values
        gained, allowed = values[-2], values[-1]
        if not -1e300 < values[self._energy] < 1e300:
            raise Halt("diverged", "its state is no longer finite; check the masses and inputs")
        if not gained <= allowed:
            raise TooCoarse(f"it gained {show(gained, 'J')} that nothing supplied{self._culprit()}")
        if self._tunnelling:
            self._tunnelling.check(self._state)

    def _credit(self) -> None:
        """Tell the balances of momentum and energy what other robots and ties have done."""
        received = self.received
        self._sampler.function.inputs[1][self._sampler.momentum] += received.impulse
        self._drive.carried[-2:] += received.work, received.gross_work
        self.pressed = received.pressed / self.period
        received.restart()

    def _culprit(self) -> str:
        """The joint whose rate grew most in the last period, as a phrase."""
        joints = self.layout.tree.joints
        if not joints:
            return f", as link {self.mechanism.root!r} tumbled"
        changes = np.subtract(self._state[14::3], self._earlier[14::3])
        return f", as joint {joints[int(np.abs(changes).argmax())].name!r} moved too fast to follow"

    def _read(self) -> None:
        world, drive = self.world, self._drive
        state = read_state(world, self._joints)
        if world.scenery.bounded:
            travel = math.hypot(*state[7:10]) * self.period
            far = abs(state[0]) + self._reach, abs(state[1]) + self._reach
            world.scenery.follow(world.robot, world.outer, travel, far)
        self._state: tuple[float, ...] = state
        forces = self._contacts.read()
        if drive.has_friction:
            forces = forces + drive.friction_efforts(world.client)
        power, driven = drive.abrupt_power, self._driven()
        self._pack(self._fresh, 0, *state, *forces, power, *driven, *self._inputs)
        self._run()
        self._carried[:] = self._updated
        self._values = self._listed()


def _both(first: Watch, second: Watch) -> Watch:
    def both() -> None:
        first()
        second()

    return both
