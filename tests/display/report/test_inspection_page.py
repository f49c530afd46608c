"""The page of `inspect --draw`, judged by its pixels."""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np
import pybullet_data
import pytest
from chromium import browser, page  # noqa: F401
from chromium import pytestmark as needs_chromium
from urdfs import joint, link, robot

import cosim
from cosim.display.report.inspection import inspection_html
from cosim.mechanism.parts import Loop

pytestmark = [needs_chromium, pytest.mark.slow]

# The middle and the box of the pixels of one hue, in the scene's own coordinates.
BLOB = """hue => {
  const scene = document.querySelector("canvas"), { width, height } = scene;
  const pen = new OffscreenCanvas(width, height).getContext("2d");
  pen.drawImage(scene, 0, 0);
  const { data } = pen.getImageData(0, 0, width, height), found = [], k = scene.clientWidth / width;
  for (let n = 0; n < data.length / 4; n++) {
    if ((data[4 * n] - data[4 * n + 2]) * (hue === "amber" ? 1 : -1) > 50)
      found.push([k * ((n % width) + 0.5), k * (Math.floor(n / width) + 0.5)]);
  }
  return found;
}"""


def crane(size):
    """An arm turns about y. A ball, which has a warning, is geared to slide across its end."""

    def ball(name, radius, rpy="0 0 0"):
        shape = f'<geometry><sphere radius="{radius * size}"/></geometry>'
        moments = [0.4 * (radius * size) ** 2] * 3
        return link(name, 1, moments, more=f'<visual><origin rpy="{rpy}"/>{shape}</visual>')

    limit = '<limit lower="{}" upper="{}" effort="1" velocity="1"/>'.format
    geared = limit(-size, size) + f'<mimic joint="&lt;i&gt;luff" multiplier="{0.2 * size}"/>'
    return robot(
        *(ball("base", 0.3), ball("arm", 0.02), ball("tip", 0.06, rpy="90 0 0")),
        joint("&lt;i&gt;luff", "base", "arm", "revolute", more=limit(-0.6, 0.5)),
        joint("slide", "arm", "tip", "prismatic", xyz=f"0 0 {0.7 * size}", more=geared),
    )


def pixels(page, hue):  # noqa: F811
    page.wait_for_selector("[data-drawn]")
    return np.array(page.evaluate(BLOB, hue))


@pytest.mark.parametrize("size", [0.005, 5.0])
def test_a_slider_moves_the_links_and_a_finding_leads_to_its_own(page, tmp_path, size):  # noqa: F811
    (urdf := tmp_path / "crane.urdf").write_text(crane(size))
    cosim.inspect(urdf, draw=tmp_path / "page.html")
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto((tmp_path / "page.html").as_uri())
    box = page.locator(".scene").bounding_box()

    def seen(*point):
        at = page.evaluate("point => inspection.project(point)", point)
        return [at["x"], at["y"]]

    assert pixels(page, "amber").mean(axis=0) == pytest.approx(seen(0, 0, 0.7 * size), abs=2)
    top, bottom = seen(0, 0, 0.76 * size)[1], seen(0, 0, -0.3 * size)[1]
    assert 0 < top < bottom < box["height"] < 2 * (bottom - top)

    page.get_by_role("slider", name="<i>luff").press("End")
    for angle, typed in ((0.5, None), (-0.6, "-90")):  # the second is beyond the limit
        if typed:
            page.get_by_role("spinbutton", name="<i>luff").fill(typed)
            page.keyboard.press("Enter")
        place = size * np.array([0.7 * math.sin(angle), 0.2 * angle, 0.7 * math.cos(angle)])
        assert pixels(page, "amber").mean(axis=0) == pytest.approx(seen(*place), abs=2)

    page.locator("li", has_text="seems to be in degrees").click()
    middle = [box["width"] / 2, box["height"] / 2]
    assert pixels(page, "blue").mean(axis=0) == pytest.approx(middle, abs=4)
    assert seen(*place) == pytest.approx(middle, abs=2)
    assert [url for url in asked if not url.startswith(("file:", "data:", "blob:"))] == []


def test_an_open_loop_gives_its_gap(page, tmp_path):  # noqa: F811
    (urdf := tmp_path / "crane.urdf").write_text(crane(1))
    tied = replace(
        cosim.inspect(urdf).mechanism, loops=(Loop("arm", (1, 0, 0), "base", (1, 0, 0)),)
    )
    page.set_content(inspection_html(tied, []))
    page.wait_for_selector("[data-drawn]")
    assert not page.locator(".open").is_visible()
    page.get_by_role("spinbutton", name="luff").fill(str(math.degrees(0.00275)))
    page.keyboard.press("Enter")
    page.wait_for_selector("[data-drawn]")
    assert page.locator(".open").is_visible() and page.inner_text(".open").endswith(" 2.75 mm")


def test_every_joint_of_a_quadruped_is_labelled_and_no_label_covers_another(page, tmp_path):  # noqa: F811
    urdf = f"{pybullet_data.getDataPath()}/quadruped/minitaur.urdf"
    joints = cosim.inspect(urdf, draw=tmp_path / "page.html").mechanism.movable_joints
    page.set_viewport_size({"width": 1200, "height": 760})
    page.goto((tmp_path / "page.html").as_uri())
    page.wait_for_selector("[data-drawn]")
    labels = page.locator(".callouts > :visible").all()
    assert {label.inner_text() for label in labels} >= {each.name for each in joints}
    for a, b in combinations([label.bounding_box() for label in labels], 2):
        sides = (("x", "width"), ("y", "height"))
        assert any(a[at] + a[n] <= b[at] or b[at] + b[n] <= a[at] for at, n in sides)
