"""A fit's verdict, folder and report."""

import io
import json
import math
import shutil
from dataclasses import replace
from pathlib import Path

import chromium
import numpy as np
import pytest
from PIL import Image
from scipy.signal import lfilter

import cosim
from cosim.cli import main
from cosim.display.report.fit_figures import Stretch, error_by_horizon, residual_spectrum
from cosim.scenario.toml.reader import load_scenario
from cosim.workflows.fit import report
from cosim.workflows.fit.conclusion import conclude
from cosim.workflows.fit.evidence import Evidence
from cosim.workflows.fit.forecast import Forecast, Trace
from cosim.workflows.fit.replay import replayed
from cosim.workflows.fit.result import Estimate, Fit, Improvement
from cosim.workflows.fit.suggestion import Suggestion

browser, page = chromium.browser, chromium.page
CASES, FORMATS = Path(__file__).parent / "cases", Path(__file__).parents[2] / "formats"
FRICTION = CASES / "log-dry-friction"
MARKUP = "<img src=x onerror=alert(1)>"
SPRING = Suggestion("a spring", MARKUP, {"hinge_stiffness": 1.0}, f"# {MARKUP}", 0.2, 1e-4)


@pytest.fixture(scope="module")
def scenario():
    return load_scenario(FRICTION / "s.toml")


def made_up(scenario, miss=0.0, memory=0.0, seed=0, seconds=8, rate=100, source="log.csv"):
    """A swing logged with 1 mrad of noise, and predictions that err by a sine of RMS `miss`."""
    t = np.arange(seconds * rate).reshape(2 * seconds, -1) / rate
    white = np.random.default_rng(seed).normal(0, 1e-3, t.size)
    noise = lfilter([math.sqrt(1 - memory**2)], [1, -memory], white).reshape(t.shape)
    angle, wave = 0.5 * np.sin(5 * t), math.sqrt(2) * np.sin(4 * np.pi * t)

    def forecast(predicted, windows=slice(2, None, 4)):
        rows = zip(t[windows], (angle + noise)[windows], predicted[windows], strict=True)
        return Forecast(
            tuple(
                Trace(source, s[0], s, m[:, None], p[:, None], np.column_stack([p, 0 * p]))
                for s, m, p in rows
            )
        )

    before, after, held = angle + 0.1 * wave, angle + miss * wave, angle[:, :1] + 0 * t
    training = forecast(after, np.arange(len(t)) % 4 != 2)
    forecasts = *map(forecast, (before, after, held)), training
    covariance = 1e-8 * np.array([[1, -1.6], [-1.6, 4]])
    evidence = Evidence(scenario, scenario.robot.measurements[:1], *forecasts, covariance)
    estimates = dict.fromkeys(
        ["bar_mass", "hinge_damping"], Estimate("1", 1, 2, 1.999, 2.001, None)
    )
    gaps = {"hinge": Improvement("rad", evidence.before.gaps[0], evidence.after.gaps[0])}
    return Fit("s.toml", "exact", source, 0.99, estimates, gaps, 12, 4, True, (), {}), evidence


@pytest.mark.parametrize(
    ("case", "names", "truth"),
    [("log-dry-friction", "bar_mass hinge_damping", 0.01), ("fit-lag", "a_mass j_damping", 0.02)],
)
def test_a_model_that_misses_fails_and_its_range_holds_the_truth(case, names, truth):
    found = cosim.fit(CASES / case / "s.toml", names.split(), log=CASES / case / "log.csv")
    damping = found.parameters[names.split()[1]]
    assert (found.passed, found.status, damping.holds) == (False, "fail", False)
    assert 0 <= damping.low < truth < damping.high < 10 * truth
    assert "misses" in found.verdict
    assert "--suggest" in found.warnings[0]


@pytest.mark.parametrize("memory", [0.0, 0.9])
def test_noise_alone_passes_and_a_miss_does_not(scenario, memory):
    for seed in range(8):
        right, wrong = (conclude(*made_up(scenario, miss, memory, seed)) for miss in (0, 6e-3))
        assert (right.status, right.warnings, right.parameters["bar_mass"].holds) == (
            "pass",
            (),
            True,
        )
        assert (wrong.status, wrong.gaps["hinge"].missed) == ("fail", True)


@pytest.mark.parametrize(
    ("tolerance", "miss", "status", "said"),
    [
        ({"fit": {"hinge": 0.011}}, 0.01, "pass", "RMS, where 0.63° is allowed"),
        ({"fit": {"hinge": 0.009}}, 0.01, "fail", "misses hinge by 0.5"),
        ({"exact": {"hinge": 0.02}}, 0.01, "pass", "predicts hinge"),
        ({"exact": {"hinge": 0.011}}, 0.01, "fail", "misses hinge by up to"),
        ({"exact": {"hinge": 0.011}, "fit": {"hinge": 0.011}}, 0.01, "pass", "RMS"),
        ({"exact": {"hinge": 1e-4}}, 0.0, "unjudged", "finer than the log's noise"),
        ({"exact": {"hinge_rate": 9.0}}, 0.01, "fail", "the log's noise is"),
        ({"fit": {"hinge_rate": 9.0}}, 0.0, "unjudged", "has no hinge_rate"),
        ({"fit": {"hinge_rate": 9.0}}, 0.01, "fail", "the log's noise is"),
        ({"fit": {"hinge": 9.0}}, math.nan, "fail", "diverges in hinge"),
    ],
)
def test_a_tolerance_takes_the_place_of_the_noise(tolerance, miss, status, said):
    found = conclude(*made_up(load_scenario(FRICTION / "s.toml", {"tolerance": tolerance}), miss))
    assert (found.status, found.passed) == (status, status != "fail")
    assert said in found.verdict
    assert found.parameters["bar_mass"].holds == (miss == 0)


def test_a_suggestion_is_a_miss_and_an_undetermined_value_is_no_pass(scenario):
    found, evidence = made_up(scenario)
    lacking = conclude(replace(found, suggestions=(SPRING,)), evidence)
    assert (lacking.status, lacking.parameters["bar_mass"].holds) == ("fail", False)
    both = conclude(replace(found, suggestions=(SPRING,)), made_up(scenario, 0.01)[1])
    assert "misses hinge" in both.verdict.partition("; it lacks a spring")[0] != both.verdict
    assert conclude(replace(found, suggestions=()), evidence).status == "pass"
    loose = {**found.parameters, "bar_mass": Estimate("1", 1, 2, -math.inf, math.inf, None)}
    found = conclude(replace(found, parameters=loose), evidence)
    assert (found.status, found.verdict) == ("fail", "The data does not determine bar_mass.")


def test_a_signal_too_sparse_to_show_its_noise_is_not_judged(scenario):
    found = conclude(*made_up(scenario, rate=4))
    assert (found.status, found.unjudged) == ("unjudged", ("noise.hinge",))


def test_the_curves_have_the_sizes_and_frequency_of_the_errors():
    t = np.arange(200) / 100
    errors = {"growing": 3 * t, "ringing": 0.2 * np.sin(2 * np.pi * 7 * t)}
    stretches = [Stretch("", t, 0 * t, errors)] * 3
    horizons, sizes = error_by_horizon(stretches, "growing")
    assert sizes[3:] == pytest.approx(3 * horizons[3:], rel=0.01)
    hertz, density = residual_spectrum(stretches, "ringing")
    assert hertz[density.argmax()] == pytest.approx(7)
    assert np.trapezoid(density**2, hertz) == pytest.approx(0.2**2 / 2, rel=0.02)


def test_the_ghost_is_the_measured_pose(scenario):
    _, evidence = made_up(scenario, 0.3)
    runs, traces = replayed("exact", evidence).runs, evidence.after.traces
    for plant, kind in (("exact", "predicted"), ("log", "measured")):
        angles = np.vstack([getattr(trace, kind) for trace in traces])
        assert runs[plant].configuration[:, 7:] == pytest.approx(angles)


def test_the_folder_replaces_the_releases_and_keeps_its_keys(scenario, tmp_path, monkeypatch):
    folder = shutil.copytree(FORMATS / "fit-1", tmp_path / "fit")
    earlier = json.loads((folder / "fit.json").read_text())
    (folder / "scenario.toml").write_text("mine")
    monkeypatch.setattr(report, "render_report", lambda *_: "page")
    for text in ("first", "second"):
        conclude(*made_up(scenario), folder, text)
    monkeypatch.setattr(report, "render_report", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        conclude(*made_up(scenario), folder, "third")
    texts = {path.name: path.read_text() for path in folder.iterdir()}
    now = json.loads(texts.pop("fit.json"))
    assert texts == {"report.html": "page", "scenario.toml": "second", "kept-scenario.toml": "mine"}
    assert (now["format"], now["status"]) == (earlier["format"], "pass")
    assert now.keys() > earlier.keys()
    assert now["parameters"]["bar_mass"].keys() > earlier["parameters"]["mass"].keys()
    assert now["gaps"]["hinge"].keys() > earlier["gaps"]["x"].keys()


@pytest.mark.slow
def test_the_command_is_brief_and_its_scenario_runs(tmp_path, capsys):
    head, *rows = (FRICTION / "log.csv").read_text().splitlines()
    logs = [str(tmp_path / f"{name}.csv") for name in "abc"]
    for log, part in zip(logs, np.array_split(rows, 3), strict=True):
        Path(log).write_text("\n".join([f"{head},volts", *(f"{row},12" for row in part)]))
    request = ["fit", str(FRICTION / "s.toml"), "--parameter", "bar_mass", "--out", f"{tmp_path}/o"]
    assert main([*request, "--log", logs[0], "--log", logs[1], "--test", logs[2]]) == 1
    lines = capsys.readouterr().out.splitlines()
    assert (lines[0][:4], len(lines) < 25) == ("FAIL", True)
    assert sum("volts" in line for line in lines) == 1
    assert any(line.endswith("of the test logs") for line in lines)
    mass = json.loads((tmp_path / "o/fit.json").read_text())["parameters"]["bar_mass"]["value"]
    fitted = load_scenario(tmp_path / "o/scenario.toml").robot.mechanism.link("bar")
    assert fitted.inertia.mass == pytest.approx(mass)


@pytest.mark.slow
def test_the_report_of_an_hour_at_1_khz_stays_small(scenario, tmp_path):
    found = conclude(*made_up(scenario, seconds=3600, rate=1000), tmp_path / "fit")
    assert found.status == "pass"
    assert (found.folder / "report.html").stat().st_size < 1.5e6


@pytest.mark.slow
@chromium.pytestmark
def test_the_report_draws_the_fit_offline_and_keeps_text_as_text(scenario, page, tmp_path):
    found, evidence = made_up(scenario, 0.04, source=MARKUP)
    evidence = replace(evidence, notes={MARKUP: [f"Dropped {MARKUP}."]})
    found = conclude(replace(found, suggestions=(SPRING,)), evidence, tmp_path / "fit", MARKUP)
    page.context.set_offline(True)
    page.goto((found.folder / "report.html").as_uri())
    text = page.inner_text("body")
    assert text.splitlines()[:2] == ["✗ Fail", found.verdict]
    assert all(part in text for part in (f"Dropped {MARKUP}", f"# {MARKUP}", "−0.80", "log ghost"))
    assert page.locator("img").count() == 0

    def heights(kind):
        return page.locator(f"g[id='{kind}'] path").evaluate_all(
            "paths => paths.map(path => path.getBBox().height)"
        )

    before, after = heights("before"), heights("after")
    assert (len(before), len(after), len(heights("holding the velocities"))) == (4, 4, 1)
    assert after[1] / before[1] == pytest.approx(0.04 / 0.1, rel=0.1)  # the residuals

    page.locator("#replay .scene").evaluate("scene => scene.scrollIntoView()")

    def dark():
        shot = page.screenshot(clip=page.locator("#replay .scene").bounding_box())
        return np.asarray(Image.open(io.BytesIO(shot)).convert("L")) < 130

    first = chromium.until(dark, lambda pixels: 200 < pixels.sum() < pixels.size / 4)
    page.evaluate("Workbench.ready.then((board) => board.seek(board.clock.end / 3))")
    chromium.until(dark, lambda now: min((now & ~first).sum(), (first & ~now).sum()) > 60)
