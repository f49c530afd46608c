"""The QBall 2's body and rotors. The body's origin is its mass centre."""

import math

from cosim.base.errors import InputError
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.actuators import Thruster
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Link
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Shape, Sphere
from cosim.mechanism.world import World
from cosim.models.qball2.parameters import ROTORS, QBallParameters


def assemble(p: QBallParameters, from_cad: bool) -> Mechanism:
    _check(p, from_cad)
    cage = Shape(Sphere(p.cage_diameter / 2), Pose((0.0, 0.0, p.cage_rise)))
    feet = (Shape(Sphere(p.foot_radius), Pose(foot)) for foot in p.feet)
    body = Link(
        "body",
        Inertia.diagonal(p.total_mass, (p.inertia, p.inertia, p.yaw_inertia)),
        collisions=(cage, *feet),
        friction=p.cage_friction,
        restitution=p.restitution,
    )
    rotors = tuple(
        Thruster(
            name=name,
            link="body",
            position=(x * p.arm_length, y * p.arm_length, 0.0),
            force=p.thrust_gain,
            torque=reaction * p.yaw_gain,
            lag=1 / p.rotor_bandwidth,
        )
        for name, (x, y, reaction) in ROTORS.items()
    )
    return Mechanism(name="qball2", world=World("floor"), links=(body,), actuators=rotors)


def _check(p: QBallParameters, from_cad: bool) -> None:
    radius = p.cage_diameter / 2
    if p.restitution > 1:
        raise InputError("restitution cannot be more than 1.")
    if from_cad:
        return
    if p.yaw_inertia > 2 * p.inertia:
        raise InputError("no body has a yaw_inertia of more than twice its inertia in roll.")
    if math.hypot(p.arm_length + p.propeller_diameter / 2, p.cage_rise) >= radius:
        raise InputError(
            "the propellers do not fit in the cage. Raise cage_diameter and standing_height, or "
            "lower arm_length or propeller_diameter."
        )
