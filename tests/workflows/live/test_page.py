"""`cosim run --live` as an operator meets it, in Chromium."""

import re
import socket
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import chromium
import numpy as np
import pytest
import urdfs
from chromium import PATIENCE, until
from display.report.test_browser import moved_from, red_pixels

import cosim

browser, page, pytestmark = chromium.browser, chromium.page, chromium.pytestmark

NAME = "<script>alert(1)</script>"
RED_BAR = (
    '<visual><origin xyz="0 0 -0.2"/><geometry><box size="0.06 0.06 0.4"/></geometry>'
    '<material name="red"><color rgba="0.9 0.05 0.05 1"/></material></visual>'
)
# On the screen: the time and place of each tick, and the points of the first curve.
PLOT = """heading => {
    const plot = heading.parentElement.nextElementSibling;
    const ticks = [...plot.querySelectorAll(".time-tick")].map(tick =>
        [parseFloat(tick.nextElementSibling.textContent), tick.getBoundingClientRect().left]);
    const line = plot.querySelector("polyline"), onScreen = line.getScreenCTM();
    const points = [...line.points].map(point => point.matrixTransform(onScreen));
    return [ticks, points.map(point => [point.x, -point.y])];
}"""


@pytest.fixture
def command(tmp_path, unused_port):
    """The real command, on a pendulum that hangs still until it is pushed."""
    name = NAME.replace("<", "&lt;")
    hinge = urdfs.joint("hinge", "base", name).replace("0 1 0", "1 0 0")
    arm = urdfs.link(name, com="0 0 -0.3", more=RED_BAR)
    (tmp_path / "arm.urdf").write_text(urdfs.robot('<link name="base"/>', arm, hinge))
    (tmp_path / "arm.toml").write_text('format = 1\nrobot = "arm.urdf"\nduration = 30\n')
    words = f"run arm.toml --live --port {unused_port} --out saved".split()
    program = Path(sys.executable).with_name("cosim")
    with subprocess.Popen(
        [program, *words], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as process:
        yield process
        process.kill()


@pytest.fixture
def unused_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.mark.slow
def test_an_operator_pauses_pushes_and_leaves(page, command, unused_port, tmp_path):

    def press(label):
        page.get_by_text(label, exact=True).dispatch_event("click")

    def clock():
        return float(page.text_content("#clock"))

    def pause():
        press("Pause")
        page.get_by_text("Resume", exact=True).wait_for(state="attached")
        page.get_by_text(re.compile("· paused")).wait_for(state="attached")

    address = f"http://127.0.0.1:{unused_port}"
    assert address in command.stderr.readline()
    page.goto(address)
    until(clock, lambda t: t > 0)
    pause()
    # However long the page took to load, all of the run is then ahead.
    press("Reset")
    until(clock, lambda t: t == 0)
    clip = {"x": 0, "y": 100, "width": 430, "height": 600}
    hanging = until(lambda: red_pixels(page, clip), lambda pixels: pixels.sum() > 60)
    assert clock() == 0
    # A busy page takes its backlog at once, and React gives up after 50 rebuilds in a row.
    page.evaluate("for (const end = Date.now() + 13000; Date.now() < end; );")

    page.get_by_role("tab", name="Steer").click(force=True)
    texts = "fields => fields.map(field => field.value)"
    until(lambda: page.locator("input").evaluate_all(texts), lambda values: NAME in values)
    press("Push now")
    press("Resume")
    until(lambda: red_pixels(page, clip), moved_from(hanging))
    until(clock, lambda t: t > 1)
    pause()
    stopped = clock()
    time.sleep(0.5)
    assert clock() == stopped > 0
    page.get_by_role("tab", name="Plots").click(force=True)
    heading = page.get_by_text("hinge [°]", exact=True).first
    heading.wait_for()
    ticks, points = map(np.array, heading.evaluate(PLOT))

    page.close()
    assert command.wait(PATIENCE) == 0, command.stderr.read()
    saved = tmp_path / "saved"
    (push,) = tomllib.loads((saved / "scenario.toml").read_text(encoding="utf-8"))["pushes"]
    assert (push["link"], push["at"]) == (NAME, 0)
    run = cosim.load(saved).runs["engine"]
    assert run.t[-1] == pytest.approx(30)
    assert run["hinge"][0] == 0 < 0.1 < run["hinge"].max()
    t = np.polyval(np.polyfit(ticks[:, 1], ticks[:, 0], 1), points[:, 0])
    assert (t[0], t[-1]) == pytest.approx((max(0, stopped - 10), stopped), abs=0.05)
    assert np.ptp(points[:, 0]) > 250 and np.ptp(points[:, 1]) > 60
    assert np.corrcoef(points[:, 1], np.interp(t, run.t, run["hinge"]))[0, 1] > 0.995
    assert NAME not in (saved / "report.html").read_text(encoding="utf-8")
