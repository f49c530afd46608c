"""DC motors, position servos and electric thrusters under `[actuators]`, and `[battery]`."""

import math
from collections.abc import Iterable
from dataclasses import fields, replace

from cosim.base.section import Section
from cosim.base.signals import Reading
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.actuators import Motor, Switched, Thruster
from cosim.mechanism.elements.battery import Battery
from cosim.mechanism.elements.bus import Powered
from cosim.mechanism.elements.dc_motor import COLDEST, DCMotor
from cosim.mechanism.elements.electric_thruster import ElectricThruster
from cosim.mechanism.elements.element import Element
from cosim.mechanism.elements.servo import PositionServo
from cosim.scenario.toml.elements import read_element

_DELIVERY = ("delay", "rate_limit")  # read with the scenario's other imperfections


def _keys(kind: type[Element]) -> set[str]:
    return {field.name for field in fields(kind)} - {"name"}


def _is_electric(table: Section) -> bool:
    stated = set(table) & (_keys(DCMotor) - _keys(PositionServo))
    return bool(stated) or table.values.get("mode") == "voltage"


def released(tables: Section, mechanism: Mechanism) -> Mechanism:
    """A DC motor takes over a joint whose rate was held, and in mode "rate" keeps that rate."""
    joints = list(mechanism.joints)
    for index, joint in enumerate(joints):
        if joint.held_rate is not None and _is_electric(tables.table(joint.name)):
            joints[index] = replace(joint, held_rate=None)
    return replace(mechanism, joints=tuple(joints))


def read_drive(table: Section, old: Element, mechanism: Mechanism) -> Element | None:
    """What takes the place of an ideal actuator, if its table asks for more than that can do.

    `mechanism` still holds the rates that it was built with.
    """
    if isinstance(old, Thruster) and not isinstance(old, ElectricThruster):
        return _electric_thruster(table, old, mechanism)
    if not isinstance(old, Motor):
        return None
    modes = ("torque", "rate", "position", "voltage")
    electric = _is_electric(table)
    mode = table.choice("mode", modes, old.mode)
    if not electric and mode != "position":
        return None
    table.only([*_keys(DCMotor if electric else PositionServo), *_DELIVERY])
    inherited: dict[str, object] = {"name": old.name, "mode": mode}
    # A voltage asks for no torque, so a rating does not limit it.
    if old.limit < math.inf and mode != "voltage" and "voltage_kp" not in table:
        inherited["limit"] = old.limit
    if mode == "rate" and (held := mechanism.joint(old.name).held_rate) is not None:
        inherited["rate"] = held
    # So that a change of the supply's parameter leaves the motor the same.
    rated = ("no_load_speed", "stall_torque", "stall_current", "no_load_current")
    if "voltage" in table and any(key in table for key in rated):
        inherited["rated_voltage"] = table.number("voltage", "V", sign="positive")
    whole = Section(table.document, table.key, inherited | table.values)
    kind = DCMotor if electric else PositionServo
    drive = read_element(kind, whole, mechanism, _DELIVERY, joint=old.name)
    if not drive.input and (stated := [key for key in _DELIVERY if key in table]):
        raise table.error(stated[0], "a motor that keeps one rate has no command. Remove this.")
    return drive


def _electric_thruster(table: Section, old: Thruster, mechanism: Mechanism) -> Element | None:
    added = _keys(ElectricThruster) - _keys(Thruster)
    if type(old) is not Thruster or not set(table) & added:
        return None
    table.only([*added, "limit", "lag", *_DELIVERY])
    top = table.number("limit", "1", old.bounds[1], "positive")
    kept = {field.name: getattr(old, field.name) for field in fields(old)}
    kept["bounds"] = max(old.bounds[0], -top), top
    required = {"voltage": "V", "diameter": "m", "efficiency": "1"}
    kept |= {key: table.number(key, unit, sign="positive") for key, unit in required.items()}
    return read_element(ElectricThruster(**kept), table, mechanism, ["limit", *_DELIVERY])


def with_drives(top: Section, mechanism: Mechanism, drives: Iterable[Element]) -> Mechanism:
    """The mechanism with these for its actuators, and with the scenario's battery."""
    drives, table = list(drives), top.table("battery")
    others = [*mechanism.elements, *(drive for drive in drives if not drive.input)]
    if "battery" in top:
        table.only(_keys(Battery))
        others.append(read_element(Battery, table, mechanism))
    actuators = tuple(drive for drive in drives if drive.input)
    switches = [each.switch for each in drives if isinstance(each, Switched) and each.enable]
    others += [switch for switch in switches if switch not in actuators]
    mechanism = replace(mechanism, actuators=actuators, elements=tuple(others))
    if "battery" in top:
        powered = [element for element in mechanism.acting if isinstance(element, Powered)]
        if ideal := [a.name for a in actuators if a not in powered]:
            names = ", ".join(map(repr, ideal))
            table.warn(None, f"nothing is drawn from it for {names}. Give each a DC motor's keys.")
    return mechanism


def check_start(table: Section, mechanism: Mechanism, start: Reading) -> None:
    """Refuse a charge or a temperature under `[initial]` that cannot be meant."""
    for element in mechanism.acting:
        charge, heat = f"{element.label}_charge", f"{element.label}_temperature"
        if isinstance(element, Battery) and charge in table and not 0 <= start[charge] <= 1:
            raise table.error(charge, 'give the share that is left, from 0 to 1, or as "80 %".')
        if isinstance(element, DCMotor) and heat in table and start[heat] < COLDEST:
            raise table.error(heat, f'this is in K. For Celsius, write "{start[heat]:g} °C".')
