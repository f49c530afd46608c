"""`[[pushes]]`, `[wind]`, `[[faults]]`, and the actuators' delays and rate limits."""

import math

from cosim.base.section import Section
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.actuators import Switch
from cosim.mechanism.elements.disturbances import Push, Wind
from cosim.mechanism.pose import Vector
from cosim.robot.interface import Robot, is_servo
from cosim.scenario.disturbance_schedule import Spell
from cosim.scenario.imperfections import Fault, Imperfection


def read_spells(top: Section, mechanism: Mechanism, duration: float) -> tuple[Spell, ...]:
    spells = []
    for table in top.tables("pushes"):
        table.only(["at", "duration", "force", "link", "point"])
        table.raw("duration")
        link, point = _where(table, mechanism)
        push = Push(link=link, point=point)
        spells.append(Spell(push, table.vector("force", "N"), *_when(table, duration)))
    if table := top.table("wind"):
        table.only(["at", "duration", "rise", "velocity", "drag", "link", "point"])
        link, point = _where(table, mechanism)
        wind = Wind(link=link, point=point, drag=table.number("drag", "kg/m", sign="positive"))
        rise = table.number("rise", "s", 0.0, "non-negative")
        spells.append(Spell(wind, table.vector("velocity", "m/s"), *_when(table, duration), rise))
    return tuple(spells)


def read_imperfections(top: Section, robot: Robot, duration: float) -> dict[int, Imperfection]:
    """By the actuator's place among the inputs; a perfect one is left out."""
    names = [actuator.name for actuator in robot.mechanism.actuators]
    faults: dict[str, list[Fault]] = {name: [] for name in names}
    for table in top.tables("faults"):
        table.only(["actuator", "at", "duration", "effectiveness", "stuck"])
        stuck = table.flag("stuck", False)
        share = table.number("effectiveness", "1", 1.0 if stuck else None, "non-negative")
        if share > 1 or (stuck and "effectiveness" in table):
            raise table.error("effectiveness", "give a share from 0 to 1, or else stuck = true.")
        name = table.choice("actuator", names)
        if is_servo(robot.mechanism.actuators[names.index(name)]):
            table.warn(None, f"{name} is a rate servo: the fault changes its rate, not its torque.")
        faults[name].append(Fault(*_when(table, duration), share, stuck))
    found = {}
    for index, (name, signal) in enumerate(zip(names, robot.inputs, strict=True)):
        # A switch's command travels with its drive's, so is as late.
        is_switch = isinstance(actuator := robot.mechanism.actuators[index], Switch)
        table = top.table("actuators").table(actuator.label if is_switch else name)
        delay = table.number("delay", "s", 0.0, "non-negative")
        if delay > duration:
            raise table.error("delay", f'{delay:g} s outlasts the run. For ms, write "20 ms".')
        rate_limit = math.inf
        if not is_switch:
            rate_limit = table.number("rate_limit", f"{signal.unit}/s", math.inf, "positive")
        found[index] = Imperfection(delay, rate_limit, tuple(faults[name]))
    return {index: each for index, each in found.items() if each != Imperfection()}


def _where(table: Section, mechanism: Mechanism) -> tuple[str, Vector]:
    """By default, the root link's centre of mass."""
    link = table.choice("link", (link.name for link in mechanism.links), mechanism.root)
    on_base = all(joint.child != link for joint in mechanism.joints)
    if on_base and not mechanism.world.floating:
        raise table.error("link", f"{link!r} is fixed to the world. Name a link that can move.")
    return link, table.vector("point", "m", mechanism.link(link).inertia.com)


def _when(table: Section, duration: float) -> tuple[float, float]:
    start = table.number("at", "s", 0.0, "non-negative")
    if start >= duration:
        table.warn("at", f"{start:g} s is after the end of the run, so this has no effect.")
    return start, start + table.number("duration", "s", math.inf, "positive")
