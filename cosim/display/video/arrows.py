"""Draws forces over a frame, so that no part of the robot hides them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw
from scipy.spatial.transform import Rotation

from cosim.base.errors import InputError, unknown
from cosim.base.signals import Array
from cosim.base.units import show
from cosim.display.scene.arrows import KINDS, Mark, Scales, scales_for
from cosim.display.scene.forces import forces_of
from cosim.display.scene.motion import frame_times
from cosim.display.scene.site import Site
from cosim.display.video.captions import font
from cosim.display.video.lens import Lens
from cosim.display.video.lines import Stroke, draw_marks
from cosim.mechanism.pose import Pose
from cosim.results.result import Result

_MISSING = {
    "contact": "nothing touches in it, or its first plant records no contact",
    "thrust": "its robot has no thruster or propeller",
    "loads": "run it again with --set record.loads=true",
    "clearance": "run it again with a [clearance] table",
}


@dataclass(frozen=True, eq=False)
class Arrows:
    marks: tuple[Mark, ...]
    scales: Scales
    key: tuple[tuple[str, str | None], ...]  # words, and the colour that they explain

    def draw(self, picture: Image.Image, lens: Lens, frame: int, line: float) -> None:
        """`line` is the width [pixels] of a thin line."""
        strokes, labels = [], []
        for mark in self.marks:
            place, vector = mark.places[frame], mark.vectors[frame]
            reach, depth = vector * self.scales.of(mark), lens.project(place)[2]
            pixel = line * depth / lens.focal  # [m]
            length = float(np.linalg.norm(reach))
            if depth > lens.near and (mark.shape == "span" or length > 3 * pixel):
                segments = _outline(mark.shape, place, reach, lens, pixel)
                colour = KINDS[mark.kind].colour
                strokes.append(
                    Stroke(segments, colour, (1.6 if mark.shape == "ring" else 2.6) * line)
                )
                if mark.text or length > 12 * pixel:
                    text = mark.text or show(float(np.linalg.norm(vector)), mark.unit)
                    labels.append((text, place, segments[0, 1], colour))
        halos = [each._replace(colour="white", width=each.width + 2 * line) for each in strokes]
        draw_marks(picture, lens, (), [*halos, *strokes])
        _write(picture, lens, labels, max(9, round(12 * line)))


def arrows_of(result: Result, times: Array, site: Site, wanted: Sequence[str]) -> Arrows:
    """These kinds or, given none, all that the result holds."""
    # From the whole run, so that every picture of it has the same scale.
    whole = forces_of(result, frame_times(next(iter(result.runs.values())).duration))
    for kind in wanted:
        if kind not in KINDS:
            raise unknown("force", kind, KINDS)
        if kind not in whole.kinds:
            raise InputError(f"this result has no {kind} to draw: {_MISSING[kind]}.")
    if not whole.kinds:
        raise InputError(f"this result has no forces to draw. For loads, {_MISSING['loads']}.")
    kinds = [kind for kind in whole.kinds if kind in wanted or not wanted]
    marks = tuple(mark for mark in forces_of(result, times).marks if mark.kind in kinds)
    scales = scales_for(whole.marks, site)
    key: list[tuple[str, str | None]] = []
    for kind in kinds:
        own = [mark for mark in whole.marks if mark.kind == kind]
        scale = f": {scales.phrase(own)}" if own else ""
        key.append((KINDS[kind].title + scale, KINDS[kind].colour))
        key += [(phrase, None) for about, phrase in whole.remarks if about == kind]
    return Arrows(marks, scales, tuple(key))


def _outline(shape: str, place: Array, reach: Array, lens: Lens, pixel: float) -> Array:
    """Segments in the world. The label goes at the end of the first."""
    length, tip = float(np.linalg.norm(reach)), place + reach
    right, above = lens.view[:2, :3]
    if shape == "ring":
        spoke = length * Pose.along(tuple(reach)).rotation[:, 0]
        turns = Rotation.from_rotvec(np.outer(np.linspace(0, math.tau, 33), reach / length))
        rim = place + turns.apply(spoke)
        segments = np.stack([rim[:-1], rim[1:]], axis=1)
        return np.roll(segments, -int((rim[1:] @ above).argmin()), axis=0)
    if shape == "span":
        arms = [3 * pixel * (right + side * above) for side in (1, -1)]
        return np.array([(place, tip), *((at - a, at + a) for at in (place, tip) for a in arms)])
    # The head lies flat in the picture, along the shaft as it is seen.
    ends = lens.project(np.array([place, tip]))
    x, y = ends[1, :2] / ends[1, 2] - ends[0, :2] / ends[0, 2]
    seen = math.hypot(x, y) or 1.0
    head = min(10 * pixel, seen * ends[0, 2] / lens.focal / 2) / seen
    along, across = head * (x * right - y * above), 0.45 * head * (y * right + x * above)
    lines = [(place, tip)]
    for point in (tip, tip - 0.7 * along)[: 2 if shape == "moment" else 1]:
        lines += [(point - along + across, point), (point, point - along - across)]
    return np.array(lines)


def _write(
    picture: Image.Image, lens: Lens, labels: Sequence[tuple[str, Array, Array, str]], em: int
) -> None:
    """Beyond each tip, leaving out any that would cover another."""
    canvas, face = ImageDraw.Draw(picture), font(em)
    taken: list[tuple[float, float, float]] = []
    for text, place, tip, colour in labels:
        start, end = lens.project(np.array([place, tip]))
        if end[2] > lens.near:
            x, y = end[:2] / end[2]
            y += em if y > start[1] / start[2] + 1 else -em
            half = face.getlength(text) / 2 + 2
            if not any(abs(x - u) < half + other and abs(y - v) < em for u, v, other in taken):
                taken.append((x, y, half))
                canvas.text((x, y), text, colour, face, "mm", stroke_width=2, stroke_fill="white")
