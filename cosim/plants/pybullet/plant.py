"""The engine as a plant."""

import math
from collections.abc import Callable, Sequence

import casadi as ca
import numpy as np

from cosim.base.errors import InputError
from cosim.base.signals import ENERGY, Reading, Scalar
from cosim.base.units import show
from cosim.mechanism.contact_signals import CONTACT_FORCE, contact_signals
from cosim.plants.engine_settings import Solver
from cosim.plants.protocol import Halt, TooCoarse
from cosim.plants.pybullet.contacts import Contacts, MomentumBalance, Touch
from cosim.plants.pybullet.drive import Drive
from cosim.plants.pybullet.energy_audit import Audit, allowance
from cosim.plants.pybullet.joint_constraints import add_armatures
from cosim.plants.pybullet.layout import lay_out
from cosim.plants.pybullet.load_gauge import LoadGauge
from cosim.plants.pybullet.sliding import Sliding
from cosim.plants.pybullet.speed_limits import GREATEST_TURN, Tunnelling, spin_too_fast
from cosim.plants.pybullet.state import Reported, read_state, set_start
from cosim.plants.pybullet.stops import arrester
from cosim.plants.pybullet.world import EngineWorld
from cosim.robot.interface import Robot
from cosim.robot.measurements import continuous, levels_at, measurement_column, motion_of, states_at
from cosim.symbolic.expressions import Buffered, column, entries, evaluate, packer, traced_whole

_BURIED = 1e-3  # [m] deeper than a collision margin


class EnginePlant:
    """PyBullet, moved only by contact and by the mechanism's declared elements."""

    def __init__(self, robot: Robot, period: float, solver: Solver) -> None:
        mechanism = robot.mechanism
        self._robot, self._solver, self._layout = robot, solver, lay_out(mechanism)
        self._drive = Drive(mechanism, self._layout, solver.step, period)
        self._world: EngineWorld | None = None
        self._period = period

        reported = self._drive.reported
        self._tunnelling = Tunnelling(mechanism, reported, solver.step, period) or None
        self._fastest_spin = GREATEST_TURN / solver.step
        # Its states are those at the sample before; `states` are those of this one.
        symbols = self._drive.symbols
        states = ca.SX.sym("z", symbols.states.numel())
        previous, effects = ca.SX.sym("y", len(robot.measurements)), symbols.effects(states)
        audit = Audit(mechanism, reported, symbols, self._drive.abrupt, period)
        diagnostics = {ENERGY: audit.energy + effects.energy}
        diagnostics |= {signal: reported.efforts[c.joint] for c, _, signal in effects.held_rates}
        # A prescribed motion's effort, like a contact force, exists only after a step.
        held = enumerate(effects.held_rates, len(robot.measurements) + 1)
        self._prescribed = [place for place, (c, _, _) in held if c.position is not None]
        self._contacts_start = len(robot.measurements) + len(diagnostics)
        touching = contact_signals(mechanism)
        of_links = [signal for signal in touching if signal != CONTACT_FORCE]
        forces = ca.SX.sym("f", len(of_links))
        momentum = MomentumBalance(mechanism, reported.motion, audit.loads, period)
        diagnostics |= dict(zip(of_links, entries(forces), strict=True))
        self._has_total = CONTACT_FORCE in touching
        if self._has_total:
            diagnostics[CONTACT_FORCE] = momentum.force
            if any(link.restitution for link in mechanism.links):
                audit.allow_bounces(
                    momentum.force * period, momentum.free_acceleration, solver.step
                )
        self._contacts_end = self._contacts_start + len(touching)
        frictions = {signal: ca.SX.sym("friction") for _, signal in effects.frictions.values()}
        diagnostics |= effects.outputs | frictions
        if effects.transmitted:
            # As the engine applies them, at mid-step: stiff teeth magnify half a step's lead.
            middle = ca.substitute(symbols.after(solver.step / 2), symbols.states, states)
            applied = symbols.effects(middle).outputs
            diagnostics |= {signal: applied[signal] for signal in effects.transmitted}
        self.diagnostics = (*diagnostics, *robot.loads)
        self._gauge = LoadGauge(robot, self._layout, solver.step, period) if robot.loads else None
        with traced_whole(robot):
            measured = measurement_column(
                robot, robot.measure(reported.motion), symbols.levels(states)
            )
        turned, turning = _turns(robot, reported, measured, period)
        observed = column([continuous(robot, measured, previous + turned), *diagnostics.values()])

        # What one sample hands to the next: the observation, the states, balances and turns.
        memory = column([audit.ledger, momentum.memory, *ca.symvar(turned)])
        remembered = column([audit.updated, momentum.updated, turning])
        carried = column([previous, ca.SX.sym("d", len(diagnostics)), symbols.states, memory])
        fresh = column(
            [
                reported.pose,
                reported.twist,
                reported.joints,
                forces,
                *frictions.values(),
                audit.abrupt_power,
                states,
                audit.worked,
                symbols.commands,
                symbols.outside,
            ]
        )
        self._sampler = Buffered(
            [fresh, carried], [column([observed, states, remembered])]
        ).compile()
        self._pack, self._fresh = packer(self._sampler.inputs[0])
        self._carried, self._updated = self._sampler.inputs[1].data, self._sampler.outputs[0].data
        self._energy, self._size = len(robot.measurements), observed.numel()
        self._gained = self._size + states.numel()
        self._driven = self._drive.carried.tolist
        # The observation, the states, and the energy gained and allowed: a list is quick to read.
        self._values: list[float] = [0.0] * (self._gained + 2)
        self._listed = self._sampler.outputs[0][: self._gained + 2].tolist

    def reset(self, start: Reading) -> None:
        first_contacts = self._first_contacts(start)
        if self._prescribed and not first_contacts:
            self._begin(start)
            self._step(self._resting_inputs(start), 0.0)
        first_efforts = {place: self._values[place] for place in self._prescribed}
        if self._gauge:
            self._begin(start)
            resting = self._resting_inputs(start)
            self._gauge.read_start(lambda watch: self._step(resting, 0.0, watch), resting)
        self._begin(start)
        self._values[self._contacts_start : self._contacts_end] = first_contacts
        for place, effort in first_efforts.items():
            self._values[place] = effort

    def _first_contacts(self, start: Reading) -> list[float]:
        """Contact forces exist only after a step, so the first come from a trial period."""
        if self._contacts_start == self._contacts_end:
            return []
        self._begin(start)
        if self._robot.mechanism.world.obstacles and (depth := self._contacts.depth()) > _BURIED:
            raise InputError(
                f"the robot starts {show(depth, 'm')} inside an obstacle or a bump. "
                "Change [[obstacles]] or [ground], or move the robot under [initial]."
            )
        self._step(self._resting_inputs(start), math.inf)
        return self._values[self._contacts_start : self._contacts_end]

    def _step(
        self, inputs: Sequence[float], contact_force: float, gauge: Callable[[], None] | None = None
    ) -> None:
        contacts, total = self._contacts, self._contacts_end - 1
        watch = contacts.watcher(contact_force)
        if gauge:
            watch = _both(watch, gauge) if watch else gauge
        if slide := self._sliding.watcher(contacts.touching):
            watch = _both(slide, watch) if watch else slide
        if arrest := self._arrest:
            watch = _both(watch, arrest) if watch else arrest
        self._sample(inputs, self._advance(self._state, inputs, watch))
        if self._has_total and (forces := contacts.spread(self._values[total])):
            self._values[self._contacts_start : total] = forces

    def _resting_inputs(self, start: Reading) -> list[float]:
        levels = evaluate(levels_at(self._robot, start)).tolist()
        return [*levels, *[0.0] * 3 * len(self._robot.mechanism.disturbances)]

    def _begin(self, start: Reading) -> None:
        # A new world, because contact caches would carry one run into the next.
        self.close()
        robot, mechanism = self._robot, self._robot.mechanism
        self._world = EngineWorld(mechanism, self._layout, self._solver)
        self._joints = list(self._world.joints.values())
        self._reach = self._world.reach(self._layout) if self._world.scenery.bounded else math.inf
        motion = motion_of(robot, robot.configure(start))
        set_start(self._world, self._layout, motion)
        self._world.self_contact.refuse_overlap()
        self._sliding = Sliding(
            mechanism, self._layout, self._world, self._solver.step, self._period
        )
        self._contacts = Contacts(mechanism, self._world, self._sliding)
        rates = {joint: evaluate(motion.rates[joint]).item() for joint in self._drive.armatures}
        add_armatures(self._world, self._drive.armatures, rates)
        self._advance = self._drive.attach(self._world)
        if self._gauge:
            self._gauge.attach(self._world, self._sliding, self._drive.carried)
        self._arrest = arrester(mechanism, self._drive.held, self._world, self._solver.step)
        if self._arrest:
            self._arrest()
        carried, gained = self._sampler.inputs[1], self._gained
        carried[:] = 0.0
        carried[: len(start)] = list(start)
        carried[self._size : gained] = evaluate(states_at(robot, start))
        self._drive.carried[:] = *carried[self._size : gained], 0.0, 0.0
        self._sample(self._resting_inputs(start), 0.0)
        carried[gained : gained + 2] = 0.0, allowance(mechanism, motion)
        self._values = carried[: gained + 2].tolist()
        if self._tunnelling:
            self._tunnelling.begin(self._state)

    def observe(self) -> list[float]:
        observed = self._values[: self._size]
        return observed + self._gauge.values if self._gauge else observed

    def touches(self) -> list[Touch]:
        return self._contacts.touches()

    def advance(self, inputs: Sequence[float]) -> None:
        if self._world is None:
            raise RuntimeError("reset the plant before stepping it")
        self._world.claim()
        self._earlier = self._state
        if (spin := math.hypot(*self._state[10:13])) > self._fastest_spin:
            raise spin_too_fast(self._layout, spin)
        if self._layout.pairs:
            self._world.self_contact.check_speed(self._solver.step, self._period)
        total = self._values[self._contacts_end - 1] if self._has_total else 0.0
        self._step(inputs, total, self._gauge.watcher(inputs) if self._gauge else None)
        values = self._values
        gained, allowed = values[-2], values[-1]
        if not -1e300 < values[self._energy] < 1e300:
            raise Halt("diverged", "its state is no longer finite; check the masses and inputs")
        if not gained <= allowed:
            raise TooCoarse(f"it gained {show(gained, 'J')} that nothing supplied{self._culprit()}")
        if self._tunnelling:
            self._tunnelling.check(self._state)

    def _culprit(self) -> str:
        """The joint whose rate grew most in the last period, as a phrase."""
        joints = self._layout.tree.joints
        if not joints:
            return f", as link {self._robot.mechanism.root!r} tumbled"
        changes = np.subtract(self._state[14::3], self._earlier[14::3])
        return f", as joint {joints[int(np.abs(changes).argmax())].name!r} moved too fast to follow"

    def close(self) -> None:
        if self._world:
            self._world.close()
            self._world = None

    def _sample(self, inputs: Sequence[float], abrupt_power: float) -> None:
        world = self._world
        assert world is not None
        robot, client = world.robot, world.client
        state = read_state(world, self._joints)
        if world.scenery.bounded:
            travel = math.hypot(*state[7:10]) * self._period
            far = abs(state[0]) + self._reach, abs(state[1]) + self._reach
            world.scenery.follow(robot, world.outer, travel, far)
        self._state: tuple[float, ...] = state
        forces = self._contacts.read()
        if self._drive.has_friction:
            forces = forces + self._drive.friction_efforts(client)
        self._pack(self._fresh, 0, *state, *forces, abrupt_power, *self._driven(), *inputs)
        self._sampler.run()
        self._carried[:] = self._updated
        self._values = self._listed()


def _both(first: Callable[[], None], second: Callable[[], None]) -> Callable[[], None]:
    def both() -> None:
        first()
        second()

    return both


def _turns(
    robot: Robot, reported: Reported, measured: Scalar, period: float
) -> tuple[Scalar, Scalar]:
    """How far the angles that wrap go in a period, which may be over half a turn.

    Gives a symbol or zero for each measurement, and the symbols' values for the coming period.
    """
    wraps = [signal.wraps for signal in robot.measurements]
    angles = column(value for value, turns in zip(entries(measured), wraps, strict=True) if turns)
    rates = entries(reported.rates_of(angles)) if any(wraps) else []
    # Near gimbal lock an angle is far quicker than the body, but only for an instant.
    fastest = 2 * ca.norm_2(reported.motion.link(robot.mechanism.root).angular_velocity)
    return (
        column(ca.SX.sym("turned") if turns else 0 for turns in wraps),
        column(ca.if_else(ca.fabs(rate) <= fastest, rate * period, 0) for rate in rates),
    )
