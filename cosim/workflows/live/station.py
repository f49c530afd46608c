"""The ground station. One thread steps and draws; the pages only leave orders for it."""

import math
import os
import sys
import time
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
import viser

from cosim.base.errors import InputError
from cosim.display.browser.server import local_server
from cosim.workflows.live import orders, page
from cosim.workflows.live.clock import FRAME, Clock
from cosim.workflows.live.gateway import Gateway, Tab, open_gateway
from cosim.workflows.live.picture import Picture
from cosim.workflows.live.plots import Plots
from cosim.workflows.live.session import Session
from cosim.workflows.live.steering import Steering

_PAGE_PERIOD = 0.1  # [s] between messages to a page
_GRACE = 30.0  # [s] without a page, which is time enough for a busy machine to reload it
_LOADING = 10.0  # [s] that the start waits for a 3D view
_FAREWELL = 5.0  # [s] for the pages to take the last message
_HURRIED = 0.1  # [s] of the run in each frame, on the way to its end


def run_live(session: Session, port: int | None) -> None:
    """Show a session until it is finished and saved."""
    with open_station(session, port) as station:
        address = station.gateway.address
        print(f"Ground station: {address} (the run starts when it is opened)", file=sys.stderr)
        # Without a desktop, Python would start a text browser in this terminal.
        desktop = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
        if desktop and sys.stderr.isatty():
            webbrowser.open(address)
        station.serve()
        station.conclude()


@contextmanager
def open_station(session: Session, port: int | None = None) -> Iterator["Station"]:
    with local_server() as scene, open_gateway(scene, page.html(session), port) as gateway:
        yield Station(scene, gateway, session)


class Station:
    def __init__(self, scene: viser.ViserServer, gateway: Gateway, session: Session) -> None:
        self.session, self.gateway, self.clock = session, gateway, Clock(session.rate)
        self.picture = Picture(scene, session)
        robots = self.picture.stage.site.robots
        self.steering = {n: Steering(seat, robots[n].size) for n, seat in session.seats.items()}
        self._scene = scene
        self._is_finishing = False
        self._notice = self._outcome = ""
        self._told_at = 0.0
        self._begin_plots()
        self.picture.show()

    def serve(self) -> None:
        """From when a page opens, until it asks to finish or has gone for good."""
        while not self.gateway.tabs:
            time.sleep(FRAME)
        # The 3D view loads last, and the start should be seen.
        deadline = time.monotonic() + _LOADING
        while self.gateway.requests.empty() and not self._scene.get_clients():
            if time.monotonic() > deadline:
                break
            self._tell()
            time.sleep(_PAGE_PERIOD)
        while not (self._is_finishing and (self.session.stop or self.session.open_ended)):
            if not self.gateway.tabs and self.gateway.requests.empty() and not self._reopened():
                return
            self.frame()

    def frame(self) -> None:
        due = math.ceil(_HURRIED * self.session.rate) if self._is_finishing else self.clock.wait()
        asked = not self.gateway.requests.empty()
        while not self.gateway.requests.empty():
            self._take(self.gateway.requests.get())
        for steering in self.steering.values():
            steering.apply()
        running = self._is_finishing or not self.clock.paused
        moves = due > 0 and running and self.session.stop is None
        if moves:
            self.session.advance(due)
        if moves or asked:
            with self._scene.atomic():
                self.picture.show()
        if asked or time.monotonic() - self._told_at > _PAGE_PERIOD:
            self._tell()

    def conclude(self) -> None:
        """Save the run, and tell the pages where, or why not."""
        self._is_finishing = True
        self._tell()
        try:
            result = self.session.save()
            self._outcome = f"Saved in {result.folder.absolute()}" if result.folder else "Finished"
        except InputError as error:
            self._outcome = f"Not saved: {error}"
            raise
        finally:
            self._scene.flush()
            self._tell(whole=True)
            deadline = time.monotonic() + _FAREWELL
            while self._outcome and self.gateway.tabs and time.monotonic() < deadline:
                time.sleep(FRAME)

    def _reopened(self) -> bool:
        """The run waits meanwhile, so a reload misses none of it."""
        closed, said = time.monotonic(), False
        while not self.gateway.tabs:
            if self._is_finishing or (waited := time.monotonic() - closed) > _GRACE:
                return False
            if waited > 2 and not said:
                again = f"unless you open {self.gateway.address} again"
                print(
                    f"The page is closed. The run ends in {_GRACE:g} s, {again}.", file=sys.stderr
                )
                said = True
            time.sleep(FRAME)
        return True

    def _take(self, request: str | bytes) -> None:
        try:
            if not self._is_finishing:
                self._obey(orders.read_order(request))
                self._notice = ""
        except (InputError, msgspec.DecodeError) as error:
            self._notice = str(error)

    def _obey(self, order: orders.Order) -> None:
        match order:
            case orders.Press("pause" | "resume" as button):
                self.clock.paused = button == "pause"
            case orders.Press("step"):
                self.clock.paused = True
                rate = self.session.seats[self.picture.chosen].scenario.rate
                self.session.advance(round(self.session.rate / rate))
            case orders.Press("reset"):
                if self.session.steered and self.session.saves:
                    self._announce("Saving the steered run before the reset.")
                self.session.reset()
                for steering in self.steering.values():
                    steering.reset()
                self.picture.clear()
                self._begin_plots()
            case orders.Press("finish"):
                self._is_finishing = True
            case orders.Speed(speed):
                self.clock.speed = speed
            case orders.Endless(on):
                if on:
                    self._announce("Making room for a longer run, and repeating it up to now.")
                self.session.set_open_ended(on)
                self._begin_plots()
            case orders.Look(camera) if camera in self.picture.modes:
                self.picture.look(camera)
            case orders.Overlay(name, on) if name in self.picture.overlays.shown:
                self.picture.overlays.shown[name] = on
            case orders.Choose(robot) if robot in self.steering:
                self.picture.choose(robot)
                self._begin_plots()
            case orders.Push(robot, force, duration) if robot in self.steering:
                self.steering[robot].push(force, duration)
            case orders.Turn(robot, part, index, value) if robot in self.steering:
                self.steering[robot].turn(part, index, value)

    def _announce(self, work: str) -> None:
        """Nothing moves while this lasts, so the pages are told first."""
        self._notice = work
        self._tell()

    def _begin_plots(self) -> None:
        """Every page is then sent the chosen robot's controls, and its run from the start."""
        self._plots = Plots(self.session.seats[self.picture.chosen])
        self._sent: dict[Tab, int] = {}  # samples

    def _tell(self, whole: bool = False) -> None:
        self._told_at, state = time.monotonic(), self._state()
        sent, self._sent = self._sent, {}
        for tab in self.gateway.tabs:
            if tab not in sent:
                layout = page.layout(self.session, self.picture)
                layout |= self.steering[self.picture.chosen].layout()
                tab.send({"layout": layout, "board": self._plots.outline()})
            first = sent.get(tab, 0)
            while True:
                count, samples = self._plots.since(first)
                first += count
                if count:
                    tab.send({"samples": samples})
                if not (count and whole):
                    break
            tab.send({"state": state})
            self._sent[tab] = first

    def _state(self) -> dict[str, Any]:
        clock, picture = self.clock, self.picture
        phase = "paused" if clock.paused else "running"
        if self._is_finishing:
            phase = "over" if self._outcome else "finishing"
        elif self.session.stop:
            phase = "ended"
        return {
            **page.progress(self.session, picture.chosen),
            **self.steering[picture.chosen].state(),
            "phase": phase,
            "pace": clock.pace,
            "speed": clock.speed,
            "camera": picture.mode,
            "overlays": picture.overlays.shown,
            "notice": self._notice,
            "outcome": self._outcome,
        }
