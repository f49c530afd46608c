"""The distance between robots, from the shapes that they collide by."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from cosim.analysis.clearance.convex import Convex, Placed, distances
from cosim.base.signals import Array
from cosim.mechanism.collisions import solid_links
from cosim.mechanism.description import Mechanism
from cosim.mechanism.pose import Pose
from cosim.mechanism.tree import rigid_tree

TOUCHING = 2e-5  # [m] the engine holds bodies in contact this near, not at exactly zero
_BATCH = 256  # samples

Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Separation:
    """`distance` [m] is the least between any two robots at each sample, and 0 where two touch.

    It is NaN where it is not known: throughout if a robot is `shapeless` or alone, and where a
    configuration is not finite. `touches` still has those of the other robots.
    """

    distance: Array
    touches: tuple[tuple[str, str, float, float], ...]  # robot, robot, first and last sample [s]
    shapeless: tuple[str, ...] = ()  # the robots without a collision shape


def separation(
    mechanisms: Mapping[str, Mechanism], configurations: Mapping[str, Array], t: Array
) -> Separation:
    """Each robot's configuration has a row for each of `t`. Only those samples are measured."""
    shapes: dict[tuple[bytes, float, float], Convex] = {}
    every = {name: _Figure(mechanism, shapes) for name, mechanism in mechanisms.items()}
    figures = {name: figure for name, figure in every.items() if figure.parts}
    shapeless, names = tuple(name for name in every if name not in figures), list(figures)
    distance = np.full(len(t), np.nan)
    if len(figures) < 2:
        return Separation(distance, (), shapeless)
    team, touching = _Team(list(figures.values()), list(shapes.values())), set()
    for first in range(0, len(t), _BATCH):
        batch = slice(first, first + _BATCH)
        distance[batch], found = team.measure([configurations[name][batch] for name in names])
        touching |= {(one, other, first + row) for one, other, row in found}
    # In order, the nth sample that begins a touch goes with the nth that ends one.
    starts = sorted((a, b, row) for a, b, row in touching if (a, b, row - 1) not in touching)
    ends = sorted((a, b, row) for a, b, row in touching if (a, b, row + 1) not in touching)
    touches = [
        (names[one], names[other], float(t[start]), float(t[end]))
        for (one, other, start), (_, _, end) in zip(starts, ends, strict=True)
    ]
    if shapeless:
        distance[:] = np.nan
    return Separation(distance, tuple(sorted(touches, key=lambda touch: touch[2])), shapeless)


class _Figure:
    """A robot's convex parts. `shapes` collects each different one once."""

    def __init__(
        self, mechanism: Mechanism, shapes: dict[tuple[bytes, float, float], Convex]
    ) -> None:
        mechanism = mechanism.rigid
        self._tree = rigid_tree(mechanism)
        self._columns = {joint.name: 7 + i for i, joint in enumerate(mechanism.movable_joints)}
        self.parts: list[tuple[int, int, Pose]] = []  # its shape, its body, and its pose on that
        wheels = {wheel.link: wheel for wheel in mechanism.wheels}
        for link in solid_links(mechanism):
            body, pose = self._tree.placements[link.name]
            for shape in link.collisions:
                convex = Convex.of(shape.geometry)
                if wheel := wheels.get(link.name):
                    convex = Convex(np.zeros((1, 3)), wheel.radius - wheel.crown, wheel.crown)
                # About a point inside it, so that two parts are no further apart than those.
                middle = convex.points.mean(axis=0)
                convex = convex._replace(points=convex.points - middle)
                key = convex.points.tobytes(), convex.disc, convex.ball
                shapes.setdefault(key, convex)
                placed = pose @ shape.pose @ Pose(tuple(middle))
                self.parts.append((list(shapes).index(key), body, placed))

    def poses(self, rows: Array) -> list[tuple[Array, Array]]:
        """Each part's rotations and positions in the world."""
        turns = scipy.spatial.transform.Rotation
        bodies = [(turns.from_quat(rows[:, [4, 5, 6, 3]]).as_matrix(), rows[:, :3])]
        for body, joint in zip(self._tree.bodies[1:], self._tree.joints, strict=True):
            rotation, position = _moved(*bodies[body.parent], joint.origin)
            travel = rows[:, self._columns[joint.name], None] * joint.axis
            if joint.kind == "revolute":
                rotation = rotation @ turns.from_rotvec(travel).as_matrix()
            else:
                position = position + np.einsum("nij,nj->ni", rotation, travel)
            bodies.append((rotation, position))
        return [_moved(*bodies[body], pose) for _, body, pose in self.parts]


def _moved(rotation: Array, position: Array, pose: Pose) -> tuple[Array, Array]:
    return rotation @ pose.rotation, position + rotation @ pose.position


class _Team:
    """Bounding spheres of robots, and then of parts, leave few pairs of parts to measure."""

    def __init__(self, figures: list[_Figure], shapes: list[Convex]) -> None:
        self._figures, self._shapes = figures, shapes
        self._counts = np.array([len(figure.parts) for figure in figures])
        self._firsts = np.cumsum(self._counts) - self._counts
        self._owners = np.repeat(np.arange(len(figures)), self._counts)
        self._shape = np.array([shape for figure in figures for shape, _, _ in figure.parts])
        reaches = [
            np.hypot(np.hypot(*s.points.T[:2]) + s.disc, s.points[:, 2]).max() for s in shapes
        ]
        self._balls = np.array([shape.ball for shape in shapes])[self._shape]
        self._radii = np.array(reaches)[self._shape] + self._balls

    def measure(self, configurations: list[Array]) -> tuple[Array, list[list[int]]]:
        """The least distance in each row, and the two robots and the row of each touch."""
        known = np.array([(np.abs(rows) < 1e100).all(axis=1) for rows in configurations])
        poses = [
            pose
            for figure, rows, valid in zip(self._figures, configurations, known, strict=True)
            for pose in figure.poses(np.where(valid[:, None], rows, 1.0))
        ]
        rotations, centres = (np.array(each) for each in zip(*poses, strict=True))
        one, other, row = self._near_parts(centres, known)
        apart = np.linalg.norm(centres[one, row] - centres[other, row], axis=1)
        least = np.full(known.shape[1], np.inf)
        np.minimum.at(least, row, apart - self._balls[one] - self._balls[other])
        near = apart - self._radii[one] - self._radii[other] <= np.maximum(least, 0)[row] + TOUCHING
        one, other, row = one[near], other[near], row[near]
        placed = (Placed(self._shape[k], rotations[k, row], centres[k, row]) for k in (one, other))
        found = distances(self._shapes, *placed)
        np.minimum.at(least, row, found)
        touches = np.column_stack([self._owners[one], self._owners[other], row])[found <= TOUCHING]
        least[least <= TOUCHING] = 0.0
        return np.where(known.all(axis=0), least, np.nan), touches.tolist()

    def _near_parts(self, centres: Array, known: NDArray[np.bool_]) -> tuple[Indices, ...]:
        """Each two parts of robots that may be the nearest or may touch, and the row."""
        middles = centres[self._firsts]
        reach = np.linalg.norm(centres - middles[self._owners], axis=2) + self._radii[:, None]
        radii = np.maximum.reduceat(reach, self._firsts)
        # First by the spheres that hold each robot throughout these rows.
        a, b = np.triu_indices(len(middles), 1)
        if known.all():
            centre = middles.mean(axis=1)
            roam = np.linalg.norm(middles - centre[:, None], axis=2).max(axis=1)
            apart, size = np.linalg.norm(centre[a] - centre[b], axis=1), roam + radii.max(axis=1)
            near = apart - size[a] - size[b] <= (apart + roam[a] + roam[b]).min() + TOUCHING
            a, b = a[near], b[near]
        both = known[a] & known[b]
        apart = np.where(both, np.linalg.norm(middles[a] - middles[b], axis=2), np.inf)
        balls = self._balls[self._firsts, None]
        most = np.maximum((apart - balls[a] - balls[b]).min(axis=0), 0) + TOUCHING
        pair, row = np.nonzero(both & (apart - radii[a] - radii[b] <= most))
        a, b = a[pair], b[pair]
        counts = self._counts[a] * self._counts[b]
        each = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        a, b, row = (np.repeat(values, counts) for values in (a, b, row))
        ours, theirs = np.divmod(each, self._counts[b])
        return self._firsts[a] + ours, self._firsts[b] + theirs, row
