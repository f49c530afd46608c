"""The effects that a scenario could have."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tomli_w

from cosim.base.document import join_key, split_key
from cosim.base.parameters import identifier
from cosim.base.signals import Signal
from cosim.robot.interface import is_servo
from cosim.scenario.scenario import BuiltScenario
from cosim.workflows.fit.unknowns import Unknown, every_unknown, overrides

# By the end of the parameter's name: what the effect is called, and its key in [joints.NAME].
_OF_A_JOINT = {
    "dry_friction": ("dry friction", "friction"),
    "damping": ("viscous damping", "damping"),
    "drag": ("drag", "drag"),
    "load_friction": ("load-dependent friction", "load_friction"),
    "armature": ("armature", "armature"),
    "backlash": ("backlash", "backlash"),
    "stiffness": ("spring", "stiffness"),
    "rest": ("spring preload", "rest"),
}


@dataclass(frozen=True)
class Effect:
    name: str
    subject: str
    unknown: Unknown
    key: str | None = None  # that sets it, if not the one that a fit's overrides use

    @property
    def title(self) -> str:
        return f"{self.name} of {self.subject}"

    @property
    def stated(self) -> float:
        """Its value in the scenario."""
        return 0.0 if self.unknown.seeded else self.unknown.start

    @property
    def signed(self) -> bool:
        """Whether it can also be less than stated."""
        return self.unknown.low < self.stated

    @property
    def smooth(self) -> bool:
        """Whether it has a slope at zero. Backlash has none."""
        return self.name != "backlash"


def other_effects(
    scenario: BuiltScenario, asked: Sequence[Unknown], signals: Sequence[Signal], joints: bool
) -> list[Effect]:
    """Those not `asked` for. Delays and offsets need logged `signals`.

    One that the scenario has is tried too, or else others would stand in for its wrong value.
    """
    known = every_unknown(scenario)
    found = list(_of_joints(scenario, known)) if joints else []
    for name, subjects in (
        ("delay", scenario.robot.inputs if signals else ()),
        ("offset", signals),
    ):
        for signal in subjects:
            if (each := known.get(f"{signal.name}_{name}")) and each.kind == name:
                found.append(Effect(name, signal.name, each))
    fitted = {(each.kind, target) for each in asked for target in each.targets}
    fitted |= {("parameter", name) for each in asked if each.base for name in each.base[0].names}
    return [
        effect
        for effect in found
        if (effect.smooth or not effect.stated)
        and not any((effect.unknown.kind, target) in fitted for target in effect.unknown.targets)
    ]


def _of_joints(scenario: BuiltScenario, known: dict[str, Unknown]) -> Iterator[Effect]:
    mechanism, stated = scenario.robot.mechanism, scenario.spec.parameters or {}
    for joint in mechanism.movable_joints:
        stem = identifier(joint.name)
        drives = [a for a in mechanism.actuators if getattr(a, "joint", None) == joint.name]
        driven = bool(drives) and joint.held_rate is None and not any(map(is_servo, drives))
        rotor = known[f"{stem}_armature"].start or any(
            getattr(a, "rotor_inertia", 0) for a in drives
        )
        possible = {
            "load_friction": driven,
            "backlash": driven and rotor,
            "rest": known[f"{stem}_stiffness"].start,
        }
        for end, (name, key) in _OF_A_JOINT.items():
            if possible.get(end, True):
                each = known[f"{stem}_{end}"]
                # A value under [parameters] would hide the table's.
                place = None if each.name in stated else join_key(("joints", joint.name, key))
                yield Effect(name, joint.name, each, place)


def lines_to_add(scenario: BuiltScenario, effect: Effect, value: float) -> str:
    """TOML, in SI units."""
    unknown, rounded = effect.unknown, float(f"{value:.4g}")
    key = effect.key or next(iter(overrides(scenario, [unknown], np.array([rounded]))))
    table: Any = rounded
    for part in reversed(split_key(key)):
        table = {part: table}
    return tomli_w.dumps(table).strip() + (
        "" if unknown.unit in ("", "1") else f"  # {unknown.unit}"
    )
