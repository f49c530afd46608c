"""The ground station. One thread steps and draws; the browser only leaves requests for it."""

import os
import queue
import sys
import time
import webbrowser
from collections.abc import Callable, Coroutine
from functools import partial
from html import escape
from typing import Any, NamedTuple

import viser

from cosim.base.plotting.palette import pen, robot_pen
from cosim.base.units import show
from cosim.display.browser.server import local_server
from cosim.display.browser.stage import Rgb, rgb
from cosim.mechanism.world import GRAVITY
from cosim.scenario.team import BuiltTeam
from cosim.workflows.live.clock import Clock
from cosim.workflows.live.overlays import COLOURS
from cosim.workflows.live.picture import PATH_COLOUR, Picture
from cosim.workflows.live.plots import Plots
from cosim.workflows.live.session import Session
from cosim.workflows.live.steering import Steering

_SPEEDS = {f"{speed:g}×": speed for speed in (0.02, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0)}
_PANEL_PERIOD = 0.2  # [s]
_COMMANDED = "One controller commands the team, so its gains and set-points cannot be moved here."
_GRACE = 5.0  # [s] without a browser, which is time enough to reload the page


def run_live(session: Session, port: int | None) -> None:
    """Show a session until it is to be finished. The caller then calls its `save`."""
    with local_server(port) as server:
        station = Station(server, session, session.saves)
        address = f"http://127.0.0.1:{server.get_port()}"
        print(f"Ground station: {address} (the run starts when it is opened)", file=sys.stderr)
        # Without a desktop, Python would start a text browser in this terminal.
        desktop = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
        if desktop and sys.stderr.isatty():
            webbrowser.open(address)
        station.serve()


class _Console(NamedTuple):
    """One robot's plots and controls, and the folders that hide them while another is chosen."""

    plots: Plots
    steering: Steering
    folders: tuple[viser.GuiFolderHandle, ...]


class Station:
    def __init__(self, server: viser.ViserServer, session: Session, saves: bool = True) -> None:
        self.session, self.clock = session, Clock(session.rate)
        self.picture = Picture(server, session)
        self._server, self._saves = server, saves
        self._requests: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._is_done = False
        self._panel_at = 0.0
        self._add_panels(server.gui)
        self._draw(panel=True)

    def serve(self) -> None:
        """From when a browser opens the page, until it asks to finish or has gone for good."""
        while not self._server.get_clients():
            time.sleep(0.05)
        self.clock, seen = Clock(self.session.rate), time.monotonic()
        while not self._is_done and time.monotonic() - seen < _GRACE:
            self.frame()
            if self._server.get_clients():
                seen = time.monotonic()
        ending = "Running to the end and saving" if self._saves else "Running to the end"
        self._status.content = _paragraph(f"{ending}. The verdict follows where you started it.")
        self._server.flush()

    def frame(self) -> None:
        seats = self.session.seats.values()
        due, before = self.clock.wait(), [seat.scenario for seat in seats]
        asked = not self._requests.empty()
        while not self._requests.empty():
            self._requests.get()()
        for console in self._consoles.values():
            console.steering.apply()
        asked |= any(seat.scenario is not was for seat, was in zip(seats, before, strict=True))
        moves = due > 0 and not self.clock.paused and self.session.stop is None
        if moves:
            self.session.advance(due)
        panel = asked or time.monotonic() - self._panel_at > _PANEL_PERIOD
        if moves or panel:
            self._draw(panel)

    @property
    def console(self) -> _Console:
        return self._consoles[self.picture.chosen]

    def choose(self, robot: str) -> None:
        """Give this robot the camera, the overlays, the plots and the controls."""
        gui, seat, site = self._server.gui, self.session.seats[robot], self.picture.stage.site
        self.picture.choose(robot)
        # Made only now, since a large team's sliders would swamp the page.
        if robot not in self._consoles:
            with self._plot_tab, gui.add_folder(None) as plotted:
                plots = Plots(gui, seat)
            with self._steer_tab, gui.add_folder(None) as steered:
                steering = Steering(gui, seat, site.robots[robot].size, self._later)
            self._consoles[robot] = _Console(plots, steering, (plotted, steered))
        for name, console in self._consoles.items():
            for folder in console.folders:
                folder.visible = name == robot
        weight = show(site.robots[robot].mechanism.mass * GRAVITY, "N")
        length = show(self.picture.overlays.weight_length, "m")
        scale = f"An arrow of {length} is {weight}, or 1 m/s of slip."
        grid = f"Grid squares are {show(site.ground.cell, 'm')}. Fast rotors are drawn slowed."
        self._scales.content = _key(COLOURS) + _paragraph(f"{scale} {grid}")

    def _draw(self, panel: bool) -> None:
        with self._server.atomic():
            self.picture.show()
            if panel:
                self._panel_at = time.monotonic()
                self._status.content = self._describe()
                self.console.plots.update()
                self.console.steering.shadow()

    def _describe(self) -> str:
        session, clock = self.session, self.clock
        state = "paused" if clock.paused else f"{clock.pace:.2g}× real time"
        if session.stop:
            state = "ended"
        lines = [
            f"{plant}{name and f', {name}'}: {stop.reason.replace('_', ' ')} at {stop.time:.5g} s. "
            + stop.detail
            for name, seat in session.seats.items()
            for plant, loop in seat.loops.items()
            if (stop := loop.stop) and stop.reason != "finished"
        ]
        duration = session.planned.duration
        clock_face = f'<b id="clock">{session.time:.3f}</b> of {duration:g} s · {state}'
        refusals = self.console.steering.refusals.values()
        return _block(clock_face) + "".join(map(_paragraph, [*lines, *refusals]))

    def _later(self, action: Callable[[], None]) -> Callable[[Any], Coroutine[Any, Any, None]]:
        # As a coroutine it runs on the server's own loop, so requests keep their order.
        async def request(_: Any) -> None:
            self._requests.put(action)

        return request

    def _add_panels(self, gui: viser.GuiApi) -> None:
        session, later = self.session, self._later
        gui.set_panel_label(session.planned.name)
        gui.main_panel.dock_right()
        gui.main_panel.set_width(350)
        self._status = gui.add_html("")
        self._pause = gui.add_button("Pause", icon=viser.Icon.PLAYER_PAUSE)
        self._pause.on_click(later(lambda: self._set_paused(not self.clock.paused)))
        actions = {"Step": self._step, "Reset": self._reset}
        actions["Finish and save" if self._saves else "Finish"] = self._finish
        self._on_press(gui.add_button_group("Run", list(actions)), lambda name: actions[name]())
        speed = gui.add_dropdown("Speed", list(_SPEEDS), initial_value="1×")
        speed.on_update(later(lambda: setattr(self.clock, "speed", _SPEEDS[speed.value])))
        self._on_press(gui.add_button_group("Camera", self.picture.modes), self.picture.look)
        key = {plant: rgb(pen(plant).colour) for plant in session.plants}
        if self.picture.stage.site.is_team:
            robot = gui.add_dropdown("Robot", list(session.seats), hint="To follow, plot and steer")
            robot.on_update(later(lambda: self.choose(robot.value)))
            del key[session.plant]
            key = {name: rgb(robot_pen(n).colour) for n, name in enumerate(session.seats)} | key
        has_path = any(seat.planned.setup.reference for seat in session.seats.values())
        gui.add_html(_key(key | ({"reference": PATH_COLOUR} if has_path else {})))
        tabs = gui.add_tab_group()
        self._plot_tab, self._steer_tab = tabs.add_tab("Plots"), tabs.add_tab("Steer")
        if isinstance(session.planned, BuiltTeam) and session.planned.controller:
            with self._steer_tab:
                gui.add_html(_paragraph(_COMMANDED))
        with tabs.add_tab("Overlays"):
            self._add_overlays(gui)
        self._consoles: dict[str, _Console] = {}
        self.choose(self.picture.chosen)

    def _add_overlays(self, gui: viser.GuiApi) -> None:
        overlays = self.picture.overlays

        def toggle(name: str, box: viser.GuiCheckboxHandle) -> None:
            overlays.shown[name] = box.value

        for name, shown in overlays.shown.items():
            box = gui.add_checkbox(name, shown)
            box.on_update(self._later(partial(toggle, name, box)))
        self._scales = gui.add_html("")

    def _on_press(self, group: viser.GuiButtonGroupHandle, action: Callable[[str], None]) -> None:
        async def request(_: Any) -> None:
            self._requests.put(partial(action, group.value))

        group.on_click(request)

    def _set_paused(self, paused: bool) -> None:
        self.clock.paused = paused
        self._pause.label = "Resume" if paused else "Pause"
        self._pause.icon = viser.Icon.PLAYER_PLAY if paused else viser.Icon.PLAYER_PAUSE

    def _step(self) -> None:
        self._set_paused(True)
        rate = self.session.seats[self.picture.chosen].scenario.rate
        self.session.advance(round(self.session.rate / rate))

    def _reset(self) -> None:
        self.session.reset()
        for console in self._consoles.values():
            console.steering.reset()
        self.picture.clear()
        self.picture.show()

    def _finish(self) -> None:
        self._is_done = True


def _block(markup: str) -> str:
    style = "padding: 0.2em 0.75em 0.5em; font-size: 0.85em; font-variant-numeric: tabular-nums"
    return f'<div style="{style}">{markup}</div>'


def _paragraph(text: str) -> str:
    return _block(escape(text))


def _key(colours: dict[str, Rgb]) -> str:
    entries = (
        f'<b style="color: rgb{colour}">■</b>&nbsp;{escape(name)}'
        for name, colour in colours.items()
    )
    return _block(" &ensp; ".join(entries))
