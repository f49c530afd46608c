"""The report and the viewer as a reader meets them, in Chromium."""

import io
from dataclasses import replace

import chromium
import made_up
import numpy as np
import pytest
from chromium import until
from PIL import Image

from cosim.base.recording import Event
from cosim.display.browser.player import Player
from cosim.display.browser.server import local_server
from cosim.display.report.page import render_report

browser, page, pytestmark = chromium.browser, chromium.page, chromium.pytestmark
NAMES = ("<script>alert(1)</script>", "a/<img src=x onerror=alert(2)>")


def red_pixels(page, clip):
    """Where the arm is: nothing else in the scene is red."""
    shot = page.screenshot(clip=clip, full_page=True)
    red, green, blue = np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"), dtype=int).T
    return (red > 2 * green + 30) & (red > 2 * blue + 30)


def moved_from(first):
    return lambda pixels: min((pixels & ~first).sum(), (first & ~pixels).sum()) > 30


@pytest.mark.slow
def test_the_report_opens_offline_with_its_verdict_and_a_moving_robot(page, tmp_path):
    result = made_up.arm(NAMES)
    report = tmp_path / "report.html"
    report.write_text(render_report(result), encoding="utf-8")
    requests = []
    page.context.set_offline(True)
    page.on("request", lambda request: requests.append(request.url))
    page.on("websocket", lambda websocket: requests.append(websocket.url))
    page.goto(report.as_uri())
    assert page.inner_text("body").splitlines()[:2] == ["Not judged", result.verdict]

    clip = page.locator("iframe").bounding_box()
    first = until(lambda: red_pixels(page, clip), lambda pixels: pixels.sum() > 60)
    until(lambda: red_pixels(page, clip), moved_from(first))
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [report.as_uri()]


@pytest.mark.slow
def test_the_viewer_jumps_to_an_event_in_both_scene_and_plots(page):
    result = made_up.arm(NAMES)
    engine = replace(result.runs["engine"], events=(Event("impact", NAMES[1], 1.5, 1.6),))
    with local_server() as server:
        player = Player(server, {"arm": replace(result, runs={"engine": engine}, gaps={})})

        def press(label, done):
            page.get_by_text(label, exact=True).dispatch_event("click")
            until(lambda: player.step(0.0), lambda _: done())

        page.goto(player.url)
        clip = {"x": 0, "y": 160, "width": 400, "height": 540}
        first = until(lambda: red_pixels(page, clip), lambda pixels: pixels.sum() > 60)
        press("Next", lambda: player.t == 1.5)
        until(lambda: red_pixels(page, clip), moved_from(first))
        cursor = page.locator(".time-cursor").first
        share = "line => line.offsetLeft / line.parentElement.clientWidth"
        until(lambda: cursor.evaluate(share), lambda at: abs(at - 1.5 / 2) < 0.01)
        assert all(name in page.inner_text("body") for name in NAMES)

        press("Play", lambda: player.playing)
        player.step(0.25)
        press("Pause", lambda: not player.playing)
        player.step(0.25)
        assert player.t == 1.75
