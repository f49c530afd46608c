"""Springs, cables and bushings are drawn from end to end, in every view."""

import io

import chromium
import numpy as np
import pytest
from PIL import Image
from pytest import approx
from urdfs import joint, link, robot

import cosim
from cosim.display.scene.posing import LiveAnimator
from cosim.display.scene.scene import build_scene
from cosim.display.scene.site import ALONE

browser, page = chromium.browser, chromium.page
BALL = '<visual><geometry><sphere radius="0.1"/></geometry></visual>'


@pytest.fixture(scope="module")
def scenario(tmp_path_factory):
    """A ball slides along y, between a spring at y = -0.5 and a cable at y = 0.5."""
    path = tmp_path_factory.mktemp("ties") / "r.urdf"
    ball = link("a", moments=(0.004,) * 3, more=BALL)
    path.write_text(robot('<link name="base"/>', ball, joint("j", "base", "a", "prismatic")))
    return {
        "robot": str(path),
        "duration": 0.5,
        "initial": {"j": 0.2},
        "springs": [
            {"link": "a", "other_point": [0, -0.5, 0], "length": 0.5, "stiffness": 40},
            {"link": "a", "other": "base", "other_point": [0, 0, 0.4], "damping": 0.1},
        ],
        "cables": [{"link": "a", "other_point": [0, 0.5, 0], "length": 0.5, "stiffness": 1}],
        "bushings": [{"link": "a", "point": [0.3, 0, 0], "other_point": [0.3, 0, 0]}],
    }


@pytest.fixture(scope="module")
def scene(scenario):
    return build_scene(cosim.run(scenario, plant="exact"))


def pieces(scene, kind, frame):
    """The vertices of each piece of a rigging, in the world."""
    (names,) = (
        r.pieces for r in scene.site.robots[ALONE].riggings if getattr(r.drawn, "kind", "") == kind
    )
    return [
        body.placed.rotations[frame].apply(body.parts[0].vertices) + body.placed.positions[frame]
        for body in scene.solids[0].bodies
        if body.name in names
    ]


def gap(one, other):
    return np.linalg.norm(one[:, None] - np.atleast_2d(other), axis=2).min()


@pytest.mark.parametrize("frame", [0, -1])
def test_each_is_drawn_whole_between_its_ends(scene, frame):
    ball = next(body for body in scene.solids[0].bodies if body.name == "a").placed.positions[frame]
    assert abs(ball[1]) > 0.15
    coil, dashpot, line, sleeve = (pieces(scene, k, frame) for k in ("coil", "dashpot", "line", ""))
    for chain, anchor in (
        ([coil[-2], *coil[:-2], coil[-1]], (0, -0.5, 0)),
        (line, (0, 0.5, 0)),
    ):
        assert gap(chain[0], anchor) < 0.005
        assert gap(chain[-1], ball) < 0.005
        assert max(map(gap, chain[1:-1:2], chain[2::2])) < 0.005
    assert gap(dashpot[0], (0, 0, 0.4)) < 0.02
    assert gap(dashpot[1], ball) < 0.02
    middles = [(each.min(axis=0) + each.max(axis=0)) / 2 for each in sleeve]
    assert np.array(middles) == approx(np.array([[0.3, 0, 0], [0.3, ball[1], 0]]), abs=1e-4)


def test_a_cable_hangs_only_while_it_is_slack(scene):
    slack, taut = (np.vstack(pieces(scene, "line", frame))[:, 2] for frame in (0, -1))
    # An arc of 0.5 m over a chord of 0.3 m is 0.164 m deep.
    assert (slack.min(), slack.max()) == approx((-0.164, 0), abs=0.006)
    assert np.abs(taut).max() < 0.005


def test_the_live_view_poses_them_as_the_replay_does(scene):
    tracks = LiveAnimator(scene.site.robots[ALONE]).pose(
        0.0, np.array([0, 0, 0, 1, 0, 0, 0, 0.2]), {}
    )
    for body in scene.solids[0].bodies:
        assert tracks[body.name].positions[0] == approx(body.track.positions[0])


def green(picture):
    red, green, blue = np.asarray(Image.open(picture).convert("RGB"), dtype=int).T
    return ((green > 1.6 * red + 20) & (green > 1.3 * blue + 10)).sum()


@pytest.mark.slow
@chromium.pytestmark
def test_a_stored_result_shows_them_in_a_picture_and_in_its_report(scenario, tmp_path, page):
    cosim.run(scenario, plant="exact", out=tmp_path / "tied")
    bare = {key: scenario[key] for key in ("robot", "duration")}
    for name, result in (("tied", tmp_path / "tied"), ("bare", cosim.run(bare, plant="exact"))):
        cosim.render(result, tmp_path / f"{name}.png", size=(480, 320))
    assert green(tmp_path / "bare.png") == 0 < green(tmp_path / "tied.png") - 200
    page.goto((tmp_path / "tied" / "report.html").as_uri())
    clip = page.locator("#replay .scene").bounding_box()
    chromium.until(
        lambda: green(io.BytesIO(page.screenshot(clip=clip, full_page=True))), lambda n: n > 30
    )
