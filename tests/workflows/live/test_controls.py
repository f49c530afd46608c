"""Each control of the ground station, worked by the orders that its page sends."""

import json
from collections import defaultdict
from contextlib import ExitStack, closing

import msgspec
import numpy as np
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import cosim
from cosim.display.scene.camera import FIELD_OF_VIEW
from cosim.scenario.toml.reader import load_scenario, resolved
from cosim.workflows.live import clock, plots
from cosim.workflows.live.session import Session
from cosim.workflows.live.station import open_station

SHORT = {"duration": 0.5, "path.settle": 0}


class Page:
    """Keeps what a page is sent."""

    def send(self, message):
        message = json.loads(msgspec.json.encode(message))
        if "layout" in message:
            self.layout, self.board = message["layout"], message["board"]
            self.curves = defaultdict(list)
        for plant, columns in message.get("samples", {}).items():
            for name, values in columns.items():
                self.curves[plant, name] += values
        self.state = message.get("state") or getattr(self, "state", None)


class Desk:
    """A paused station with one page. Each order is followed by a frame."""

    def __init__(self, station):
        self.station, self.session, self.page = station, station.session, Page()
        (self.seat,) = self.session.seats.values()
        station.gateway.tabs = (self.page,)
        self.press("pause")

    def order(self, do, **fields):
        self.station.gateway.requests.put(json.dumps({"do": do, **fields}))
        self.station.frame()

    def press(self, button, count=1):
        for _ in range(count):
            self.order("press", button=button)

    def push(self, force=5.0):
        self.order("push", robot="", force=[0, force, 0], duration=0.2)

    def knobs(self, part):
        return self.page.layout["knobs"][part]

    def turn(self, part, name, value):
        index = [knob["key"][0] for knob in self.knobs(part)].index(name)
        self.order("turn", robot="", part=part, index=index, value=value)

    def scale_gains(self, factor):
        for index, knob in enumerate(self.knobs("controller")):
            self.station.steering[""].turn("controller", index, factor * knob["value"])
        self.press("pause")

    def node(self, name):
        return self.station._scene.scene._handle_from_node_name.get(f"/world/{name}")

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
    monkeypatch.setattr(clock, "time", Watch())
    with ExitStack() as stack:

        def opened(name="gyrobot/circle", overrides=SHORT):
            session = stack.enter_context(
                closing(Session(load_scenario(name, overrides), "engine"))
            )
            return Desk(stack.enter_context(open_station(session)))

        yield opened


@pytest.mark.slow
def test_step_speed_reset_and_finish(open_desk):
    desk = open_desk()
    desk.press("step", 3)
    desk.station.frame()
    assert [loop.tick for loop in desk.seat.loops.values()] == [3, 3]
    desk.press("resume")
    for speed in (0.25, 2.0):
        desk.order("speed", speed=speed)
        before, period = desk.session.time, 1 / desk.seat.scenario.rate
        for _ in range(4):
            desk.station.frame()
        assert desk.session.time - before == pytest.approx(4 * speed * clock.FRAME, abs=period)
    desk.press("step")
    assert desk.page.state["phase"] == "paused"
    desk.push()
    desk.push()
    assert desk.page.state["push"] == "5 N for 0.2 s" and len(desk.seat.entries["pushes"]) == 1
    desk.turn("offset", "y", 0.1)
    desk.turn("manual", "drive_torque", 0.0)
    assert len(desk.page.state["markers"]) == 3
    desk.press("reset")
    assert desk.session.time == 0 and desk.node("trails/0/0") is None and not desk.page.curves
    assert desk.page.state["turned"]["offset"] == desk.page.state["turned"]["manual"] == [None] * 2

    desk.press("finish")
    desk.station.serve()
    assert desk.session.time == 0.5 and desk.session.finish()[0] is desk.session.planned


def test_an_ended_run_changes_only_by_a_reset_or_by_going_on(open_desk):
    desk = open_desk()
    desk.session.advance(10_000)
    desk.push()
    desk.turn("offset", "y", 0.1)
    desk.press("step")
    assert desk.page.state["phase"] == "ended" and not desk.seat.touched
    desk.press("reset")
    desk.press("step")
    assert desk.seat.lead.tick == 1
    desk.session.advance(10_000)
    desk.order("endless", on=True)
    desk.press("step", 3)
    t = desk.page.curves["engine", "t"]
    assert t[-1] > 0.5 and t == pytest.approx(np.arange(len(t)) / desk.seat.scenario.rate)


def test_cameras_and_overlays(open_desk):
    desk = open_desk()
    desk.press("step", 5)
    eyes = {}
    for mode in ("Top", "Orbit", "Follow"):
        desk.order("look", camera=mode)
        eyes[mode] = np.array(desk.station._scene.initial_camera.position)
    assert eyes["Top"][2] > 100 * np.hypot(*eyes["Top"][:2])
    assert eyes["Orbit"] == pytest.approx(2 * eyes["Follow"])

    desk.push()
    desk.press("step")
    for name, node in (("Contact forces",) * 2, ("Pushes",) * 2, ("Centre of mass", "centre")):
        for shown in (False, True):
            desk.order("overlay", name=name, on=shown)
            assert desk.node(f"overlays/{node}").visible == shown
    ((tail, tip),) = desk.node("overlays/Pushes").points
    weights = 5.0 / (9.81 * desk.seat.scenario.robot.mechanism.mass)
    length = weights * desk.station.picture.overlays.weight_length
    assert tip - tail == pytest.approx((0, length, 0), abs=1e-3 * length)

    assert desk.node("overlays/Slip") is None
    desk.press("reset")
    desk.push(200.0)
    desk.press("step", 10)
    assert desk.node("overlays/Slip").visible
    desk.order("overlay", name="Slip", on=False)
    assert not desk.node("overlays/Slip").visible


def test_the_top_view_keeps_a_robot_that_has_no_path(open_desk):
    desk = open_desk("gyrobot/balance", {"duration": 1, "initial.speed": 3})
    desk.session.advance(10_000)
    desk.order("look", camera="Top")
    picture = desk.station.picture
    centre = picture.poser.robots("engine")[""].now.centre_of_mass
    x, y, z = centre + picture.stage.world.position
    half = (desk.station._scene.initial_camera.position[2] - z) * np.tan(FIELD_OF_VIEW / 2)
    assert np.hypot(*centre[:2]) > half > max(abs(x), abs(y)) + picture.stage.site.size / 2


def test_a_gain_outlasts_a_reset(open_desk, tmp_path):
    desk = open_desk()
    desk.turn("controller", "h3", 3.0)
    desk.press("step", 2)
    desk.press("reset")
    desk.press("step", 2)
    scenario, run = desk.repeated(tmp_path / "saved.toml")
    assert scenario.spec.changes == ({"at": 0, "controller": {"h3": 3.0}},)
    plain = cosim.run("gyrobot/circle", overrides=SHORT)
    assert (run["lean"] != plain.runs["engine"]["lean"]).any()


@pytest.mark.parametrize("name", ["gyrobot/circle", "qball2/figure8", "wallbot/figure8"])
def test_every_slider_and_plot_works_and_the_run_repeats(open_desk, tmp_path, monkeypatch, name):
    desk = open_desk(name)
    desk.press("step", 2)
    desk.turn("offset", "y", 0.05)
    desk.press("step", 2)
    desk.scale_gains(1.1)
    assert not desk.page.state["refusals"]
    knob = desk.knobs("manual")[0]
    (driven,) = knob["key"]
    assert desk.page.state["held"][0] == desk.page.curves["engine", driven][-1]
    desk.turn("manual", driven, wanted := 0.1 * knob["high"])
    desk.press("step", 2)
    desk.turn("manual", driven, None)
    desk.press("step", 2)
    if name.startswith("qball2"):
        assert len(desk.node("overlays/Thrust").points) == 4
        desk.order("overlay", name="Thrust", on=False)
        assert not desk.node("overlays/Thrust").visible
    monkeypatch.setattr(plots, "_MOST_SAMPLES", 3)
    desk.station.gateway.tabs += (late := Page(),)
    desk.press("pause", 3)
    assert late.curves == desk.page.curves

    scenario, run = desk.repeated(tmp_path / "saved.toml")
    for trace in late.board["traces"]:
        if trace["role"] == "gap":
            assert np.isfinite(late.curves["exact", trace["name"]]).sum() == 8
        else:
            assert late.curves["engine", trace["name"]] == pytest.approx(run[trace["name"]][:8])
    apart = np.subtract(late.curves["exact", "y"], late.curves["engine", "y"])
    assert late.curves["exact", "gap in y"] == apart.tolist()
    assert run["y_ref"][2] - run["y_ref"][1] == pytest.approx(0.05, abs=5e-3)
    assert (run[driven][3:7] == wanted).tolist() == [False, True, True, False]
    assert any("controller" in entry for entry in scenario.spec.changes)


def test_refused_gains_are_explained_and_the_run_goes_on(open_desk):
    desk = open_desk("gyrobot/balance", {"duration": 0.5})
    desk.scale_gains(0.0)
    desk.press("step")
    assert "Not changed" in desk.page.state["refusals"][0]
    assert desk.seat.lead.tick == 1 and not desk.seat.scenario.changes
    desk.press("reset")
    assert desk.page.state["refusals"]
    desk.scale_gains(1.0)
    assert not desk.page.state["refusals"]
    desk.order("speed", speed=-1)
    assert "speed" in desk.page.state["notice"] and desk.page.state["speed"] == 1


def test_only_its_own_page_may_give_orders(open_desk):
    station = open_desk().station
    address = station.gateway.address
    for origin in (None, "null", "http://127.0.0.1:1"):
        with pytest.raises(InvalidStatus, match="403"):
            connect(address.replace("http", "ws"), origin=origin, proxy=None)
    with connect(address.replace("http", "ws"), origin=address, proxy=None) as page:
        page.send("an order")
        assert station.gateway.requests.get(timeout=60) == "an order"
    with pytest.raises(cosim.InputError, match="is in use"):
        open_station(station.session, station.gateway.port).__enter__()
