"""The Gyrobot's measurements and start.

The frame's attitude is heading about z, then lean about x (positive to the right), then swing
about the axle. Tilt turns the same way as lean.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, Self

import casadi as ca

from cosim.base.signals import Reading, Scalar, Signal
from cosim.cad.matching import CadBody, Export
from cosim.mechanism.description import Mechanism
from cosim.mechanism.kinematics import Motion, State
from cosim.mechanism.shapes import Shape
from cosim.models.gyrobot import cad
from cosim.models.gyrobot.mechanism import assemble
from cosim.models.gyrobot.parameters import GyrobotParameters
from cosim.models.gyrobot.published import Linear, TiltRateInput, TiltTorqueInput
from cosim.robot.equations import Equations
from cosim.robot.interface import Robot, Upright
from cosim.symbolic.expressions import (
    angles_from_rotation,
    column,
    quaternion_from_angles,
    rotation_about,
)

_UP = (0.0, 0.0, 1.0)
_JOINTS = ("drive", "tilt", "flywheel")
_SHELL_TOUCHES = math.radians(45)


class Gyrobot(Robot):
    Parameters = GyrobotParameters
    parameters: GyrobotParameters
    signals = (
        Signal("x", "m"),  # of the wheel's centre
        Signal("y", "m"),
        Signal("heading", "rad", wraps=True),
        Signal("lean", "rad"),
        Signal("swing", "rad", wraps=True),
        Signal("tilt", "rad"),
        Signal("drive", "rad"),  # the wheel on the frame, as the drive's encoder reads it
        Signal("flywheel", "rad"),
        Signal("turn_rate", "rad/s"),
        Signal("lean_rate", "rad/s"),
        Signal("spin_rate", "rad/s"),  # the wheel's own: drive_rate + swing_rate
        Signal("swing_rate", "rad/s"),
        Signal("tilt_rate", "rad/s"),
        Signal("drive_rate", "rad/s"),
        Signal("flywheel_rate", "rad/s"),
        Signal("z", "m"),
        Signal("speed", "m/s"),  # of the centre, along the heading
        Signal("side_speed", "m/s"),
        Signal("z_rate", "m/s"),
    )
    settable: tuple[str, ...] = (
        *("x", "y", "heading", "lean", "swing", "tilt", "drive", "flywheel"),
        *("speed", "turn_rate", "lean_rate", "swing_rate", "tilt_rate"),
    )
    featured = ("lean", "tilt", "turn_rate", "speed", "swing", "heading")
    upright = (Upright("lean", -_SHELL_TOUCHES, _SHELL_TOUCHES, "the shell touched the ground"),)

    @property
    def _flywheel_is_held(self) -> bool:
        """It is, unless the scenario gives it a motor."""
        return self.mechanism.joint("flywheel").held_rate is not None

    def replaced(self, **attributes: Any) -> Self:
        other = super().replaced(**attributes)
        if not other._flywheel_is_held and "flywheel_rate" not in other.settable:
            other.settable = (*other.settable, "flywheel_rate")
        return other

    def build(self) -> Mechanism:
        return assemble(self.parameters, self.from_cad)

    @classmethod
    def measure_cad(cls, export: Export) -> CadBody:
        return cad.measure(export, cls().mechanism)

    def visuals(self) -> Mapping[str, tuple[Shape, ...]]:
        # Imported late: trimesh is slow to load, and only pictures need it.
        from cosim.models.gyrobot.looks import visuals

        return visuals(self.parameters)

    def measure(self, motion: Motion) -> Mapping[str, Scalar]:
        frame = motion.link("frame")
        heading, lean, swing = angles_from_rotation("zxy", frame.rotation)
        back = rotation_about(_UP, heading).T
        velocity, spin = back @ frame.velocity, back @ frame.angular_velocity
        swing_rate = spin[1] / ca.cos(lean)
        return {
            "x": frame.position[0],
            "y": frame.position[1],
            "z": frame.position[2],
            "heading": heading,
            "lean": lean,
            "swing": swing,
            "speed": velocity[0],
            "side_speed": velocity[1],
            "z_rate": velocity[2],
            "turn_rate": spin[2] - swing_rate * ca.sin(lean),
            "lean_rate": spin[0],
            "swing_rate": swing_rate,
            "spin_rate": swing_rate + motion.rates["drive"],
            **motion.joints,
            **{f"{name}_rate": rate for name, rate in motion.rates.items()},
        }

    def configure(self, y: Reading | Mapping[str, Scalar]) -> State:
        turn = rotation_about(_UP, y["heading"])
        lean, swing_rate = y["lean"], y["swing_rate"]
        spin = [
            y["lean_rate"],
            swing_rate * ca.cos(lean),
            y["turn_rate"] + swing_rate * ca.sin(lean),
        ]
        return State(
            position=column([y["x"], y["y"], y["z"]]),
            quaternion=quaternion_from_angles("zxy", [y["heading"], lean, y["swing"]]),
            velocity=turn @ column([y["speed"], y["side_speed"], y["z_rate"]]),
            angular_velocity=turn @ column(spin),
            joints={name: y[name] for name in _JOINTS},
            rates={name: y[f"{name}_rate"] for name in _JOINTS},
        )

    def place(self, initial: Mapping[str, float]) -> State:
        p = self.parameters
        y = dict.fromkeys(self.settable, 0.0) | dict(initial)
        core, crown = p.wheel_radius - p.crown_radius, p.crown_radius
        sin, cos = math.sin(y["lean"]), math.cos(y["lean"])
        y["z"] = core * cos + crown
        y["side_speed"], y["z_rate"] = -y["z"] * y["lean_rate"], -core * sin * y["lean_rate"]
        spin_rate = (y["speed"] - core * sin * y["turn_rate"]) / (core + crown * cos)
        y["drive_rate"] = spin_rate - y["swing_rate"]
        y["flywheel_rate"] = initial.get("flywheel_rate", p.flywheel_speed)
        return self.configure(y)

    def published(self) -> Equations | None:
        forms: dict[tuple[str, ...], Callable[[GyrobotParameters], Equations]] = {
            ("drive_torque", "tilt_rate_command"): TiltRateInput,
            ("drive_torque", "tilt_torque"): TiltTorqueInput,
        }
        form = forms.get(tuple(signal.name for signal in self.inputs))
        # The source's flywheel never changes its speed.
        return form(self.parameters) if form and self._flywheel_is_held else None

    def linear(self, start: Reading) -> Equations | None:
        if isinstance(self.published(), TiltRateInput):
            return Linear(self.parameters, start.spin_rate)
        return None
