"""The report's plots in Chromium. Axes are read from the labels drawn, and curves from pixels."""

import csv
import re
from contextlib import contextmanager
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import chromium
import made_up
import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from pytest import approx

import cosim
from cosim.base.recording import Event
from cosim.base.units import conversion
from cosim.display.report.document import document
from cosim.display.report.page import render_report
from cosim.display.workbench.contents import Contents, Curve, Trace, plant
from cosim.display.workbench.page import assets, board

pytestmark = [chromium.pytestmark, pytest.mark.slow]
ROOT = Path(__file__).parents[3]
# Notes each label with its anchor, and whether all of it lies on the canvas.
WATCH = """
const pens = CanvasRenderingContext2D.prototype, { fillText, scale } = pens;
pens.scale = function (...all) { this.canvas.labels = []; scale.apply(this, all); };
pens.fillText = function (text, x, y) {
  const size = this.measureText(text), { clientWidth, clientHeight } = this.canvas;
  const whole = x >= size.actualBoundingBoxLeft && x + size.actualBoundingBoxRight <= clientWidth
    && y >= size.actualBoundingBoxAscent && y + size.actualBoundingBoxDescent <= clientHeight;
  this.canvas.labels?.push({ text, x, y, whole, side: this.textAlign === "right" });
  fillText.call(this, text, x, y);
};
"""
INKED = """(plot, points) => points.map(([x, y]) => {
  const canvas = plot.querySelector("canvas"), ratio = canvas.width / canvas.clientWidth;
  const { data } = canvas.getContext("2d").getImageData(ratio * x - 3, ratio * y - 3, 7, 7);
  return data.some((alpha, i) => i % 4 === 3 && alpha > 150 && data[i - 1] - data[i - 3] > 100);
})"""
READ = """async (times) => {
  const board = await Workbench.ready;
  for (const name of board.traces.keys()) board.show(name);
  board.draw();
  return times.map((time) => {
    board.seek(time);
    return [...document.querySelectorAll(".wb-value")].map((value) =>
      [value.closest(".wb-plot").dataset.trace, value.dataset.plant, value.textContent]);
  });
}"""


@pytest.fixture(scope="module")
def browser():
    """Without 3D: the replay has its own tests, and a GPU in software slows every canvas."""
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-3d-apis"]
        yield playwright.chromium.launch(executable_path=chromium.CHROMIUM, args=flags)


@contextmanager
def opened(browser, file, html=None, width=1000, **options):
    """A page on which any complaint in the console, or any request, fails the test."""
    if html:
        file.write_text(html, encoding="utf-8")
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True, **options)
    page.set_default_timeout(1000 * chromium.PATIENCE)
    page.add_init_script(WATCH)
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda said: said.type == "error" and faults.append(said.text))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda asked: asked.url == file.as_uri() or faults.append(asked.url))
    page.goto(file.as_uri())
    page.evaluate("Workbench.ready.then(() => {})")
    yield page
    page.close()
    assert faults == []


def number(text):
    return Decimal(re.match(r"-?[\d.]+(e-?\d+)?", text.replace("−", "-"))[0])


def factor(unit):
    """To SI. The prefixes and degrees are all that differ."""
    if unit.startswith("°"):
        return np.pi / 180
    scaled = re.fullmatch(r"([mµn])(m|m/s|J)", unit)
    return conversion(f"{scaled[1]}m", "m") if scaled else 1.0


class Plot:
    """A plot as a reader takes it: by its title and the labels of its axes."""

    def __init__(self, page, name=None):
        page.evaluate("new Promise(requestAnimationFrame)")
        find = (
            "name => [...document.querySelectorAll('.wb-plot')].find(p => p.dataset.trace == name)"
        )
        self.element = page.evaluate_handle(find, name) if name else page.query_selector(".wb-path")
        title, labels = self.element.evaluate(
            "p => [p.querySelector('.wb-name').textContent, p.querySelector('canvas').labels]"
        )
        self.unit = factor(unit[1]) if (unit := re.search(r" \[(.*)\]$", title)) else 1.0
        self.logarithmic = "gap " in (name or "")
        up, across = ([k for k in labels if k["side"] == side] for side in (True, False))
        for ticks in (up, across):
            assert len({tick["text"] for tick in ticks}) == len(ticks) > 1, (name, ticks)
            assert all(tick["whole"] for tick in ticks), (name, ticks)
        self.times, self.levels = ([float(number(k["text"])) for k in t] for t in (across, up))
        # The last label along the bottom may have been moved in from the edge.
        self._x = np.polyfit(self.times[:2], [tick["x"] for tick in across[:2]], 1)
        self._y = np.polyfit(self._scaled(self.levels), [tick["y"] for tick in up], 1)

    def _scaled(self, values):
        return np.log10(np.abs(values)) if self.logarithmic else np.asarray(values)

    def x(self, t):
        return np.polyval(self._x, t)

    def y(self, values):
        return np.polyval(self._y, self._scaled(np.divide(values, self.unit)))

    def inked(self, t, values):
        """Whether each point has the engine's blue."""
        return self.element.evaluate(INKED, np.column_stack([self.x(t), self.y(values)]).tolist())

    def on_screen(self, t):
        box = self.element.query_selector("canvas").bounding_box()
        return box["x"] + self.x(t), box["y"] + box["height"] / 2


def assert_reads(text, value):
    """Every digit shown is that of the value. Return how many there are."""
    shown, unit = number(text), re.sub(r"^[−\d.]+(e-?\d+)? ?", "", text)
    last = 10.0 ** shown.as_tuple().exponent
    assert abs(float(shown) - value / factor(unit)) <= 0.5000001 * last, (text, value)
    return len(shown.as_tuple().digits)


def with_log(folder):
    t = np.cumsum(np.random.default_rng(0).uniform(0.008, 0.012, 40))
    rows = np.column_stack([t, 0.4 * np.cos(6.3 * t), 0 * t])
    np.savetxt(folder / "log.csv", rows, delimiter=",", header="t,pivot,pivot_torque", comments="")
    arm = {"robot": str(ROOT / "examples/bench/arm.urdf"), "duration": 1}
    arm["actuators"] = {"pivot": {"mode": "torque"}}
    return cosim.compare(arm, log=folder / "log.csv", models=["exact"], out=folder / "out", jobs=1)


@pytest.mark.parametrize(
    "source",
    ["gyrobot/release", "qball2/hover", "wallbot/wipe", "log", "result-1", "result-2-team"],
)
def test_curves_lie_on_their_axes_and_the_readout_is_the_csv(source, browser, tmp_path):
    if source == "log":
        result = with_log(tmp_path)
    elif "/" in source:
        quick = {"models": ["published"], "overrides": {"duration": 0.6}, "jobs": 1}
        result = cosim.compare(source, out=tmp_path / "out", **quick)
    else:
        result = cosim.load(ROOT / "tests/formats" / source)
    columns = {}
    for name in result.runs:
        with (result.folder / f"{name}.csv").open(encoding="utf-8") as file:
            header, *rows = csv.reader(file)
        names = [title.rpartition(" [")[0] for title in header]
        columns[name] = dict(zip(names, np.array(rows, float).T, strict=True))
    engine = columns["engine"]
    times = engine["t"][np.linspace(1, len(engine["t"]) - 2, 7).astype(int)]

    with opened(browser, tmp_path / "report.html", render_report(result)) as page:
        shown = page.eval_on_selector_all(".wb-plot", "all => all.map(p => p.dataset.trace)")
        for key in page.query_selector_all("button.wb-key:not([data-plant=engine])"):
            key.dispatch_event("click")
        signals = [name for name in shown if name in engine]
        assert signals
        for name in signals:
            rows = np.flatnonzero(np.isfinite(engine[name]))
            rows = rows[np.linspace(1, len(rows) - 2, 7).astype(int)]
            # The dots of a reference lie over the curve.
            assert sum(Plot(page, name).inked(engine["t"][rows], engine[name][rows])) >= 6, name
        for key in page.query_selector_all("button.wb-key[aria-pressed=false]"):
            key.dispatch_event("click")
        assert {Plot(page, name).times[0] for name in shown} == {0}

        read = set()
        for time, readings in zip(times, page.evaluate(READ, times.tolist()), strict=True):
            for name, who, text in readings:
                t, values = columns.get(who, {}).get("t"), columns.get(who, {}).get(name)
                if gap := result.gaps.get(who, {}).get(name.removeprefix("gap in ")):
                    t, values = (t, values) if values is not None else (gap.t, gap.values)
                if values is None or text == "–":
                    continue
                text, _, when = text.partition(" at ")
                row = np.abs(t - (float(number(when)) if when else time)).argmin()
                assert (text == "NaN") == np.isnan(values[row])
                if text != "NaN":
                    assert (
                        assert_reads(text, values[row]) > 2
                        or abs(values[row]) < 1e-3 * np.nanmax(abs(values)) + 1e-300
                    )
                read.add((who, name))
        assert read >= {(who, name) for who, own in columns.items() for name in list(own)[1:]}


def test_any_number_reads_back_to_every_digit_shown(browser, tmp_path):
    random = np.random.default_rng(1)
    awkward = [0, -0.0, 1, 9.999995, 9.9999949, 0.99999951, 1e-5, 1e22, 1e300, 123456.5, 5e-324]
    wide = random.normal(size=3000) * 10.0 ** random.integers(-30, 30, 3000)
    columns = [np.array(awkward), wide, np.cumsum(random.normal(size=3000)) * 1e-3]
    columns.append(np.array([np.nan, np.inf, -np.inf]))
    traces = [
        Trace(f"{unit} {n}", unit, "measurement", [Curve("engine", np.arange(len(y)) / 3, y)])
        for unit in ("N", "rad")
        for n, y in enumerate(columns)
    ]
    html = document("", assets(), board(Contents([plant("engine")], traces, ["N 0", "N 3"])))
    with opened(browser, tmp_path / "page.html", html) as page:
        texts = page.evaluate(
            """async () => (await Workbench.ready).data.traces.map(({ units, curves: [curve] }) =>
                 [...curve.y].map((value) => Workbench.axes.reading(value, units[0], curve)))"""
        )
    for trace, read in zip(traces, texts, strict=True):
        if trace.name.endswith("3"):
            assert read == ["NaN", "∞", "−∞"]
            continue
        for text, value in zip(read, trace.curves[0].y, strict=True):
            assert assert_reads(text, value) == 6 or abs(value) < 1, text


def test_breaks_steps_peaks_and_a_model_that_diverges(browser, tmp_path):
    t = np.arange(60_001) / 200
    spiked, coarse = np.sin(t / 20), np.array([0.0, 100, 200, 300])
    spiked[12_345], spiked[30_000:36_000] = 3.0, np.nan
    wild = Curve("exact", t, np.exp(t))
    traces = [
        Trace("long", "N", "measurement", [Curve("engine", t, spiked), wild]),
        Trace("held", "N", "input", [Curve("engine", coarse, np.array([0.0, 1, 0, 0]))]),
        Trace("still", "m", "measurement", [Curve("engine", t, 0.044 + 1e-7 * np.sin(t))]),
        Trace("alone", "N", "measurement", [Curve("other", coarse, coarse * 0)]),
    ]
    plants = [
        plant("engine"),
        plant("exact"),
        replace(plant("engine"), name="other", dashes=(2, 6)),
    ]
    contents = Contents(plants, traces, [trace.name for trace in traces])
    for most in (None, 20_000):
        html = document("", assets(), packed := board(contents, most_bytes=most))
        with opened(browser, tmp_path / "page.html", html) as page:
            long = Plot(page, "long")
            assert long.inked([t[12_345], 100], [2.95, np.sin(5)]) == [True, True]
            assert not any(long.inked(np.full(41, 165), np.linspace(-1, 1, 41)))
            assert max(long.levels) <= 3
            assert "off the scale: exact" in long.element.inner_text()
            assert Plot(page, "held").inked([90, 190, 50], [0, 1, 0.5]) == [True, True, False]
            assert all(Plot(page, "still").inked([150], [0.044]))
            assert all(Plot(page, "alone").inked(np.arange(100, 130), np.zeros(30)))
            assert ("cosim view" in page.inner_text("body")) == bool(most)
    assert len(packed) < 21_000


def test_one_cursor_and_one_zoom_by_mouse_keys_and_links(browser, tmp_path):
    events = (Event("saturation", "drive", 1.25, 1.5),)
    runs = [made_up.lap("engine", events=events), made_up.lap("exact", error=0.1)]
    engine, result = runs[0], made_up.result(runs)
    with opened(browser, tmp_path / "report.html", render_report(result)) as page:
        time = page.get_by_label("Time in seconds")

        def span():
            spans = {tuple(Plot(page, name).times) for name in ("lean", "gap in position")}
            assert len(spans) == 1
            return min(*spans), max(*spans)

        def chosen():
            plot, pane = (page.locator(k).bounding_box() for k in (".wb-chosen", ".wb-plots"))
            assert max(0, pane["y"]) - 1 <= plot["y"] <= 801 - plot["height"]
            return time.input_value(), page.locator(".wb-chosen").get_attribute("data-trace")

        time.fill("2,0012")
        time.press("Enter")
        time.press("ArrowUp")
        assert time.input_value() == "2.005"
        cursor = page.locator("[data-trace=lean] .wb-cursor").bounding_box()
        lean, path = Plot(page, "lean"), Plot(page)
        assert cursor["x"] + cursor["width"] / 2 == approx(lean.on_screen(2.005)[0], abs=1)
        dot = page.locator(".wb-dot[data-plant=engine]").bounding_box()
        corner = page.locator(".wb-path canvas").bounding_box()
        middle = [dot[side] + dot["width"] / 2 - corner[side] for side in "xy"]
        assert middle == approx([path.x(engine["x"][401]), path.y(engine["y"][401])], abs=1)

        page.mouse.click(*lean.on_screen(3))
        clicked = float(time.input_value())
        page.keyboard.press("ArrowLeft")
        assert (clicked, float(time.input_value())) == (
            approx(3, abs=0.01),
            approx(clicked - 0.005),
        )
        page.mouse.move(*lean.on_screen(0.98))
        page.mouse.down()
        page.mouse.move(*lean.on_screen(2.02), steps=2)
        page.mouse.up()
        assert span() == (1, 2)
        page.get_by_text("Reset zoom").click()
        assert span() == (0, 4)
        page.mouse.move(*lean.on_screen(0.1))
        page.keyboard.down("Control")
        page.mouse.wheel(0, -100)
        page.keyboard.up("Control")
        chromium.until(span, lambda found: found[1] < 3)

        page.locator("tr", has_text="✗ fail").get_by_role("link").click()
        assert chosen() == ("4", "gap in position")
        assert span()[1] == 4
        page.get_by_role("link", name="saturation").click()
        assert chosen() == ("1.25", "drive")
        page.get_by_placeholder("Add a signal").fill("GAP y")
        page.keyboard.press("Enter")
        assert chosen() == ("1.25", "gap in y")
        page.get_by_role("button", name="engine", exact=True).click()
        assert not any(Plot(page, "lean").inked(engine.t[260:400:20], engine["lean"][260:400:20]))

        page.emulate_media(media="print")
        pane = page.locator(".wb-plots").evaluate("pane => pane.scrollHeight - pane.clientHeight")
        assert pane == 0


def test_on_a_phone_names_stay_text_nothing_runs_off_and_fingers_zoom(browser, tmp_path):
    names = ("</script><script>alert(1)</script>", "<img src=x onerror=alert(2)>" + "w" * 60)
    arm = made_up.arm(names)
    engine = replace(arm.runs["engine"], events=(Event("joint_stop", names[1], 0.1, 0.2),))
    result = replace(arm, runs={**arm.runs, "engine": engine}, checks=made_up.ladder().checks)
    with opened(browser, tmp_path / "a.html", render_report(result), 390, has_touch=True) as page:
        assert page.locator(".wb-name").all_inner_texts()[:2] == [f"{name} [°]" for name in names]
        overflows = "all => all.map((each) => each.scrollWidth - each.clientWidth)"
        assert not any(
            page.eval_on_selector_all("html, .table:not(details *), .wb-plots", overflows)
        )
        plot, device = Plot(page, names[0]), page.context.new_cdp_session(page)
        plot.element.scroll_into_view_if_needed()
        for kind, times in (("Start", (0.8, 1.2)), ("Move", (0.2, 1.8)), ("End", ())):
            fingers = [dict(zip("xy", plot.on_screen(t), strict=True)) for t in times]
            device.send(
                "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers}
            )
        chromium.until(lambda: Plot(page, names[0]).times, lambda t: 0.7 < t[0] < t[-1] < 1.3)
