"""How readily points of the robot yield to a force, by PyBullet's own mass matrix."""

from collections.abc import Sequence

import numpy as np

from cosim.base.signals import Array
from cosim.mechanism.pose import ORIGIN
from cosim.plants.bullet import bullet
from cosim.plants.pybullet.floors import Point
from cosim.plants.pybullet.world import EngineWorld

_PADDING = 1e-6  # of a link's moments of inertia
_LEAST_MOMENT = 1e-20  # [kg m²]


class Mobility:
    """Make this before the first step."""

    def __init__(self, world: EngineWorld, floating: bool) -> None:
        self._robot, self._client = robot, client = world.robot, world.client
        self._joints, self._floating = sorted(world.joints.values()), floating
        # PyBullet copies the inertias when first asked, and refuses those of a plate or a rod.
        moments = {n: bullet.getDynamicsInfo(robot, n, client)[2] for n in world.index.values()}
        if not floating:
            del moments[-1]
        for link, given in moments.items():
            padded = np.add(given, _PADDING * sum(given) + _LEAST_MOMENT).tolist()
            bullet.changeDynamics(robot, link, localInertiaDiagonal=padded, physicsClientId=client)
        bullet.calculateMassMatrix(robot, [0.0] * len(self._joints), physicsClientId=client)
        for link, given in moments.items():
            bullet.changeDynamics(robot, link, localInertiaDiagonal=given, physicsClientId=client)

    def at(self, points: Sequence[Point]) -> Array:
        """For PyBullet's contact points, the velocity of i per impulse at j: [i, :, j, :], 1/kg."""
        robot, client = self._robot, self._client
        states = bullet.getJointStates(robot, self._joints, client) if self._joints else ()
        angles, zeros = [state[0] for state in states], [0.0] * len(states)
        centre, attitude = bullet.getBasePositionAndOrientation(robot, client)
        # PyBullet's matrices are in the base's axes, with the base's turning first.
        axes = np.array(bullet.getMatrixFromQuaternion(attitude)).reshape(3, 3)
        mass = np.array(bullet.calculateMassMatrix(robot, angles, physicsClientId=client))

        def jacobian(link: int, point: Sequence[float]) -> Array:
            if link < 0 or not angles:
                both = np.eye(6, len(mass)) * self._floating
                origin, linear, angular = centre, both[3:], both[:3]
            else:
                origin = bullet.getLinkState(robot, link, 0, 1, client)[4]
                found = bullet.calculateJacobian(robot, link, ORIGIN, angles, zeros, zeros, client)
                linear, angular = np.array(found)
            x, y, z = np.subtract(point, origin).tolist()
            lever = np.array(((0.0, z, -y), (-z, 0.0, x), (y, -x, 0.0)))
            moved: Array = axes @ linear + lever @ axes @ angular
            return moved

        rows = np.concatenate(
            [
                jacobian(p[3], p[5]) - jacobian(p[4], p[6])
                if p[2] == robot
                else jacobian(p[3], p[5])
                for p in points
            ]
        )
        mobility: Array = rows @ np.linalg.solve(mass, rows.T)
        return mobility.reshape(len(points), 3, len(points), 3)

    def between_links(self, points: Sequence[Point]) -> tuple[dict[int, dict[int, float]], float]:
        """The most mobility along the surfaces between each two links, and the least across."""
        mobility, normals = self.at(points), np.array([p[7] for p in points])
        along = np.eye(3) - normals[:, :, None] * normals[:, None, :]
        blocks = along[:, None] @ mobility.transpose(0, 2, 1, 3) @ along[None]
        sizes = np.sqrt((blocks**2).sum(axis=(2, 3))).tolist()
        most: dict[int, dict[int, float]] = {p[3]: {} for p in points}
        for p, row in zip(points, sizes, strict=True):
            for other, size in zip(points, row, strict=True):
                most[p[3]][other[3]] = max(most[p[3]].get(other[3], 0.0), size)
        return most, float(np.einsum("ia,iaib,ib->i", normals, mobility, normals).min())
