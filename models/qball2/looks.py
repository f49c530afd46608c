"""The QBall 2's meshes. They are only drawn: mass and contact come from the parameters.

The cage, feet, arms and propellers have the sizes given by the parameters. Every other size is
illustrative, and is written in `mm`: a millimetre on arms of 200 mm, scaled with them.
"""

import math

import numpy as np
import trimesh
from trimesh import Trimesh

from cosim.mechanism.meshing import block, placed, rod, to_shape
from cosim.mechanism.pose import Pose, Vector
from cosim.mechanism.shapes import Shape
from cosim.models.colours import ALUMINIUM, BLUE, CARBON, GLASS, GREEN, ORANGE, STEEL
from cosim.models.qball2.parameters import ROTORS, QBallParameters


def visuals(p: QBallParameters) -> dict[str, tuple[Shape, ...]]:
    mm = p.arm_length / 200
    hubs = [(x * p.arm_length, y * p.arm_length) for x, y, _ in ROTORS.values()]
    reach = math.sqrt((p.cage_diameter / 2) ** 2 - (p.cage_rise + 30 * mm) ** 2) - 3 * mm
    arms = [
        rod((0, 0, -30 * mm), (x * reach, y * reach, -30 * mm), 6 * mm)
        for x, y, _ in ROTORS.values()
    ]
    motors = [rod((x, y, -36 * mm), (x, y, -3 * mm), 15 * mm) for x, y in hubs]
    discs = [rod((x, y, -mm / 2), (x, y, mm / 2), p.propeller_diameter / 2, 36) for x, y in hubs]
    blades = [
        blade
        for index, (x, y) in enumerate(hubs)
        for blade in _propeller((x, y, 0.0), p.propeller_diameter, 0.6 + index, mm)
    ]
    feet = [placed(trimesh.creation.icosphere(1, p.foot_radius), Pose(at)) for at in p.feet]
    electronics = [
        block((95 * mm, 95 * mm, 4 * mm), (0, 0, -20 * mm)),
        block((70 * mm, 70 * mm, 24 * mm), (0, 0, -6 * mm)),
    ]
    battery = block((135 * mm, 70 * mm, 34 * mm), (0, 0, -54 * mm))
    return {
        "body": (
            to_shape("cage", CARBON, *_cage(p, 3 * mm)),
            to_shape("feet", ORANGE, *feet),
            to_shape("front_arm", ORANGE, arms[0]),
            to_shape("arms", ALUMINIUM, *arms[1:]),
            to_shape("motors", STEEL, *motors),
            to_shape("propellers", CARBON, *blades),
            to_shape("electronics", GREEN, *electronics),
            to_shape("battery", BLUE, battery),
            to_shape("propeller_discs", GLASS, *discs),
        )
    }


def _propeller(hub: Vector, diameter: float, angle: float, mm: float) -> list[Trimesh]:
    """Two flattened ellipsoids, end to end."""
    blade = trimesh.creation.icosphere(1).apply_scale((diameter / 4, 13 * mm, 2 * mm))
    halves = [placed(blade, Pose((side * diameter / 4, 0, 0))) for side in (1, -1)]
    return [placed(half, Pose.from_rpy(hub, (0, 0, angle))) for half in halves]


def _cage(p: QBallParameters, thickness: float) -> list[Trimesh]:
    """Four meridian hoops and three parallels, whose outsides lie on the sphere that collides."""
    radius = p.cage_diameter / 2 - thickness

    def hoop(size: float, height: float, rpy: Vector) -> Trimesh:
        torus = trimesh.creation.torus(size, thickness, major_sections=40, minor_sections=5)
        return placed(torus, Pose.from_rpy((0, 0, p.cage_rise + height), rpy))

    meridians = [hoop(radius, 0, (math.pi / 2, 0, turn)) for turn in np.arange(4) * math.pi / 4]
    latitudes = (-math.pi / 4, 0, math.pi / 4)
    parallels = [hoop(radius * math.cos(a), radius * math.sin(a), (0, 0, 0)) for a in latitudes]
    return meridians + parallels
