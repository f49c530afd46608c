"""The wall robot's mechanism and measurements.

The body's origin is the middle of the axle, with x ahead, y to the left and z off the board.
Its attitude is heading about z (zero along the board's x, 90° nose up), then pitch, then roll.
"""

import math
from collections.abc import Mapping

import numpy as np

from cosim.cad.matching import CadBody, Export
from cosim.equations import Equations
from cosim.errors import InputError
from cosim.mechanism.actuators import Motor
from cosim.mechanism.decor import Ink
from cosim.mechanism.description import Joint, Link, Mechanism, Skid, Wheel
from cosim.mechanism.inertia import Inertia
from cosim.mechanism.motion import Motion, State
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Shape, Sphere
from cosim.mechanism.world import World
from cosim.models.wallbot import cad
from cosim.models.wallbot.forces import FELT, EraserDrag, Magnet, MotorFade
from cosim.models.wallbot.ink import erased_share
from cosim.models.wallbot.parameters import WallbotParameters
from cosim.models.wallbot.published import FiveState
from cosim.reference import Reference
from cosim.results.recording import Recording
from cosim.robot import Robot, Upright, is_servo
from cosim.signals import Array, Reading, Scalar, Signal
from cosim.symbolic import (
    angles_from_rotation,
    column,
    constant,
    entries,
    quaternion_from_angles,
    rotation_from_quaternion,
)

ERASED = Signal("erased", "1", "diagnostic")
_AXLE = (0.0, 1.0, 0.0)
_SIDES = {"left_wheel": 1, "right_wheel": -1}
_SPEEDS = ("speed", "side_speed", "lift_speed")
_RATES = ("roll_rate", "pitch_rate", "turn_rate")
_PEELED = math.radians(10)
# The body's length, width and depth, of which only the proportions count.
_BOX = (14.0, 12.0, 3.0)


class Wallbot(Robot):
    Parameters = WallbotParameters
    parameters: WallbotParameters
    signals = (
        *(Signal(axis, "m") for axis in "xyz"),  # of the middle of the eraser's face
        Signal("heading", "rad", wraps=True),
        Signal("pitch", "rad"),
        Signal("roll", "rad"),
        *(Signal(wheel, "rad") for wheel in _SIDES),  # on the body, as an encoder reads it
        *(Signal(name, "m/s") for name in _SPEEDS),  # of the axle's middle, in the body's axes
        *(Signal(name, "rad/s") for name in _RATES),  # in the body's axes
        *(Signal(f"{wheel}_rate", "rad/s") for wheel in _SIDES),
        *(Signal(f"com_{axis}", "m") for axis in "xyz"),
    )
    settable = ("x", "y", "heading", "speed", "turn_rate", *_SIDES)
    featured = ("heading", "speed", "turn_rate", "side_speed")
    derived_signals = (ERASED,)

    def __init__(self, parameters: WallbotParameters | None = None) -> None:
        super().__init__(parameters)
        p = self.parameters
        self.upright = (
            Upright("pitch", -_PEELED, _PEELED, "it peeled off the board"),
            Upright("roll", -_PEELED, _PEELED, "it peeled off the board"),
            Upright(
                "com_x", -p.board_width / 2, p.board_width / 2, "it went over the board's edge"
            ),
            Upright(
                "com_y", -p.board_height / 2, p.board_height / 2, "it went over the board's edge"
            ),
            Upright("com_z", 0.0, p.com_height + p.wheel_radius, "it came off the board"),
        )

    def build(self) -> Mechanism:
        p = self.parameters
        r, board = p.wheel_radius, (p.board_width, p.board_height)
        spin, ball = p.wheel_inertia, r / 5
        disc = Inertia.diagonal(p.wheel_mass, (spin / 2, spin, spin / 2))
        tip = Shape(Sphere(ball), Pose((0.0, 0.0, ball)))
        return Mechanism(
            name="wallbot",
            world=World("wall", board=board),
            links=(
                Link("body", Inertia() if self.from_cad else _body_inertia(p)),
                *(
                    Link(wheel, disc, collisions=(Shape(Sphere(r)),), friction=p.wheel_friction)
                    for wheel in _SIDES
                ),
                Link("eraser", collisions=(tip,), friction=0.0),
            ),
            joints=(
                *(
                    Joint(wheel, "revolute", "body", wheel, Pose((0, side * p.track / 2, 0)), _AXLE)
                    for wheel, side in _SIDES.items()
                ),
                Joint("eraser", "fixed", "body", "eraser", Pose((p.eraser_offset, 0.0, -r))),
            ),
            wheels=tuple(Wheel(wheel, r, r, _AXLE) for wheel in _SIDES),
            skids=(Skid("eraser", tip.pose.position, ball),),
            actuators=tuple(Motor(name=wheel, limit=p.torque_limit) for wheel in _SIDES),
            forces=(
                Magnet(
                    link="body",
                    point=(p.magnet_offset, 0.0, -r),
                    force=p.magnet_force,
                    reach=p.magnet_reach,
                    width=p.magnet_width,
                    board=board,
                ),
                EraserDrag(
                    link="eraser", damping=p.eraser_damping, width=p.eraser_width, board=board
                ),
                *(
                    MotorFade(
                        link=link,
                        axis=axis,
                        joint=wheel,
                        torque=p.torque_limit,
                        top_rate=p.top_wheel_rate,
                    )
                    for wheel in _SIDES
                    for link, axis in ((wheel, _AXLE), ("body", (0.0, -1.0, 0.0)))
                ),
            ),
        )

    @classmethod
    def measure_cad(cls, export: Export) -> CadBody:
        return cad.measure(export, cls().mechanism)

    def visuals(self) -> Mapping[str, tuple[Shape, ...]]:
        # Imported late: trimesh is slow to load, and only pictures need it.
        from cosim.models.wallbot.looks import visuals

        return visuals(self.parameters)

    def decor(self) -> tuple[Ink, ...]:
        p = self.parameters
        return (
            Ink((p.ink_x, p.ink_y), (p.ink_width, p.ink_height), "eraser", p.eraser_width, FELT),
        )

    def measure(self, motion: Motion) -> Mapping[str, Scalar]:
        p, body = self.parameters, motion.link("body")
        com = body.point((p.com_offset, 0.0, p.com_height - p.wheel_radius))
        groups = {
            ("x", "y", "z"): entries(motion.link("eraser").position),
            ("heading", "pitch", "roll"): angles_from_rotation("zyx", body.rotation),
            _SPEEDS: entries(body.rotation.T @ body.velocity),
            _RATES: entries(body.rotation.T @ body.angular_velocity),
            ("com_x", "com_y", "com_z"): entries(com),
        }
        return {
            **{
                n: v for names, values in groups.items() for n, v in zip(names, values, strict=True)
            },
            **motion.joints,
            **{f"{name}_rate": rate for name, rate in motion.rates.items()},
        }

    def configure(self, y: Reading | Mapping[str, Scalar]) -> State:
        quaternion = quaternion_from_angles("zyx", [y["heading"], y["pitch"], y["roll"]])
        rotation = rotation_from_quaternion(quaternion)
        eraser = constant(self.mechanism.joint("eraser").origin.position)
        return State(
            position=column(y[axis] for axis in "xyz") - rotation @ eraser,
            quaternion=quaternion,
            velocity=rotation @ column(y[name] for name in _SPEEDS),
            angular_velocity=rotation @ column(y[name] for name in _RATES),
            joints={wheel: y[wheel] for wheel in _SIDES},
            rates={wheel: y[f"{wheel}_rate"] for wheel in _SIDES},
        )

    def place(self, initial: Mapping[str, float]) -> State:
        p = self.parameters
        y = {signal.name: 0.0 for signal in self.signals} | dict(initial)
        eraser = Pose.from_rpy((y["x"], y["y"], 0.0), (0.0, 0.0, y["heading"]))
        contacts = {"eraser": eraser.position}
        for wheel, side in _SIDES.items():
            left = side * p.track / 2
            y[f"{wheel}_rate"] = (y["speed"] - left * y["turn_rate"]) / p.wheel_radius
            contacts[wheel] = eraser.point((-p.eraser_offset, left, 0.0))
        for name, (across, up, _) in contacts.items():
            if _off_board(p, across, up):
                raise InputError(
                    f"the {name.replace('_', ' ')} starts at ({across:.4g}, {up:.4g}) m, "
                    f"{_beyond_board(p)}. Change x or y, or enlarge the board."
                )
        return self.configure(y)

    def published(self) -> Equations | None:
        if any(map(is_servo, self.mechanism.actuators)):
            return None
        return FiveState(self.parameters)

    def check_task(self, reference: Reference | None) -> None:
        if reference is None or "x" not in reference or "y" not in reference:
            return
        x, y = reference["x"], reference["y"]
        if len(off := np.flatnonzero(_off_board(self.parameters, x, y))):
            raise InputError(
                f"the path reaches ({x[off[0]]:.4g}, {y[off[0]]:.4g}) m and goes "
                f"{_beyond_board(self.parameters)}. Shrink or move the path, or raise "
                "parameters.board_width or parameters.board_height."
            )

    def derived(self, run: Recording) -> Mapping[Signal, Array]:
        return {ERASED: erased_share(self.parameters, run["x"], run["y"], run["z"])}


def _off_board(p: WallbotParameters, x: Scalar, y: Scalar) -> Scalar:
    return (abs(x) > p.board_width / 2) | (abs(y) > p.board_height / 2)


def _beyond_board(p: WallbotParameters) -> str:
    return (
        f"off the board, which ends at x = ±{p.board_width / 2:g} m, y = ±{p.board_height / 2:g} m"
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
