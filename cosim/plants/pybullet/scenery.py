"""What stands still in the engine: the surface, or a board, and the obstacles."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import product
from typing import Any

from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Box, Capsule, Cylinder, Mesh, Shape, Sphere
from cosim.mechanism.world import BOARD_THICKNESS, Bump, World
from cosim.plants.bullet import bullet
from cosim.plants.pybullet.connection import Connection
from cosim.plants.pybullet.floors import Floors
from cosim.plants.pybullet.margins import DEFAULT_MARGIN, fitting_margin


class Scenery:
    """A board is both a plane and a slab, and each link collides with just one of them.

    Contact with a plane is found in closed form, and with a slab by a search that is less accurate.
    So a link has the plane while it is wholly over the board, and the slab near or past the edge.

    In a team each robot has its own copy of the surface, which no other robot touches. PyBullet
    forgets all of a body's contacts when any link is given or denied it.
    """

    def __init__(self, world: World, connection: Connection) -> None:
        self._client = client = connection.client
        self._connection, self._has_surface = connection, world.has_surface
        self._over: dict[int, bool] = {}
        self._solids = bool(world.obstacles) or connection.shared
        self.bounded = world.has_surface and world.board is not None
        self._all_over = not self.bounded
        add_plane = None
        if world.has_surface:
            plane = bullet.createCollisionShape(bullet.GEOM_PLANE, physicsClientId=client)
            add_plane = partial(self._place, plane, Pose())
        self.floors = Floors(add_plane, connection)
        if world.has_surface and world.board:
            self._corner = world.board[0] / 2, world.board[1] / 2
            slab = Box((*world.board, BOARD_THICKNESS))
            self._slab = self._add(Shape(slab, Pose((0.0, 0.0, -BOARD_THICKNESS / 2))))
            if connection.shared:
                bullet.setCollisionFilterGroupMask(self._slab, -1, 0, 0, client)
        if not connection.obstacles:
            connection.obstacles = [self._add(obstacle) for obstacle in world.obstacles]

    def admit(self, robot: int, outer: Sequence[int], inner: Sequence[int]) -> None:
        """Let the `outer` links touch the scenery, and not the `inner`."""
        shared = self._connection.shared
        if self._has_surface:
            for link in sorted([*inner, *outer]) if shared else inner:
                self.floors.enable(robot, link, link in outer)
        for link, body in product(inner, self._connection.obstacles if shared else ()):
            bullet.setCollisionFilterPair(robot, body, link, -1, False, self._client)

    def contact_points(self, robot: int) -> Sequence[Any]:
        """PyBullet's points in the latest step, with the forces on the robot but from no other."""
        # Against any body and between any links. Keywords would take a fifth longer.
        points: Sequence[Any] = bullet.getContactPoints(robot, -1, -2, -2, self._client)
        if self._all_over and not self._solids:
            return points
        floors, robots = self.floors.bodies, self._connection.robots
        return [
            p if p[2] in floors else with_true_friction(p)
            for p in points
            if p[2] == robot or p[2] not in robots
        ]

    def follow(
        self,
        robot: int,
        links: Iterable[int],
        travel: float,
        far: tuple[float, float] = (math.inf, math.inf),
    ) -> None:
        """Give each link its form of the board, for a period in which it moves by `travel` [m].

        No part of the robot is further than `far` from the board's middle, in x and y.
        """
        x, y = self._corner[0] - 2 * travel, self._corner[1] - 2 * travel
        if self._all_over and far[0] < x and far[1] < y:
            return
        for link in links:
            low, high = bullet.getAABB(robot, link, self._client)
            over = -x < low[0] and high[0] < x and -y < low[1] and high[1] < y and high[2] > 0
            if over is not self._over.get(link):
                self._over[link] = over
                self.floors.enable(robot, link, over)
                bullet.setCollisionFilterPair(robot, self._slab, link, -1, not over, self._client)
        self._all_over = all(self._over.values())

    def _add(self, shape: Shape) -> int:
        pose = shape.pose
        settings: dict[str, object]
        match shape.geometry:
            case Bump() as bump:
                kind, settings = bullet.GEOM_SPHERE, {"radius": bump.radius}
                pose = pose @ Pose(bump.centre)
            case Sphere(radius):
                kind, settings = bullet.GEOM_SPHERE, {"radius": radius}
            case Box(size):
                kind, settings = bullet.GEOM_BOX, {"halfExtents": [side / 2 for side in size]}
            case Cylinder(radius, length):
                kind, settings = bullet.GEOM_CYLINDER, {"radius": radius, "height": length}
            case Capsule(radius, length):
                kind, settings = bullet.GEOM_CAPSULE, {"radius": radius, "height": length}
            case Mesh(vertices):
                kind, settings = bullet.GEOM_MESH, {"vertices": vertices.tolist()}
        made = bullet.createCollisionShape(kind, physicsClientId=self._client, **settings)
        body = self._place(made, pose)
        if (
            not isinstance(shape.geometry, Bump)
            and (margin := fitting_margin(shape)) < DEFAULT_MARGIN
        ):
            bullet.changeDynamics(body, -1, collisionMargin=margin, physicsClientId=self._client)
        return body

    def _place(self, shape: int, pose: Pose) -> int:
        # In maximal coordinates a static body costs almost nothing per step.
        body: int = bullet.createMultiBody(
            0,
            shape,
            basePosition=pose.position,
            baseOrientation=bullet.getQuaternionFromEuler(pose.rpy),
            useMaximalCoordinates=True,
            physicsClientId=self._client,
        )
        # Friction and restitution are products of both bodies' values.
        bullet.changeDynamics(
            body, -1, lateralFriction=1.0, restitution=1.0, physicsClientId=self._client
        )
        return body


def with_true_friction(point: Any) -> Any:
    """Where PyBullet swaps a contact's two bodies it reverses the normal, but not the friction.

    Its two axes and the normal are then a left-handed set.
    """
    (nx, ny, nz), (ax, ay, az), (bx, by, bz) = point[7], point[11], point[13]
    if nx * (ay * bz - az * by) + ny * (az * bx - ax * bz) + nz * (ax * by - ay * bx) >= 0:
        return point
    return *point[:10], -point[10], point[11], -point[12], point[13]
