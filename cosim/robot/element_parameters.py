"""The numbers of a robot's elements as parameters, named ELEMENT_KEY."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import Field, fields, make_dataclass, replace
from typing import Any, NamedTuple, cast

from cosim.base.parameters import Parameter, Provenance, identifier, parameter
from cosim.mechanism.effects import unit_of
from cosim.mechanism.elements.element import Element
from cosim.robot.interface import Robot

_ZERO_IF_ABSENT = ("kd", "voltage_kd", "rolling_resistance", "turning_friction")


class _Number(NamedTuple):
    element: Element
    field: Field[Any]
    axis: int | None  # within a vector
    value: float


class ElementParameters:
    """Those of `Mechanism.elements`, and of the actuators that are not among the robot's `own`.

    The robot's other elements get their numbers from its own parameters, which also win a name.
    The actuators in `rated` have their limit from the robot's file. A number that its element
    leaves out, as it may a limit, is a parameter only if it is among the `named`.
    """

    def __init__(
        self,
        robot: Robot,
        own: Collection[str],
        rated: Collection[str] = (),
        named: Collection[str] = (),
    ) -> None:
        self._robot, self._rated, mechanism = robot, rated, robot.mechanism
        taken = {field.name for field in fields(robot.parameters)}
        elements = (*(a for a in mechanism.actuators if a.name not in own), *mechanism.elements)
        self._numbers = {
            name: number
            for element in elements
            for name, number in _numbers(element)
            if name not in taken and (math.isfinite(number.value) or name in named)
        }
        self._class = type(robot.parameters)
        if self._numbers:
            added = [(name, float, self._declared(x)) for name, x in self._numbers.items()]
            self._class = make_dataclass("Parameters", added, bases=(self._class,), frozen=True)

    def defaults(self) -> Any:
        """The robot's parameters, followed by its elements'."""
        own = self._robot.parameters
        return self._class(**{f.name: getattr(own, f.name) for f in fields(own) if f.init})

    def applied(self, values: Mapping[str, float]) -> Robot:
        """The robot with these parameters, and with those in `values` changed."""
        if not self._numbers:
            return self._robot
        values = {name: value for name, value in values.items() if name in self._numbers}

        def changed(element: Element) -> Element:
            new: Any = element
            for name, value in values.items():
                if (number := self._numbers[name]).element is element:
                    key, whole = number.field.name, getattr(new, number.field.name)
                    if number.axis is not None:
                        whole = (*whole[: number.axis], value, *whole[number.axis + 1 :])
                    new = replace(new, **{key: value if number.axis is None else whole})
            return cast(Element, new)

        mechanism = self._robot.mechanism
        return self._robot.replaced(
            parameters=replace(self.defaults(), **values),
            element_parameters=tuple(self._numbers),
            mechanism=replace(
                mechanism,
                actuators=tuple(map(changed, mechanism.actuators)),
                elements=tuple(map(changed, mechanism.elements)),
            ),
        )

    def _is_files_friction(self, element: Element, value: float) -> bool:
        joints = self._robot.mechanism.joints
        return any(joint.name == element.name and 0 < joint.friction == value for joint in joints)

    def _declared(self, number: _Number) -> float:
        element, field, about = number.element, number.field, number.field.metadata
        origin: Provenance = "scenario"
        if (field.name == "limit" and element.name in self._rated) or (
            field.name == "dry_friction" and self._is_files_friction(element, number.value)
        ):
            origin = "derived"
        elif getattr(element, field.name) == field.default:
            origin = about.get("provenance", "assumed")
        unit = unit_of(self._robot.mechanism, getattr(element, "joint", None), about["unit"])
        meaning = about.get("meaning", f"the {field.name.replace('_', ' ')} of {element.label}")
        return parameter(number.value, unit, origin, meaning, about["sign"])


def absent_parameters(robot: Robot) -> list[Parameter]:
    """The numbers that its elements leave out. Each is infinite, unless it then acts as zero."""
    mechanism, listed = robot.mechanism, set(robot.element_parameters)
    return [
        Parameter(
            name,
            0.0 if field.name in _ZERO_IF_ABSENT else value,
            unit_of(mechanism, getattr(element, "joint", None), field.metadata["unit"]),
            "assumed",
            f"the {field.name.replace('_', ' ')} of {element.label}",
            field.metadata["sign"],
        )
        for each in (*mechanism.actuators, *mechanism.elements)
        if any(name in listed for name, _ in _numbers(each))
        for name, (element, field, _, value) in _numbers(each)
        if name not in listed and not math.isfinite(value)
    ]


def _numbers(element: Element) -> Iterator[tuple[str, _Number]]:
    for field in fields(element):
        if "unit" not in field.metadata:
            continue
        name, value = f"{identifier(element.label)}_{field.name}", getattr(element, field.name)
        if isinstance(value, int | float | None):
            yield name, _Number(element, field, None, math.inf if value is None else float(value))
        elif isinstance(value, tuple) and len(value) == 3:
            for axis, letter in enumerate("xyz"):
                yield f"{name}_{letter}", _Number(element, field, axis, float(value[axis]))
