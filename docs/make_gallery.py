"""Regenerates the README's animation and the pictures of gallery.md. Run it by `make gallery`."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw

import cosim
from cosim.base.files import replacing_file
from cosim.base.processes import cores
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
    moment: float  # of the still [s]
    still_zoom: float


SHOTS = (
    Shot("Gyrobot", "gyrobot/circle", 2.5, 0.25, 1.3, 6.0, 1.25),
    Shot("QBall 2", "qball2/figure8", 5.0, 2.0, 1.1, 8.0, 1.15),
    Shot("Wallbot", "wallbot/wipe", 4.0, 2.0, 1.2, 10.5, 1.5),
)


def panel(shot: Shot, result: cosim.Result) -> Iterator[Image.Image]:
    times = clip_times(shot.start, shot.start + SECONDS * shot.speed, FPS, shot.speed)
    film = film_of(result, times, PANEL, zoom=shot.zoom, captions=False)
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


def main() -> None:
    results = [cosim.compare(shot.scenario, models=["exact"]) for shot in SHOTS]
    for shot, result in zip(SHOTS, results, strict=True):
        still = IMAGES / f"{shot.scenario.replace('/', '-')}.png"
        cosim.render(
            result, still, size=(1120, 630), time=shot.moment, zoom=shot.still_zoom, plots=True
        )
    bump = cosim.compare("qball2/wall-bump", models=["exact"], overrides={"exact.contact": "ideal"})
    cosim.render(bump, IMAGES / "ghost.png", size=(1120, 630))
    cosim.render(
        cosim.compare("gyrobot/release"),
        IMAGES / "figure.svg",
        signals=["lean", "speed"],
        columns=2,
    )
    frames = list(map(side_by_side, zip(*map(panel, SHOTS, results), strict=True)))
    with replacing_file(IMAGES / "robots.gif") as staged:
        write_gif(staged, frames, frames[::16], FPS)
        if (size := staged.stat().st_size) >= MOST_BYTES:
            raise SystemExit(f"The animation takes {size} bytes. Shorten it, or make it smaller.")


if __name__ == "__main__":
    main()
