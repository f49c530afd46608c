"""The Gyrobot's published models. They take `hang` as zero and the frame as never swinging."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import casadi as ca

from cosim.base.signals import Reading, Scalar
from cosim.mechanism.world import GRAVITY
from cosim.models.gyrobot.parameters import GyrobotParameters
from cosim.robot.equations import Equations

_POSE = ("x", "y", "heading", "lean", "tilt", "drive", "flywheel")
_RATES = ("turn_rate", "lean_rate", "spin_rate")


class _Terms(NamedTuple):
    """M q̈ = F + (0, 0, u1, u2) for q = (α, β, γ, βa); M24 and M44 are If."""

    m11: Scalar
    m13: Scalar
    m22: Scalar
    m33: Scalar
    f1: Scalar
    f2: Scalar
    f3: Scalar
    f4: Scalar


def _terms(p: GyrobotParameters, x: Reading, tilt_rate: Scalar) -> _Terms:
    # The source's β is 90° when upright and grows to the left, and its βa turns the same way.
    # So our lean is 90° − β and our tilt is −βa; heading α and spin γ are ours.
    beta, phi = math.pi / 2 - x.lean, math.pi / 2 - x.lean - x.tilt
    d_alpha, d_beta, d_gamma = x.turn_rate, -x.lean_rate, x.spin_rate
    d_phi = d_beta - tilt_rate
    iw, jf, h = p.wheel_inertia, p.flywheel_inertia, p.flywheel_momentum
    tipping = iw + p.mass * p.wheel_radius**2
    rolling = iw + tipping
    sin, cos = ca.sin(beta), ca.cos(beta)
    f4 = -jf * ca.cos(phi) * ca.sin(phi) * d_alpha**2 - h * ca.sin(phi) * d_alpha
    return _Terms(
        m11=jf + iw + tipping * cos**2 + jf * ca.cos(phi) ** 2,
        m13=rolling * cos,
        m22=jf + tipping,
        m33=rolling,
        f1=tipping * ca.sin(2 * beta) * d_alpha * d_beta
        + jf * ca.sin(2 * phi) * d_alpha * d_phi
        + 2 * iw * sin * d_beta * d_gamma
        + h * ca.sin(phi) * d_phi
        - p.yaw_friction * d_alpha,
        f2=-p.mass * GRAVITY * p.wheel_radius * cos
        - tipping * cos * sin * d_alpha**2
        - rolling * sin * d_alpha * d_gamma
        + f4,
        f3=2 * tipping * sin * d_alpha * d_beta - p.rolling_friction * d_gamma,
        f4=f4,
    )


def _turn_and_spin(terms: _Terms, drive_torque: Scalar) -> tuple[Scalar, Scalar]:
    f1, f3 = terms.f1, terms.f3 + drive_torque
    determinant = terms.m11 * terms.m33 - terms.m13**2
    turn = (terms.m33 * f1 - terms.m13 * f3) / determinant
    return turn, (terms.m11 * f3 - terms.m13 * f1) / determinant


class _RollingDisc(Equations):
    """The kinematics that the three models share."""

    def __init__(self, parameters: GyrobotParameters) -> None:
        self.p = parameters

    def tilt_rate(self, x: Reading, u: Reading) -> Scalar:
        return u.tilt_rate_command

    def outputs(self, x: Reading, u: Reading) -> Mapping[str, Scalar]:
        radius, sin, cos = self.p.wheel_radius, ca.sin(x.lean), ca.cos(x.lean)
        return {
            "z": radius * cos,
            "speed": radius * (x.spin_rate + x.turn_rate * sin),
            "side_speed": -radius * x.lean_rate * cos,
            "z_rate": -radius * x.lean_rate * sin,
            "swing": 0.0,
            "swing_rate": 0.0,
            "tilt_rate": self.tilt_rate(x, u),
            "drive_rate": x.spin_rate,
            "flywheel_rate": self.p.flywheel_speed,
        }

    def pose_rates(self, x: Reading, u: Reading) -> list[Scalar]:
        y = self.outputs(x, u)
        sin, cos = ca.sin(x.heading), ca.cos(x.heading)
        ahead, left = y["speed"], y["side_speed"]
        travel = [ahead * cos - left * sin, ahead * sin + left * cos]
        return [*travel, x.turn_rate, x.lean_rate, y["tilt_rate"], x.spin_rate, y["flywheel_rate"]]


class TiltTorqueInput(_RollingDisc):
    """The full nonlinear model."""

    states = (*_POSE, *_RATES, "tilt_rate")

    def tilt_rate(self, x: Reading, u: Reading) -> Scalar:
        return x.tilt_rate

    def derivative(self, x: Reading, u: Reading) -> Sequence[Scalar]:
        terms, jf = _terms(self.p, x, x.tilt_rate), self.p.flywheel_inertia
        turn, spin = _turn_and_spin(terms, u.drive_torque)
        gimbal = terms.f4 - u.tilt_torque
        beta = (terms.f2 - gimbal) / (terms.m22 - jf)
        return [*self.pose_rates(x, u), turn, -beta, spin, beta - gimbal / jf]


class TiltRateInput(_RollingDisc):
    """The source's simplification: the gimbal's equation goes, and If φ̈ with it."""

    states = (*_POSE, *_RATES)

    def derivative(self, x: Reading, u: Reading) -> Sequence[Scalar]:
        terms = _terms(self.p, x, u.tilt_rate_command)
        turn, spin = _turn_and_spin(terms, u.drive_torque)
        beta = terms.f2 / (terms.m22 - self.p.flywheel_inertia)
        return [*self.pose_rates(x, u), turn, -beta, spin]


class Linear(_RollingDisc):
    """The linear model, upright at `spin_rate` Ω0, with the nonlinear pose kinematics appended."""

    states = (*_POSE, *_RATES)

    def __init__(self, parameters: GyrobotParameters, spin_rate: float) -> None:
        super().__init__(parameters)
        self.spin_rate = spin_rate

    def derivative(self, x: Reading, u: Reading) -> Sequence[Scalar]:
        p = self.p
        iw, h = p.wheel_inertia, p.flywheel_momentum
        tipping = iw + p.mass * p.wheel_radius**2
        rolling = iw + tipping
        yawing = -(2 * iw * self.spin_rate + h) * x.lean_rate - h * u.tilt_rate_command
        toppling = p.mass * GRAVITY * p.wheel_radius * x.lean
        return [
            *self.pose_rates(x, u),
            (yawing - p.yaw_friction * x.turn_rate) / (p.flywheel_inertia + iw),
            (toppling + (rolling * self.spin_rate + h) * x.turn_rate) / tipping,
            (u.drive_torque - p.rolling_friction * x.spin_rate) / rolling,
        ]
