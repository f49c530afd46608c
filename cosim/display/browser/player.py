"""Stored results in the browser, with one time cursor for the scene and the plots."""

import time
from collections.abc import Callable, Mapping
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np
import viser

from cosim.display.browser import strips
from cosim.display.browser.playback import Playback
from cosim.display.browser.playlist import build_playlist
from cosim.results.result import Result

_FRAME = 1 / 30  # [s]
_SPEEDS = {"0.1×": 0.1, "0.25×": 0.25, "0.5×": 0.5, "1×": 1.0, "2×": 2.0, "4×": 4.0}
_PLOTS = 4
_PROMPT = "Choose…"
_WHOLE_TEAM = "The whole team"


class Player:
    """The viewer. Browser requests are queued, so only the thread in `step` changes its state."""

    def __init__(self, server: viser.ViserServer, results: Mapping[str, Result]) -> None:
        self._server, self._results = server, results
        self._requests: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self.t, self.playing = 0.0, False
        self.open(next(iter(results)))

    @property
    def url(self) -> str:
        return f"http://{self._server.get_host()}:{self._server.get_port()}"

    def serve(self) -> None:
        """Play until interrupted. The clock waits while no browser is watching."""
        last = time.monotonic()
        try:
            while True:
                time.sleep(max(0.0, last + _FRAME - time.monotonic()))
                before, last = last, time.monotonic()
                self.step(last - before if self._server.get_clients() else 0.0)
        except KeyboardInterrupt:
            return

    def step(self, elapsed: float) -> None:
        """Handle the browser's requests, and advance by `elapsed` seconds of wall-clock time."""
        try:
            while True:
                self._requests.get_nowait()()
        except Empty:
            pass
        if self.playing and elapsed:
            t = self.t + elapsed * _SPEEDS[self._speed.value]
            self._go(t if t <= self._playlist.duration else 0.0)

    def open(self, name: str) -> None:
        """Make this result the main one: drawn opaque, and followed by the camera."""
        self._playlist = shown = build_playlist(self._results, name)
        self._server.scene.reset()
        self._playback = Playback(self._server, shown.scene)
        for scene, pen in shown.overlays:
            self._playback.add_overlay(scene, pen.colour)
        self._add_controls(name)
        self._add_plots()
        self.follow(None)

    def follow(self, robot: str | None) -> None:
        """Put the camera on one robot of a team, or with None on the whole scene."""
        camera = self._playlist.scene.following(robot).camera
        self._playback.look(camera)
        for client in self._server.get_clients().values():
            view = client.camera
            view.position, view.look_at, view.up_direction = camera.eye, (0, 0, 0), camera.up
            view.near = camera.distance / 30
        self._go(self.t)

    def seek(self, t: float) -> None:
        self.play(False)
        self._go(t)

    def play(self, playing: bool) -> None:
        self.playing = playing
        self._button.label = "Pause" if playing else "Play"

    def skip(self, forwards: bool) -> None:
        """Go to the next event or the one before; failing that, to the end or the start."""
        times = [t for t, _ in self._playlist.events]
        if forwards:
            self.seek(min((t for t in times if t > self.t), default=self._playlist.duration))
        else:
            self.seek(max((t for t in times if t < self.t), default=0.0))

    def _go(self, t: float) -> None:
        duration = self._playlist.duration
        self.t = t = min(max(t, 0.0), duration)
        with self._server.atomic():
            self._playback.show(int(np.abs(self._playlist.scene.times - t).argmin()))
            self._slider.value = round(t, 3)  # type: ignore[misc]
            self._cursor.content = strips.cursor(t / (duration or 1.0))
            for strip, (heading, _) in zip(self._plotted, self._panels, strict=True):
                heading.content = strip.heading(t)

    def _queued(self, action: Callable[[Any], None]) -> Callable[[viser.GuiEvent[Any]], Any]:
        """Return a callback that queues `action`, for changes that a person made."""

        # viser runs a coroutine at once, before the clock can overwrite the value.
        async def callback(event: viser.GuiEvent[Any]) -> None:
            if event.client is not None:
                value = event.target.value
                self._requests.put(lambda: action(value))

        return callback

    def _add_controls(self, name: str) -> None:
        gui, shown, queued = self._server.gui, self._playlist, self._queued
        gui.reset()
        gui.main_panel.dock_right()
        gui.main_panel.set_width(380)
        if len(self._results) > 1:
            gui.add_dropdown("Follow", list(self._results), initial_value=name).on_update(
                queued(self.open)
            )
        if shown.scene.site.is_team:
            cameras = gui.add_dropdown("Camera on", [_WHOLE_TEAM, *shown.scene.site.robots])
            cameras.on_update(queued(lambda on: self.follow(None if on == _WHOLE_TEAM else on)))
        self._button = gui.add_button("Pause" if self.playing else "Play")
        self._button.on_click(queued(lambda _: self.play(not self.playing)))
        self._slider = gui.add_slider(
            "Time [s]", min=0.0, max=max(shown.duration, 1e-3), step=0.001, initial_value=0.0
        )
        self._slider.on_update(queued(self.seek))
        self._speed = gui.add_dropdown("Speed", list(_SPEEDS), initial_value="1×")
        if events := {f"{t:.3f} s, {what}": t for t, what in shown.events}:
            dropdown = gui.add_dropdown("Jump to", [_PROMPT, *events])

            def jump(label: str) -> None:
                self.seek(events.get(label, self.t))
                dropdown.value = _PROMPT  # type: ignore[misc]

            dropdown.on_update(queued(jump))
            skips = gui.add_button_group("Event", ["Previous", "Next"])
            skips.on_click(queued(lambda label: self.skip(label == "Next")))
        gui.add_html(strips.key(shown.legend))

    def _add_plots(self) -> None:
        gui, shown = self._server.gui, self._playlist
        self._plotted = list(shown.strips[:_PLOTS])
        self._cursor = gui.add_html("")
        duration = shown.duration or 1.0
        self._panels = [(gui.add_html(""), gui.add_html(s.plot(duration))) for s in self._plotted]
        by_title = {strip.title: strip for strip in shown.strips}

        def plot_last(title: str) -> None:
            self._plotted[-1] = by_title[title]
            self._panels[-1][1].content = by_title[title].plot(duration)
            self._go(self.t)

        if len(by_title) > _PLOTS:
            gui.add_html('<div style="height:8px"></div>')
            choice = gui.add_dropdown(
                "Last plot", list(by_title), initial_value=self._plotted[-1].title
            )
            choice.on_update(self._queued(plot_last))
