"""The QBall 2's measurements, start and tasks.

Its attitude is heading about z, then pitch about y (positive nose down), then roll about x
(positive to the right).
"""

from collections.abc import Mapping

import numpy as np

from cosim.base.errors import InputError
from cosim.base.signals import Reading, Scalar, Signal
from cosim.cad.dimensions import reach
from cosim.cad.matching import LENGTH_ROUNDING, CadBody, Export
from cosim.mechanism.decor import Propeller
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.actuators import Thruster
from cosim.mechanism.kinematics import Motion, State
from cosim.mechanism.pose import Pose
from cosim.mechanism.shapes import Shape
from cosim.mechanism.world import GRAVITY
from cosim.models.qball2 import cad
from cosim.models.qball2.mechanism import assemble
from cosim.models.qball2.parameters import ROTORS, QBallParameters
from cosim.models.qball2.published import POSE, RATES, Decoupled, Linear
from cosim.robot.equations import Equations
from cosim.robot.interface import Robot
from cosim.robot.reference import Reference
from cosim.symbolic.expressions import (
    angles_from_rotation,
    column,
    entries,
    quaternion_from_angles,
    rotation_from_quaternion,
)

_ROUNDING = 1e-9  # [m]


class QBall(Robot):
    Parameters = QBallParameters
    parameters: QBallParameters
    signals = (
        *(Signal(name, "m") for name in "xyz"),
        Signal("roll", "rad", wraps=True),
        Signal("pitch", "rad"),
        Signal("heading", "rad", wraps=True),
        *(Signal(name, "m/s") for name in RATES[:3]),  # in world axes
        *(Signal(name, "rad/s") for name in RATES[3:]),  # in its own axes, as a gyroscope reads
    )
    settable = (*POSE, *RATES)
    featured = ("z", "roll", "pitch", "x", "y", "heading")

    def build(self) -> Mechanism:
        return assemble(self.parameters, self.from_cad)

    @classmethod
    def measure_cad(cls, export: Export) -> CadBody:
        return cad.measure(export, cls().mechanism)

    def visuals(self) -> Mapping[str, tuple[Shape, ...]]:
        # Imported late: trimesh is slow to load, and only pictures need it.
        from cosim.models.qball2.looks import visuals

        return visuals(self.parameters)

    def decor(self) -> tuple[Propeller, ...]:
        diameter = self.parameters.propeller_diameter
        return tuple(Propeller(name, diameter, replaces="propellers") for name in ROTORS)

    def measure(self, motion: Motion) -> Mapping[str, Scalar]:
        body = motion.link("body")
        heading, pitch, roll = angles_from_rotation("zyx", body.rotation)
        spin = body.rotation.T @ body.angular_velocity
        values = column([body.position, roll, pitch, heading, body.velocity, spin])
        return dict(zip(self.settable, entries(values), strict=True))

    def configure(self, y: Reading | Mapping[str, Scalar]) -> State:
        attitude = quaternion_from_angles("zyx", [y["heading"], y["pitch"], y["roll"]])
        return State(
            position=column(y[name] for name in "xyz"),
            quaternion=attitude,
            velocity=column(y[name] for name in RATES[:3]),
            angular_velocity=rotation_from_quaternion(attitude) @ column(y[n] for n in RATES[3:]),
        )

    def place(self, initial: Mapping[str, float]) -> State:
        y = dict.fromkeys(self.settable, 0.0) | dict(initial)
        tilted = Pose.from_rpy(rpy=(y["roll"], y["pitch"], 0.0))
        touching = reach(self.mechanism.link("body").collisions, -tilted.rotation[2])
        if initial.get("z", touching) < touching - _ROUNDING:
            raise InputError(
                f"z is the height of the mass centre, and under {touching:.4g} m the cage is in "
                "the floor. Raise z, or leave it out to start on the floor."
            )
        return self.configure(y | {"z": initial.get("z", touching)})

    def check_task(self, reference: Reference | None) -> None:
        if reference is None or "z" not in reference:
            return
        p = self.parameters
        limits = [
            a.force * a.bounds[1] for a in self.mechanism.actuators if isinstance(a, Thruster)
        ]
        # Level flight takes the same from every rotor.
        thrust = len(limits) * min(limits)
        weight, lowest = p.total_mass * GRAVITY, reference["z"].min()
        if weight >= thrust:
            raise InputError(
                f"the QBall weighs {weight:.4g} N and its rotors give at most {thrust:.4g} N, so "
                "it cannot fly. Lower mass or payload_mass, or raise thrust_gain or the "
                "rotors' limit."
            )
        # A compliant cage stands lower, and a path may begin and end there.
        floor = reference["z"][0] if self.mechanism.compliant else p.standing_height
        if lowest < min(floor, p.standing_height) - LENGTH_ROUNDING:
            raise InputError(
                f"the path goes down to z = {lowest:.4g} m, but the QBall's centre is at "
                f"{p.standing_height:.4g} m when it stands on the floor. Raise the path."
            )
        if all(name in reference for name in ("ax", "ay", "az")):
            up = reference["az"] + GRAVITY
            needed = p.total_mass * np.hypot(np.hypot(reference["ax"], reference["ay"]), up).max()
            if needed > thrust:
                raise InputError(
                    f"the path needs {needed:.4g} N of thrust and the rotors give at most "
                    f"{thrust:.4g} N. Slow the path, or lighten the QBall."
                )
            if up.min() < 0:
                raise InputError("the path drops faster than free fall. Slow its descent.")

    def published(self) -> Equations:
        return Decoupled(self.parameters)

    def linear(self, start: Reading) -> Equations:
        return Linear(self.parameters)
