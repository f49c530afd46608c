"""The Gyrobot's meshes. They are only drawn: mass and contact come from the parameters.

x is forward, y is left along the axle, z is up. The wheel and the flywheel have the sizes given
by the parameters. Every other size is illustrative, and is written in `mm`: a millimetre on a
wheel of 170 mm radius, scaled with the wheel.
"""

import math

import numpy as np
from trimesh import Trimesh

from cosim.mechanism.meshing import block, placed, ring, rod, rods, to_shape, turned
from cosim.mechanism.pose import Pose, Vector
from cosim.mechanism.shapes import Shape
from cosim.models.colours import ALUMINIUM, BLUE, BRASS, GLASS, ORANGE, RED, RUBBER, STEEL
from cosim.models.gyrobot.parameters import GyrobotParameters

AXLE: Vector = (0.0, 1.0, 0.0)
SIDES = (1, -1)
RIBS = 5
WHEEL_SECTIONS = 60


def visuals(p: GyrobotParameters) -> dict[str, tuple[Shape, ...]]:
    """Return each link's shapes in its own frame.

    The origin of frame and wheel is the wheel's centre; that of gimbal and flywheel is
    `p.hang` below it.
    """
    mm = p.wheel_radius / 170
    return {
        "frame": _frame(p, mm),
        "wheel": _wheel(p, mm),
        "gimbal": _gimbal(p, mm),
        "flywheel": _flywheel(p, mm),
    }


def _about_axle(part: Trimesh, turns: float) -> Trimesh:
    return placed(part, Pose.from_rpy(rpy=(0, turns * math.tau, 0)))


def _cap_outline(wheel_radius: float, segments: int) -> list[tuple[float, float]]:
    """Points (radius, y) from rim to axle on a spherical cap that meets the rim at 45°."""
    sphere = wheel_radius * math.sqrt(2)
    return [
        (sphere * math.sin(angle), sphere * math.cos(angle) - wheel_radius)
        for angle in np.linspace(math.pi / 4, 0, segments + 1)
    ]


def _wheel(p: GyrobotParameters, mm: float) -> tuple[Shape, ...]:
    cap = _cap_outline(p.wheel_radius, segments=6)
    lens = [(radius, -y) for radius, y in reversed(cap[1:])] + cap
    half_width = cap[-1][1]
    # A solid lens would interfere with everything inside it.
    cavity = turned(np.multiply(lens, 0.99), AXLE, sections=WHEEL_SECTIONS)
    cavity.invert()
    # The axle is two stubs, because the flywheel takes up the middle.
    stubs = [rod((0, s * 38 * mm, 0), (0, s * half_width, 0), 5 * mm) for s in SIDES]
    hub = [(0, -4), (17, -4), (17, 1), (12, 3), (0, 3)]
    hubs = [
        turned(np.multiply(hub, mm), (0, s, 0), (0, s * half_width, 0), sections=20) for s in SIDES
    ]
    pulley = rod((0, 51 * mm, 0), (0, 57 * mm, 0), 17 * mm, sections=20)
    return (
        to_shape("rim", RUBBER, _rim(p, mm)),
        to_shape("axle", STEEL, *stubs, *hubs, pulley),
        to_shape("ribs", ALUMINIUM, *_ribs(cap, 1.3 * mm, range(1, RIBS))),
        to_shape("rolling_mark", ORANGE, *_ribs(cap, 2.4 * mm, range(1))),
        # Last, so that viewers that draw in order show the rest through it.
        to_shape("shell", GLASS, turned(lens, AXLE, sections=WHEEL_SECTIONS), cavity),
    )


def _rim(p: GyrobotParameters, mm: float) -> Trimesh:
    """A tread with the crown's radius, whose flanks go on at the shell's 45°."""
    crown = min(p.crown_radius, p.wheel_radius)
    shoulder_y = crown * math.sqrt(0.5)
    shoulder = p.wheel_radius - crown + shoulder_y
    flank = 9 * mm
    left = [(shoulder, shoulder_y), (shoulder - flank, shoulder_y + flank)]
    right = [(radius, -y) for radius, y in reversed(left)]
    return turned([*right, (p.wheel_radius, 0), *left, right[0]], AXLE, sections=WHEEL_SECTIONS)


def _ribs(cap: list[tuple[float, float]], thickness: float, places: range) -> list[Trimesh]:
    """Bars from rim to hub, half sunk in the shell; they stop short of the tread."""
    (rim_radius, _), (next_radius, next_y) = cap[:2]
    start = (0.8 * rim_radius + 0.2 * next_radius, 0.2 * next_y)
    return [
        _about_axle(bar, place / RIBS)
        for side in SIDES
        for bar in rods([(0, side * y, z) for z, y in [start, *cap[1:]]], thickness, 4)
        for place in places
    ]


def _frame(p: GyrobotParameters, mm: float) -> tuple[Shape, ...]:
    """Two A-frames hang from the axle; their cross-bars hold the gimbal's pivots."""
    reach, level = p.flywheel_radius + 19 * mm, -p.hang
    floor = level - p.flywheel_radius - 8 * mm
    bars, bearings = [], []
    for side in SIDES:
        apex = (0.0, side * 44 * mm, 0.0)
        bearings.append(ring(5.5 * mm, 12 * mm, 10 * mm, AXLE, apex, sections=16))
        for end in SIDES:
            shoulder = (end * 9 * mm, apex[1], -min(p.hang, 4 * mm))
            knee = (end * reach, side * 36 * mm, level)
            foot = (end * 42 * mm, side * 14 * mm, floor - 5 * mm)
            bars += rods([shoulder, knee, foot], 3 * mm)
    bars += [block((9 * mm, 80 * mm, 12 * mm), (end * reach, 0, level)) for end in SIDES]

    servo_x = reach + 19 * mm
    servo = block((29 * mm, 22 * mm, 32 * mm), (servo_x, 0, level))
    battery_centre = (0, 0, floor - 12 * mm)
    battery = block((88 * mm, 34 * mm, 24 * mm), battery_centre)
    straps = [
        block((8 * mm, 36 * mm, 26 * mm), (end * 24 * mm, 0, battery_centre[2])) for end in SIDES
    ]
    motor, mounts, belt = _drive(p, mm)
    return (
        to_shape("chassis", ALUMINIUM, *bars, *bearings, *mounts),
        to_shape("drive_motor", BLUE, motor),
        to_shape("belt", RUBBER, *belt),
        to_shape("tilt_servo", STEEL, servo),
        to_shape("battery", BLUE, battery),
        to_shape("battery_straps", RUBBER, *straps),
    )


def _drive(p: GyrobotParameters, mm: float) -> tuple[Trimesh, list[Trimesh], list[Trimesh]]:
    """The motor behind the axle, its mounts, and its belt to the axle's pulley."""
    x = -(p.flywheel_radius + 10 * mm)
    can = [(0, -41), (11, -41), (15, -36), (15, 36), (11, 41), (0, 41)]
    motor = turned(np.multiply(can, mm), AXLE, (x, 0, 0), sections=20)
    length = -x - 2 * mm
    mounts = [
        block((length, 5 * mm, 10 * mm), (-10 * mm - length / 2, side * 43.5 * mm, 0))
        for side in SIDES
    ]
    y = 54 * mm
    mounts.append(rod((x, 46 * mm, 0), (x, y, 0), 2.5 * mm, sections=8))
    belt = [rod((x, y - 3 * mm, 0), (x, y + 3 * mm, 0), 7 * mm)]
    belt += [rod((x, y, s * 6 * mm), (-3 * mm, y, s * 18.5 * mm), 1.3 * mm, 4) for s in SIDES]
    return motor, mounts, belt


def _gimbal(p: GyrobotParameters, mm: float) -> tuple[Shape, ...]:
    """A level loop round the flywheel, with pivots fore and aft and a bearing on each side."""
    x, y, bar = p.flywheel_radius + 6 * mm, 20 * mm, 5 * mm
    loop, fittings = [], []
    for s in SIDES:
        arm = x + bar / 2 - 7 * mm  # from the bearing to the corner
        loop += [block((arm, bar, 9 * mm), (end * (7 * mm + arm / 2), s * y, 0)) for end in SIDES]
        loop.append(block((bar, 2 * y - bar, 9 * mm), (s * x, 0, 0)))
        loop.append(ring(3.5 * mm, 9 * mm, 8 * mm, AXLE, (0, s * y, 0), sections=12))
        fittings.append(rod((s * x, 0, 0), (s * (x + 8.3 * mm), 0, 0), 3.5 * mm))
    return to_shape("gimbal_ring", RED, *loop), to_shape("pivots", STEEL, *fittings)


def _flywheel(p: GyrobotParameters, mm: float) -> tuple[Shape, ...]:
    """A disc with a heavy rim and a thin web."""
    r = p.flywheel_radius
    edge, web = 9 * mm, 4 * mm
    face = [(r, 0.8 * edge), (0.96 * r, edge), (0.76 * r, edge), (0.7 * r, web), (0, web)]
    outline = [(radius, -y) for radius, y in reversed(face)] + face
    stripe = block((0.2 * r, 2 * edge + mm, 0.74 * r), (0, 0, 0.57 * r))
    return (
        to_shape("disc", BRASS, turned(outline, AXLE, sections=36)),
        to_shape("shaft", STEEL, rod((0, -25 * mm, 0), (0, 25 * mm, 0), 3 * mm, sections=8)),
        to_shape("spin_mark", RUBBER, stripe),
    )
