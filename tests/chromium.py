"""Fixtures for the tests that look at a page in Chromium."""

import os
import shutil
import time

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium")
# Left alone, the page draws as many frames as all the cores can manage.
FEW_FRAMES = """
window.requestAnimationFrame = (draw) => setTimeout(() => draw(performance.now()), 300);
window.cancelAnimationFrame = clearTimeout;
"""
pytestmark = pytest.mark.skipif(
    CHROMIUM is None and os.environ.get("COSIM_REQUIRE_BROWSER") != "1",
    reason="chromium is not on PATH",
)
PATIENCE = 180  # [s] software rendering on a busy machine


def until(look, condition):
    deadline = time.monotonic() + PATIENCE
    while not condition(found := look()):
        assert time.monotonic() < deadline, "the page never showed what was expected"
        time.sleep(0.1)
    return found


@pytest.fixture(scope="module")
def browser():
    assert CHROMIUM, "COSIM_REQUIRE_BROWSER=1, but chromium is not on PATH"
    with sync_playwright() as playwright:
        flags = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=flags)


@pytest.fixture
def page(browser):
    """A page with few pixels to draw, on which any error or dialog fails the test."""
    page = browser.new_page(viewport={"width": 800, "height": 700}, device_scale_factor=0.5)
    page.set_default_timeout(1000 * PATIENCE)
    page.add_init_script(FEW_FRAMES)
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
    yield page
    page.close()
    assert errors == [], errors
