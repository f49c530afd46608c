"""Mass properties of a rigid body."""

from dataclasses import dataclass, field

import numpy as np

from cosim.base.signals import Array
from cosim.mechanism.pose import ORIGIN, Pose, Vector, frozen, vector
from cosim.symbolic.tape import numeric

_IDENTITY = frozen(np.eye(3))


@dataclass(frozen=True, eq=False)
class Inertia:
    """Mass [kg], and the tensor [kg m²] in the axes of `frame`, whose origin is the mass centre."""

    mass: float = 0.0
    tensor: Array = field(default_factory=lambda: np.zeros((3, 3)))
    frame: Pose = field(default_factory=Pose)

    def __post_init__(self) -> None:
        object.__setattr__(self, "tensor", frozen(self.tensor))

    @classmethod
    def diagonal(cls, mass: float, moments: Vector, com: Vector = ORIGIN) -> "Inertia":
        """Build one from its mass, its moments about the link's axes and its mass centre."""
        return cls(mass, np.diag(moments), Pose(com))

    @property
    def com(self) -> Vector:
        return self.frame.position

    @property
    def central(self) -> Array:
        """The tensor about the mass centre, in the link's axes."""
        return self.frame.rotation @ self.tensor @ self.frame.rotation.T

    @numeric
    def about(self, point: Vector) -> Array:
        """The tensor about another point, in the link's axes."""
        offset = np.subtract(self.com, point)
        shift: Array = self.mass * (offset @ offset * _IDENTITY - offset[:, None] * offset)
        return self.central + shift

    def moved(self, by: Pose) -> "Inertia":
        return Inertia(self.mass, self.tensor, by @ self.frame)

    def principal(self) -> "Inertia":
        """The same body, with its frame turned so that the tensor is diagonal."""
        if not np.any(self.tensor - np.diag(np.diag(self.tensor))):
            return self
        moments, axes = np.linalg.eigh(self.tensor)
        axes[:, 2] *= np.sign(np.linalg.det(axes))
        return Inertia(self.mass, np.diag(moments), self.frame @ Pose(rotation=axes))

    @property
    def excess(self) -> float:
        """By how much the greatest principal moment exceeds the other two. No real body's does."""
        least, middle, most = np.linalg.eigvalsh(self.tensor)
        return float(most - middle - least)

    def nearest_possible(self) -> "Inertia":
        """With the nearest tensor, by least squares, that some spread of mass has."""
        if self.excess <= 0:
            return self
        moments, axes = np.linalg.eigh(self.tensor)
        # A moment is the sum of the spreads along the other two axes. Try a plate, then a rod.
        for count in (2, 1):
            sums = (1 - np.eye(3))[:, :count]
            spreads = np.linalg.lstsq(sums, moments)[0]
            if spreads.min() >= 0:
                return Inertia(self.mass, axes * (sums @ spreads) @ axes.T, self.frame)
        return Inertia(self.mass, frame=self.frame)

    @numeric
    def is_balanced(self, point: Vector, axis: Vector) -> bool:
        """Whether turning about this unit axis through this point leaves the body the same."""
        frame = Pose.along(axis, point)
        local = self.moved(frame.inverse())
        tensor = local.central
        across = (tensor[0, 0] + tensor[1, 1]) / 2
        asymmetry = np.abs(tensor - np.diag([across, across, tensor[2, 2]])).max()
        return bool(asymmetry <= 1e-14 * np.trace(tensor) and np.hypot(*local.com[:2]) <= 1e-15)

    def spun(self, point: Vector, axis: Vector) -> "Inertia":
        """The body's mean over a turn about this unit axis through this point."""
        frame = Pose.along(axis, point)
        local = self.moved(frame.inverse())
        centre = (0.0, 0.0, local.com[2])
        xx, yy, zz = local.about(centre).diagonal()
        return Inertia.diagonal(self.mass, ((xx + yy) / 2, (xx + yy) / 2, zz), centre).moved(frame)

    def __add__(self, other: "Inertia") -> "Inertia":
        mass = self.mass + other.mass
        if mass == 0:
            return Inertia(0.0, self.central + other.central)
        share = other.mass / mass
        com = vector(np.multiply(1 - share, self.com) + np.multiply(share, other.com))
        return Inertia(mass, self.about(com) + other.about(com), Pose(com))
