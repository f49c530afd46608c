"""Turns what PyBullet reports into a robot's measurements and diagnostics."""

from collections.abc import Sequence

import casadi as ca

from cosim.base.signals import ENERGY, Scalar
from cosim.mechanism.contact_signals import CONTACT_FORCE, contact_signals
from cosim.plants.pybullet.connection import bounces
from cosim.plants.pybullet.contacts import MomentumBalance
from cosim.plants.pybullet.drive import ElementSymbols
from cosim.plants.pybullet.energy_audit import Audit
from cosim.plants.pybullet.state import Reported
from cosim.robot.interface import Robot
from cosim.robot.measurements import continuous, measurement_column
from cosim.symbolic.expressions import Buffered, column, entries, traced_whole


class Sampler:
    """`function` takes what is fresh and what is carried, and gives what to carry on.

    That begins with the observation, the states, and the energy gained and allowed. `energy`,
    `size`, `gained`, `prescribed`, `contacts` and `momentum` are places in it.
    """

    def __init__(
        self,
        robot: Robot,
        symbols: ElementSymbols,
        abrupt: Sequence[str],
        step: float,
        period: float,
    ) -> None:
        mechanism = robot.mechanism
        # The symbols' states are those at the sample before; `states` are those of this one.
        reported = symbols.reported
        states = ca.SX.sym("z", symbols.states.numel())
        previous, effects = ca.SX.sym("y", len(robot.measurements)), symbols.effects(states)
        audit = Audit(mechanism, reported, symbols, abrupt, period)
        diagnostics = {ENERGY: audit.energy + effects.energy}
        diagnostics |= {signal: reported.efforts[c.joint] for c, _, signal in effects.held_rates}
        # A prescribed motion's effort, like a contact force, exists only after a step.
        held = enumerate(effects.held_rates, len(robot.measurements) + 1)
        self.prescribed = [place for place, (c, _, _) in held if c.position is not None]
        first = len(robot.measurements) + len(diagnostics)
        touching = contact_signals(mechanism)
        of_links = [signal for signal in touching if signal != CONTACT_FORCE]
        forces = ca.SX.sym("f", len(of_links))
        momentum = MomentumBalance(mechanism, reported.motion, audit.loads, period)
        diagnostics |= dict(zip(of_links, entries(forces), strict=True))
        self.has_total = CONTACT_FORCE in touching
        if self.has_total:
            diagnostics[CONTACT_FORCE] = momentum.force
            if bounces(mechanism):
                audit.allow_bounces(momentum.force * period, momentum.free_acceleration, step)
        self.contacts = slice(first, first + len(touching))
        frictions = {signal: ca.SX.sym("friction") for _, signal in effects.frictions.values()}
        diagnostics |= effects.outputs | frictions
        if effects.transmitted:
            # As the engine applies them, at mid-step: stiff teeth magnify half a step's lead.
            middle = ca.substitute(symbols.after(step / 2), symbols.states, states)
            applied = symbols.effects(middle).outputs
            diagnostics |= {signal: applied[signal] for signal in effects.transmitted}
        self.diagnostics = tuple(diagnostics)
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
        self.function = Buffered(
            [fresh, carried], [column([observed, states, remembered])]
        ).compile()
        self.energy, self.size = len(robot.measurements), observed.numel()
        self.gained = self.size + states.numel()
        after_ledger = self.gained + audit.ledger.numel()
        self.momentum = slice(after_ledger, after_ledger + 3)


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
