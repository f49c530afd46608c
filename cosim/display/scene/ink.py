"""Ink, or a field to cover, as short strokes that an eraser removes one by one."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cosim.base.bitmap import reduced
from cosim.base.signals import Array
from cosim.display.scene.meshes import Part, quadrilaterals
from cosim.mechanism.decor import Ink

Mask = NDArray[np.bool_]

_MOST_LETTERS = 360
_STROKES = 10  # in a letter
_SLANT = 0.25
_MOST_TILES = 12_000
_FINEST = 250  # tiles along a small picture's longer side
_STRETCH = 20  # samples of a path that are wiped against the same nearby strokes


@dataclass(frozen=True, eq=False)
class Writing:
    """`quads` has four corners for each stroke, in the world, and `middles` its x and y."""

    ink: Ink
    quads: Array
    middles: Array

    def part(self, shown: Mask) -> Part:
        """Return the triangles of these strokes."""
        return quadrilaterals(self.quads[shown].reshape(-1, 3), self.ink.colour)

    def wiped(self, start: Array, end: Array) -> Mask:
        """Return the strokes that the eraser removes as its face moves between two points."""
        if max(abs(start[2]), abs(end[2])) >= self.ink.reach:
            return np.zeros(len(self.middles), dtype=bool)
        offsets, step = self.middles - start[:2], (end - start)[:2]
        along = np.clip(offsets @ step / (step @ step or math.inf), 0, 1)
        return np.asarray(
            np.hypot(*(offsets - np.outer(along, step)).T) <= self.ink.eraser_width / 2
        )

    def erasure(self, t: Array, path: Array) -> Array:
        """Return when each stroke is wiped by a face that follows `path`; infinity if never."""
        times = np.full(len(self.middles), math.inf)
        for first in range(0, len(t), _STRETCH):
            stretch = path[max(0, first - 1) : first + _STRETCH, :2]
            beyond = np.maximum(stretch.min(axis=0) - self.middles, self.middles - stretch.max(0))
            near = np.flatnonzero((beyond.max(axis=1) <= self.ink.eraser_width) & np.isinf(times))
            nearby = Writing(self.ink, self.quads[near], self.middles[near])
            for sample in reversed(range(first, min(first + _STRETCH, len(t)))):
                times[near[nearby.wiped(path[max(0, sample - 1)], path[sample])]] = t[sample]
        return times


def write(ink: Ink) -> Writing:
    """Draw its picture, or else fill its rectangle with scribble."""
    return _tiles(ink, ink.picture.dark) if ink.picture else _scribble(ink)


def _tiles(ink: Ink, dark: Mask) -> Writing:
    """One square for each dark pixel, of a picture that is coarsened until they are few enough."""
    if dark.all():
        side = math.sqrt(ink.size[0] * ink.size[1] / _MOST_TILES)
        columns, rows = (min(max(1, int(length / side)), _MOST_TILES) for length in ink.size)
        dark = np.ones((rows, columns), dtype=bool)
    else:  # a large pixel would go all at once, or stay where it has been half wiped
        finer = math.ceil(_FINEST / max(dark.shape))
        dark = dark.repeat(finer, axis=0).repeat(finer, axis=1)
    shown, factor = dark, 1
    while shown.sum() > _MOST_TILES:
        factor += 1
        shown = reduced(dark, math.ceil(max(dark.shape) / factor))
    cell = np.divide(ink.size, shown.shape[::-1])
    middles = (np.argwhere(shown[::-1].T) + 0.5) * cell + ink.centre - np.divide(ink.size, 2)
    corners = middles[:, None] + cell / 2 * [(-1, -1), (1, -1), (1, 1), (-1, 1)]
    return Writing(ink, _raised(ink, corners), middles)


def _raised(ink: Ink, corners: Array) -> Array:
    """Just off the surface, which would otherwise show through."""
    return np.pad(corners, ((0, 0), (0, 0), (0, 1)), constant_values=ink.eraser_width / 100)


def _scribble(ink: Ink) -> Writing:
    """Lines of joined-up writing, the same every time."""
    width, height = ink.size
    lines = min(max(1, round(math.sqrt(0.4 * _MOST_LETTERS * height / width))), _MOST_LETTERS // 2)
    letters = _MOST_LETTERS // lines
    random = np.random.default_rng(0)
    turn = np.linspace(0, math.tau, _STROKES + 1)
    tall = random.choice([0.42, 0.95, -0.6], (lines, letters, 1), p=[0.62, 0.26, 0.12])
    loop = random.choice([0.05, 0.38], (lines, letters, 1)) + 0.2 * (tall != 0.42)
    rise = tall * (1 - np.cos(turn)) / 2
    x = np.arange(letters)[:, None] + turn / math.tau + loop * np.sin(turn) + 2 * _SLANT * rise
    y = np.arange(lines)[:, None, None] + 0.62 * rise
    points = np.stack([x, y], axis=-1)
    points = (points - points.min(axis=(0, 1, 2))) / np.ptp(points, axis=(0, 1, 2))
    points = (points - 0.5) * ink.size + ink.centre

    spaces = np.cumsum(random.integers(4, 9, lines * letters))
    words = points[~np.isin(np.arange(lines * letters), spaces).reshape(lines, letters)]
    starts, ends = words[:, :-1].reshape(-1, 2), words[:, 1:].reshape(-1, 2)
    nib = 0.085 * min(width / letters, height / lines)
    along = nib * (ends - starts) / np.linalg.norm(ends - starts, axis=1, keepdims=True)
    left = along[:, ::-1] * (-1, 1)
    back, front = starts - along / 2, ends + along / 2
    corners = np.stack([back - left, front - left, front + left, back + left], axis=1)
    return Writing(ink, _raised(ink, corners), (starts + ends) / 2)
