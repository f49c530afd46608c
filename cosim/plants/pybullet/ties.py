"""Springs and cables between robots, applied at every step."""

from collections.abc import Mapping, Sequence

import casadi as ca

from cosim.base.signals import Scalar
from cosim.mechanism.kinematics import State
from cosim.mechanism.ties import End, Tie
from cosim.plants.bullet import bullet
from cosim.plants.pybullet.robot import EngineRobot
from cosim.symbolic.expressions import Buffered, column, packer


class Tethers:
    """As for a spring within a robot, each step's force comes from the state at its start."""

    def __init__(self, ties: Sequence[Tie], robots: Mapping[str, EngineRobot]) -> None:
        self._ends = [(robots[end.robot], end.link) for tie in ties for end in tie.ends]
        bodies = ca.SX.sym("bodies", 13, len(self._ends))
        acting: list[Scalar] = []
        signals: list[Scalar] = []
        self._recorded: dict[str, list[int]] = {name: [] for name in robots}
        for index, tie in enumerate(ties):
            near, far = (
                _moving(end, robots[end.robot], bodies[:, 2 * index + side])
                for side, end in enumerate(tie.ends)
            )
            pull = tie.pull(near, far)
            for moving, force in ((near, pull.force), (far, -pull.force)):
                acting += [moving[:3], force, ca.dot(force, moving[3:])]
            places = range(len(signals), len(signals) + len(pull.outputs))
            self._recorded[tie.ends[0].robot] += places
            signals += [output.value for output in pull.outputs.values()]
        self._laws = Buffered([ca.vec(bodies)], [column(acting), column(signals)]).compile()
        self._pack, self._packed = packer(self._laws.inputs[0])
        self._results = self._laws.outputs[0].reshape(-1, 7).tolist

    def attach(self) -> None:
        """Call this once the robots are in their world."""
        self._client = self._ends[0][0].world.client
        self._bodies = [
            (each.world.robot, each.world.index[f"body{each.layout.tree.placements[link][0]}"])
            for each, link in self._ends
        ]
        self._read()

    def signals(self, robot: str) -> list[float]:
        """Those that this robot records, now."""
        values: list[float] = self._laws.outputs[1][self._recorded[robot]].tolist()
        return values

    def before_step(self) -> None:
        push, frame, client = bullet.applyExternalForce, bullet.WORLD_FRAME, self._client
        for (body, link), row in zip(self._bodies, self._acting, strict=True):
            push(body, link, row[3:6], row[:3], frame, client)
        for robot, _ in self._ends:
            robot.received.forces = []

    def after_step(self) -> None:
        for (robot, link), (x, y, z, fx, fy, fz, power) in zip(
            self._ends, self._acting, strict=True
        ):
            robot.received.add(link, (x, y, z), (fx, fy, fz), power)
        self._read()

    def _read(self) -> None:
        client = self._client
        values: list[float] = []
        for body, link in self._bodies:
            if link < 0:
                position, attitude = bullet.getBasePositionAndOrientation(body, client)
                velocity, spin = bullet.getBaseVelocity(body, client)
            else:
                position, attitude, *_, velocity, spin = bullet.getLinkState(
                    body, link, 1, 1, client
                )
            values += position + attitude + velocity + spin
        self._pack(self._packed, 0, *values)
        self._laws.run()
        # For each end its point, the force on it, and that force's power.
        self._acting: list[list[float]] = self._results()


def _moving(end: End, robot: EngineRobot, body: Scalar) -> Scalar:
    """An end's position and velocity, from PyBullet's pose and twist of its body."""
    index, pose = robot.layout.tree.placements[end.link]
    centre = State(
        position=body[:3],
        quaternion=column([body[6], body[3:6]]),
        velocity=body[7:10],
        angular_velocity=body[10:],
    ).root
    offset = centre.direction((robot.layout.centre(index).inverse() @ pose).point(end.point))
    return column([centre.position + offset, centre.velocity_at(offset)])
