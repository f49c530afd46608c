"""Ink and fields, from the scenario's keys to the signals, the camera and the scene."""

import math

import numpy as np
import pytest
from PIL import Image

import cosim
from cosim.base.errors import InputError
from cosim.display.scene.scene import build_scene
from cosim.scenario.toml.team import load_any
from cosim.simulation.loop import simulate
from cosim.simulation.team.loop import simulate_team

DISC = math.pi * 0.04**2
# Level at 0.2 m/s for a second.
CRUISING = {
    "robot": "wallbot",
    "duration": 1,
    "actuators": {wheel: {"mode": "rate"} for wheel in ("left_wheel", "right_wheel")},
    "initial": {"speed": 0.2},
}


@pytest.fixture
def ink(tmp_path):
    """0.8 m by 0.4 m, with its top right quarter dark."""
    image = Image.new("L", (8, 4), 255)
    image.paste(0, (4, 0, 8, 2))
    image.save(tmp_path / "board.png")
    return {"picture": str(tmp_path / "board.png"), "width": 0.8}


def team(rate=8.0, **starts):
    own = {"controller": {"use": lambda t, y: (rate, rate)}} if rate else {}
    return {"robots": {n: {"initial": {"x": x, "y": y}, **own} for n, (x, y) in starts.items()}}


def test_one_robot_wipes_the_pictures_dark_part_and_covers_a_field(ink):
    field = {"size": [0.1, 0.05], "centre": [0.15, 0.1], "swath": 0.06}
    keys = CRUISING | {"ink": ink, "field": field, "controller": lambda t, y: (8, 8)}
    run = simulate(load_any(keys, {"initial.x": 0.1, "initial.y": 0.1}), "exact")
    assert run.metrics["erased_final"] == pytest.approx((0.2 * 0.08 + DISC) / 0.08, abs=2e-3)
    assert "erased_time_99" not in run.metrics
    assert "only 26" in run.unmeasured["erased_time_99"]
    # The axle starts at x = 0. The far corners need it at 0.2 - √(0.03² - 0.025²) = 0.183 m.
    assert run.metrics["covered_final"] == 1
    assert 0.85 < run.metrics["covered_time_99"] < 0.183 / 0.2


def test_robots_share_their_rectangle_and_count_what_both_pass_once():
    keys = CRUISING | team(a=(-0.25, 0), b=(-0.05, 0))
    run = simulate_team(load_any(keys, {"parameters.ink_width": 0.8}), "exact")
    assert run.metrics["a.erased_final"] == pytest.approx((0.2 * 0.08 + DISC) / 0.32, abs=5e-4)
    assert run.metrics["erased_final"] == pytest.approx((0.4 * 0.08 + DISC) / 0.32, abs=5e-4)


@pytest.mark.parametrize("commands_all", [False, True])
def test_the_camera_shows_what_anyone_has_wiped_but_nothing_behind_a_robot(ink, commands_all):
    class Watcher:
        def __init__(self, camera):
            self.camera = camera

        def command(self, t, y):
            frame = self.camera.look()
            SEEN[frame.t] = frame, self.camera
            return [16.0] * (4 if commands_all else 2)

    SEEN.clear()
    keys = CRUISING | team(0 if commands_all else 16, a=(0.1, 0.1), b=(0, -0.5))
    keys |= {"ink": ink | {"camera": {"rate": 4}}}
    place = "controller" if commands_all else "robots.b.controller"
    built = load_any(keys, {place: {"use": Watcher}, "initial.speed": 0.4})
    assert simulate_team(built, "exact").stop.reason == "finished"
    frames = SEEN
    assert list(frames) == [0, 0.25, 0.5, 0.75]

    def at(t, x, y):
        frame, camera = frames[t]
        pixel = np.abs(camera.y - y).argmin(), np.abs(camera.x - x).argmin()
        return "hidden" if frame.hidden[pixel] else "ink" if frame.ink[pixel] else "clean"

    assert [at(t, 0.205, 0.105) for t in (0, 0.25, 0.75)] == ["ink", "hidden", "clean"]
    assert [at(t, 0.105, 0.165) for t in (0, 0.25, 0.75)] == ["ink", "hidden", "ink"]
    assert at(0, -0.205, 0.105) == at(0, 0.205, -0.105) == "clean"
    assert not (frames[0.25][0].ink & frames[0.25][0].hidden).any()


class _Seen(dict):
    """Survives the copy that each run makes of a controller."""

    def __deepcopy__(self, memo):
        return self


SEEN = _Seen()


def test_a_stored_result_draws_the_shared_ink_without_its_picture(ink, tmp_path):
    keys = CRUISING | team(a=(0.05, 0.05), b=(0.3, 0.15)) | {"ink": ink}
    cosim.run(keys, plant="exact", out=tmp_path / "result")
    (tmp_path / "board.png").unlink()
    result = cosim.load(tmp_path / "result")
    scene = build_scene(result)
    (writing,), (gone,) = scene.site.writings, scene.erasures
    corners = writing.quads.reshape(-1, 3)[:, :2]
    assert [*corners.min(axis=0), *corners.max(axis=0)] == pytest.approx([0, 0, 0.4, 0.2], abs=5e-3)
    erased = result.runs["exact"].metrics["erased_final"]
    assert erased > 0.35
    assert np.isfinite(gone).mean() == pytest.approx(erased, abs=0.015)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ink.width": 9}, "ink.width.*off the board"),
        ({"ink.camera.resolution": "0.01 mm"}, "megapixels"),
        ({"ink.center": [0, 0]}, "centre"),
        ({"robot": "qball2", "actuators": None, "initial": None}, "no robot here has an eraser"),
        ({"field": {"size": [1, 0], "swath": 0.1}}, "field.size"),
        ({**team(a=(0, 0)), "expect.engine.covered_final": 1}, r"Add \[field\]"),
        ({**team(a=(0, 0)), "robots.a.ink.width": 1}, "all robots share this"),
    ],
)
def test_mistakes_are_refused(ink, changes, message):
    with pytest.raises(InputError, match=message):
        load_any(CRUISING | {"ink": ink}, changes)


def test_a_blank_picture_is_refused(ink):
    Image.new("RGBA", (8, 4)).save(ink["picture"])
    with pytest.raises(InputError, match="no pixel darker"):
        load_any(CRUISING | {"ink": ink})
