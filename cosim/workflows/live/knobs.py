"""What a scenario lets an operator turn, and how far."""

import math
from typing import Annotated, Any, NamedTuple, get_args, get_origin

import msgspec

from cosim.analysis.gaps import position_axes
from cosim.analysis.metrics import tracked_axes
from cosim.base.errors import InputError
from cosim.base.similarity import SCALED
from cosim.control.controller import Tunable
from cosim.control.plugins import option_values
from cosim.scenario.scenario import BuiltScenario


class Knob(NamedTuple):
    """`key` leads to its value: a signal, or an option and then its place in a list or table.

    Values are in SI units.
    """

    key: tuple[Any, ...]
    label: str
    value: float
    low: float
    high: float


def gains(scenario: BuiltScenario, controller: object) -> list[Knob]:
    """The numeric options, and those that the built `controller` lists as `tunable`."""
    options = option_values(scenario.controller, scenario.robot) if scenario.controller else {}
    found: dict[tuple[Any, ...], Knob] = {}
    for name, (value, kind) in options.items():
        unit, *meanings = _notes(kind) or ["1"]
        if kind is not int and _is_number(value):
            label = f"{name}: {meanings[0]}" if meanings else name
            found[name,] = _gain((name,), _with_unit(label, unit), value)
        elif isinstance(value, list | tuple) and all(map(_is_number, value)):
            for place, number in enumerate(value):
                entry = meanings[place] if len(meanings) == len(value) else place + 1
                label = _with_unit(f"{name} {entry}", unit)
                found[name, place] = _gain((name, place), label, number)
    for key, (value, unit, meaning) in _tunable(controller).items():
        label = f"{key[0]}: {meaning}" if len(key) == 1 else meaning
        found[key] = _gain(key, _with_unit(label, unit), value)
    return list(found.values())


def _tunable(controller: object) -> Tunable:
    try:
        return msgspec.convert(getattr(controller, "tunable", {}), Tunable)
    except msgspec.ValidationError as error:
        raise InputError(
            f"the controller's `tunable` cannot be read: {error}. Write it as "
            '{("option", "key"): (value, "unit", "meaning")}, with Python floats.'
        ) from None


def _notes(kind: Any) -> list[str]:
    """The unit and the meanings in an option's annotation, which may be optional."""
    for each in (kind, *get_args(kind)):
        if get_origin(each) is Annotated:
            return [n for n in get_args(each)[1:] if isinstance(n, str) and n is not SCALED]
    return []


def _gain(key: tuple[Any, ...], label: str, value: float) -> Knob:
    low, high = sorted((0.0, 4.0 * value)) if value else (-1.0, 1.0)
    return Knob(key, label, float(value), low, high)


def _with_unit(name: str, unit: str) -> str:
    return name if unit == "1" else f"{name} [{unit}]"


def set_points(scenario: BuiltScenario, size: float) -> list[Knob]:
    """Offsets of the path's position, or else of the featured signals. `size` is the robot's."""
    robot, reference = scenario.robot, scenario.setup.reference
    if scenario.controller is None:
        return []
    names = tracked_axes(robot, reference) or [*robot.featured, *position_axes(robot)]
    if robot.mechanism.wheels:
        names = [name for name in names if name != "z"]
    return [
        Knob((signal.name,), _with_unit(signal.name, signal.unit), 0.0, -reach, reach)
        for signal in robot.signals
        if signal.name in names
        for reach in [float(f"{3 * size:.1g}") if signal.unit == "m" else 1.0]
    ]


def inputs(scenario: BuiltScenario) -> list[Knob]:
    """Between the actuator's bounds; one that has none gets 10 of its unit either way."""
    robot = scenario.robot
    return [
        Knob(
            (signal.name,),
            _with_unit(signal.name, signal.unit),
            min(max(0.0, low), high),
            low,
            high,
        )
        for signal, actuator in zip(robot.inputs, robot.mechanism.actuators, strict=True)
        for low, high in [
            [b if math.isfinite(b) else math.copysign(10, b) for b in actuator.bounds]
        ]
    ]


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
