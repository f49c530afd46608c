"""Draws trails and ink as antialiased lines."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.path import Path
from matplotlib.transforms import Affine2D
from PIL import Image

from cosim.base.signals import Array
from cosim.display.scene.meshes import Part
from cosim.display.video.lens import Lens

_MOST_DASHES = 5000


class Stroke(NamedTuple):
    segments: Array  # pairs of points
    colour: str
    width: float  # [pixels]


def segments_of(t: Array, points: Array, dashes: Array) -> tuple[Array, Array]:
    """Return the time at which each segment ends, and the segments.

    `dashes` are lengths on and off [m]. Being fixed in the world, they do not crawl.
    """
    if len(dashes) and len(points) > 1:
        along = np.r_[0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1))]
        dashes = dashes * max(1, along[-1] / dashes.sum() / _MOST_DASHES)
        cuts = np.r_[0, np.cumsum(np.tile(dashes, int(along[-1] / dashes.sum()) + 1))]
        knots = np.union1d(along, cuts[cuts < along[-1]])
        inked = np.searchsorted(cuts, knots[:-1], side="right") % 2 == 1
        t = np.interp(knots, along, t)
        points = np.column_stack([np.interp(knots, along, column) for column in points.T])
        return t[1:][inked], np.stack([points[:-1], points[1:]], axis=1)[inked]
    return t[1:], np.stack([points[:-1], points[1:]], axis=1)


def unhidden(stroke: Stroke, lens: Lens, depths: Array) -> Stroke:
    """Drop the segments whose midpoints are hidden, by the picture's depth map `depths`."""
    seen = lens.project(stroke.segments.mean(axis=1))
    shape = np.array(depths.shape[::-1])
    places = seen[:, :2] / np.maximum(seen[:, 2:], lens.near) * shape / lens.size
    columns, rows = np.clip(places, 0, shape - 1).astype(int).T
    return stroke._replace(segments=stroke.segments[seen[:, 2] < 1.01 * depths[rows, columns]])


def draw_marks(
    picture: Image.Image, lens: Lens, inks: Iterable[Part], strokes: Iterable[Stroke]
) -> None:
    width, height = lens.size
    canvas: Any = RendererAgg(width, height, 72)  # type: ignore[no-untyped-call]
    upright = Affine2D().scale(1, -1).translate(0, height)
    for stroke in strokes:
        ends = _ahead(lens.project(stroke.segments), lens.near)
        pixels = ends[..., :2] / ends[..., 2:]
        codes = np.tile([Path.MOVETO, Path.LINETO], (len(pixels), 1))
        kept = np.ones(codes.shape, bool)
        kept[1:, 0] = (pixels[1:, 0] != pixels[:-1, 1]).any(axis=1)
        style = canvas.new_gc()
        style.set_foreground(stroke.colour)
        style.set_linewidth(stroke.width)
        style.set_joinstyle("round")
        style.set_snap(False)
        if len(pixels):
            canvas.draw_path(style, Path(pixels[kept], codes[kept]), upright)
    for ink in inks:
        corners = lens.project(ink.vertices)[ink.faces]
        corners = corners[(corners[..., 2] > lens.near).all(axis=1)]
        if len(corners):
            outline = Path.make_compound_path_from_polys(corners[..., :2] / corners[..., 2:])
            style = canvas.new_gc()
            style.set_linewidth(0)
            style.set_snap(False)
            canvas.draw_path(style, outline, upright, ink.colour)
    drawn = Image.fromarray(np.asarray(canvas.buffer_rgba()))
    picture.paste(drawn, mask=drawn)


def _ahead(ends: Array, near: float) -> Array:
    """Clip segments to the part in front of the camera."""
    ends = ends[(ends[..., 2] > near).any(axis=1)]
    for side in (0, 1):
        behind = ends[:, side, 2] < near
        lost, seen = ends[behind, side], ends[behind, 1 - side]
        ends[behind, side] += (seen - lost) * (near - lost[:, 2:]) / (seen - lost)[:, 2:]
    return ends
