"""A run that can be interfered with, and the scenario that would repeat it."""

from dataclasses import replace
from typing import Any

from cosim.base.document import Document, as_toml
from cosim.base.recording import Recording
from cosim.base.section import Section
from cosim.base.spec import folder_of
from cosim.mechanism.elements.disturbances import Push
from cosim.mechanism.pose import ORIGIN, Vector
from cosim.scenario.disturbance_schedule import Spell
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.scenario.toml.changes import read_change
from cosim.scenario.toml.reader import build
from cosim.simulation.loop import Loop

GHOST = "exact"


class Session:
    """The watched plant and its ghost, in step. Both meet every push and change."""

    def __init__(self, scenario: BuiltScenario, plant: str, ghost: bool = True) -> None:
        self.planned, self.plant = scenario, plant
        plants = [plant]
        if ghost and plant == ENGINE and GHOST in scenario.models:
            plants.append(GHOST)
        mechanism = scenario.robot.mechanism
        moving = [mechanism.root] * mechanism.world.floating
        moving += [joint.child for joint in reversed(mechanism.descent)]
        link = mechanism.link(next(iter(moving), mechanism.root))
        # A plant's forces are fixed when it is built, so a push of nothing waits on this link.
        self.pushed = Push(link=link.name, point=link.inertia.com)
        waiting = Spell(self.pushed, ORIGIN, 0.0, 0.0)
        self._pushable = replace(scenario, spells=(*scenario.spells, waiting))
        self.loops = {name: Loop(self._pushable, name) for name in plants}
        self.lead = self.loops[plant]
        self._forget()

    def reset(self) -> None:
        """Go back to the start, and forget what was done."""
        for loop in self.loops.values():
            loop.reset()
        self._forget()

    def _forget(self) -> None:
        self.scenario = self._pushable
        self._pushes: list[dict[str, Any]] = []
        self._pushed_until = 0
        typed = as_toml(self.planned.spec.changes or [])
        self._changes = list(zip(self.planned.changes, typed, strict=True))

    @property
    def time(self) -> float:
        return self.lead.tick / self.scenario.rate

    def advance(self, ticks: int) -> None:
        goal = self.lead.tick + ticks
        for loop in self.loops.values():
            if loop.stop is None:
                loop.advance(goal - loop.tick)
            goal = self.lead.tick + (self.lead.stop is not None)

    def push(self, force: Vector, duration: float) -> None:
        """Push [N] from now, or from the end of the last push, for whole control periods."""
        rate, first = self.scenario.rate, max(self.lead.tick, self._pushed_until)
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
        if self.lead.stop or self.lead.tick >= self.scenario.ticks:
            return
        typed = {"at": self.time, **parts}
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
            loop.scenario = self.scenario

    def finish(self) -> tuple[BuiltScenario, Recording]:
        """Run to the end. Return the scenario with what was done written in, and the run."""
        while self.lead.stop is None:
            self.lead.advance(100)
        run = self.lead.finish()
        spec, added = self.planned.spec, {}
        if self._pushes:
            added["pushes"] = [*(spec.pushes or ()), *self._pushes]
        if self.scenario.changes != self.planned.changes:
            added["changes"] = [typed for _, typed in self._changes]
        if not added:
            return self.planned, run
        return build(spec.changed(added), self.plant == ENGINE), run

    def close(self) -> None:
        for loop in self.loops.values():
            loop.close()
