"""One robot of a watched run: what an operator does to it, and the keys that would repeat that."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from cosim.base.document import Document, as_toml
from cosim.base.section import Section
from cosim.base.spec import folder_of
from cosim.mechanism.elements.disturbances import Push
from cosim.mechanism.pose import ORIGIN, Vector
from cosim.scenario.changes import Change
from cosim.scenario.disturbance_schedule import Spell
from cosim.scenario.scenario import BuiltScenario
from cosim.scenario.toml.changes import read_change
from cosim.simulation.loop import Loop


class Seat:
    """Its loops, by plant, are the watched one and then its ghost. Both meet all that is done."""

    loops: dict[str, Loop]

    def __init__(self, scenario: BuiltScenario, clock: Callable[[], float]) -> None:
        self.planned, self._clock = scenario, clock
        mechanism = scenario.robot.mechanism
        moving = [mechanism.root] * mechanism.world.floating
        moving += [joint.child for joint in reversed(mechanism.descent)]
        link = mechanism.link(next(iter(moving), mechanism.root))
        # A plant's forces are fixed when it is built, so a push of nothing waits on this link.
        self.pushed = Push(link=link.name, point=link.inertia.com)
        waiting = Spell(self.pushed, ORIGIN, 0.0, 0.0)
        self.pushable = replace(scenario, spells=(*scenario.spells, waiting))

    def begin(self, loops: dict[str, Loop]) -> None:
        """Take loops that are at the start, and forget what was done."""
        self.loops, self.scenario = loops, self.pushable
        self._pushes: list[dict[str, Any]] = []
        self._pushed_until = 0
        typed = as_toml(self.planned.spec.changes or [])
        self._changes = list(zip(self.planned.changes, typed, strict=True))

    @property
    def lead(self) -> Loop:
        return next(iter(self.loops.values()))

    @property
    def time(self) -> float:
        """Of its latest sample [s]."""
        return self.lead.tick / self.scenario.rate

    @property
    def _next_tick(self) -> int:
        """In a team of several rates, this robot's period may already be under way."""
        return math.ceil(self._clock() * self.scenario.rate - 1e-6)

    def push(self, force: Vector, duration: float) -> None:
        """Push [N] from now, or from the end of the last push, for whole control periods."""
        rate, first = self.scenario.rate, max(self._next_tick, self._pushed_until)
        if self.lead.stop or first >= self.scenario.ticks:
            return
        ticks = max(1, round(duration * rate))
        self._pushed_until = first + ticks
        for loop in self.loops.values():
            loop.stepper.delivery.outside[first : first + ticks, -3:] = force
        when = {"at": first / rate, "duration": ticks / rate}
        self._pushes.append({**when, "force": list(force), "link": self.pushed.link})

    def change(self, **parts: dict[str, Any]) -> None:
        """Make an entry of `[[changes]]` now, or raise InputError and leave all as it was."""
        if self.lead.stop or self._next_tick >= self.scenario.ticks:
            return
        typed = {"at": self._next_tick / self.scenario.rate, **parts}
        table = Section(Document("Not changed", typed, folder_of(self.planned.spec)))
        change = read_change(table, self.scenario.setup, self.scenario.controller)
        # Of a slider's positions while the clock stands, only the last ever acts.
        self._changes = [
            (made, entry)
            for made, entry in self._changes
            if made.tick != change.tick or entry.keys() != typed.keys()
        ]
        self._changes.append((change, typed))
        self._changes.sort(key=lambda pair: pair[0].tick)
        self.scenario = replace(self.scenario, changes=tuple(made for made, _ in self._changes))
        for loop in self.loops.values():
            changes = tuple(_for_loop(each, loop) for each in self.scenario.changes)
            loop.scenario = replace(loop.scenario, changes=changes)

    @property
    def touched(self) -> list[str]:
        """Those of `entries` that the operator has added to."""
        was_changed = self.scenario.changes != self.planned.changes
        return ["pushes"] * bool(self._pushes) + ["changes"] * was_changed

    @property
    def entries(self) -> dict[str, list[Any]]:
        """The scenario's own, with the operator's, by key."""
        return {
            "pushes": [*(self.planned.spec.pushes or ()), *self._pushes],
            "changes": [typed for _, typed in self._changes],
        }


def _for_loop(change: Change, loop: Loop) -> Change:
    """A retuned controller keeps the radio of the run that it is in."""
    if change.controller is None or loop.scenario.controller is None:
        return change
    offered = loop.scenario.controller.offered
    return replace(change, controller=replace(change.controller, offered=offered))
