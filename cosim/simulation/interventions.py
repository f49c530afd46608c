"""What a scenario does to its robot, as events. They are causes, and the same on every plant."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from cosim.base.recording import Event
from cosim.base.signals import Signal
from cosim.base.units import show
from cosim.control.plugins import Plugin, option_values
from cosim.mechanism.elements.disturbances import Wind
from cosim.mechanism.pose import Vector
from cosim.scenario.scenario import BuiltScenario


def interventions(scenario: BuiltScenario, end: float) -> list[Event]:
    """Those that begin before `end` [s], cut off there, in order of time."""
    found = (*_disturbances(scenario), *_faults(scenario), *_changes(scenario))
    begun = (e for e in found if e.start < end - 1e-9)
    cut = (Event(e.kind, e.subject, e.start, min(e.end, end), e.detail) for e in begun)
    return sorted(cut, key=lambda event: event.start)


def _disturbances(scenario: BuiltScenario) -> Iterator[Event]:
    for spell in scenario.spells:
        if not any(spell.vector):
            continue
        lasting = _lasting(spell.start, spell.end)
        if isinstance(spell.source, Wind):
            words = f"wind of {_vector(spell.vector, 'm/s')}{lasting}"
            yield Event("wind", spell.source.link, spell.start, spell.end + spell.rise, words)
        else:
            words = f"pushed with {_vector(spell.vector, 'N')}{lasting}"
            yield Event("push", spell.source.link, spell.start, spell.end, words)


def _faults(scenario: BuiltScenario) -> Iterator[Event]:
    for index, imperfection in scenario.imperfections.items():
        name = scenario.robot.mechanism.actuators[index].name
        for fault in imperfection.faults:
            words = "stuck" if fault.stuck else f"{100 * fault.effectiveness:.4g} % effective"
            words += _lasting(fault.start, fault.end)
            yield Event("fault", name, fault.start, fault.end, words)


def _changes(scenario: BuiltScenario) -> Iterator[Event]:
    robot, controller = scenario.robot, scenario.controller
    offset: Mapping[str, float] = {}
    manual: Mapping[str, float] = {}
    for change in scenario.changes:
        said: dict[str, str] = {}
        if change.controller and controller:
            retuned = _retuned(controller, change.controller, robot)
            said["controller"] = ", ".join(retuned) or "restarted with the same options"
            controller = change.controller
        if change.offset is not None:
            said["set-point"] = ", ".join(_moved(offset, change.offset, robot.signals))
            offset = change.offset
        if change.manual is not None:
            said["input"] = ", ".join(_taken(manual, change.manual, robot.inputs))
            manual = change.manual
        at = change.tick / scenario.rate
        yield from (Event("change", what, at, at, words) for what, words in said.items() if words)


def _retuned(before: Plugin, after: Plugin, robot: object) -> Iterator[str]:
    old, new = (
        {**plugin.options, **{n: value for n, (value, _) in option_values(plugin, robot).items()}}
        for plugin in (before, after)
    )
    for name, value in new.items():
        if repr(value) != repr(old.get(name)):
            yield f"{name} from {_value(old.get(name))} to {_value(value)}"


def _moved(
    before: Mapping[str, float], after: Mapping[str, float], signals: Sequence[Signal]
) -> Iterator[str]:
    for signal in signals:
        if (by := after.get(signal.name, 0.0)) != before.get(signal.name, 0.0):
            words = f"offset by {show(by, signal.unit)}" if by else "no longer offset"
            yield f"{signal.name} {words}"


def _taken(
    before: Mapping[str, float], after: Mapping[str, float], signals: Sequence[Signal]
) -> Iterator[str]:
    for signal in signals:
        if (value := after.get(signal.name)) != before.get(signal.name):
            words = "handed back" if value is None else f"held at {show(value, signal.unit)}"
            yield f"{signal.name} {words}"


def _value(value: Any) -> str:
    if value is None:
        return "its default"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _vector(vector: Vector, unit: str) -> str:
    parts = zip("xyz", vector, strict=True)
    return " and ".join(f"{show(value, unit)} along {axis}" for axis, value in parts if value)


def _lasting(start: float, end: float) -> str:
    return f" for {end - start:.4g} s" if math.isfinite(end) else ""
