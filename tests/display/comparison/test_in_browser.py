"""Two results in `cosim view`, as Chromium draws them, against their CSV files."""

import base64
import io

import chromium
import numpy as np
import pandas as pd
import pytest
from chromium import until
from PIL import Image

import cosim
from cosim.workflows.view import opened

browser, page = chromium.browser, chromium.page
pytestmark = [chromium.pytestmark, pytest.mark.slow]
BLUE, ORANGE = (0, 114, 178), (230, 159, 0)
CHANGES = {"duration": 1.5, "controller.rate": 100, "initial.y": "0.9 m", "path.height": "1.5 m"}
# The pixels of a plot's canvas in a line's colour, as the times and values that they stand for.
PAINTED = """([name, colour]) => Workbench.ready.then((board) => {
  board.draw();
  const { canvas, x, y } = board.plots.get(name), scale = canvas.clientWidth / canvas.width;
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const found = [], inverse = (to, place) => ((place + 0.5) * scale - to(0)) / (to(1) - to(0));
  for (let i = 0; i < data.length; i += 4)
    if (data[i + 3] > 150 && colour.every((part, k) => Math.abs(data[i + k] - part) < 20))
      found.push([inverse(x, (i / 4) % canvas.width), inverse(y, (i / 4 / canvas.width) | 0)]);
  return found;
})"""


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    results, asked = tmp_path_factory.mktemp("results"), {"low": {"duration": 2}, "high": CHANGES}
    for name, overrides in asked.items():
        cosim.compare("qball2/hover", models=["exact"], overrides=overrides, out=results / name)
    return [results / name for name in asked]


@pytest.fixture(scope="module")
def heights(pair):
    """From the CSV files: each result's z on the engine, and their difference at B's samples."""
    old, new = (pd.read_csv(folder / "engine.csv", index_col=0)["z [m]"] for folder in pair)
    return old, new, new - old.to_numpy()[: 2 * len(new) : 2]


def readout(page, trace, line):
    cell = page.locator(f'[data-trace="{trace}"] .wb-value[data-plant="{line}"]')
    number, unit = cell.text_content().replace("−", "-").split()
    return float(number) * {"m": 1, "mm": 1e-3}[unit]


def check_plots(page, heights):
    old, new, apart = heights
    page.locator('[data-trace="difference in position"]').wait_for()
    for name in ("z", "difference in z"):
        page.get_by_role("combobox", name="Add a signal").fill(name)
        page.keyboard.press("Enter")
    for line in ("A exact", "B exact"):
        page.locator(f'.wb-key[data-plant="{line}"]').dispatch_event("click")
    # A's reference is grey, and B's is orange like B. So each line is found among the pixels.
    for name, colour, series in (
        ("z", BLUE, old),
        ("z", ORANGE, new),
        ("difference in z", ORANGE, apart),
    ):
        t, values = np.transpose(page.evaluate(PAINTED, [name, colour]))
        on_curve = np.abs(values - np.interp(t, series.index, series)) < 0.05 * np.ptp(series)
        assert np.ptp(t[on_curve]) == pytest.approx(series.index[-1], abs=0.15)
        assert len(np.unique(t[on_curve].round(1))) > 8 * series.index[-1]
    page.get_by_label("Time in seconds").fill("1.23")
    page.keyboard.press("Enter")
    assert readout(page, "z", "A engine") == pytest.approx(old.iloc[246], rel=1e-5)
    assert readout(page, "z", "B engine") == pytest.approx(new.iloc[123], rel=1e-5)
    assert readout(page, "difference in z", "B engine") == pytest.approx(apart.iloc[123], rel=1e-5)


def solid_at(page, point):
    """Whether the dark cage is drawn round a point of the scene. Nothing of a ghost is dark."""
    scene = page.locator("#replay canvas").first
    png = base64.b64decode(scene.evaluate("canvas => canvas.toDataURL()").partition(",")[2])
    where = np.argwhere(np.asarray(Image.open(io.BytesIO(png)).convert("RGB")).T.max(axis=0) < 110)
    project = "(canvas, at) => [replay.replay.project(at), canvas.width / canvas.clientWidth]"
    spot, scale = scene.evaluate(project, point)
    return len(where) > 10 and np.hypot(*(where.mean(axis=0) / scale - (spot["x"], spot["y"]))) < 20


def test_the_comparison_shows_the_csv_files_and_their_difference(page, pair, heights, tmp_path):
    old, new, apart = heights
    errors = []
    with opened(pair) as viewer:
        page.on("console", lambda said: said.type == "error" and errors.append(said.text))
        page.goto(viewer.url)
        check_plots(page, heights)
        changed = page.locator("section", has_text="What changed").inner_text()
        assert "controller.rate key\t200 Hz\t100 Hz\t-50 %" in changed
        assert "path.height key\t1 m\t1.5 m" in changed

        page.locator(
            '.jump[data-trace-name="difference in z"][data-plant="B engine"]'
        ).dispatch_event("click")
        assert page.evaluate("Workbench.clock.time") == pytest.approx(apart.abs().idxmax())
        assert readout(page, "difference in z", "B engine") == pytest.approx(apart.max(), rel=1e-5)
        listed = page.get_by_label("Jump to").text_content()
        for letter, end in (("A", 2), ("B", 1.5)):
            assert f"{end} s: expect.engine.z_final fails ({letter} engine)" in listed
        gap = cosim.load(pair[1]).gaps["exact"]["position"]
        link = page.locator('[data-letter="B"] [data-trace-name="gap in position"]').last
        link.dispatch_event("click")
        assert page.evaluate("Workbench.clock.time") == pytest.approx(gap.time_of_max)
        page.locator('.wb-key[data-plant="B exact"][aria-pressed="true"]').wait_for()
        page.get_by_label("Time in seconds").fill("1.75")
        page.keyboard.press("Enter")
        page.get_by_label("Previous event").dispatch_event("click")
        assert page.evaluate("Workbench.clock.time") == 1.5

        page.evaluate("Workbench.clock.seek(0), replay.scrollIntoView(), replay.replay.ready")
        page.get_by_label("Camera on").select_option("A engine")
        plotted = page.locator(".wb-plot .wb-name").all_text_contents()
        until(lambda: solid_at(page, [0, 0, old.iloc[0]]), bool)
        page.get_by_label("Follow").select_option("B engine")
        until(lambda: solid_at(page, [0, 0.9, new.iloc[0]]), bool)
        assert page.locator(".wb-plot .wb-name").all_text_contents() == plotted

        second = page.context.browser.new_page(viewport=page.viewport_size)
        second.on("console", lambda said: said.type == "error" and errors.append(said.text))
        second.on("pageerror", lambda error: errors.append(error))
        second.goto(viewer.url)
        check_plots(second, heights)
        with second.expect_download() as download:
            second.get_by_text("Save as one file").dispatch_event("click")
        download.value.save_as(sent := tmp_path / "sent.html")
        second.close()
    requests = []
    page.context.set_offline(True)
    page.on("request", lambda request: requests.append(request.url))
    page.goto(sent.as_uri())
    check_plots(page, heights)
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [sent.as_uri()]
    assert errors == []
