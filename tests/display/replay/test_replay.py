"""What the replay draws, in Chromium. Places are judged by a pinhole camera written here."""

import io
from dataclasses import replace

import chromium
import made_up
import numpy as np
import pytest
from PIL import Image

from cosim.base.contact_log import ContactLog
from cosim.base.plotting.palette import pen
from cosim.display.replay.element import replay, replay_together
from cosim.display.report.document import document
from cosim.display.scene.arrows import KINDS
from cosim.display.workbench.contents import contents
from cosim.display.workbench.page import assets, board
from cosim.mechanism.description import Mechanism
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Link
from cosim.mechanism.shapes import Shape, Sphere
from cosim.mechanism.world import World

browser, pytestmark = chromium.browser, [chromium.pytestmark, pytest.mark.slow]
RADIUS, GREEN = 0.25, KINDS["contact"].colour
FLAT = "#replay .cast { display: none } #replay .scene { border: 0; width: 480px; height: 320px }"


def ball(radius=RADIUS):
    link = Link(
        "ball", Inertia.diagonal(1, (1, 1, 1)), (Shape(Sphere(radius), colour=made_up.RED),)
    )
    return Mechanism("ball", (link,), (), World("floor"))


def rolling(plant, aside=0.0, duration=300.0):
    """A figure of eight, 8 m by 4 m. The ground pushes with 10 N up and 5 N along x."""
    t = np.arange(round(50 * duration) + 1) / 50
    x, y = 4 * np.sin(t / 48), 2 * np.sin(t / 24) + aside
    run = made_up.lap(plant, 0.1)
    pose = np.column_stack([x, y, RADIUS + 0 * t, 1 + 0 * t, np.zeros((len(t), 3))])
    rows = np.zeros((len(t), 12))
    rows[:, 0], rows[:, 3], rows[:, 4], rows[:, 8], rows[:, 9] = range(len(t)), x, y, 10, 5
    run = made_up.recording(plant, dict(zip(run.signals, (t, x, y), strict=False)), pose)
    return replace(run, contacts=ContactLog(("ball",), 0.02, 1, rows))


RESULT = made_up.result([rolling("engine"), rolling("exact", 1.0)], ball(), ("x",))


class Shown:
    def __init__(self, browser, path, stage):
        path.write_text(document("", assets(), board(contents(RESULT), stage)), encoding="utf-8")
        self.page, self.errors = browser.new_page(viewport={"width": 1100, "height": 600}), []
        self.page.set_default_timeout(1000 * chromium.PATIENCE)
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.on("console", lambda m: m.type == "error" and self.errors.append(m.text))
        self.page.goto(path.as_uri())
        self.page.add_style_tag(content=FLAT)
        self.page.evaluate("Promise.all([Workbench.ready, replay.replay.ready]).then(() => 0)")

    def look(self, subject, side):
        self.page.get_by_label("Camera on").select_option(label=subject)
        self.page.locator("#replay select").nth(1).select_option(side)

    def hide(self, run, hidden):
        self.page.evaluate("a => Workbench.ready.then(board => board.hide(...a))", [run, hidden])

    def at(self, t):
        """The very next frame must show it."""
        self.page.evaluate("t => (Workbench.clock.seek(t), new Promise(requestAnimationFrame))", t)
        shot = self.page.locator("#replay .scene").screenshot()
        assert self.errors == []
        return np.asarray(Image.open(io.BytesIO(shot)).convert("RGB"), dtype=int)


@pytest.fixture(scope="module")
def shown(browser, tmp_path_factory):
    opened = Shown(browser, tmp_path_factory.mktemp("replay") / "page.html", replay(RESULT))
    yield opened
    opened.page.close()


def red(picture):
    return np.argwhere(picture[..., 0] > 2 * picture[..., 1:].max(axis=2) + 30)[:, ::-1] + 0.5


def coloured(picture, colour):
    apart = np.abs(picture - list(bytes.fromhex(colour[1:]))).max(axis=2)
    return np.argwhere(apart < 30)[:, ::-1] + 0.5


def warm(picture):
    """Tinted by the orange of `exact`: its ghost or its trail."""
    r, g, b = picture.transpose(2, 0, 1)
    return ((r > b + 25) & (g > b + 12)).sum()


def middle(pixels):
    return (pixels.min(axis=0) + pixels.max(axis=0)) / 2


def test_the_robot_is_where_its_run_says_after_any_seek(shown):
    shown.look("The whole course", "top")
    times, run = (290.0, 37.7, 201.31, 0.0, 112.9), RESULT.runs["engine"]
    seen = np.array([middle(red(shown.at(t))) for t in times]) - (240, 160)
    true = np.array([[np.interp(t, run.t, run[axis]) for axis in "xy"] for t in times]) * (1, -1)
    scale = (seen * true).sum() / (true**2).sum()  # [pixels/m]
    assert seen == pytest.approx(scale * true, abs=1.5)
    assert 0.75 * 480 < 8 * scale < 480
    assert np.ptp(red(shown.at(0.0)), axis=0) == pytest.approx([2 * RADIUS * scale] * 2, abs=2.5)


def test_every_camera_keeps_the_robot_and_changes_nothing_else(shown):
    shown.hide("exact", True)
    for subject in ("The robot", "The whole course"):
        for side in ("angle", "side", "top"):
            shown.at(226.0)  # an end of the course
            shown.look(subject, side)
            assert shown.page.evaluate("Workbench.clock.time") == 226.0
            picture = shown.at(226.0)
            robot = red(picture)
            assert len(robot) > 100 and (robot > 2).all() and (robot < (478, 318)).all()
            assert not warm(picture)
            if subject == "The robot":
                assert middle(robot) == pytest.approx((240, 160), abs=2)
    shown.hide("exact", False)
    assert warm(shown.at(226.0)) > 500


def test_an_arrow_starts_at_the_contact_and_has_the_stated_scale(shown):
    shown.look("The robot", "side")
    shown.hide("exact", True)
    bare = shown.at(150.0)
    assert not len(coloured(bare, GREEN))
    shown.page.get_by_label("Contact").check()
    assert "500 mm is 10 N" in shown.page.locator("[data-force=contact]").inner_text()
    arrow, scale = coloured(shown.at(150.0), GREEN), np.ptp(red(bare)[:, 0]) / (2 * RADIUS)
    foot, tip = (np.add((240, 160), scale * np.array(v)) for v in ((0, 0.25), (0.25, -0.25)))
    for share in np.linspace(0, 1, 9):
        assert np.linalg.norm(arrow - (foot + share * (tip - foot)), axis=1).min() < 4
    assert arrow[:, 1].max() == pytest.approx(foot[1], abs=4)
    assert np.linalg.norm(arrow - (tip + 0.3 * (tip - foot)), axis=1).min() > 10
    shown.page.get_by_label("Contact").uncheck()
    shown.hide("exact", False)


def test_two_designs_are_each_drawn_in_their_own_shape(browser, tmp_path):
    large = made_up.result([rolling("engine", 1.5, 10.0)], ball(2 * RADIUS), ("x",))
    small = made_up.result([rolling("engine", 0.0, 10.0)], ball(), ("x",))
    stage = replay_together({"engine": small, "</script>": large})
    both = Shown(browser, tmp_path / "page.html", stage)
    both.look("The whole course", "top")
    picture = both.at(10.0)
    assert pen("exact").colour in stage
    assert warm(picture) == pytest.approx(4 * len(red(picture)), rel=0.2)
    both.hide("</script>", True)
    assert not warm(both.at(10.0))
    both.page.close()
