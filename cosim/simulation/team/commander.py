"""One controller that commands every robot of a team."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cosim.base.errors import suggest
from cosim.base.signals import Reading, reading_type
from cosim.control.plugins import Plugin, blame
from cosim.control.readings import reading_of
from cosim.plants.protocol import Halt
from cosim.scenario.team import BuiltTeam
from cosim.simulation.team.member import Member


@dataclass
class _Share:
    """Stands in for one robot's controller, with its part of the latest command."""

    part: Any = None

    def command(self, t: float, y: Reading) -> Any:
        return self.part


class Commander:
    """It reads NAME.signal and commands NAME.input. A stopped robot's signals stay as they were."""

    def __init__(
        self, plugin: Plugin, team: BuiltTeam, plant: str, members: Mapping[str, Member]
    ) -> None:
        self.controller, self._members = plugin.build(setup=team.setup), members
        self._is_reset = False
        self._shares = {name: _Share() for name in members}
        self._sizes = [len(member.stepper.robot.inputs) for member in members.values()]
        self._own = {n: reading_of(member.stepper.robot, plant) for n, member in members.items()}
        for name, member in members.items():
            member.controller = self._shares[name]
        self._reading = self._reading_type()

    def command(self, t: float) -> None:
        """Give each robot its share, or raise Halt."""
        sensed = [value for member in self._members.values() for value in member.stepper.sensed]
        try:
            if not self._is_reset:
                self._is_reset = True
                if hasattr(self.controller, "reset"):
                    self.controller.reset()
            command = self.controller.command(t, self._reading(sensed))
        except (Exception, SystemExit) as error:
            raise Halt("controller_error", blame(error)) from error
        for name, part in self._split(command).items():
            self._shares[name].part = part

    def close(self) -> None:
        controller, self.controller = self.controller, None
        if callable(close := getattr(controller, "close", None)):
            close()

    def _reading_type(self) -> type[Reading]:
        """y["a.x"] is y.a.x, so that each robot's own reading decides what can be read."""
        names: list[str] = []
        spans: dict[str, slice] = {}
        for name, member in self._members.items():
            own = [f"{name}.{signal.name}" for signal in member.stepper.robot.measurements]
            spans[name] = slice(len(names), len(names) + len(own))
            names += own
        plain, readings = reading_type(names), self._own

        def get(y: Reading, key: Any) -> Any:
            robot, dot, signal = key.partition(".") if isinstance(key, str) else ("", "", "")
            if robot not in spans:
                return plain.__getitem__(y, key)
            own = readings[robot](plain.__getitem__(y, spans[robot]))
            return own[signal] if dot else own

        robots = {n: property(lambda y, n=n: get(y, n)) for n in spans if not hasattr(Reading, n)}  # type: ignore[misc]
        return type("Reading", (plain,), {**robots, "__slots__": (), "__getitem__": get})

    def _split(self, command: Any) -> dict[str, Any]:
        """From {"a.input": value}, {"a": a's command}, or every input in order."""
        names = list(self._members)
        if isinstance(command, Mapping):
            parts: dict[str, Any] = {name: {} for name in names}
            for key, value in command.items():
                robot, dot, own = str(key).partition(".")
                if robot not in parts:
                    hint = suggest(robot, names)
                    raise Halt("controller_error", f"it named an unknown robot in {key!r}. {hint}")
                if dot and robot in command:
                    raise Halt("controller_error", f"it gave both {robot!r} and {key!r}")
                parts[robot] = parts[robot] | {own: value} if dot else value
            return parts
        try:
            values = np.asarray(command, float).reshape(sum(self._sizes))
        except (TypeError, ValueError):
            wanted = (
                f'{sum(self._sizes)} numbers, or a mapping with keys such as "{names[0]}.input"'
            )
            message = f"it returned {repr(command)[:80]} in place of {wanted}"
            raise Halt("controller_error", message) from None
        return dict(zip(names, np.split(values, np.cumsum(self._sizes)[:-1]), strict=True))
