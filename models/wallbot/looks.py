"""The wall robot's meshes. They are only drawn: mass and contact come from the parameters.

Wheels, track, magnet and eraser have the sizes and places given by the parameters. Every other
size is illustrative, and is written in `mm`: a millimetre on a wheel of 25 mm radius.
"""

import math

from cosim.mechanism.meshing import block, placed, ring, rod, to_shape
from cosim.mechanism.pose import Pose, Vector
from cosim.mechanism.shapes import Shape
from cosim.models.colours import ALUMINIUM, BLUE, GREEN, ORANGE, RED, RUBBER, STEEL
from cosim.models.wallbot.parameters import WallbotParameters

AXLE: Vector = (0.0, 1.0, 0.0)
SIDES = (1, -1)
SPOKES = 5


def visuals(p: WallbotParameters) -> dict[str, tuple[Shape, ...]]:
    """Return each link's shapes in its own frame."""
    mm = p.wheel_radius / 25
    wheel = _wheel(mm)
    return {
        "body": _body(p, mm),
        "left_wheel": wheel,
        "right_wheel": wheel,
        "eraser": _eraser(p, mm),
    }


def _wheel(mm: float) -> tuple[Shape, ...]:
    spoke = block((14 * mm, 6 * mm, 4 * mm), (12 * mm, 0, 0))
    spokes = [
        placed(spoke, Pose.from_rpy(rpy=(0, math.tau * i / SPOKES, 0))) for i in range(SPOKES)
    ]
    rim, hub = ring(18 * mm, 20 * mm, 10 * mm, AXLE), rod((0, -6 * mm, 0), (0, 6 * mm, 0), 6 * mm)
    return (
        to_shape("tyre", RUBBER, ring(20 * mm, 25 * mm, 12 * mm, AXLE)),
        to_shape("hub", ALUMINIUM, rim, hub, *spokes[1:]),
        to_shape("rolling_mark", ORANGE, spokes[0]),
    )


def _body(p: WallbotParameters, mm: float) -> tuple[Shape, ...]:
    half, nose, magnet = 0.42 * p.track, p.eraser_offset, p.magnet_offset
    deck = block((0.55 * nose + 18 * mm, 2 * half, 3 * mm), (0.275 * nose - 9 * mm, 0, -12 * mm))
    arm = block((0.45 * nose, 26 * mm, 3 * mm), (0.775 * nose, 0, -12 * mm))
    tip = rod((nose, 0, -13.5 * mm), (nose, 0, -10.4 * mm), 13 * mm, 24)
    motors = [rod((0, s * 0.2 * half, 0), (0, s * 0.7 * half, 0), 10 * mm, 20) for s in SIDES]
    gears = [block((22 * mm, 0.3 * half, 21 * mm), (0, s * 0.85 * half, 0)) for s in SIDES]
    shafts = [rod((0, s * half, 0), (0, s * p.track / 2, 0), 2 * mm) for s in SIDES]
    front = 0.35 * nose
    battery = block((0.34 * nose, 0.5 * half, 16 * mm), (front, 0.68 * half, -2.5 * mm))
    board = block((0.34 * nose, 0.5 * half, 2 * mm), (front, -0.68 * half, -9.5 * mm))
    chip = block((12 * mm, 12 * mm, 3 * mm), (front, -0.68 * half, -7 * mm))
    # The magnet stands through the deck, so that it shows from the front.
    pot = rod((magnet, 0, -23 * mm), (magnet, 0, -4 * mm), p.magnet_width / 2, 24)
    return (
        to_shape("chassis", BLUE, deck, arm, tip),
        to_shape("motors", ALUMINIUM, *motors, *shafts),
        to_shape("gearboxes", STEEL, *gears),
        to_shape("battery", RUBBER, battery, chip),
        to_shape("circuit", GREEN, board),
        to_shape("magnet", RED, pot),
    )


def _eraser(p: WallbotParameters, mm: float) -> tuple[Shape, ...]:
    radius = p.eraser_width / 2
    return (
        to_shape("felt", STEEL, rod((0, 0, 0), (0, 0, 5 * mm), radius, 36)),
        to_shape("holder", ORANGE, rod((0, 0, 5 * mm), (0, 0, 11.5 * mm), 0.94 * radius, 36)),
    )
