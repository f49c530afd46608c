"""The report as a reader meets it, in Chromium."""

import io
import os
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright
from report import made_up

from cosim.report.page import render_report

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(
    CHROMIUM is None and os.environ.get("COSIM_REQUIRE_BROWSER") != "1",
    reason="chromium is not on PATH",
)


def red_pixels(page):
    """Where the arm is: nothing else in the replay is red."""
    shot = page.screenshot(clip=page.locator("iframe").bounding_box())
    red, green, blue = np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"), dtype=int).T
    return (red > 2 * green + 30) & (red > 2 * blue + 30)


def seen(page, condition):
    """Frames come slowly in software rendering, so look until one meets the condition."""
    for _ in range(60):
        if condition(pixels := red_pixels(page)):
            return pixels
        page.wait_for_timeout(200)
    pytest.fail("the replay never showed what was expected")


def test_the_report_opens_offline_with_its_verdict_and_a_moving_robot(tmp_path):
    assert CHROMIUM, "COSIM_REQUIRE_BROWSER=1, but chromium is not on PATH"
    result = made_up.arm(("<script>alert(1)</script>", "a/b"))
    report = tmp_path / "report.html"
    report.write_text(render_report(result), encoding="utf-8")
    requests, errors = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM,
            args=["--use-angle=swiftshader", "--enable-unsafe-swiftshader"],
        )
        page = browser.new_page(viewport={"width": 700, "height": 1200}, offline=True)
        page.on("request", lambda request: requests.append(request.url))
        page.on("websocket", lambda websocket: requests.append(websocket.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
        page.goto(report.as_uri())
        assert page.inner_text("body").splitlines()[:2] == ["Not judged", result.verdict]

        first = seen(page, lambda pixels: pixels.sum() > 500)
        seen(page, lambda pixels: (pixels & ~first).sum() > 500 and (first & ~pixels).sum() > 500)
        browser.close()
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [report.as_uri()]
    assert errors == []
