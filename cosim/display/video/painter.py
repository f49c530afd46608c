"""Paints one video frame in layers: ground, shadow, trails, robots, forces, names and captions."""

from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageChops

from cosim.base.signals import Array
from cosim.display.scene.motion import Track
from cosim.display.scene.scene import Scene
from cosim.display.video.arrows import Arrows
from cosim.display.video.captions import Captions, Names
from cosim.display.video.ground import ground_picture, laid
from cosim.display.video.lens import Lens
from cosim.display.video.lines import Stroke, draw_marks, segments_of, unhidden
from cosim.display.video.solids import Solids
from cosim.display.video.strip import Strip

_SHADE = (40, 48, 64)
_SHADOW_OPACITY = 0.3
_REFERENCE_BAND = "#b0b7c2"


@dataclass(frozen=True, eq=False)
class Film:
    """Everything needed to paint any frame. `size` includes the strip of plots."""

    scene: Scene
    size: tuple[int, int]
    zoom: float
    speed: float
    strip: Strip | None
    captions: bool
    arrows: Arrows | None = None


class Painter:
    def __init__(self, film: Film, cleanup: ExitStack) -> None:
        scene, (width, height) = film.scene, film.size
        self._film, self._scene = film, scene
        self._size = width, height - (film.strip.picture.height if film.strip else 0)
        self._line = max(0.7, min(film.size) / 540)  # [pixels]
        self._solids = Solids(scene, cleanup)
        self._captions = Captions(scene, film.speed, film.size) if film.captions else None
        self._names = Names(scene, film.size) if scene.site.is_team else None
        lens = self._lens(0)
        pen_width = 2.6 * self._line * lens.distance / lens.focal  # [m], beside the robot
        self._trails = [
            segments_of(trail.t, trail.points, 2 * pen_width * np.array(trail.pen.dashes))
            for trail in scene.trails
        ]
        self._reference = []
        for wanted in scene.references:
            _, segments = segments_of(wanted.t, wanted.points, np.zeros(0))
            self._reference.append(Stroke(segments, _REFERENCE_BAND, 5.5 * self._line))
        # The sun is high, or above and in front of a wall.
        self._sun = np.array([-0.3, 0.0, 1.0]) + 0.4 * np.array(scene.camera.up)

    def paint(self, frame: int) -> Image.Image:
        scene, lens = self._scene, self._lens(frame)
        t = float(scene.times[frame])
        self._solids.pose(frame)
        picture, ground = ground_picture(scene.ground, lens, 1.1 * self._line)
        self._solids.draw_relief(picture, lens)
        picture.paste(_SHADE, mask=ImageChops.multiply(self._shadow(lens), ground))
        walls = self._solids.draw_walls(picture, lens)
        strokes = [*self._reference, *self._trails_until(t)]
        draw_marks(picture, lens, scene.ink(t), [unhidden(each, lens, walls) for each in strokes])
        self._solids.draw_robots(picture, lens, walls)
        arrows = self._film.arrows
        if arrows:
            arrows.draw(picture, lens, frame, self._line)
        if self._names:
            self._names.draw(picture, lens, frame)
        if self._captions:
            self._captions.draw(picture, t, arrows.key if arrows else ())
        if self._film.strip is None:
            return picture
        whole = Image.new("RGB", self._film.size)
        whole.paste(picture)
        whole.paste(self._film.strip.at(t), (0, picture.height))
        return whole

    def _lens(self, frame: int) -> Lens:
        camera = self._scene.camera
        rig = Track(camera.rig.positions[[frame]], camera.rig.quaternions[[frame]])
        eye = rig.point(np.array(camera.eye) / self._film.zoom)[0]
        up = np.array(camera.up)
        return Lens.looking(eye, rig.positions[0], up, camera.field_of_view, self._size)

    def _trails_until(self, t: float) -> list[Stroke]:
        strokes = []
        for trail, (ends, segments) in zip(self._scene.trails, self._trails, strict=True):
            drawn = segments[: np.searchsorted(ends, t + 1e-9)]
            width = (2.0 if trail.pen.dashes else 3.2) * (0.7 if self._names else 1.0)
            strokes.append(Stroke(drawn, trail.pen.colour, width * self._line))
        return strokes

    def _shadow(self, lens: Lens) -> Image.Image:
        height, shadows = self._scene.ground.centre[2], Image.new("L", lens.size)
        for outline, sun in self._solids.silhouettes(self._sun):
            from_ground: Array = sun.plane(height)
            faint = outline.point([round(_SHADOW_OPACITY * level) for level in range(256)])
            shadows = ImageChops.lighter(shadows, laid(faint, from_ground, lens, height))
        return shadows
