"""Each control of the ground station, worked as viser works it for a browser."""

import asyncio
import re
from contextlib import ExitStack, closing

import numpy as np
import pytest

import cosim
from cosim.display.browser.server import local_server
from cosim.scenario.toml.reader import load_scenario, resolved
from cosim.workflows.live import clock, steering
from cosim.workflows.live.session import Session
from cosim.workflows.live.station import Station

SHORT = {"duration": 0.5, "path.settle": 0}


class Desk:
    """A paused station. Each use of a control is followed by a frame."""

    def __init__(self, server, session):
        self.server, self.session, self.station = server, session, Station(server, session)
        self.use("Pause")

    @property
    def seat(self):
        return self.session.seats[self.station.picture.chosen]

    def find(self, label):
        controls = self.server.gui._gui_input_handle_from_uuid.values()
        return next(c for c in controls if label in (c.label, c.label.split(" [")[0]))

    def use(self, label, value=True):
        control = self.find(label)._impl
        control.value = value
        for callback in control.update_cb:
            asyncio.run(callback(None))
        self.station.frame()

    def step(self, count=1):
        for _ in range(count):
            self.use("Run", "Step")

    def latest(self, name):
        return self.station.picture.poser.robots("engine")[self.station.picture.chosen].now.values[
            name
        ]

    def node(self, name):
        return self.server.scene._handle_from_node_name.get(f"/world/{name}")

    def repeated(self, path):
        """Finish, and require that the saved scenario gives the same run."""
        scenario, run = self.session.finish()
        path.write_text(resolved(scenario), encoding="utf-8")
        assert cosim.run(path).runs["engine"].data.tobytes() == run.data.tobytes()
        return scenario, run


class Watch:
    """Stands in for the `time` module, so that nothing waits and every frame is on time."""

    now = 0.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def open_desk(monkeypatch):
    watch = Watch()
    monkeypatch.setattr(clock, "time", watch)
    monkeypatch.setattr(steering, "time", watch)
    with ExitStack() as stack:

        def opened(name="gyrobot/circle", overrides=SHORT):
            scenario = load_scenario(name, overrides)
            session = stack.enter_context(closing(Session(scenario, "engine")))
            return Desk(stack.enter_context(local_server()), session)

        yield opened


def frames(desk, count):
    for _ in range(count):
        desk.station.frame()


def test_step_speed_reset_and_finish(open_desk, monkeypatch):
    desk = open_desk()
    desk.step(3)
    frames(desk, 2)
    assert [loop.tick for loop in desk.seat.loops.values()] == [3, 3]
    desk.use("Resume")
    for label, speed in (("0.25×", 0.25), ("2×", 2.0)):
        desk.use("Speed", label)
        before, period = desk.session.time, 1 / desk.seat.scenario.rate
        frames(desk, 4)
        assert desk.session.time - before == pytest.approx(4 * speed * clock.FRAME, abs=period)
    desk.step()
    assert desk.station.clock.paused
    desk.use("Push now")
    desk.use("y", 0.1)
    desk.use("Take drive_torque")
    desk.use("Run", "Reset")
    assert desk.session.time == 0 and desk.node("trails/0/0") is None
    assert not desk.find("y").value and not desk.find("Take drive_torque").value

    monkeypatch.setattr(desk.server, "get_clients", lambda: {0: None})
    desk.use("Run", "Finish and save")
    desk.station.serve()
    assert desk.session.finish()[0] is desk.session.planned


def test_the_controls_of_an_ended_run_change_nothing_until_it_is_reset(open_desk):
    desk = open_desk()
    desk.session.advance(10_000)
    desk.use("Push now")
    desk.use("y", 0.1)
    desk.step()
    assert "ended" in desk.station._status.content and not desk.seat.scenario.changes
    desk.use("Run", "Reset")
    desk.step()
    assert desk.seat.lead.tick == 1


def test_cameras_and_overlays(open_desk):
    desk = open_desk()
    desk.step(5)
    eyes = {}
    for mode in ("Top", "Orbit", "Follow"):
        desk.use("Camera", mode)
        eyes[mode] = np.array(desk.server.initial_camera.position)
    assert eyes["Top"][2] > 100 * np.hypot(*eyes["Top"][:2])
    assert eyes["Orbit"] == pytest.approx(2 * eyes["Follow"])

    desk.use("Force", (0.0, 5.0, 0.0))
    desk.use("Push now")
    desk.step()
    for label, node in (("Contact forces",) * 2, ("Pushes",) * 2, ("Centre of mass", "centre")):
        for shown in (False, True):
            desk.use(label, shown)
            assert desk.node(f"overlays/{node}").visible == shown
    ((tail, tip),) = desk.node("overlays/Pushes").points
    weights = 5.0 / (9.81 * desk.seat.scenario.robot.mechanism.mass)
    length = weights * desk.station.picture.overlays.weight_length
    assert tip - tail == pytest.approx((0, length, 0), abs=1e-3 * length)

    assert desk.node("overlays/Slip") is None
    desk.use("Run", "Reset")
    desk.use("Force", (0.0, 200.0, 0.0))
    desk.use("Push now")
    desk.step(10)
    assert desk.node("overlays/Slip").visible
    desk.use("Slip", False)
    assert not desk.node("overlays/Slip").visible


def test_a_gain_acts_once_at_rest_and_outlasts_a_reset(open_desk, tmp_path):
    desk = open_desk()
    desk.use("h3", 3.0)
    assert not desk.seat.scenario.changes
    frames(desk, 8)
    desk.step(2)
    desk.use("Run", "Reset")
    desk.step(2)
    scenario, run = desk.repeated(tmp_path / "saved.toml")
    assert scenario.spec.changes == ({"at": 0, "controller": {"h3": 3.0}},)
    plain = cosim.run("gyrobot/circle", overrides=SHORT)
    assert (run["lean"] != plain.runs["engine"]["lean"]).any()


@pytest.mark.parametrize("name", ["gyrobot/circle", "qball2/figure8", "wallbot/figure8"])
def test_every_slider_and_plot_works_and_the_run_repeats(open_desk, tmp_path, name):
    desk = open_desk(name)
    controls = desk.station.console.steering
    desk.step(2)
    desk.use("y", 0.05)
    desk.step(2)
    for knob, _ in controls._gains:
        desk.find(knob.label)._impl.value = 1.1 * knob.value
    frames(desk, 9)
    assert not controls.refusals
    taken, knob, slider = controls._drives[0]
    assert slider.value == pytest.approx(desk.latest(knob.name), rel=1e-3)
    desk.use(taken.label)
    desk.use(knob.label, wanted := 0.1 * knob.high)
    desk.step(2)
    desk.use(taken.label, False)
    desk.step(2)
    for choice, plot, *_ in desk.station.console.plots._plots[1:]:
        for option in choice.options:
            choice._impl.value = option
            desk.station.console.plots.update()
            assert f">{option}" in plot.content and re.search(r'points="\d', plot.content)
    if name.startswith("qball2"):
        assert len(desk.node("overlays/Thrust").points) == 4
        desk.use("Thrust", False)
        assert not desk.node("overlays/Thrust").visible

    scenario, run = desk.repeated(tmp_path / "saved.toml")
    assert run["y_ref"][2] - run["y_ref"][1] == pytest.approx(0.05, abs=5e-3)
    assert (run[knob.name][3:7] == wanted).tolist() == [False, True, True, False]
    assert any("controller" in entry for entry in scenario.spec.changes)


def test_refused_gains_are_explained_and_the_run_goes_on(open_desk):
    desk = open_desk("gyrobot/balance", {"duration": 0.5})
    for knob, _ in desk.station.console.steering._gains:
        desk.find(knob.label)._impl.value = 0.0
    frames(desk, 9)
    desk.step()
    assert "Not changed" in desk.station._status.content
    assert desk.seat.lead.tick == 1 and not desk.seat.scenario.changes
    desk.use("Run", "Reset")
    desk.use(desk.station.console.steering._drives[0][0].label)
    assert "Not changed" in desk.station._status.content
    for knob, _ in desk.station.console.steering._gains:
        desk.find(knob.label)._impl.value = knob.value
    frames(desk, 9)
    assert "Not changed" not in desk.station._status.content
