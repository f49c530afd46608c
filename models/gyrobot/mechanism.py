"""The Gyrobot's links, joints, motors and friction. The frame is the root link."""

import math

from cosim.base.errors import InputError
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.actuators import Motor
from cosim.mechanism.elements.wheel_friction import WheelFriction
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link, Wheel
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Cylinder, Shape
from cosim.mechanism.world import World
from cosim.models.gyrobot.parameters import GyrobotParameters

_AXLE = (0.0, 1.0, 0.0)
_FORWARD = (1.0, 0.0, 0.0)


def assemble(p: GyrobotParameters, from_cad: bool) -> Mechanism:
    _check(p, from_cad)
    below = (0.0, 0.0, -p.hang)
    iw, jf = p.wheel_inertia, p.flywheel_inertia
    rim = Shape(Cylinder(p.wheel_radius, 2 * p.crown_radius), Pose.along(_AXLE))
    wheel = Inertia.diagonal(p.wheel_mass, (iw, 2 * iw, iw))
    stop = (-p.tilt_limit, p.tilt_limit)
    return Mechanism(
        name="gyrobot",
        world=World("floor"),
        links=(
            Link("frame", Inertia.diagonal(p.frame_mass, (p.frame_inertia,) * 3, below)),
            Link("wheel", wheel, collisions=(rim,), friction=p.ground_friction),
            Link("gimbal", Inertia.diagonal(p.gimbal_mass, (p.gimbal_inertia,) * 3)),
            Link("flywheel", Inertia.diagonal(p.flywheel_mass, (jf, 2 * jf, jf))),
        ),
        joints=(
            Joint("drive", "revolute", "frame", "wheel", axis=_AXLE),
            Joint("tilt", "revolute", "frame", "gimbal", Pose(below), _FORWARD, stop),
            Joint(
                "flywheel",
                "revolute",
                "gimbal",
                "flywheel",
                axis=_AXLE,
                held_rate=p.flywheel_speed,
            ),
        ),
        wheels=(Wheel("wheel", p.wheel_radius, p.crown_radius, _AXLE),),
        actuators=(
            Motor(name="drive", limit=p.drive_torque_limit),
            Motor(name="tilt", mode="rate", limit=p.tilt_torque_limit, lag=p.tilt_lag),
        ),
        forces=(
            WheelFriction(link="wheel", axis=_AXLE, yaw=p.yaw_friction, rolling=p.rolling_friction),
        ),
    )


def _check(p: GyrobotParameters, from_cad: bool) -> None:
    if p.crown_radius >= p.wheel_radius:
        raise InputError("crown_radius must be less than wheel_radius.")
    # An export's flywheel_radius is that of an equivalent disc, which need not fit.
    if not from_cad and p.hang + p.flywheel_radius >= p.wheel_radius:
        raise InputError(
            "the flywheel does not fit: hang + flywheel_radius must be less than wheel_radius."
        )
    if p.tilt_limit >= math.pi / 2:
        raise InputError('tilt_limit must be less than 90°. For degrees, write "27 deg".')
