"""One robot of a watched run: what an operator does to it, and the keys that would repeat that."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from cosim.base.document import Document, as_toml
from cosim.base.interrupts import interrupts_deferred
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
        self._clock = clock
        self.plan(scenario)

    def plan(self, scenario: BuiltScenario) -> None:
        """Take the scenario from whose `pushable` the next loops will be built."""
        self.planned = scenario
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
        self._pushes: list[tuple[int, int, Vector]] = []  # first period, periods and force
        self._was_changed = False
        typed = as_toml(self.planned.spec.changes or [])
        self._changes = list(zip(self.planned.changes, typed, strict=True))

    def resume(self, loops: dict[str, Loop]) -> None:
        """Take loops that are at the start, and do to them all that was done to the last."""
        reached, self.loops, self.scenario = self.scenario.ticks, loops, self.pushable
        for push in self._pushes:
            self._apply(*push)
        # A change that was far beyond a shorter run's end did not keep its time.
        self._changes = [
            (made if made.tick < reached else self._read(typed), typed)
            for made, typed in self._changes
        ]
        self._share()

    def end_at(self, end: float) -> None:
        """[s], no later than planned."""
        self.scenario = replace(self.scenario, ticks=round(end * self.scenario.rate))
        self._share()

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
        first = max([self._next_tick, *(began + ticks for began, ticks, _ in self._pushes[-1:])])
        if self.lead.stop or first >= self.scenario.ticks:
            return
        with interrupts_deferred():
            self._pushes.append((first, max(1, round(duration * self.scenario.rate)), force))
            self._apply(*self._pushes[-1])
            self._share()

    def change(self, **parts: dict[str, Any]) -> None:
        """Make an entry of `[[changes]]` now, or raise InputError and leave all as it was."""
        if self.lead.stop or self._next_tick >= self.scenario.ticks:
            return
        typed = {"at": self._next_tick / self.scenario.rate, **parts}
        change = self._read(typed)
        # Of a slider's positions while the clock stands, only the last ever acts.
        others = [
            (made, entry)
            for made, entry in self._changes
            if made.tick != change.tick or entry.keys() != typed.keys()
        ]
        with interrupts_deferred():
            self._changes = sorted([*others, (change, typed)], key=lambda pair: pair[0].tick)
            self._was_changed = True
            self._share()

    @property
    def touched(self) -> list[str]:
        """Those of `entries` that the operator has added to."""
        return ["pushes"] * bool(self._pushes) + ["changes"] * self._was_changed

    @property
    def entries(self) -> dict[str, list[Any]]:
        """The scenario's own, with the operator's, by key."""
        rate, link = self.scenario.rate, self.pushed.link
        pushes = (
            {"at": first / rate, "duration": ticks / rate, "force": list(force), "link": link}
            for first, ticks, force in self._pushes
        )
        return {
            "pushes": [*(self.planned.spec.pushes or ()), *pushes],
            "changes": [typed for _, typed in self._changes],
        }

    def _read(self, typed: dict[str, Any]) -> Change:
        table = Section(Document("Not changed", typed, folder_of(self.planned.spec)))
        return read_change(table, self.scenario.setup, self.scenario.controller)

    def _apply(self, first: int, ticks: int, force: Vector) -> None:
        for loop in self.loops.values():
            loop.stepper.delivery.outside[first : first + ticks, -3:] = force
        rate = self.scenario.rate
        spell = Spell(self.pushed, force, first / rate, first / rate + ticks / rate)
        self.scenario = replace(self.scenario, spells=(*self.scenario.spells, spell))

    def _share(self) -> None:
        """Tell the loops of the end, the changes, and the pushes that they are to record."""
        self.scenario = own = replace(self.scenario, changes=tuple(c for c, _ in self._changes))
        for loop in self.loops.values():
            changes = tuple(_for_loop(each, loop) for each in own.changes)
            loop.scenario = replace(
                loop.scenario, ticks=own.ticks, spells=own.spells, changes=changes
            )


def _for_loop(change: Change, loop: Loop) -> Change:
    """A retuned controller keeps the radio of the run that it is in."""
    if change.controller is None or loop.scenario.controller is None:
        return change
    offered = loop.scenario.controller.offered
    return replace(change, controller=replace(change.controller, offered=offered))
