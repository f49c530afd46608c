"""The report as a reader meets it, in Chromium."""

import io

import chromium
import made_up
import numpy as np
import pytest
from chromium import until
from PIL import Image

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
    errors = []
    page.on("console", lambda said: said.type == "error" and errors.append(said.text))
    page.goto(report.as_uri())
    assert page.inner_text("body").splitlines()[:2] == ["Not judged", result.verdict]

    clip = page.locator("#replay .scene").bounding_box()
    first = until(lambda: red_pixels(page, clip), lambda pixels: pixels.sum() > 60)
    page.evaluate("Workbench.ready.then((board) => board.seek(1))")
    until(lambda: red_pixels(page, clip), moved_from(first))
    assert errors == []
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [report.as_uri()]
