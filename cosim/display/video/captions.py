"""The text over a frame: the clock, the legend, names, and notes on what is not drawn as it is."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from cosim.base.plotting.palette import REFERENCE
from cosim.display.scene.scene import Scene
from cosim.display.scene.site import caption
from cosim.display.video.lens import Lens

_TEXT = "#1f2937"
_CARD = (255, 255, 255, 215)

Rows = Sequence[tuple[str, str | None]]  # words, and the colour that they explain


def font(pixels: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), pixels)


class Names:
    """Over each robot of a team, its name on the colour of its trail."""

    def __init__(self, scene: Scene, size: tuple[int, int]) -> None:
        self._scene, self._font = scene, font(max(9, round(min(size) / 44)))

    def draw(self, picture: Image.Image, lens: Lens, frame: int) -> None:
        scene, canvas, pad = self._scene, ImageDraw.Draw(picture, "RGBA"), self._font.size / 4
        for member in scene.members:
            column, row, depth = lens.project(scene.site.above(member.name, member.middles[frame]))
            if depth > lens.near:
                text = caption(member.name, member.stop, scene.times[frame])
                at = round(column / depth), round(row / depth - pad)
                left, top, right, bottom = canvas.textbbox(at, text, self._font, "md")
                top = min(top, at[1] - self._font.size)
                box = [round(edge) for edge in (left - pad, top - 1, right + pad, bottom + 1)]
                canvas.rounded_rectangle(box, pad, member.trails[0].pen.colour)
                canvas.text(at, text, "white", self._font, "md")


class Captions:
    def __init__(self, scene: Scene, speed: float, size: tuple[int, int]) -> None:
        self._em = max(10, round(min(size[0] / 56, size[1] / 32)))
        self._font = font(self._em)
        self._pace = "" if speed == 1 else f"   {speed:g}× speed"
        step = float(np.diff(scene.times).min(initial=1.0))
        self._digits = max(2, math.ceil(-math.log10(step)))
        ghost = scene.ghosts[0].plant if scene.ghosts else None
        self._key: list[tuple[str, str | None]] = [
            (f"{trail.name} (ghost)" if trail.name == ghost else trail.name, trail.pen.colour)
            for trail in scene.members[0].trails
        ]
        if scene.site.is_team:
            self._key[0] = (f"{self._key[0][0]}, a colour each", None)
        if scene.references:
            self._key.append(("reference", REFERENCE.colour))
        spins = [f"{name} ({rate * 30 / math.pi:.0f} rpm)" for name, rate in scene.slowed.items()]
        spins = spins if len(spins) <= 2 else [f"{len(spins)} rotors"]
        spins += ["propellers"] if scene.has_propellers else []
        self._note = f"Drawn slower: {', '.join(spins)}" if spins and len(scene.times) > 1 else ""

    def draw(self, picture: Image.Image, t: float, forces: Rows = ()) -> None:
        canvas, em = ImageDraw.Draw(picture, "RGBA"), self._em
        self._card(canvas, em / 2, em / 2, [(f"t = {t:.{self._digits}f} s{self._pace}", None)])
        left = picture.width - self._width(self._key) - em / 2
        self._card(canvas, left, em / 2, self._key)
        letters = max(10, round(1.8 * picture.width / em) - 4)
        notes = [
            (line, None if number else colour)
            for text, colour in (*forces, (self._note, None))
            for number, line in enumerate(textwrap.wrap(text, letters))
        ]
        if notes:
            self._card(canvas, em / 2, picture.height - em * (1 + 1.4 * len(notes)), notes)

    def _width(self, rows: Rows) -> float:
        return max(self._font.getlength(text) + self._em * (2 if c else 1) for text, c in rows)

    def _card(self, canvas: ImageDraw.ImageDraw, x: float, y: float, rows: Rows) -> None:
        em = self._em
        box = x, y, x + self._width(rows), y + em * (0.5 + 1.4 * len(rows))
        canvas.rounded_rectangle([round(edge) for edge in box], em // 3, _CARD)
        for number, (text, colour) in enumerate(rows):
            left, middle = round(x + em / 2), round(y + em * (0.95 + 1.4 * number))
            if colour:
                canvas.line([left, middle, left + 0.7 * em, middle], colour, em // 4)
            canvas.text((left + (em if colour else 0), middle), text, _TEXT, self._font, "lm")
