"""The wall robot's links, joints, motors and force laws.

The body's origin is the middle of the axle, with x ahead, y to the left and z off the board.
"""

from cosim.base.errors import InputError
from cosim.mechanism.description import Mechanism
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.parts import Joint, Link, Skid, Wheel
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Shape, Sphere
from cosim.mechanism.world import World
from cosim.models.wallbot.forces import BoardMagnet, EraserDrag, WheelMotor
from cosim.models.wallbot.parameters import WallbotParameters

SIDES = {"left_wheel": 1, "right_wheel": -1}
_AXLE = (0.0, 1.0, 0.0)
# The body's length, width and depth, of which only the proportions count.
_BOX = (14.0, 12.0, 3.0)


def assemble(p: WallbotParameters, from_cad: bool) -> Mechanism:
    r, board = p.wheel_radius, (p.board_width, p.board_height)
    spin, ball = p.wheel_inertia, r / 5
    disc = Inertia.diagonal(p.wheel_mass, (spin / 2, spin, spin / 2))
    tip = Shape(Sphere(ball), Pose((0.0, 0.0, ball)))
    return Mechanism(
        name="wallbot",
        world=World("wall", board=board),
        links=(
            Link("body", Inertia() if from_cad else _body_inertia(p)),
            *(
                Link(wheel, disc, collisions=(Shape(Sphere(r)),), friction=p.wheel_friction)
                for wheel in SIDES
            ),
            Link("eraser", collisions=(tip,), friction=0.0),
        ),
        joints=(
            *(
                Joint(wheel, "revolute", "body", wheel, Pose((0, side * p.track / 2, 0)), _AXLE)
                for wheel, side in SIDES.items()
            ),
            Joint("eraser", "fixed", "body", "eraser", Pose((p.eraser_offset, 0.0, -r))),
        ),
        wheels=tuple(Wheel(wheel, r, r, _AXLE) for wheel in SIDES),
        skids=(Skid("eraser", tip.pose.position, ball),),
        actuators=tuple(
            WheelMotor(name=wheel, limit=p.torque_limit, top_rate=p.top_wheel_rate)
            for wheel in SIDES
        ),
        forces=(
            BoardMagnet(
                link="body",
                position=(p.magnet_offset, 0.0, -r),
                force=p.magnet_force,
                reach=p.magnet_reach,
                width=p.magnet_width,
                board=board,
            ),
            EraserDrag(link="eraser", damping=p.eraser_damping, width=p.eraser_width, board=board),
        ),
    )


def _body_inertia(p: WallbotParameters) -> Inertia:
    """What is left of the whole robot's mass and yaw inertia without the wheels."""
    mass = p.mass - 2 * p.wheel_mass
    if mass <= 0:
        raise InputError("mass includes both wheels, so it must be more than twice wheel_mass.")
    ahead, out = (p.mass / mass * arm for arm in (p.com_offset, p.com_height - p.wheel_radius))
    rolling_wheel = p.wheel_mass + p.wheel_inertia / p.wheel_radius**2
    least = mass * ahead**2 + 2 * rolling_wheel * (p.track / 2) ** 2 + p.wheel_inertia
    if p.yaw_inertia <= least:
        raise InputError(
            f"yaw_inertia must be more than {least:.4g} kg m^2, which the wheels and the offset "
            "centre of mass give by themselves. Raise it."
        )
    length, width, depth = (side**2 for side in _BOX)
    yaw = p.yaw_inertia - least
    roll, pitch = (yaw * (side + depth) / (length + width) for side in (width, length))
    return Inertia.diagonal(mass, (roll, pitch, yaw), (ahead, 0.0, out))
