"""Forces from outside. Each takes a vector in world axes, held over a control period."""

from dataclasses import dataclass

from cosim.mechanism.pose import ORIGIN, Vector


@dataclass(frozen=True, kw_only=True)
class Push:
    """Its vector is a force [N] at a point of a link."""

    link: str
    point: Vector = ORIGIN


@dataclass(frozen=True, kw_only=True)
class Wind:
    """Its vector is the air's velocity. The force is `drag` |v| v, with v relative to the point."""

    link: str
    point: Vector = ORIGIN
    drag: float  # [kg/m] half of density × drag coefficient × area


Disturbance = Push | Wind
