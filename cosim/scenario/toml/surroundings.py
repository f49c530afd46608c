"""A scenario's world: its surface and gravity, `[[obstacles]]` and `[ground]`."""

import math
from dataclasses import replace
from typing import get_args

import numpy as np

from cosim.base.section import Section
from cosim.mechanism.collisions import colliding_links
from cosim.mechanism.description import Mechanism
from cosim.mechanism.extent import thickness
from cosim.mechanism.pose import ORIGIN, Pose
from cosim.mechanism.shapes import Box, Capsule, Cylinder, Geometry, Mesh, Shape, Sphere
from cosim.mechanism.world import Bump, World, WorldKind

_SIZES = {
    "box": ("size",),
    "sphere": ("radius",),
    "cylinder": ("radius", "length"),
    "capsule": ("radius", "length"),
}
_MOST_BUMPS = 2000
_THINNEST_HULL = 0.002  # [m] twice the engine's collision margin
_BUMP_WIDTH = 0.8  # as a share of the spacing; the rest is room to scatter them
_SMALLEST, _LARGEST = 1e-4, 1e4  # [m] the sizes between which the engine's contacts are of use


def read_world(top: Section, default: World) -> World:
    """A robot's default world holds, as far as the scenario states no other."""
    world = top.raw("world", default)
    if not isinstance(world, World):
        kind: WorldKind = top.choice("world", get_args(WorldKind))
        world = replace(default, kind=kind)
    if "anchored" in top and not world.has_surface:
        raise top.error(
            "anchored", f'a {world.kind} world has no surface. Set world = "floor" or "wall".'
        )
    return replace(
        world,
        g=top.number("gravity", "m/s^2", world.g, "non-negative"),
        anchored=world.has_surface and top.flag("anchored", world.anchored),
    )


def read_surroundings(top: Section, world: World) -> World:
    shapes = [_obstacle(table, n) for n, table in enumerate(top.tables("obstacles"), 1)]
    if "ground" in top:
        shapes += _ground(top.table("ground"), world)
    return replace(world, obstacles=(*world.obstacles, *shapes)) if shapes else world


def _lengths(table: Section, key: str, count: int = 1) -> tuple[float, ...]:
    values = table.numbers(key, "m", count) if count > 1 else (table.number(key, "m"),)
    if not all(_SMALLEST <= value <= _LARGEST for value in values):
        raise table.error(key, f"{table.raw(key)!r} is unusable. Give from 0.1 mm to 10 km.")
    return values


def _obstacle(table: Section, number: int) -> Shape:
    kind = table.choice("shape", _SIZES)
    table.only(("shape", "name", "position", "rpy", *_SIZES[kind]))
    geometry: Geometry
    if kind == "box":
        x, y, z = _lengths(table, "size", 3)
        geometry = Box((x, y, z))
    elif kind == "sphere":
        geometry = Sphere(_lengths(table, "radius")[0])
    else:
        form = Cylinder if kind == "cylinder" else Capsule
        geometry = form(_lengths(table, "radius")[0], _lengths(table, "length")[0])
    pose = Pose.from_rpy(table.vector("position", "m"), table.vector("rpy", "rad", ORIGIN))
    return Shape(geometry, pose, name=table.text("name", f"{kind} {number}"))


def _ground(table: Section, world: World) -> list[Shape]:
    """One round bump in each cell of a grid, of random height and at a random place in it."""
    table.only(("height", "spacing", "extent", "centre", "seed"))
    if not world.has_surface:
        raise table.error(None, f'a {world.kind} world has no ground. Set world = "floor".')
    (height,), (spacing,) = _lengths(table, "height"), _lengths(table, "spacing")
    extent, centre = _lengths(table, "extent", 2), table.numbers("centre", "m", 2, (0.0, 0.0))
    foot = _BUMP_WIDTH * spacing / 2
    if height > foot:
        raise table.error("height", f"bumps this far apart are at most {foot:g} m high. Lower it.")
    counts = [math.floor(side / spacing + 1e-9) for side in extent]
    if not 1 <= math.prod(counts) <= _MOST_BUMPS:
        raise table.error(
            "spacing",
            f"this gives {math.prod(counts)} bumps, and there may be 1 to {_MOST_BUMPS}. "
            "Change the spacing or the extent.",
        )
    random, bumps = np.random.default_rng(table.integer("seed", 0)), []
    for cell in np.ndindex(*counts):
        middle = centre + (np.add(cell, 0.5) - np.divide(counts, 2)) * spacing
        x, y = middle + random.uniform(-1, 1, 2) * (spacing / 2 - foot)
        bump = _bump(height * random.uniform(0.5, 1), foot)
        bumps.append(Shape(bump, Pose((x, y, 0.0)), (0.62, 0.58, 0.5, 1.0), "bump"))
    return bumps


def _bump(height: float, foot: float, sides: int = 16, rings: int = 3) -> Bump:
    radius = (foot**2 + height**2) / (2 * height)
    around = np.linspace(0, math.tau, sides, endpoint=False)
    vertices = [(0.0, 0.0, height)]
    for out in np.linspace(0, foot, rings + 1)[1:]:
        z = height - radius + math.sqrt(max(radius**2 - out**2, 0.0))
        vertices += [(out * math.cos(angle), out * math.sin(angle), z) for angle in around]
    faces = []
    for side in range(sides):
        one, other = 1 + side, 1 + (side + 1) % sides
        faces.append((0, one, other))
        for ring in range(0, (rings - 1) * sides, sides):
            a, b = one + ring, other + ring
            faces += [(a, a + sides, b + sides), (a, b + sides, b)]
    return Bump(np.array(vertices), np.array(faces), radius, height)


def warn_of_false_contacts(top: Section, mechanism: Mechanism) -> None:
    can_touch = mechanism.world.has_surface or mechanism.world.obstacles
    for link in colliding_links(mechanism):
        hulls = [s.geometry for s in link.collisions if isinstance(s.geometry, Mesh)]
        is_thin = hulls and max(map(thickness, hulls)) < _THINNEST_HULL
        if can_touch and is_thin and link.name != mechanism.root:
            top.warn(
                "robot",
                f"the engine makes the mesh of link {link.name!r} at least 2 mm thick. "
                "Collide it as a box.",
            )
        if link.restitution and not all(isinstance(s.geometry, Sphere) for s in link.collisions):
            top.warn(
                "robot",
                f"link {link.name!r} has restitution, but the engine bounces only spheres truly: a "
                "flat face leaves too slowly, with a false spin. Collide it as spheres.",
            )
