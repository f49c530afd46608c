"""Renders the robots, their ghosts and the obstacles into a frame.

The renderer has no transparency, so whatever can be seen through is a pass of its own, and the
passes are blended by depth.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from contextlib import ExitStack

import numpy as np
from matplotlib.colors import to_rgb
from PIL import Image, ImageFilter

from cosim.base.plotting.palette import pen
from cosim.base.signals import Array
from cosim.display.renderer.camera import RenderedImage, Renderer
from cosim.display.scene.layout import corners as bounding_corners
from cosim.display.scene.meshes import Part
from cosim.display.scene.motion import Track
from cosim.display.scene.scene import Actor, Scene
from cosim.display.video.ground import mask
from cosim.display.video.lens import Box, Lens

_FINER = 2  # samples per pixel, each way
_GHOST_OPACITY = 0.4
_GHOST_TINT = 0.3  # of that opacity, where the ghost and the robot coincide
_SHADOW_PIXELS = 200

Piece = tuple[Part, Track]


class _Studio:
    """Parts in a renderer of their own. Identical robots take turns in one."""

    def __init__(self, parts: Sequence[Part], cleanup: ExitStack) -> None:
        self.renderer = Renderer()
        cleanup.callback(self.renderer.close)
        self.handles = [self.renderer.add(p.vertices, p.faces, p.colour) for p in parts]
        self.boxes = [bounding_corners((part,)) for part in parts]


class _Pass:
    def __init__(self, studio: _Studio, tracks: Sequence[Track]) -> None:
        self._studio, self._tracks, self._frame = studio, tracks, 0
        self.corners = np.zeros((0, 3))

    def pose(self, frame: int) -> None:
        self._frame = frame
        self.corners = np.vstack(
            [
                Track(poses.positions[[frame]], poses.quaternions[[frame]]).point(box)
                for poses, box in zip(self._tracks, self._studio.boxes, strict=True)
            ]
        )

    def expose(self, lens: Lens, box: Box, finer: int = _FINER) -> RenderedImage:
        renderer, frame = self._studio.renderer, self._frame
        for handles, poses in zip(self._studio.handles, self._tracks, strict=True):
            renderer.place(handles, poses.positions[frame], poses.quaternions[frame])
        size = finer * (box[2] - box[0]), finer * (box[3] - box[1])
        lamp = np.array([-0.35, 0.65, 0.68]) @ lens.view[:3, :3]  # over the viewer's shoulder
        reach = lens.near, 200 * lens.distance
        return renderer.expose(lens.view, lens.window(box), size, reach, lamp)


class Solids:
    def __init__(self, scene: Scene, cleanup: ExitStack) -> None:
        count = len(scene.times)
        still = Track(np.zeros((count, 3)), np.tile([1.0, 0.0, 0.0, 0.0], (count, 1)))

        studios: dict[Hashable, _Studio] = {}

        def passes(pieces: Sequence[Piece], ghost: str | None = None) -> Iterator[_Pass]:
            for opaque in (True, False):
                group = [
                    (part, poses)
                    for part, poses in pieces
                    if len(part.faces) and opaque == (part.colour[3] >= 1 and not ghost)
                ]
                if group:
                    parts, tracks = zip(*group, strict=True)
                    if (parts, ghost) not in studios:
                        dressed = [_faded(part, ghost) if ghost else part for part in parts]
                        studios[parts, ghost] = _Studio(dressed, cleanup)
                    yield _Pass(studios[parts, ghost], tracks)

        self._robots = [found for a in scene.solids if (found := list(passes(_pieces(a))))]
        self._solid = [each for robot in self._robots for each in robot]
        self._ghost = [
            each for a in scene.ghosts for each in passes(_pieces(a), pen(a.plant).colour)
        ]
        low = scene.ground.centre[2] + 0.1 * scene.size
        tops = [(part, part.vertices[:, 2].max()) for part in scene.obstacles]
        self._relief = list(passes([(part, still) for part, top in tops if top <= low]))
        tall = [part for part, top in tops if top > low]
        self._walls = list(passes([(part, still) for part in tall if part.colour[3] >= 1]))
        self._panes = list(passes([(part, still) for part in tall if part.colour[3] < 1]))
        for each in (*self._relief, *self._walls, *self._panes):
            each.pose(0)
        self._coincident = 0.01 * scene.size

    def pose(self, frame: int) -> None:
        for each in (*self._solid, *self._ghost):
            each.pose(frame)

    def silhouettes(self, sun: Array) -> Iterator[tuple[Image.Image, Lens]]:
        """Give each robot's soft outline as the sun sees it, and the sun's lens."""
        for robot in self._robots:
            corners = np.vstack([each.corners for each in robot])
            middle = (corners.min(axis=0) + corners.max(axis=0)) / 2
            radius = float(np.linalg.norm(corners - middle, axis=1).max())
            eye = middle + 30 * radius * sun / np.linalg.norm(sun)
            size = _SHADOW_PIXELS, _SHADOW_PIXELS
            lens = Lens.looking(eye, middle, np.array([1.0, 0, 0]), 2 * math.atan(1.1 / 30), size)
            passed = [1 - each.expose(lens, (0, 0, *size), 1).opacity for each in robot]
            yield mask(1 - np.prod(passed, axis=0)).filter(ImageFilter.GaussianBlur(1.8)), lens

    def draw_relief(self, picture: Image.Image, lens: Lens) -> None:
        """Draw the obstacles that are so low that trails and shadows lie on them."""
        self._blend(self._relief, picture, lens, _void(lens))

    def draw_walls(self, picture: Image.Image, lens: Lens) -> Array:
        """Draw the tall opaque obstacles, and return their depths on a finer grid of pixels."""
        depths = _void(lens)
        self._blend(self._walls, picture, lens, depths)
        return depths

    def draw_robots(self, picture: Image.Image, lens: Lens, walls: Array) -> None:
        self._blend([*self._solid, *self._panes, *self._ghost], picture, lens, walls)

    def _blend(
        self, passes: Sequence[_Pass], picture: Image.Image, lens: Lens, depths: Array
    ) -> None:
        """Draw over the picture, testing against the depth map `depths` and updating it."""
        # Rendering costs by the pixel, so each pass covers only the box that it can fill.
        boxes = {each: box for each in passes if (box := lens.box(each.corners))}
        if not boxes:
            return
        edges = np.array(list(boxes.values()))
        left, top = edges[:, :2].min(axis=0).tolist()
        right, bottom = edges[:, 2:].max(axis=0).tolist()
        size = _FINER * (right - left), _FINER * (bottom - top)
        canvas = picture.crop((left, top, right, bottom)).resize(size, Image.Resampling.NEAREST)
        hidden_beyond = depths[_FINER * top : _FINER * bottom, _FINER * left : _FINER * right]
        nearest = hidden_beyond.copy()
        shots = {each: each.expose(lens, box) for each, box in boxes.items()}
        for each in sorted(shots, key=lambda each: bool(shots[each].opacity.max() < 1)):
            colours, opacity, depth = shots[each]
            x, y = _FINER * (boxes[each][0] - left), _FINER * (boxes[each][1] - top)
            region = np.s_[y : y + depth.shape[0], x : x + depth.shape[1]]
            if each in self._ghost:
                opacity = opacity * (depth < hidden_beyond[region] + self._coincident)
                opacity[depth > nearest[region] - self._coincident] *= _GHOST_TINT
            else:
                opacity = opacity * (depth < hidden_beyond[region])
                nearest[region] = np.minimum(nearest[region], depth)
                hidden_beyond[region] = np.where(opacity >= 1, depth, hidden_beyond[region])
            canvas.paste(Image.fromarray(colours), (x, y), mask(opacity))
        picture.paste(canvas.reduce(_FINER), (left, top))


def _void(lens: Lens) -> Array:
    return np.full((_FINER * lens.size[1], _FINER * lens.size[0]), np.inf, np.float32)


def _pieces(actor: Actor) -> list[Piece]:
    return [(part, body.placed) for body in actor.bodies for part in body.parts]


def _faded(part: Part, colour: str) -> Part:
    return Part(part.vertices, part.faces, (*to_rgb(colour), _GHOST_OPACITY * part.colour[3]))
