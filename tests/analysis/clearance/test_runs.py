"""`[clearance]` and `cosim inspect --clearance`, as a user meets them."""

import io
import json
import math
from pathlib import Path

import chromium
import numpy as np
import pytest
import urdfs
from matplotlib.colors import to_rgb
from PIL import Image

import cosim
from cosim.cli import main
from cosim.display.report.clearance import COLOURS, GAP, closest_figure

browser, page = chromium.browser, chromium.page
EXAMPLE = Path(__file__).parents[3] / "examples/step_gyrobot"


def visual(geometry, xyz):
    return f'<visual><origin xyz="{xyz}"/><geometry><{geometry}/></geometry></visual>'


def gimbal(folder, depth, **keys):
    """A ball of 20 mm on 0.3 m swings down from 1 rad, past a cover `depth` below the pivot."""
    cover = visual('box size="0.4 0.2 0.002"', f"0 0 {-depth - 0.001}")
    ball = visual('sphere radius="0.02"', "0 0 -0.3")
    file = folder / f"gimbal-{depth}.urdf"
    parts = urdfs.link("cover", more=cover), urdfs.link("gimbal", com="0 0 -0.3", more=ball)
    file.write_text(urdfs.robot(*parts, urdfs.joint("tilt", "cover", "gimbal")))
    scenario = {"robot": str(file), "world": "fixed", "duration": 0.5, "initial": {"tilt": 1.0}}
    return scenario | {"tolerance": {"exact": {"tilt": 0.05}}, "clearance": {}} | keys


def test_a_gimbal_that_pierces_its_cover_fails(tmp_path):
    scenario = gimbal(tmp_path, 0.31)
    assert cosim.compare(scenario | {"clearance": None}, jobs=1).status == "pass"
    result = cosim.compare(scenario, jobs=1)
    assert result.status == "fail"
    assert "cover and gimbal interfered at" in result.verdict
    for plant in ("engine", "exact"):
        run = result.runs[plant]
        (event,) = run.events
        angles = np.interp([event.start, event.end], run.t, run["tilt"])
        assert angles[0] == pytest.approx(math.acos(0.29 / 0.3), abs=3e-4)
        assert angles[1] == pytest.approx(-angles[0], abs=0.03)
        assert (run.metrics["clearance_min"], run.metrics["interferences"]) == (0, 1)


def test_a_turning_point_between_slow_samples_is_found(tmp_path):
    """The swing ends at -1 rad, 5 mm short of a wall, between samples 0.5 s apart."""
    scenario = gimbal(tmp_path, 0.4, duration=1, controller={"rate": 2})
    file, wall = Path(scenario["robot"]), 0.3 * math.sin(1) + 0.02 + 0.005
    plate = visual('box size="0.1 1 1"', f"{wall + 0.05} 0 0")
    file.write_text(file.read_text().replace("<visual>", f"{plate}<visual>", 1))
    run = cosim.run(scenario, plant="exact").runs["exact"]
    assert run["tilt"].min() > -0.9
    assert run.metrics["clearance_min"] == pytest.approx(0.005, abs=1e-4)


def test_a_bound_is_judged_for_a_pair_in_either_order(tmp_path):
    expect = {"gimbal_cover_clearance_min": {"min": "4 mm"}, "clearance_min": {"min": "6 mm"}}
    result = cosim.run(gimbal(tmp_path, 0.325, expect={"engine": expect}))
    assert [c.key for c in result.checks if not c.passed] == ["expect.engine.clearance_min"]
    metrics = result.runs["engine"].metrics
    assert metrics["gimbal_cover_clearance_min"] == pytest.approx(0.005, abs=1e-4)


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"clearance": {"pairs": [["cover", "gimble"]]}}, "gimbal"),
        ({"clearance": {"pairs": ["cover", "gimbal"]}}, "expected pairs such as"),
        ({"clearance": {"pairs": []}}, "names no pair"),
        ({"clearance": {"ignore": [["cover/lid", "gimbal"]]}}, "cover/1"),
        ({"clearance": {"pairs": [["cover", "cover"]]}}, "both sides"),
        ({"expect": {"engine": {"clearance_min": "2 mm"}}}, "upper bound"),
        ({"expect": {"engine": {"clearance_min": {"min": 0}}}}, "min above 0"),
        ({"clearance": None, "expect": {"engine": {"interferences": 0}}}, r"Add a \[clearance"),
    ],
)
def test_mistakes_are_named(keys, said, tmp_path):
    with pytest.raises(cosim.InputError, match=said):
        cosim.run(gimbal(tmp_path, 0.325, **keys))


def test_ignoring_everything_is_no_pass(tmp_path):
    result = cosim.run(gimbal(tmp_path, 0.31, clearance={"ignore": [["gimbal", "cover"]]}))
    assert result.status == "fail"
    assert any("leaves out" in warning for warning in result.warnings)


def test_inspect_searches_the_joints_ranges(tmp_path, capsys):
    file = gimbal(tmp_path, 0.325)["robot"]
    assert main(["inspect", file, "--clearance", "--json"]) == 0
    (pair,) = json.loads(capsys.readouterr().out)["clearance"]["pairs"]
    assert pair["distance"] == pytest.approx(0.005, abs=1e-4)


def test_the_section_is_drawn_to_scale_through_the_gap(tmp_path):
    seen = cosim.inspect(gimbal(tmp_path, 0.325)["robot"], clearance=True)
    near = closest_figure(seen.mechanism, seen.clearance.pairs[0]).axes[2]
    cover, ball = (np.vstack(lines.get_segments())[:, 1] for lines in near.collections)
    assert (cover.max(), ball.min()) == pytest.approx((-2.5, 2.5), abs=0.15)
    assert near.lines[0].get_ydata() == pytest.approx([-2.5, 2.5], abs=0.05)


@pytest.mark.slow
@chromium.pytestmark
def test_the_report_shows_the_closest_place_and_the_result_keeps_it(page, tmp_path):
    result = cosim.run(gimbal(tmp_path, 0.325), out=tmp_path / "out")
    assert cosim.load(tmp_path / "out").runs["engine"].clearance == result.runs["engine"].clearance
    page.set_viewport_size({"width": 1800, "height": 900})
    page.goto((tmp_path / "out/report.html").as_uri())
    assert page.get_by_role("cell", name="cover and gimbal").is_visible()
    shot = page.locator("#closest-place svg").screenshot()
    pixels = np.asarray(Image.open(io.BytesIO(shot)).convert("RGB")) / 255
    enlarged = pixels[: -len(pixels) // 6, -pixels.shape[1] // 3 :]
    cover, ball, gap = (
        np.median(np.nonzero(np.abs(enlarged - to_rgb(colour)).max(axis=2) < 0.25)[0])
        for colour in (*COLOURS, GAP)
    )
    assert ball < gap < cover


@pytest.mark.slow
def test_a_study_and_a_diff_have_the_metric(tmp_path):
    scenario = gimbal(tmp_path, 0.325)
    found = cosim.diff(scenario["robot"], gimbal(tmp_path, 0.33)["robot"], scenario=scenario)
    (change,) = [each for each in found.changes if each.quantity == "clearance_min"]
    assert (*change.old, *change.new) == pytest.approx((0.005, 0.01), abs=1e-4)

    scenario = gimbal(tmp_path, 0.31, duration=0.01)
    angle = {"keys": "initial.tilt", "lowest": [0.1, 1.0], "tolerance": 0.002}
    success = {"clearance_min": {"min": "10 mm"}}
    plan = {"scenario": scenario, "variables": {"angle": angle}, "success": success}
    rows = cosim.study(plan, jobs=1).rows
    lowest = min(row.values["angle"] for row in rows if row.outcome == "success")
    assert lowest == pytest.approx(math.acos(0.28 / 0.3), abs=0.004)


@pytest.mark.slow
def test_the_built_in_gyrobot_is_clear_until_its_gimbal_outgrows_the_shell():
    changes = {"clearance": {"pairs": [["gimbal", "wheel"]]}, "duration": 0.2}
    assert (
        cosim.run("gyrobot/release", overrides=changes).runs["engine"].clearance.pairs[0].at_least
        > 0.02
    )
    larger = {"parameters.flywheel_radius": "145 mm", "parameters.hang": "10 mm"}
    result = cosim.run("gyrobot/release", overrides=changes | larger)
    assert "gimbal and wheel interfered at 0 s" in result.verdict
    assert not result.passed


@pytest.mark.slow
def test_the_step_gyrobot_against_its_drawing():
    pytest.importorskip("cascadio")
    pairs = [["gimbal", "flywheel"], ["frame", "wheel"]]
    changes = {"clearance.pairs": pairs, "duration": 0.1}
    result = cosim.run(EXAMPLE / "circle.toml", overrides=changes)
    clash, rotor = result.runs["engine"].clearance.pairs
    # A battery's corner is at a radius of hypot(112, 103) = 152.16 mm, and the rim's bore at 152.
    assert (clash.interferes, clash.parts[1], result.passed) == (True, "rim", False)
    assert rotor.distance == pytest.approx(0.056 - math.hypot(0.05, 0.0195), abs=1e-4)
