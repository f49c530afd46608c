"""The controls that change a run: a push, set-points, gains and manual driving."""

import math
import time
from collections.abc import Callable
from typing import Any, TypeAlias

import viser

from cosim.base.errors import InputError
from cosim.mechanism.pose import vector
from cosim.mechanism.world import GRAVITY
from cosim.workflows.live import knobs
from cosim.workflows.live.knobs import Knob
from cosim.workflows.live.seat import Seat

# Turns an action into a callback for a widget, which has the stepping thread carry it out.
Later: TypeAlias = Callable[[Callable[[], None]], Callable[[Any], Any]]
Sliders: TypeAlias = list[tuple[Knob, viser.GuiSliderHandle[float]]]

_AT_REST = 0.2  # [s] that a gain must stay put, since a controller may be slow to design


def _set(widget: Any, value: float) -> None:
    # mypy takes a widget's value for read-only.
    widget.value = value


class Steering:
    def __init__(self, gui: viser.GuiApi, seat: Seat, size: float, later: Later) -> None:
        self._gui, self._seat = gui, seat
        scenario = seat.planned
        with gui.add_folder("Push"):
            force = float(f"{0.3 * GRAVITY * scenario.robot.mechanism.mass:.1g}")
            gui.add_text("On link", seat.pushed.link, disabled=True)
            self._force = gui.add_vector3("Force [N]", (0.0, force, 0.0), hint="In world axes")
            self._lasting = gui.add_number("For [s]", 0.2, min=0.001, max=60.0, step=0.01)
            gui.add_button("Push now").on_click(later(self._push))
        self._offsets = self._folder("Move set-points", knobs.set_points(scenario, size))
        self._gains = self._folder("Gains", knobs.gains(scenario))
        with gui.add_folder("Manual driving", visible=bool(scenario.robot.inputs)):
            self._drives = [
                (gui.add_checkbox(f"Take {knob.name}", False), knob, self._slider(knob))
                for knob in knobs.inputs(scenario)
            ]
        self.reset()

    def reset(self) -> None:
        """Nothing has been changed in a run that starts anew. Gains are kept, to try them."""
        for _, slider in self._offsets:
            _set(slider, 0.0)
        for taken, _, _ in self._drives:
            _set(taken, False)
        self._made: dict[str, dict[str, Any]] = {"offset": {}, "manual": {}, "controller": {}}
        self._tuning, self._tuned_at = self._options(), -math.inf
        self.refusals: dict[str, str] = {}  # by part, for as long as its sliders are not obeyed

    def shadow(self) -> None:
        """An input's slider follows the controller until it is taken, which then gives no jolt."""
        for (taken, knob, slider), held in zip(self._drives, self._seat.lead.held, strict=True):
            if not taken.value:
                _set(slider, min(max(float(f"{held:.4g}"), knob.low), knob.high))

    def apply(self) -> None:
        """Pass on whatever has moved since the last call."""
        self._make("offset", {k.name: float(s.value) for k, s in self._offsets if s.value})
        self._make("manual", {k.name: float(s.value) for on, k, s in self._drives if on.value})
        if (options := self._options()) != self._tuning:
            self._tuning, self._tuned_at = options, time.monotonic()
        elif time.monotonic() - self._tuned_at > _AT_REST:
            self._make("controller", options)

    def _make(self, part: str, values: dict[str, Any]) -> None:
        if values != self._made[part]:
            self._made[part] = values
            self.refusals.pop(part, None)
            try:
                self._seat.change(**{part: values})
            except InputError as error:
                self.refusals[part] = str(error)

    def _options(self) -> dict[str, Any]:
        """Those that differ from the scenario's."""
        moved = {knob.name for knob, slider in self._gains if slider.value != knob.value}
        options: dict[str, Any] = {}
        for knob, slider in self._gains:
            if knob.name in moved and knob.place is None:
                options[knob.name] = float(slider.value)
            elif knob.name in moved:
                options.setdefault(knob.name, []).append(float(slider.value))
        return options

    def _push(self) -> None:
        self._seat.push(vector(self._force.value), self._lasting.value)

    def _folder(self, title: str, turned: list[Knob]) -> Sliders:
        with self._gui.add_folder(title, visible=bool(turned)):
            return [(knob, self._slider(knob)) for knob in turned]

    def _slider(self, knob: Knob) -> viser.GuiSliderHandle[float]:
        step = 10.0 ** math.floor(math.log10((knob.high - knob.low or 1.0) / 200))
        ends = tuple((float(end), f"{end:.3g}") for end in (knob.low, knob.high))
        return self._gui.add_slider(
            knob.label, float(knob.low), float(knob.high), step, knob.value, marks=ends
        )
