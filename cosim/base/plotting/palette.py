"""How each plant is drawn, the same in 3D and on paper."""

from typing import NamedTuple


class Pen(NamedTuple):
    """`dashes` are lengths on and off in line widths, so that colour is never the only cue."""

    colour: str
    dashes: tuple[float, ...] = ()


REFERENCE = Pen("#6b7280", (1.0, 2.0))

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_PENS = {
    "engine": Pen("#0072b2"),
    "exact": Pen("#e69f00", (4.0, 2.5)),
    "published": Pen("#009e73", (6.0, 1.8, 1.2, 1.8)),
    "linear": Pen("#cc79a7", (1.8, 1.4)),
}
_OTHER = Pen("#d55e00", (9.0, 2.0))
# Unbroken, and as thin as the dashed ones. A black ghost would look like a grey robot.
_LOG = Pen("#6a00a8", (1.0, 0.0))


def pen(plant: str) -> Pen:
    return _LOG if plant == "log" else _PENS.get(plant, _OTHER)


# None is near the colour of `exact`, whose ghosts and trails are drawn among them.
_ROBOTS = ("#0072b2", "#c2418f", "#12948f", "#6a45b0", "#5b7f1b", "#3d9fdb", "#7f5539", "#334155")


def robot_pen(number: int) -> Pen:
    """For a team's robots, in order. Colours repeat in a large team, so name the robots too."""
    return Pen(_ROBOTS[number % len(_ROBOTS)])


# For whole results that are shown together.
RIVALS = (*_PENS.values(), _OTHER, Pen("#56b4e9", (3.0, 1.0)), Pen("#000000", (6.0, 4.0)))
