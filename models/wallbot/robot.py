"""The wall robot's measurements, start and tasks.

Its attitude is heading about z (zero along the board's x, 90° nose up), then pitch, then roll.
"""

import math
from collections.abc import Mapping

import numpy as np

from cosim.analysis.sweeping import Specks
from cosim.base.errors import InputError
from cosim.base.recording import Recording
from cosim.base.signals import Array, Reading, Scalar, Signal
from cosim.cad.matching import CadBody, Export
from cosim.mechanism.decor import Ink
from cosim.mechanism.description import Mechanism
from cosim.mechanism.kinematics import Motion, State
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Shape
from cosim.models.wallbot import cad
from cosim.models.wallbot.forces import FELT
from cosim.models.wallbot.mechanism import SIDES, assemble
from cosim.models.wallbot.parameters import WallbotParameters
from cosim.models.wallbot.published import FiveState
from cosim.robot.equations import Equations
from cosim.robot.interface import Robot, Upright
from cosim.robot.reference import Reference
from cosim.symbolic.expressions import (
    angles_from_rotation,
    column,
    constant,
    entries,
    quaternion_from_angles,
    rotation_from_quaternion,
)

ERASED = Signal("erased", "1", "diagnostic")
_SPEEDS = ("speed", "side_speed", "lift_speed")
_RATES = ("roll_rate", "pitch_rate", "turn_rate")
_PEELED = math.radians(10)


class Wallbot(Robot):
    Parameters = WallbotParameters
    parameters: WallbotParameters
    signals = (
        *(Signal(axis, "m") for axis in "xyz"),  # of the middle of the eraser's face
        Signal("heading", "rad", wraps=True),
        Signal("pitch", "rad"),
        Signal("roll", "rad"),
        *(Signal(wheel, "rad") for wheel in SIDES),  # on the body, as an encoder reads it
        *(Signal(name, "m/s") for name in _SPEEDS),  # of the axle's middle, in the body's axes
        *(Signal(name, "rad/s") for name in _RATES),  # in the body's axes
        *(Signal(f"{wheel}_rate", "rad/s") for wheel in SIDES),
        *(Signal(f"com_{axis}", "m") for axis in "xyz"),
    )
    settable = ("x", "y", "heading", "speed", "turn_rate", *SIDES)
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
        return assemble(self.parameters, self.from_cad)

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
            joints={wheel: y[wheel] for wheel in SIDES},
            rates={wheel: y[f"{wheel}_rate"] for wheel in SIDES},
        )

    def place(self, initial: Mapping[str, float]) -> State:
        p = self.parameters
        y = {signal.name: 0.0 for signal in self.signals} | dict(initial)
        eraser = Pose.from_rpy((y["x"], y["y"], 0.0), (0.0, 0.0, y["heading"]))
        contacts = {"eraser": eraser.position}
        for wheel, side in SIDES.items():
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

    @property
    def takes_torques(self) -> bool:
        return {f"{wheel}_torque" for wheel in SIDES} <= {signal.name for signal in self.inputs}

    def published(self) -> Equations | None:
        if not self.takes_torques:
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
        if any(ink.signal == ERASED.name for ink in self.sweeps):
            return {}
        (ink,) = self.decor()
        specks = Specks(ink)
        specks.sweep(ink, run.t, np.column_stack([run[axis] for axis in "xyz"]))
        return {ERASED: specks.share(run.t)}


def _off_board(p: WallbotParameters, x: Scalar, y: Scalar) -> Scalar:
    return (abs(x) > p.board_width / 2) | (abs(y) > p.board_height / 2)


def _beyond_board(p: WallbotParameters) -> str:
    return (
        f"off the board, which ends at x = ±{p.board_width / 2:g} m, y = ±{p.board_height / 2:g} m"
    )
