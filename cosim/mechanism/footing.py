"""Where a compliant link touches the surface and the obstacles."""

from collections.abc import Iterator
from typing import NamedTuple

import casadi as ca

from cosim.base.errors import InputError
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.compliant import Compliant, Footing, Patch
from cosim.mechanism.elements.tyre import Tyre
from cosim.mechanism.kinematics import Frame, Motion
from cosim.mechanism.parts import Link, Wheel
from cosim.mechanism.pose import Pose, Vector, vector
from cosim.mechanism.shapes import Box, Cylinder, Mesh, Shape, Sphere
from cosim.mechanism.touching.distance import direction, obstacle_field, surface
from cosim.mechanism.touching.features import Ball, features
from cosim.mechanism.touching.touch import Touch, ball_touch, rim_on_surface, rim_touch
from cosim.mechanism.world import BOARD_THICKNESS, Bump, World
from cosim.symbolic.expressions import constant
from cosim.symbolic.tape import numeric

_MOST_PATCHES = 400  # of one link: every one is evaluated at every step


class _Round(NamedTuple):
    centre: Vector
    radius: float


def footing(mechanism: Mechanism, element: Compliant, motion: Motion) -> Footing:
    """Raises InputError for shapes whose contact it cannot find."""
    check_footing(mechanism, element)
    world, link = mechanism.world, mechanism.link(element.link)
    frame, wheel = motion.link(link.name), _wheel(mechanism, link)
    if wheel and wheel.crown < wheel.radius:
        touches = list(_rim_touches(wheel, frame, world))
    else:
        fields = [surface] * _is_endless(world) + [obstacle_field(s) for s in _solids(world)]
        touches = [
            ball_touch(frame.point(ball.centre), ball.radius, field)
            for ball in _balls(mechanism, link)
            for field in fields
        ]
    offsets = [touch.point - frame.position for touch in touches]
    patches = [
        Patch(-touch.gap, touch.normal, offset, frame.velocity_at(offset))
        for touch, offset in zip(touches, offsets, strict=True)
    ]
    skids = any(skid.link == link.name for skid in mechanism.compliant_skids)
    return Footing(patches, 0.0 if skids else link.friction, wheel)


def check_footing(mechanism: Mechanism, element: Compliant) -> None:
    world, link = mechanism.world, mechanism.link(element.link)
    name, solids = link.name, _solids(world)
    is_support = name in mechanism.compliant_supports
    if isinstance(element, Tyre) and not _wheel(mechanism, link):
        raise InputError(
            f"link {name!r} is not a wheel, so it can have no tyre. Declare [wheels.{name}], or "
            "list it under [[contacts]]."
        )
    if not (is_support or link.collisions):
        raise InputError(f"link {name!r} has no collision shape. Add one, or name another link.")
    for shape in () if is_support else link.collisions:
        kind = type(shape.geometry)
        if kind is Cylinder or (solids and kind is not Sphere):
            form = "mesh" if issubclass(kind, Mesh) else kind.__name__.lower()
            against = "" if kind is Cylinder else " with an obstacle or a board"
            raise InputError(
                f"the {form} of link {name!r} can have no compliant contact{against}. Collide it "
                f"as spheres, or declare [wheels.{name}] or [skids.{name}]."
            )
    if any(type(solid.geometry) is Mesh for solid in solids):
        raise InputError(f"link {name!r} is compliant, and cannot touch a mesh. Use primitives.")
    count = len(_balls(mechanism, link)) * (len(solids) + _is_endless(world))
    if count > _MOST_PATCHES:
        raise InputError(
            f"link {name!r} could touch in {count} places, and a compliant link may have "
            f"{_MOST_PATCHES}. Use fewer obstacles and bumps, or collide it as a few spheres."
        )


def _wheel(mechanism: Mechanism, link: Link) -> Wheel | None:
    return next((wheel for wheel in mechanism.compliant_wheels if wheel.link == link.name), None)


def _balls(mechanism: Mechanism, link: Link) -> list[_Round]:
    if support := mechanism.compliant_supports.get(link.name):
        return [_Round(support.centre, support.radius)]
    return _corners(link)


@numeric
def _corners(link: Link) -> list[_Round]:
    found = (each for shape in link.collisions for each in features(shape.geometry, shape.pose))
    return [_Round(vector(each.centre), each.radius) for each in found if isinstance(each, Ball)]


def _is_endless(world: World) -> bool:
    return world.has_surface and not world.board


def _solids(world: World) -> list[Shape]:
    if not (world.has_surface and world.board):
        return list(world.obstacles)
    slab = Box((*world.board, BOARD_THICKNESS))
    return [Shape(slab, Pose((0.0, 0.0, -BOARD_THICKNESS / 2))), *world.obstacles]


def _rim_touches(wheel: Wheel, frame: Frame, world: World) -> Iterator[Touch]:
    centre, axis = frame.point(wheel.centre), frame.direction(wheel.axis)
    radius = wheel.radius - wheel.crown
    if _is_endless(world):
        yield rim_on_surface(centre, axis, radius, wheel.crown)
    for solid in _solids(world):
        field, geometry = obstacle_field(solid), solid.geometry
        if isinstance(geometry, Sphere | Bump):
            # The rim is nearest to a sphere on the spoke that points at it, which needs no search.
            away = field(centre)[1]
            spoke = direction(ca.dot(away, axis) * axis - away)[1]
            yield ball_touch(centre + radius * spoke, wheel.crown, field)
        else:
            across, along = (radius * frame.rotation @ constant(s) for s in _spokes(wheel))
            yield rim_touch(centre, across, along, wheel.crown, field)


@numeric
def _spokes(wheel: Wheel) -> tuple[Vector, Vector]:
    pose = Pose.along(wheel.axis)
    return pose.direction((1.0, 0.0, 0.0)), pose.direction((0.0, 1.0, 0.0))
