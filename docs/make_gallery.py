"""Regenerates the README's animation and the manual's pictures. Run it by `make gallery`.

With names of files in docs/images as its arguments, it makes only those.
"""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw
from playwright.sync_api import sync_playwright

import cosim
from cosim.base.files import replacing_file
from cosim.base.processes import cores
from cosim.display.scene.scene import Member
from cosim.display.video.captions import font
from cosim.display.video.encoders import write_gif
from cosim.display.video.filming import clip_times, film_of
from cosim.display.video.workers import painted

IMAGES = Path(__file__).parent / "images"
PANEL, GUTTER = (290, 250), 4  # [pixels]
SECONDS, FPS = 4, 20
MOST_BYTES = 2_000_000


class Shot(NamedTuple):
    title: str
    scenario: str
    start: float  # of the animation [s]
    speed: float
    zoom: float
    trails: bool = True  # in a small picture of a board, they would look like more ink


class Still(NamedTuple):
    scenario: str
    moment: float  # [s]
    zoom: float
    size: tuple[int, int] = (1120, 630)
    signals: tuple[str, ...] | None = None


SHOTS = (
    Shot("Gyrobot", "gyrobot/circle", 2.5, 0.25, 1.3),
    Shot("QBall 2", "qball2/figure8", 5.0, 2.0, 1.1),
    Shot("Wallbots", "wallbot/team", 0.0, 3.75, 1.02, trails=False),
)
SMALL = (800, 500)
STILLS = (
    Still("gyrobot/circle", 6.0, 1.25),
    Still("qball2/figure8", 8.0, 1.15),
    Still("wallbot/wipe", 10.5, 1.5),
    Still("wallbot/team", 5.0, 1.2, SMALL, ("erased", "distance")),
    Still("gyrobot/fleet", 8.0, 0.8, SMALL, ("covered", "distance")),
    Still("qball2/formation", 3.2, 1.3, SMALL, ("distance", "c.tracking_error")),
    Still("qball2/slung-load", 3.5, 1.15, SMALL, ("load.cable_a_force", "load.tracking_error")),
)


@cache
def compared(scenario: str) -> cosim.Result:
    return cosim.compare(scenario, models=["exact"])


def bare(member: Member) -> Member:
    own = member.trails[0]
    return replace(member, trails=(replace(own, t=own.t[:1], points=own.points[:1]),))


def panel(shot: Shot) -> Iterator[Image.Image]:
    times = clip_times(shot.start, shot.start + SECONDS * shot.speed, FPS, shot.speed)
    film = film_of(compared(shot.scenario), times, PANEL, zoom=shot.zoom, captions=False)
    if not shot.trails:
        film = replace(
            film, scene=replace(film.scene, members=tuple(map(bare, film.scene.members)))
        )
    for frame in painted(film, range(len(times)), cores()):
        canvas, foot = ImageDraw.Draw(frame), PANEL[1] - 9
        canvas.text((10, foot), shot.title, "#1f2937", font(15), "ls")
        canvas.text((PANEL[0] - 10, foot), f"{shot.speed:g}× speed", "#4b5563", font(12), "rs")
        yield frame


def side_by_side(panels: tuple[Image.Image, ...]) -> Image.Image:
    pitch = PANEL[0] + GUTTER
    whole = Image.new("RGB", (pitch * len(panels) + GUTTER, PANEL[1] + 2 * GUTTER), "#c9d0da")
    for number, picture in enumerate(panels):
        whole.paste(picture, (GUTTER + number * pitch, GUTTER))
    return whole


def animation(path: Path) -> None:
    frames = list(map(side_by_side, zip(*map(panel, SHOTS), strict=True)))
    with replacing_file(path) as staged:
        write_gif(staged, frames, frames[::16], FPS)
        if (size := staged.stat().st_size) >= MOST_BYTES:
            raise SystemExit(f"The animation takes {size} bytes. Shorten it, or make it smaller.")


def still(of: Still, path: Path) -> None:
    result = compared(of.scenario)
    cosim.render(
        result, path, size=of.size, time=of.moment, zoom=of.zoom, plots=True, signals=of.signals
    )


def ghost(path: Path) -> None:
    bump = cosim.compare("qball2/wall-bump", models=["exact"], overrides={"exact.contact": "ideal"})
    cosim.render(bump, path, size=(1120, 630))


def figure(path: Path) -> None:
    cosim.render(cosim.compare("gyrobot/release"), path, signals=["lean", "speed"], columns=2)


def workbench(path: Path) -> None:
    """The top of a report, as Chromium shows it."""
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = Path(scratch) / "result"
        cosim.compare("gyrobot/tilt-step", out=folder)
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--use-angle=swiftshader", "--enable-unsafe-swiftshader"],
        )
        page = browser.new_page(viewport={"width": 1280, "height": 748})
        page.goto((folder / "report.html").as_uri())
        page.evaluate("Workbench.ready.then((board) => board.seek(2))")
        page.wait_for_timeout(3000)  # for the replay, which is drawn in software
        page.screenshot(path=path, timeout=120_000)


def main() -> None:
    makers: dict[str, Callable[[Path], None]] = {
        f"{each.scenario.replace('/', '-')}.png": partial(still, each) for each in STILLS
    }
    makers |= {"ghost.png": ghost, "figure.svg": figure, "robots.gif": animation}
    makers["workbench.png"] = workbench
    names = sys.argv[1:] or list(makers)
    if unknown := [name for name in names if name not in makers]:
        raise SystemExit(f"There is no {unknown[0]} to make. Choose from {', '.join(makers)}.")
    for name in names:
        makers[name](IMAGES / name)


if __name__ == "__main__":
    main()
