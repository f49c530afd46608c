"""The convex pieces of a robot and of its world, and which of their features can meet."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cosim.base.signals import Array
from cosim.mechanism.collisions import colliding_links
from cosim.mechanism.description import Mechanism
from cosim.mechanism.parts import Link, Wheel
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Box, Geometry, Mesh, Sphere
from cosim.mechanism.touching.features import (
    Ball,
    Edge,
    Face,
    Feature,
    Rim,
    Solid,
    facets,
    features,
    solid,
    studs,
)
from cosim.mechanism.touching.hull import FLAT, flats
from cosim.mechanism.tree import rigid_tree
from cosim.mechanism.world import BOARD_THICKNESS, Bump, World

WHOLE = -1  # in place of a feature's index: the piece's solid


@dataclass(eq=False)
class Piece:
    """A shape in its body's frame, or in the world."""

    name: str  # for messages
    geometry: Geometry
    pose: Pose
    wheel: Wheel | None = None  # if the shape stands for a torus

    @cached_property
    def solid(self) -> Solid:
        """The piece itself, with a wheel's middle filled; or the box around a mesh."""
        found = solid(self.geometry, self.pose)
        if wheel := self.wheel:
            core = wheel.radius - wheel.crown
            return found._replace(half=(core, core, 0.0), radius=wheel.crown)
        return found

    @cached_property
    def radius(self) -> float:
        """Of the sphere about the solid's centre that holds it."""
        if self.is_mesh:
            return float(np.linalg.norm(self.corners - self.solid.centre, axis=1).max())
        half = self.solid.half[1:] if self.solid.cylinder else self.solid.half
        return float(np.linalg.norm(half)) + self.solid.radius

    @cached_property
    def is_mesh(self) -> bool:
        return isinstance(self.geometry, Mesh)

    @cached_property
    def is_sphere(self) -> bool:
        return isinstance(self.geometry, Sphere)

    @cached_property
    def outline(self) -> list[Feature]:
        """The features but for a mesh's faces and edges, which the surface cannot meet first."""
        if self.wheel is None:
            return features(self.geometry, self.pose)
        centre, axes, half, crown, _ = self.solid
        rim = Rim(centre, axes, half[0], crown, True)
        return [rim, *studs(rim)]

    @cached_property
    def corners(self) -> Array:
        return np.array([feature.centre for feature in self.outline])

    @cached_property
    def features(self) -> list[Feature]:
        return self.outline + (facets(self.corners) if self.is_mesh else [])

    def feature(self, index: int) -> Feature | Solid:
        if index == WHOLE:
            return self.solid
        return (self.outline if index < len(self.outline) else self.features)[index]

    def within(self, other: Solid, rotation: Array, position: Array, reach: float) -> list[int]:
        """The features that may be within `reach` of a solid, given this frame in the solid's."""
        if len(self.features) == 1:
            return [0]
        vectors, radii = self._bounds
        local = vectors @ (other.axes @ rotation).T
        local[0] += other.axes @ (position - other.centre)
        local = np.abs(local)
        beyond = np.maximum(local[0] - local[1] - local[2] - other.half, 0)
        close = np.einsum("ij,ij->i", beyond, beyond) <= (radii + (other.radius + reach)) ** 2
        return close.nonzero()[0].tolist()  # type: ignore[no-any-return]

    def spare(self, gaps: dict[int, float]) -> set[int]:
        """Of a mesh's close corners, by index, those that a flat face can rest without."""
        spare: set[int] = set()
        needed: set[int] = set()
        for members, outermost in self._flats if self.is_mesh and len(gaps) > 8 else ():
            close = sorted(members.intersection(gaps), key=gaps.__getitem__)
            if len(close) > len(outermost):
                spare.update(close)
                needed.update(
                    outermost, close[:3] if gaps[close[-1]] - gaps[close[0]] > 2 * FLAT else ()
                )
        return spare - needed

    @cached_property
    def _flats(self) -> list[tuple[set[int], set[int]]]:
        return flats(self.corners)

    @cached_property
    def _bounds(self) -> tuple[Array, Array]:
        """Each feature lies within a radius of a parallelogram: a centre and two half sides."""
        vectors, radii = np.zeros((3, len(self.features), 3)), np.zeros(len(self.features))
        for index, feature in enumerate(self.features):
            vectors[0, index] = feature.centre
            if isinstance(feature, Ball):
                radii[index] = feature.radius
            elif isinstance(feature, Rim):
                vectors[1:, index], radii[index] = feature.radius * feature.axes[:2], feature.crown
            elif isinstance(feature, Edge):
                vectors[1, index], radii[index] = feature.half, feature.radius
            else:
                vectors[0, index] -= feature.spokes[0] / 2
                vectors[1:, index] = (feature.spokes[1:] - feature.spokes[0]) / 2
        return vectors, radii


@dataclass(eq=False, kw_only=True)
class Part(Piece):
    """A piece of the robot."""

    link: Link
    body: int


def parts(mechanism: Mechanism) -> list[Part]:
    tree, found = rigid_tree(mechanism), []
    wheels = {wheel.link: wheel for wheel in mechanism.wheels if wheel.crown < wheel.radius}
    for link in colliding_links(mechanism):
        (body, placement), name = tree.placements[link.name], f"link {link.name!r}"
        for shape in link.collisions:
            pose, wheel = placement @ shape.pose, wheels.get(link.name)
            found.append(Part(name, shape.geometry, pose, wheel, link=link, body=body))
    return found


def scenery(world: World) -> list[Piece]:
    """The obstacles, then the board if there is one."""
    found = []
    for shape in world.obstacles:
        if isinstance(bump := shape.geometry, Bump):
            centre = Pose(shape.pose.point(bump.centre))
            found.append(Piece("the uneven ground", Sphere(bump.radius), centre))
        else:
            name = f"obstacle {shape.name!r}" if shape.name else "an obstacle"
            found.append(Piece(name, shape.geometry, shape.pose))
    if world.has_surface and world.board:
        slab = Box((*world.board, BOARD_THICKNESS))
        found.append(Piece("the board", slab, Pose((0.0, 0.0, -BOARD_THICKNESS / 2))))
    return found


def pairings(
    part: Piece, own: Sequence[int], obstacle: Piece, others: Sequence[int]
) -> Iterator[tuple[int, int, int]]:
    """From the close features of each: the part's, the obstacle's, and the branch of `meeting`."""
    if not part.is_mesh and (part.is_sphere or obstacle.is_sphere):
        yield (0, WHOLE, 0) if part.is_sphere else (WHOLE, 0, 0)
        return
    theirs = [(index, obstacle.features[index]) for index in others]
    for i in own:
        one = part.features[i]
        if isinstance(one, Ball | Rim):
            yield i, WHOLE, 0
        for j, other in theirs:
            kinds = type(one), type(other)
            if kinds in ((Rim, Edge), (Edge, Rim)) or (kinds == (Rim, Rim) and not part.wheel):
                yield from ((i, j, -1), (i, j, 1))
            # A mesh has no solid, so its faces and edges stand for that.
            wide = isinstance(other, Ball | Rim) and other.radius > 0
            facet = isinstance(one, Face) or (part.is_mesh and isinstance(one, Edge) and wide)
            if kinds == (Edge, Edge) or (facet and not isinstance(other, Edge)):
                yield i, j, 0
    for j, other in () if part.is_mesh else theirs:
        # A wheel's own rim meets what is sharp; a knife edge has no inside to tell a corner by.
        blunt = isinstance(other, Ball) and (not part.wheel or part.wheel.crown or other.radius)
        if blunt or (isinstance(other, Rim) and not part.wheel):
            yield WHOLE, j, 0
