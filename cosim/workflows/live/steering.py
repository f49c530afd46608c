"""The controls that change a run: a push, set-points, gains and manual driving."""

import math
from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

from cosim.base.errors import InputError
from cosim.base.units import show
from cosim.mechanism.pose import Vector
from cosim.mechanism.world import GRAVITY
from cosim.workflows.live import knobs
from cosim.workflows.live.knobs import Knob
from cosim.workflows.live.seat import Seat

Part: TypeAlias = Literal["controller", "offset", "manual"]  # the keys of `[[changes]]`


class Steering:
    """One robot's knobs, by part, and where they stand. `size` is the robot's [m]."""

    def __init__(self, seat: Seat, size: float) -> None:
        self._seat = seat
        self.knobs: dict[Part, list[Knob]] = {
            "offset": knobs.set_points(seat.planned, size),
            "manual": knobs.inputs(seat.planned),
            "controller": knobs.gains(seat.planned, seat.lead.controller),
        }
        self._turned: dict[Part, dict[Knob, float]] = {"controller": {}}
        self.reset()

    def reset(self) -> None:
        """Nothing has been changed in a run that starts anew. Gains are kept, to try them."""
        self._turned |= {"offset": {}, "manual": {}}
        self._made: dict[Part, dict[str, Any]] = {part: {} for part in self.knobs}
        self._refusals: dict[Part, str] = {}  # for as long as a part's sliders are not obeyed
        self._push, self._pushed_until = "", 0.0

    @property
    def is_pushing(self) -> bool:
        return self._seat.time < self._pushed_until and not self._seat.lead.stop

    def push(self, force: Vector, duration: float) -> None:
        """One at a time, so that a double click makes one."""
        if not self.is_pushing:
            self._seat.push(force, duration)
            self._push = f"{show(math.hypot(*force), 'N')} for {show(duration, 's')}"
            self._pushed_until = self._seat.time + duration

    def turn(self, part: Part, index: int, value: float | None) -> None:
        """None puts a knob back, and hands an input back to the controller."""
        if self._seat.lead.stop or index >= len(self.knobs[part]):
            return
        knob = self.knobs[part][index]
        if value is None or (value == knob.value and part != "manual"):
            self._turned[part].pop(knob, None)
        else:
            self._turned[part][knob] = value

    def apply(self) -> None:
        """Pass on whatever has moved since the last call."""
        for part in self.knobs:
            turned = {knob.key[0]: value for knob, value in self._turned[part].items()}
            values = self._options() if turned and part == "controller" else turned
            if values != self._made[part]:
                self._made[part] = values
                self._refusals.pop(part, None)
                try:
                    self._seat.change(**{part: values})
                except InputError as error:
                    self._refusals[part] = str(error)

    def layout(self) -> dict[str, Any]:
        """What the page makes its controls from."""
        weight = GRAVITY * self._seat.planned.robot.mechanism.mass
        return {
            "link": self._seat.pushed.link,
            "force": float(f"{0.3 * weight:.1g}"),
            "knobs": {part: [k._asdict() for k in each] for part, each in self.knobs.items()},
        }

    def state(self) -> dict[str, Any]:
        """An input's slider follows `held` until it is taken, which then gives no jolt."""
        return {
            "turned": {p: [self._turned[p].get(k) for k in each] for p, each in self.knobs.items()},
            "held": list(map(float, self._seat.lead.held)),
            "push": self._push if self.is_pushing else "",
            "refusals": list(self._refusals.values()),
            "stopped": self._seat.lead.stop is not None,
        }

    def _options(self) -> dict[str, Any]:
        """Each option with a knob that has moved, whole, since a change replaces all of it."""
        turned, controller = self._turned["controller"], self._seat.planned.controller
        moved = {knob.key[0] for knob in turned}
        options = {
            k: v for k, v in (controller.options if controller else {}).items() if k in moved
        }
        for knob in self.knobs["controller"]:
            if knob.key[0] in moved:
                options = _placed(options, knob.key, turned.get(knob, knob.value))
        return options


def _placed(within: Any, key: tuple[Any, ...], value: float) -> Any:
    """A copy with the value at this key. A list's entries must come in order."""
    if not key:
        return value
    if isinstance(key[0], int):
        return [*(within or ())[: key[0]], value]
    table = within if isinstance(within, Mapping) else {}
    return {**table, key[0]: _placed(table.get(key[0]), key[1:], value)}
