"""The size of the report of a 30 s comparison for each built-in robot, and scrubbing one of 300 s.

The browser is headless Chromium with no GPU, and so without the 3D replay. The times are of
the page's main thread.
"""

import shutil
import tempfile
from pathlib import Path

from measuring import Row, table
from playwright.sync_api import Page, sync_playwright

import cosim

# Each keeps its robot moving throughout, since stillness costs nothing to store.
SCENARIOS = {
    "gyrobot/circle": {},
    "qball2/figure8": {},
    "wallbot/wipe": {"path.speed": 0.17},
}
DURATION, LONG = 30.0, 300.0  # [s]
LIMIT = 5.0  # [MB]
FRAME, AT_ONCE = 1000 / 60, 100.0  # [ms]
# One action in each frame.
REPEAT = """async ([action, count]) => {
  const board = await Workbench.ready, { end } = board.clock;
  for (let i = 0; i < count; i++) {
    action === "scrub" ? board.seek((end * i) / count) : board.zoom(i, end - i);
    await new Promise(requestAnimationFrame);
  }
}"""


def size(scenario: str, duration: float, folder: Path) -> Row:
    overrides = {"duration": duration, **SCENARIOS[scenario]}
    ran = cosim.compare(scenario, overrides=overrides, out=folder).runs["engine"].duration
    megabytes = (folder / "report.html").stat().st_size / 1e6
    met = megabytes < LIMIT and round(ran, 1) >= duration
    return Row(f"Report of {ran:g} s of {scenario}", f"{megabytes:.2f} MB", f"under {LIMIT:g}", met)


def _cost(page: Page, action: str, count: int) -> float:
    """CPU milliseconds of the page's main thread for each frame: script, layout and painting."""
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def used() -> float:
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return float(next(each["value"] for each in metrics if each["name"] == "ThreadTime"))

    before = used()
    page.evaluate(REPEAT, [action, count])
    return 1000 * (used() - before) / count


def scrubbing(report: Path) -> list[Row]:
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-3d-apis"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(viewport={"width": 1366, "height": 850})
        errors: list[object] = []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(report.as_uri())
        page.evaluate(REPEAT, ["zoom", 2])
        found = {"scrub": _cost(page, "scrub", 100), "zoom": _cost(page, "zoom", 10)}
        plots = page.locator(".wb-plot").count()
    if errors or not plots:
        raise RuntimeError(f"the report shows {plots} plots, with the errors {errors}")
    return [
        Row(f"{what} its {plots} plots", f"{ms:.3g} ms of CPU", f"under {most:.0f}", ms < most)
        for what, ms, most in (
            ("Moving the cursor of", found["scrub"], FRAME),
            ("Zooming", found["zoom"], AT_ONCE),
        )
    ]


def rows() -> list[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "result"
        found = [size(scenario, DURATION, folder) for scenario in SCENARIOS]
        found.append(size("qball2/figure8", LONG, folder))
        return found + scrubbing(folder / "report.html")


if __name__ == "__main__":
    print(table(rows()))
