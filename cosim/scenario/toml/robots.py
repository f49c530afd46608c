"""A scenario's robot: its parameters, its actuators and where it starts."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from cosim.base.parameters import describe
from cosim.base.section import Section
from cosim.base.signals import Reading
from cosim.base.units import show
from cosim.control.plugins import read_plugin
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.actuators import Motor, Thruster
from cosim.mechanism.elements.element import Element
from cosim.robot.element_parameters import ElementParameters
from cosim.robot.generic.footing import loose_supports
from cosim.robot.generic.robot import MechanismRobot
from cosim.robot.interface import Robot
from cosim.robot.measurements import motion_of, prescribed_motions, starting_point
from cosim.robot.mounted import mounted
from cosim.scenario.toml.bodies import refuse_unknown_parameters, with_bodies
from cosim.scenario.toml.cad_body import with_cad
from cosim.scenario.toml.drives import check_start, read_drive, released, with_drives
from cosim.scenario.toml.elements import read_element, with_elements
from cosim.scenario.toml.fall_limit import with_fall_limits
from cosim.scenario.toml.fitted import with_fitted
from cosim.scenario.toml.imbalance import with_eccentric_rotors, with_imbalances
from cosim.scenario.toml.joints import stated_dampings, with_joint_laws
from cosim.scenario.toml.magnitudes import check_magnitudes
from cosim.scenario.toml.motions import with_motions
from cosim.scenario.toml.python_robot import read_robot_instance, read_robot_type, refuse_file_keys
from cosim.scenario.toml.scale import scaled_defaults
from cosim.scenario.toml.self_collision import with_self_collisions
from cosim.scenario.toml.urdf_robot import check_footing, names_urdf, read_urdf_robot

_VISIBLE = 1e-4  # [m, rad or per second]


def read_robots(top: Section, for_engine: bool = True) -> tuple[Robot, Robot]:
    """Return the nominal robot and the engine's, each in its default world."""
    kind: Callable[[Any], Robot]
    efforts: Mapping[str, float] = {}
    if isinstance(top.raw("robot"), Robot):
        kind, defaults = read_robot_instance(top)
    else:
        named, efforts = read_urdf_robot(top, for_engine) if names_urdf(top) else (_class(top), {})
        kind = named = with_cad(top, named) if "cad" in top else named
        defaults = named.Parameters()
    defaults = replace(defaults, **stated_dampings(top, defaults))
    stated, changes = top.table("parameters"), top.table("engine").table("parameters")
    nominal = _robot(top, kind, [stated], defaults, efforts)
    if names_urdf(top):
        check_footing(top, nominal.mechanism)
    return nominal, _robot(top, kind, [stated, changes], defaults, efforts) if changes else nominal


def _class(top: Section) -> type[Robot]:
    if top.holds_object("robot"):
        return read_robot_type(top)
    kind = read_plugin(top, "robot", "robots", reserved=list(top)).factory
    if not (isinstance(kind, type) and issubclass(kind, Robot)):
        raise top.error("robot", "this class is not a robot. Derive it from cosim.Robot.")
    refuse_file_keys(top)
    return kind


def _robot(
    top: Section,
    kind: Callable[[Any], Robot],
    changes: Sequence[Section],
    defaults: Any,
    efforts: Mapping[str, float],
) -> Robot:
    """`changes` are tables of parameters, of which the later wins."""
    defaults = scaled_defaults(changes, defaults)
    with changes[-1].at() if changes[-1] else top.at("robot"):
        robot = kind(replace(defaults, **_values(changes, defaults)))
        check_magnitudes(robot.mechanism)
    robot = with_bodies(changes, robot)
    renamed = robot.renamed if isinstance(robot, MechanismRobot) else {}
    if renamed:
        _follow_renaming(top, renamed)
        efforts = {renamed.get(name, name): limit for name, limit in efforts.items()}
    ideal = {a.name: type(a) for a in robot.mechanism.actuators if isinstance(a, Motor | Thruster)}
    mechanism = with_elements(top, robot.mechanism, renamed)
    with top.at("bushings" if "bushings" in top else "robot"):
        robot = mounted(robot, mechanism)
    mechanism = robot.mechanism
    mechanism = with_joint_laws(top, mechanism, renamed, defaults)
    table = top.table("actuators")
    actuators = _actuators(table, mechanism, efforts)
    mechanism = with_drives(top, released(table, mechanism), actuators)
    own = [a.name for a in mechanism.actuators if ideal.get(a.name) is type(a)]
    mechanism = with_imbalances(top, mechanism, renamed)
    mechanism = with_self_collisions(top, with_motions(top, mechanism, renamed))
    rated = [name for name in table if name in efforts and "limit" not in table.table(name)]
    named = {name for each in changes for name in each}
    numbers = ElementParameters(robot.replaced(mechanism=mechanism), own, rated, named)
    for each in changes:
        refuse_unknown_parameters(each, [p.name for p in describe(numbers.defaults())], robot)
    robot = numbers.applied(_values(changes, numbers.defaults()))
    robot = with_eccentric_rotors(top, robot)
    with top.at("elements" if "elements" in top else "robot"):
        for element in robot.mechanism.acting:
            element.check(mechanism.world)
        robot.check_signals()
    return with_fall_limits(top, with_fitted(top, robot))


def _values(tables: Sequence[Section], defaults: Any) -> dict[str, float]:
    """What the tables give for these parameters."""
    return {
        each.name: table.number(each.name, each.unit, sign=each.sign)
        for table in tables
        for each in describe(defaults)
        if each.name in table
    }


def _follow_renaming(top: Section, renamed: Mapping[str, str]) -> None:
    """Say what the joints are called. `[actuators]` can mean only a joint, so takes either name."""
    listed = ", ".join(f"{old!r} is called {new!r}" for old, new in renamed.items())
    top.warn("robot", f"since another signal has its name, joint {listed}.")
    table = top.table("actuators")
    for old, new in renamed.items():
        if old in table and new in table:
            raise table.error(old, f"this is the same joint as {new!r}. Remove one of the two.")
    tables = {renamed.get(name, name): table.values.pop(name) for name in table}
    table.values.update(tables)


def _actuators(
    table: Section, mechanism: Mechanism, efforts: Mapping[str, float]
) -> Iterable[Element]:
    actuators = {actuator.name: actuator for actuator in mechanism.actuators}
    joints = released(table, mechanism).movable_joints
    drivable = [joint.name for joint in joints if joint.held_rate is None]
    table.only(dict.fromkeys([*actuators, *drivable]), "actuator or joint")
    for name in table:
        motor = Motor(name=name, limit=efforts.get(name, math.inf))
        section, actuator = table.table(name), actuators.get(name, motor)
        lag = section.number("lag", "s", actuator.lag, "non-negative")
        if drive := read_drive(section, actuator, mechanism):
            actuators[name] = drive
        elif isinstance(actuator, Motor):
            section.only(["mode", "limit", "lag", "delay", "rate_limit"])
            mode = section.choice("mode", ("torque", "rate"), actuator.mode)
            unit = "N" if mechanism.joint(name).kind == "prismatic" else "N m"
            limit = section.number("limit", unit, actuator.limit, "positive")
            # A servo's lag is not its motor's.
            lag = lag if mode == actuator.mode or "lag" in section else 0.0
            actuators[name] = replace(actuator, mode=mode, limit=limit, lag=lag)
        elif not isinstance(actuator, Thruster):
            actuators[name] = read_element(actuator, section, mechanism, ["delay", "rate_limit"])
        else:
            section.only(["limit", "lag", "delay", "rate_limit"])
            top = section.number("limit", "1", actuator.bounds[1], "positive")
            actuators[name] = replace(
                actuator, lag=lag, bounds=(max(actuator.bounds[0], -top), top)
            )
    return actuators.values()


def read_initial(table: Section, robot: Robot) -> dict[str, float]:
    units = {signal.name: signal.unit for signal in robot.measurements}
    for name in (f"{a.name}_level" for a in robot.mechanism.actuators if not a.lag):
        if name in table and name not in units:
            table.warn(name, "ignored, since an actuator without lag has no level of its own.")
            del table.values[name]
    table.only([*robot.settable, *(level.name for level in robot.levels.values())], "signal")
    return {name: table.number(name, units[name]) for name in table}


def checked_start(table: Section, robot: Robot) -> Reading:
    """Return the first measurements, if the robot can be in that state."""
    initial = read_initial(table, robot)
    with table.at():
        start = starting_point(robot, initial)
    check_start(table, robot.mechanism, start)
    falls = {rule.signal: (rule.low, rule.high) for rule in robot.upright}
    names = start.keys()
    stops = {j.name: j.limits for j in robot.mechanism.joints if j.limits and j.name in names}
    for name, (low, high) in (*stops.items(), *falls.items()):
        # As typed, since an angle that is far out of range would wrap back into it.
        # A mechanism's joints do not wrap, and may have given way to a stop by their rounding.
        placed = isinstance(robot, MechanismRobot) and (name in stops or name not in falls)
        value = float(start[name]) if placed else initial.get(name, float(start[name]))
        if not low - 1e-12 <= value <= high + 1e-12:
            raise table.error(
                name,
                f"{value:.4g} is outside the range {low:.4g} to {high:.4g}. Start within "
                'it; a bare number is SI, so write degrees as "30 deg".',
            )
    if not all(math.isfinite(value) and abs(value) < 1e8 for value in start):
        raise table.error(None, "this state is too large to simulate. Use smaller values.")
    return start


def loose_at(robot: Robot, reading: Reading) -> str:
    """The wheels and skids that slip or are off the surface, as a phrase; or nothing."""
    if not isinstance(robot, MechanismRobot):
        return ""
    return ", ".join(loose_supports(robot.mechanism, motion_of(robot, robot.configure(reading))))


def warn_of_moved_start(table: Section, robot: Robot, start: Reading) -> None:
    """State where the start is not what was typed, or not zero where nothing was.

    The height, the rates and the mimic joints that were left out follow from the rest.
    """
    if not isinstance(robot, MechanismRobot) or table.document.is_unheeded:
        return
    mechanism, initial = robot.mechanism, read_initial(table, robot)
    unset = [joint.name for joint in mechanism.movable_joints if not joint.mimic]
    unset = [name for name in unset if all(m.joint != name for m in prescribed_motions(robot))]
    unset += ["roll", "pitch"] if mechanism.world.floating else []
    asked = dict.fromkeys(unset, 0.0) | initial
    moved = [
        f"{name} = {show(start[name], signal.unit, 6)} (not {show(initial[name], signal.unit, 6)})"
        if name in initial
        else f"{name} = {show(start[name], signal.unit)}"
        for signal in robot.signals
        if (name := signal.name) in asked and abs(start[name] - asked[name]) > _VISIBLE
    ]
    if moved:
        table.warn(
            None,
            f"to fit its stops, contacts and linkages, the robot starts with {', '.join(moved)}. "
            "Set other values under [initial] if that is not meant.",
        )
    if loose := loose_at(robot, start):
        table.warn(
            None,
            f"these values do not let every wheel roll, so the robot starts with {loose}. Only the "
            "engine and exact can start so. Set fewer values if that is not meant.",
        )
