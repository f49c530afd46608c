"""A team in the scene, the video, the viewer and the report."""

import io
import re
from dataclasses import replace

import chromium
import made_up
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from PIL import Image
from scipy import ndimage

import cosim
from cosim.base.plotting.palette import robot_pen
from cosim.display.report.page import render_report
from cosim.display.scene.scene import build_scene
from cosim.display.video.filming import film_of
from cosim.display.video.lens import Lens
from cosim.display.video.workers import painted
from cosim.mechanism.decor import Ink, Tie
from cosim.mechanism.world import World

browser, page = chromium.browser, chromium.page
SIZE = (320, 240)


@pytest.fixture(scope="module")
def mixed():
    """An arm, and three unicycles of which the second falls. A cord joins the other two."""
    robots = {"arm": made_up.arm(), **made_up.abreast(3, falls="r1")}
    for run in robots["arm"].runs.values():
        run.configuration[:, :3] = 2.0, -1.0, 1.0  # clear of the floor and of the others
    return made_up.team(robots, (Tie("line", "r0.frame", other="r2.frame", length=1.9),))


def lens_of(scene, frame):
    camera = scene.camera
    eye = camera.rig.point(np.array(camera.eye))[frame]
    target, up = camera.rig.positions[frame], np.array(camera.up)
    return Lens.looking(eye, target, up, camera.field_of_view, SIZE)


def pixel(lens, point):
    column, row, depth = lens.project(point)
    return round(column / depth), round(row / depth)


def is_red(picture):
    red, green, blue = np.moveaxis(np.asarray(picture.convert("RGB"), int), -1, 0)
    return (red > 2 * green + 30) & (red > 2 * blue + 30)


def near(picture, colour):
    return np.abs(np.asarray(picture.convert("RGB")) - 255 * np.array(to_rgb(colour))).max(-1) < 25


def test_each_robot_takes_its_own_columns_and_a_fallen_one_lies_where_it_fell(mixed):
    scene = build_scene(mixed)
    arm, r0, r1, r2 = scene.members
    assert list(arm.robot.placed) == ["base", "shoulder", "elbow"]
    for member in (r0, r2):
        for actor in (member.robot, member.ghost):
            end = mixed.robots[member.name].runs[actor.plant].configuration[-1, :3]
            assert actor.placed["frame"].positions[60] == pytest.approx(end)
    x, y, _ = mixed.robots["r1"].runs["engine"].configuration[-1, :3]
    assert r1.robot.placed["frame"].positions[-1] == pytest.approx((x, y, 0.01))
    assert r1.trails[0].t[-1] == pytest.approx(0.5, abs=0.02)
    assert len({member.trails[0].pen for member in scene.members}) == 4


def test_identical_robots_share_their_meshes_and_others_do_not():
    robots = made_up.abreast(3, 0.1)
    frame, wheel, flywheel = robots["r2"].mechanism.links
    blue = replace(wheel, visuals=(replace(wheel.visuals[0], colour=(0.0, 0.0, 1.0, 1.0)),))
    repainted = replace(robots["r2"].mechanism, links=(frame, blue, flywheel))
    robots["r2"] = replace(robots["r2"], mechanism=repainted)
    r0, r1, r2 = build_scene(made_up.team(robots)).site.robots.values()
    assert r0 is r1 and r2 is not r0


def test_a_tie_runs_from_one_robot_to_the_other_on_each_plant(mixed):
    scene = build_scene(mixed)
    _, r0, _, r2 = scene.members
    for tie, start, end in zip(scene.ties, (r2.robot, r2.ghost), (r0.robot, r0.ghost), strict=True):
        for piece, robot in ((tie.bodies[0], start), (tie.bodies[-1], end)):
            assert piece.placed.positions == pytest.approx(
                robot.placed["frame"].positions, abs=1e-5
            )


def test_ink_goes_when_the_first_robot_wipes_it():
    ink = Ink((2.0, 0.7), (1.0, 1.6), "frame", 0.3, 0.5)
    wiper = replace(made_up.unicycle(World("floor")), decor=(ink,))
    robots = {name: replace(own, mechanism=wiper) for name, own in made_up.abreast(2).items()}
    (together,) = build_scene(made_up.team(robots)).erasures
    first, second = (np.isfinite(build_scene(own).erasures[0]) for own in robots.values())
    assert (first & ~second).any() and (second & ~first).any()
    assert np.array_equal(np.isfinite(together), first | second)


@pytest.mark.parametrize(("duration", "travels"), [(0.2, False), (20.0, True)])
def test_the_camera_keeps_every_robot_in_the_picture(duration, travels):
    scene = build_scene(made_up.team(made_up.abreast(3, duration)), np.linspace(0, duration, 9))
    assert scene.camera.follows == travels
    seen = [pixel(lens_of(scene, n), m.middles[n]) for m in scene.members for n in range(9)]
    assert (np.min(seen, axis=0) > 10).all() and (np.max(seen, axis=0) < np.add(SIZE, -10)).all()
    assert np.ptp(seen, axis=0).max() > SIZE[1] / 3


def test_a_frame_has_every_robot_under_its_name_and_can_follow_one(mixed):
    film = film_of(mixed, np.array([0.4]), SIZE, captions=False)
    (frame,), lens = painted(film, [0], 1), lens_of(film.scene, 0)
    for number, member in enumerate(film.scene.members):
        column, row = pixel(lens, member.middles[0])
        assert is_red(frame)[row - 4 : row + 5, column - 4 : column + 5].any()
        column, row = pixel(lens, film.scene.site.above(member.name, member.middles[0]))
        name = near(frame, robot_pen(number).colour)[row - 14 : row, column - 10 : column + 10]
        assert name.sum() > 40
    close = film_of(mixed, np.array([0.4]), SIZE, captions=False, follow="r2")
    assert pixel(lens_of(close.scene, 0), close.scene.members[3].middles[0]) == (160, 120)
    assert is_red(next(painted(close, [0], 1))).sum() > 3 * is_red(frame).sum()


def test_only_a_robot_of_a_team_can_be_followed(mixed, tmp_path):
    with pytest.raises(cosim.InputError, match="robot 'r7'"):
        cosim.render(mixed, tmp_path / "a.png", follow="r7")
    with pytest.raises(cosim.InputError, match="has one robot"):
        cosim.render(made_up.arm(), tmp_path / "a.png", follow="arm")


def test_a_figure_of_the_paths_has_each_robot(mixed, tmp_path):
    drawn = cosim.render(mixed, tmp_path / "a.svg", figure="path").read_text()
    assert all(robot_pen(number).colour in drawn for number in range(4))


@pytest.mark.slow
def test_the_report_of_thirty_robots_has_a_row_for_each_and_stays_small():
    report = render_report(made_up.team(made_up.abreast(30, 20.0, falls="r17")))
    assert len(report) < 4e6
    rows = re.findall(r"<tr>.*?</tr>", re.search(r"<h2>Robots.*?</section>", report)[0])[1:]
    assert len(rows) == report.count('class="robot"') == 30
    assert [n for n, row in enumerate(rows) if "Fail" in row or "fell at 10 s" in row] == [17]
    unfolded = re.search(r"<h2>Checks.*?<details>", report)[0]
    assert "robots.r17." in unfolded and "robots.r16." not in unfolded
    assert 'data-trace-name="gap in r29.position"' in report


@pytest.mark.slow
@chromium.pytestmark
def test_the_report_draws_every_robot_with_its_trail(mixed, page, tmp_path):
    (tmp_path / "report.html").write_text(render_report(mixed), encoding="utf-8")
    page.goto((tmp_path / "report.html").as_uri())
    page.evaluate("Workbench.ready.then(() => {})")
    assert set(mixed.robots) <= set(page.locator(".wb-dot").all_text_contents())
    assert page.locator(".wb-plot[data-trace=distance]").count() == 1
    # A replay that is out of sight is not drawn.
    scene = page.locator("#replay .scene")
    scene.evaluate("scene => (scene.style.height = '680px', scene.scrollIntoView())")
    page.wait_for_function(
        """[...document.querySelectorAll("#replay .scene canvas")].every(
            (c) => Math.abs(c.height / c.width - c.clientHeight / c.clientWidth) < 0.02)"""
    )

    def has_all(shot):
        picture = Image.open(io.BytesIO(shot))
        # At half scale a trail is thinner than a pixel, which it shares with the ground.
        ground = np.median(np.asarray(picture.convert("RGB")), axis=(0, 1)) / 255
        blends = (0.7 * np.array(to_rgb(robot_pen(n).colour)) + 0.3 * ground for n in (1, 3))
        trails = [near(picture, tuple(blend)).sum() for blend in blends]
        _, robots = ndimage.label(ndimage.binary_dilation(is_red(picture), iterations=3))
        return robots >= 4 and min(trails) > 30

    chromium.until(lambda: page.screenshot(clip=scene.bounding_box()), has_all)
