"""What a scenario lets an operator turn, and how far."""

import math
from typing import Annotated, Any, NamedTuple, get_args, get_origin

from cosim.analysis.gaps import position_axes
from cosim.analysis.metrics import tracked_axes
from cosim.control.plugins import option_values
from cosim.scenario.scenario import BuiltScenario


class Knob(NamedTuple):
    """`place` is its place in an option that is a list. Values are in SI units."""

    name: str
    unit: str
    value: float
    low: float
    high: float
    place: int | None = None

    @property
    def label(self) -> str:
        name = self.name if self.place is None else f"{self.name} {self.place + 1}"
        return name if self.unit == "1" else f"{name} [{self.unit}]"


def gains(scenario: BuiltScenario) -> list[Knob]:
    """The controller's numeric options, from zero to four times their values."""
    knobs = []
    options = option_values(scenario.controller, scenario.robot) if scenario.controller else {}
    for name, (value, kind) in options.items():
        unit = get_args(kind)[1] if get_origin(kind) is Annotated else "1"
        listed = isinstance(value, list | tuple)
        numbers = list(value) if listed else [value]
        if kind is not int and all(map(_is_number, numbers)):
            for index, number in enumerate(numbers):
                low, high = sorted((0.0, 4 * number)) if number else (-1.0, 1.0)
                place = index if listed else None
                knobs.append(Knob(name, str(unit), float(number), low, high, place))
    return knobs


def set_points(scenario: BuiltScenario, size: float) -> list[Knob]:
    """Offsets of the path's position, or else of the featured signals. `size` is the robot's."""
    robot, reference = scenario.robot, scenario.setup.reference
    if scenario.controller is None:
        return []
    names = tracked_axes(robot, reference) or [*robot.featured, *position_axes(robot)]
    if robot.mechanism.wheels:
        names = [name for name in names if name != "z"]
    return [
        Knob(signal.name, signal.unit, 0.0, -reach, reach)
        for signal in robot.signals
        if signal.name in names
        for reach in [float(f"{3 * size:.1g}") if signal.unit == "m" else 1.0]
    ]


def inputs(scenario: BuiltScenario) -> list[Knob]:
    """Between the actuator's bounds; one that has none gets 10 of its unit either way."""
    robot = scenario.robot
    return [
        Knob(signal.name, signal.unit, min(max(0.0, low), high), low, high)
        for signal, actuator in zip(robot.inputs, robot.mechanism.actuators, strict=True)
        for low, high in [
            [b if math.isfinite(b) else math.copysign(10, b) for b in actuator.bounds]
        ]
    ]


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
