"""Coils, lines, dashpots and sleeves, as rigid pieces that follow their two ends.

Every renderer can move a rigid piece, and none can bend one.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from cosim.base.signals import Array
from cosim.display.scene.meshes import Part, triangulate
from cosim.display.scene.motion import Track, track
from cosim.mechanism.decor import Sleeve, Tie
from cosim.mechanism.pose import Pose, Vector
from cosim.mechanism.shapes import Colour, Cylinder, Shape

_STEEL: Colour = (0.62, 0.64, 0.68, 1.0)
_CHORDS = 12  # of a line
_SIDES, _RINGS = 8, 13  # of the wire in half a turn of a coil
# Half the angle that each chord of a slack line turns by, and how near that brings its ends.
_BENDS = np.linspace(math.pi / _CHORDS, 1e-6, 400)
_SPANS = np.sin(_CHORDS * _BENDS) / (_CHORDS * np.sin(_BENDS))

Ends = tuple[Track, Track]


@dataclass(frozen=True, eq=False)
class Rigging:
    """The pieces of one tie or sleeve, by name. `follow` places them, given its two links."""

    drawn: Tie | Sleeve
    pieces: dict[str, tuple[Part, ...]]
    follow: Callable[[Track, Track], list[Track]]

    def tracks(self, placed: Mapping[str, Track]) -> dict[str, Track]:
        """Each piece's poses in the world, from the links'."""
        return dict(zip(self.pieces, self.follow(*_links(self.drawn, placed)), strict=True))


def rig(
    drawn: Tie | Sleeve, name: str, rest: Mapping[str, Track], size: float, up: Vector
) -> Rigging:
    """`rest` has one pose of each link. With the robot's `size` [m], it sets the proportions."""
    follow: Callable[[Track, Track], list[Track]]
    if isinstance(drawn, Sleeve):
        radius = 0.04 * size
        parts = [_rod(radius, -radius, radius, drawn.colour)]
        parts.append(_rod(0.45 * radius, -1.6 * radius, 1.6 * radius, _STEEL))
        follow = partial(_sleeve, drawn)
    else:
        line = _line(drawn, *_links(drawn, rest))[1][0]
        span = float(np.linalg.norm(line))
        # Its own frame at rest, in the other link's, so that it does not spin with a crank.
        towards = _links(drawn, rest)[1].rotations.inv().apply(line)[0] if span else np.array(up)
        axes = Pose.along(tuple(towards)).rotation
        length = drawn.length or span or size / 2
        radius = min(0.1 * length, 0.12 * size)
        if drawn.kind == "line":
            chord, radius = length / _CHORDS, 0.008 * max(size, min(length, 3 * size))
            parts = [_rod(radius, 0, chord, drawn.colour), _rod(radius, -chord, 0, drawn.colour)]
            parts *= _CHORDS
            follow = partial(_sag, drawn, axes, np.array(up))
        elif drawn.kind == "dashpot":
            parts = [_rod(0.6 * radius, 0, 0.6 * length, drawn.colour)]
            parts.append(_rod(0.25 * radius, -0.8 * length, 0, _STEEL))
            follow = partial(_telescope, drawn, axes)
        else:
            halves = int(np.clip(1.2 * length / radius, 12, 40))
            parts = [_half_turn(radius, drawn.colour)] * halves
            parts.append(_rod(0.12 * radius, 0, radius, drawn.colour))
            parts.append(parts[-1])
            follow = partial(_wind, drawn, axes, radius, halves)
    return Rigging(drawn, {f"piece {n} of {name}": each for n, each in enumerate(parts)}, follow)


def _links(drawn: Tie | Sleeve, placed: Mapping[str, Track]) -> Ends:
    link = placed[drawn.link]
    world = track(0 * link.positions, Rotation.identity(len(link.positions)))
    return link, placed[drawn.other] if drawn.other else world


def _line(tie: Tie, link: Track, other: Track) -> tuple[Array, Array]:
    """In each frame: its end on the other link, and the way from there to its own."""
    start = other.point(np.array(tie.other_point))
    return start, link.point(np.array(tie.point)) - start


def _frames(tie: Tie, axes: Array, link: Track, other: Track) -> tuple[Array, Array, Rotation]:
    """Its start, its span, and the least turn of its axes at rest that lays z along it."""
    start, line = _line(tie, link, other)
    rest = other.rotations * Rotation.from_matrix(axes.copy())
    x, y, z = rest.inv().apply(line).T
    turn = np.arctan2(np.hypot(x, y), z)[:, None]
    bearing = np.arctan2(y, x)
    across = np.column_stack([-np.sin(bearing), np.cos(bearing), 0 * x])
    return start, np.linalg.norm(line, axis=1), rest * Rotation.from_rotvec(turn * across)


def _between(start: Array, frame: Rotation, a: Array, b: Array, at: float) -> Track:
    """A piece whose z axis runs from `a` to `b`, both (x, z) in the frame; `at` is its origin."""
    (x, z), (dx, dz) = a + at * (b - a), b - a
    lean = Rotation.from_rotvec(np.outer(np.arctan2(dx, dz), (0, 1, 0)))
    return track(start + frame.apply(np.column_stack([x, 0 * x, z])), frame * lean)


def _wind(
    tie: Tie, axes: Array, radius: float, halves: int, link: Track, other: Track
) -> list[Track]:
    """Flat half turns, hinged end to end: the coil narrows a little as it stretches."""
    start, span, frame = _frames(tie, axes, link, other)
    pitch = span / halves
    reach = np.sqrt(np.maximum(radius**2 - pitch**2 / 4, 0))
    corners = [np.array([reach * (-1) ** n, pitch * n]) for n in range(halves + 1)]
    pieces = []
    for n in range(halves):
        piece = _between(start, frame, corners[n], corners[n + 1], 0.5)
        side = Rotation.from_rotvec((0, 0, math.pi * (n % 2)))
        pieces.append(track(piece.positions, piece.rotations * side))
    ends = (corners[0], corners[-1])
    return pieces + [_between(start, frame, end * [[0], [1]], end, 0) for end in ends]


def _telescope(tie: Tie, axes: Array, link: Track, other: Track) -> list[Track]:
    start, _, frame = _frames(tie, axes, link, other)
    return [track(start, frame), track(link.point(np.array(tie.point)), frame)]


def _sag(tie: Tie, axes: Array, up: Array, link: Track, other: Track) -> list[Track]:
    """An arc of the line's own length, hanging down. Each chord is two rods, so it may stretch."""
    start, span, frame = _frames(tie, axes, link, other)
    x, y, _ = frame.inv().apply(-up).T
    down = np.where(np.hypot(x, y) > 1e-6, np.arctan2(y, x), 0.0)
    frame = frame * Rotation.from_rotvec(np.outer(down, (0, 0, 1)))
    length = np.maximum(span, max(tie.length, 1e-12))
    bend = np.interp(span / length, _SPANS, _BENDS)
    corner, pieces = np.zeros((2, len(span))), []
    for n in range(_CHORDS):
        slope = bend * (_CHORDS - 1 - 2 * n)
        after = corner + length / _CHORDS * np.array([np.sin(slope), np.cos(slope)])
        pieces += [_between(start, frame, corner, after, at) for at in (0, 1)]
        corner = after
    return pieces


def _sleeve(sleeve: Sleeve, link: Track, other: Track) -> list[Track]:
    sides = (other, sleeve.other_point, sleeve.other_rpy), (link, sleeve.point, sleeve.rpy)
    return [
        track(poses.point(np.array(point)), poses.rotations * Rotation.from_euler("xyz", rpy))
        for poses, point, rpy in sides
    ]


def _rod(radius: float, low: float, high: float, colour: Colour) -> tuple[Part, ...]:
    at = Pose((0.0, 0.0, (low + high) / 2))
    return triangulate([Shape(Cylinder(radius, high - low), at, colour)])


def _half_turn(radius: float, colour: Colour) -> tuple[Part, ...]:
    """Wire from -z round by +y to +z."""
    along, about = np.meshgrid(
        np.linspace(0, math.pi, _RINGS), np.arange(_SIDES) * math.tau / _SIDES, indexing="ij"
    )
    wire = 0.12 * radius
    out = radius + wire * np.cos(about)
    vertices = np.stack([wire * np.sin(about), out * np.sin(along), -out * np.cos(along)], axis=-1)
    index = np.arange(along.size).reshape(along.shape)
    a, b, c, d = index[:-1], index[1:], np.roll(index[1:], -1, 1), np.roll(index[:-1], -1, 1)
    faces = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    return (Part(vertices.reshape(-1, 3), faces, colour),)
