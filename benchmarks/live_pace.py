"""Whether each robot holds real time in the live view, with its ghost and a browser attached.

The peer is the clock on the wall. The browser is headless Chromium, which here draws in software
and so takes cores that a graphics card would leave free.
"""

import shutil
import time
from collections.abc import Iterator
from contextlib import closing

from measuring import Row, at_least, table
from playwright.sync_api import Browser, sync_playwright

from cosim.scenario.toml.reader import load_scenario
from cosim.workflows.live.session import Session
from cosim.workflows.live.station import open_station

_SECONDS = 6.0


def pace(name: str, browser: Browser) -> float:
    with (
        closing(Session(load_scenario(name), "engine")) as session,
        open_station(session) as station,
        closing(browser.new_page(viewport={"width": 1200, "height": 600})) as page,
    ):
        page.goto(station.gateway.address)
        page.frame_locator("#scene").locator("canvas").first.wait_for(timeout=60_000)
        station.frame()
        began, first = time.perf_counter(), session.time
        while session.time < first + _SECONDS:
            station.frame()
            if time.perf_counter() - began > 10 * _SECONDS:
                raise RuntimeError(f"{name} stalled at {session.time:g} s")
        return (session.time - first) / (time.perf_counter() - began)


def rows() -> Iterator[Row]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--use-angle=swiftshader", "--enable-unsafe-swiftshader"],
        )
        paces = {
            n: pace(n, browser) for n in ("gyrobot/circle", "qball2/figure8", "wallbot/figure8")
        }
    for name, share in paces.items():
        yield at_least(f"Live view of `{name}`: simulated time against the clock", share, 0.98)


if __name__ == "__main__":
    print(table(rows()))
