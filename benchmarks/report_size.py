"""The size of the report of a 30 s comparison for each built-in robot, and scrubbing one of 300 s.

The browser is headless Chromium with no GPU, and so without the 3D replay.
"""

import shutil
import statistics
import tempfile
from pathlib import Path

from measuring import Row, table
from playwright.sync_api import sync_playwright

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
# Each gives the milliseconds of script and layout for one action.
TIMINGS = """async () => {
  const board = await Workbench.ready, { end } = board.clock, found = { scrub: [], zoom: [] };
  async function timed(kind, act) {
    await new Promise(requestAnimationFrame);
    const start = performance.now();
    act();
    document.body.offsetHeight;
    found[kind].push(performance.now() - start);
  }
  for (let i = 0; i < 100; i++) await timed("scrub", () => board.seek((end * i) / 100));
  for (let i = 0; i < 9; i++) await timed("zoom", () => (board.zoom(i, end - i), board.draw()));
  return found;
}"""


def size(scenario: str, duration: float, folder: Path) -> Row:
    overrides = {"duration": duration, **SCENARIOS[scenario]}
    ran = cosim.compare(scenario, overrides=overrides, out=folder).runs["engine"].duration
    megabytes = (folder / "report.html").stat().st_size / 1e6
    met = megabytes < LIMIT and round(ran, 1) >= duration
    return Row(f"Report of {ran:g} s of {scenario}", f"{megabytes:.2f} MB", f"under {LIMIT:g}", met)


def scrubbing(report: Path) -> list[Row]:
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-3d-apis"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page(viewport={"width": 1366, "height": 850})
        page.goto(report.as_uri())
        found = {kind: statistics.median(each) for kind, each in page.evaluate(TIMINGS).items()}
        plots = page.locator(".wb-plot").count()
    return [
        Row(f"{what} its {plots} plots", f"{ms:.3g} ms", f"under {most:.0f}", ms < most)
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
