"""`cosim run --live` as an operator meets it, in Chromium."""

import csv
import io
import re
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from pathlib import Path

import chromium
import numpy as np
import pytest
import urdfs
from chromium import PATIENCE, until
from PIL import Image

import cosim

browser, pytestmark = chromium.browser, [chromium.pytestmark, pytest.mark.slow]

NAME = "<script>alert(1)</script>"
RED_BAR = (
    '<visual><origin xyz="0 0 -0.2"/><geometry><box size="0.06 0.06 0.4"/></geometry>'
    '<material name="red"><color rgba="0.9 0.05 0.05 1"/></material></visual>'
)
# Of each plot: its readout, and each strongly coloured pixel in the terms of its axes.
PLOTS = """() => (Live.board.draw(), [...Live.board.plots].map(([name, plot]) => {
    const { canvas, box, range, unit } = plot, [from, to] = Live.board.span, ink = [];
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const ratio = canvas.width / plot.width;
    for (let i = 0; i < data.length; i += 4) {
        if (data[i + 3] < 200 || Math.abs(data[i] - data[i + 2]) < 100) continue;
        const x = ((i / 4) % canvas.width) / ratio, y = i / 4 / canvas.width / ratio;
        ink.push(from + ((x - box.left) / (box.right - box.left)) * (to - from));
        ink.push((box.bottom - y) / (box.bottom - box.top));
    }
    const readout = plot.element.querySelector(".wb-value").textContent;
    const { span, clock: { time } } = Live.board;
    return { name, ink: ink.join(" "), range, factor: unit[1], span, readout, time };
}))"""


@pytest.fixture
def start(tmp_path):
    """Starts the real command, and returns it with its address."""
    with ExitStack() as stack:

        def started(*words):
            words = [
                Path(sys.executable).with_name("cosim"),
                "run",
                *words,
                "--live",
                "--out=saved",
            ]
            process = subprocess.Popen(words, cwd=tmp_path, stderr=subprocess.PIPE, text=True)
            stack.callback(stack.enter_context(process).kill)
            line = next(line for line in process.stderr if "Ground station" in line)
            return process, re.search(r"http://\S+", line)[0]

        yield started


@pytest.fixture
def open_tab(browser):
    """Any error in a tab's console fails the test. Without `scene`, the costly 3D view is blank."""
    context = browser.new_context(viewport={"width": 1280, "height": 700}, device_scale_factor=0.5)
    context.set_default_timeout(1000 * PATIENCE)
    context.add_init_script(chromium.FEW_FRAMES)
    errors = []
    context.on("weberror", lambda error: errors.append(error.error))
    context.on("console", lambda message: message.type == "error" and errors.append(message.text))
    context.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))

    def opened(address, scene=False):
        tab = context.new_page()
        if not scene:
            tab.route("**/scene", lambda route: route.fulfill(body="", content_type="text/html"))
        tab.goto(address)
        wait(tab, "true")
        return tab

    yield opened
    context.close()
    assert errors == []


def wait(tab, condition):
    tab.wait_for_function(f"window.Live?.state && {condition}", polling=20)


def press(tab, button, count=1):
    tab.eval_on_selector(f"#{button}", f"b => {{ for (let i = {count}; i--; ) b.click(); }}")


def rewind(tab):
    """However long the page took to load, all of the run is then ahead."""
    tab.evaluate("for (const button of ['pause', 'reset']) Live.send({ do: 'press', button })")
    settle(tab, 2)


def settle(tab, speed):
    """Orders keep their order, so once this one shows, all before it have been obeyed."""
    tab.evaluate("speed => Live.send({ do: 'speed', speed })", speed)
    wait(tab, f"Live.state.speed === {speed}")


def check_plots(plots, columns, robot, duration):
    assert len(plots) >= 2
    for plot in plots:
        ink = np.array(plot["ink"].split(), dtype=float).reshape(-1, 2) / (duration, 1)
        assert plot["span"] == [0, duration]
        assert ink[:, 0].max() == pytest.approx(plot["time"] / duration, abs=0.02), plot["name"]
        if plot["name"].startswith("gap in"):
            continue
        drawn = columns["t"] < plot["time"] + 1e-9
        t, values = columns["t"][drawn], plot["factor"] * columns[robot + plot["name"]][drawn]
        low, high = plot["range"]
        for point in np.column_stack([t / duration, (values - low) / (high - low)]):
            assert (np.abs(ink - point) < (0.01, 0.04)).all(axis=1).any(), plot["name"]
        read = re.match(r"[-+.\de]+", plot["readout"].replace("−", "-"))[0]
        assert float(read) == pytest.approx(values[-1], rel=1e-5, abs=1e-300)


@pytest.mark.parametrize(
    ("name", "robot"),
    [
        ("gyrobot/line", ""),
        ("qball2/hover", ""),
        ("wallbot/figure8", ""),
        ("qball2/formation", "b."),
    ],
)
def test_the_plots_draw_the_saved_run_in_every_tab(start, open_tab, tmp_path, name, robot):
    process, address = start(name, "--set=duration=0.5", "--set=expect={}")
    first = open_tab(address)
    rewind(first)
    if robot:
        first.evaluate("Live.board.show('vz')")
        first.select_option("#robot", "b", force=True)
        settle(first, 1)
    press(first, "push")
    wait(first, "Live.state.push")
    gain = first.locator(".knob [type=number]").first
    gain.evaluate("field => { field.value *= 1.5; field.dispatchEvent(new Event('change')); }")
    wait(first, "Live.state.markers.length >= 2")
    press(first, "step", 20)
    settle(first, 4)
    second = open_tab(address)
    seen = [tab.evaluate(PLOTS) for tab in (first, second)]
    assert not robot or "vz" in [plot["name"] for plot in seen[0]]

    press(first, "pause")
    wait(second, "Live.state.phase === 'ended'")
    assert second.locator(".knob [type=number]").first.input_value() == gain.input_value()
    assert second.text_content("#pause") == "Ended"
    assert second.locator("#controls :is(input, button):enabled").count() == 0
    press(second, "finish")
    wait(first, "Live.state.outcome")
    seen.append(first.evaluate(PLOTS))
    assert first.text_content("#outcome") == f"Saved in {tmp_path / 'saved'}"
    process.wait(PATIENCE)

    with (tmp_path / "saved/engine.csv").open(encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    names = [title.split(" [")[0] for title in header]
    columns = dict(zip(names, np.array(rows, dtype=float).T, strict=True))
    assert 0 < seen[0][0]["time"] == seen[1][0]["time"] <= seen[2][0]["time"] == 0.5
    for plots in seen:
        check_plots(plots, columns, robot, 0.5)


def red_pixels(tab):
    picture = tab.screenshot(clip=tab.locator("#scene").bounding_box())
    red, green, blue = np.asarray(Image.open(io.BytesIO(picture)).convert("RGB"), dtype=int).T
    return red > 60 + np.maximum(green, blue)


def test_an_operator_pushes_while_paused_reloads_and_saves(start, open_tab, tmp_path):
    name = NAME.replace("<", "&lt;")
    hinge = urdfs.joint("hinge", "base", name).replace("0 1 0", "1 0 0")
    arm = urdfs.link(name, com="0 0 -0.3", more=RED_BAR)
    (tmp_path / "arm.urdf").write_text(urdfs.robot('<link name="base"/>', arm, hinge))
    (tmp_path / "arm.toml").write_text('format = 1\nrobot = "arm.urdf"\nduration = 30\n')
    process, address = start("arm.toml")
    tab = open_tab(address, scene=True)
    rewind(tab)
    hanging = until(lambda: red_pixels(tab), lambda pixels: pixels.sum() > 60)
    assert tab.text_content("#controls h2") == f"Push on {NAME}"
    tab.dblclick("#push", force=True)
    wait(tab, "Live.state.push")
    assert "waiting for Resume" in tab.text_content("#pushing")
    press(tab, "step", 60)
    until(lambda: red_pixels(tab), lambda red: red.sum() > 60 and (red & ~hanging).sum() > 30)

    tab.route("**/scene", lambda route: route.fulfill(body="", content_type="text/html"))
    tab.reload()
    wait(tab, "Live.state.time > 0 && Live.state.phase === 'paused'")
    wait(tab, "document.querySelector('.wb-marks button') !== null")
    assert tab.locator(".wb-marks button").count() == 1
    tab.set_viewport_size({"width": 390, "height": 700})
    assert tab.evaluate("document.documentElement.scrollWidth") <= 390
    press(tab, "finish")
    assert process.wait(PATIENCE) == 0, process.stderr.read()
    saved = tmp_path / "saved"
    (push,) = tomllib.loads((saved / "scenario.toml").read_text(encoding="utf-8"))["pushes"]
    assert (push["link"], push["at"]) == (NAME, 0)
    run = cosim.load(saved).runs["engine"]
    assert run.t[-1] == pytest.approx(30)
    assert run["hinge"][0] == 0 < 0.1 < run["hinge"].max()
    assert NAME not in (saved / "report.html").read_text(encoding="utf-8")
