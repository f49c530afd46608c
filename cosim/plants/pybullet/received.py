"""What a robot gets from the others of its team, by contact and through ties."""

from cosim.mechanism.pose import Vector
from cosim.plants.pybullet.contacts import Touch


class Received:
    """`forces` and `touches` are the latest step's. The sums run since the robot's last sample."""

    def __init__(self, step: float) -> None:
        self._step = step
        self.forces: list[tuple[str, Vector, Vector]] = []  # link, point and force, in world axes
        self.touches: list[Touch] = []
        self.restart()

    def restart(self) -> None:
        self.any = False
        self.impulse = [0.0, 0.0, 0.0]  # [N s]
        self.pressed = 0.0  # [N s] the sizes of the contacts' normal impulses
        self.work = self.gross_work = 0.0  # [J]

    def add(self, link: str, point: Vector, force: Vector, power: float) -> None:
        """Note a force that acted in the latest step."""
        step, impulse = self._step, self.impulse
        self.any = True
        self.forces.append((link, point, force))
        impulse[0] += force[0] * step
        impulse[1] += force[1] * step
        impulse[2] += force[2] * step
        self.work += power * step
        self.gross_work += abs(power) * step
