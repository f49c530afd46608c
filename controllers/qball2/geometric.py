"""Tracking on the rotation group, with feed-forward that allows for the rotors' lag."""

import math
from operator import itemgetter
from typing import Annotated

import numpy as np
from scipy.ndimage import gaussian_filter1d

from cosim.base.signals import Array, Reading
from cosim.control.controller import Setup
from cosim.controllers.design import require_positive
from cosim.controllers.qball2.flying import Flying, check_tilt_limit, mix
from cosim.controllers.saturation import clip
from cosim.mechanism.world import GRAVITY
from cosim.models.qball2.parameters import QBallParameters
from cosim.models.qball2.published import POSE, RATES

# [s] A path's acceleration is differentiated three times, so its corners are rounded this much.
_ROUNDING = 0.03
_LEAST_LIFT = 0.2 * GRAVITY  # [m/s²] so that the thrust is always asked to point up
_MOST_TRIM = 0.6 * GRAVITY  # [m/s²] from each integral
_MOST_YAW = 0.1  # of command, since yaw is weak and would use up the thrust that holds attitude


def feedforward(p: QBallParameters, path: Array, period: float) -> Array:
    """For each row of a path: the body's rates, the three differentials and each rotor's lead.

    A rotor whose level is to be ν needs the command ν + ν̇/ω, and ν̇/ω is its lead.
    """

    def rate(values: Array) -> Array:
        return np.asarray(np.gradient(values, period, axis=0))

    smooth = gaussian_filter1d(path[:, 6:], _ROUNDING / period, axis=0, mode="nearest", truncate=6)
    push, heading = smooth[:, :3], smooth[:, 3]
    push[:, 2] = np.maximum(push[:, 2] + GRAVITY, _LEAST_LIFT)
    size = np.linalg.norm(push, axis=1)
    up = push / size[:, None]
    ahead = np.cross(np.column_stack([-np.sin(heading), np.cos(heading), 0 * heading]), up)
    ahead /= np.linalg.norm(ahead, axis=1)[:, None]
    left = np.cross(up, ahead)
    pairs = ((left, up), (up, ahead), (ahead, left))
    spin = np.column_stack([np.sum(rate(a) * b, axis=1) for a, b in pairs])
    inertia = np.array([p.inertia, p.inertia, p.yaw_inertia])
    torque = inertia * rate(spin) + np.cross(spin, inertia * spin)
    tipping = 2 * p.thrust_gain * p.arm_length
    differentials = torque / (tipping, tipping, 4 * p.yaw_gain)
    differentials[:, 2] = np.clip(differentials[:, 2], -_MOST_YAW, _MOST_YAW)
    levels = np.column_stack([p.hover_command * size / GRAVITY, differentials])
    lead = rate(levels) @ np.array([mix(*unit) for unit in np.eye(4)]) / p.rotor_bandwidth
    return np.hstack([spin, differentials, lead])


class Geometric(Flying):
    """Points the thrust where the path needs it, at any attitude.

    Near hover, the six poles of each horizontal axis (integral, position, speed, tilt, tilt rate
    and rotor) are all at −`bandwidth`.
    """

    def __init__(
        self,
        setup: Setup,
        bandwidth: Annotated[float, "rad/s", "position loop's bandwidth"] = 6.0,
        tilt_limit: Annotated[float, "rad", "most tilt to ask for"] = math.radians(40),
    ) -> None:
        require_positive(bandwidth=bandwidth)
        check_tilt_limit(tilt_limit)
        super().__init__(setup)
        p, b, slow = self.p, bandwidth, bandwidth / 3
        self._table = np.hstack([self.path, feedforward(p, self.path, setup.period)])
        self._slope = math.tan(tilt_limit)
        # From matching the coefficients of (s + b)⁶, and for heading those of (s + b/3)³.
        self._position = (0.3 * b**2, 0.75 * b, 0.05 * b**3 * setup.period)
        tipping = p.inertia / (2 * p.thrust_gain * p.arm_length)
        self._tilt = (tipping * 10 / 3 * b**2, tipping * 2.5 * b)
        turning = p.yaw_inertia / (4 * p.yaw_gain)
        self._yaw = (turning * 3 * slow**2, turning * 3 * slow, turning * slow**3 * setup.period)
        self._quickening = math.expm1(-6 * b * setup.period) / math.expm1(
            -p.rotor_bandwidth * setup.period
        )
        self._per_acceleration = p.hover_command / GRAVITY
        self._most_lift = 0.9 / self._per_acceleration
        self._state = itemgetter(*map(setup.start.keys().index, POSE + RATES))

    def forget(self) -> None:
        self._trim = (0.0, 0.0, 0.0)
        self._yaw_trim = 0.0

    def fly(self, tick: int, y: Reading) -> list[float]:
        # Plain floats throughout: NumPy takes several times as long on vectors of three.
        row = self._table[tick].tolist()
        x_ref, y_ref, z_ref, vx, vy, vz, ax, ay, az, aim, wx, wy, wz, ux, uy, uz = row[:16]
        px, py, pz, roll, pitch, heading, sx, sy, sz, rx, ry, rz = self._state(y[:])
        kp, kd, ki = self._position
        ex, ey, ez = x_ref - px, y_ref - py, z_ref - pz
        tx, ty, tz = self._trim
        fx = ax + kp * ex + kd * (vx - sx) + tx
        fy = ay + kp * ey + kd * (vy - sy) + ty
        fz = az + kp * ez + kd * (vz - sz) + tz + GRAVITY
        if _LEAST_LIFT <= fz <= self._most_lift:
            tz = clip(tz + ki * ez, _MOST_TRIM)
        else:
            fz = min(max(fz, _LEAST_LIFT), self._most_lift)
        sideways, most = math.hypot(fx, fy), self._slope * fz
        if sideways > most:
            fx, fy = fx * most / sideways, fy * most / sideways
        else:
            tx, ty = clip(tx + ki * ex, _MOST_TRIM), clip(ty + ki * ey, _MOST_TRIM)
        self._trim = tx, ty, tz

        # Turn the wanted thrust into the body's axes: by heading, then pitch, then roll.
        sin, cos = math.sin(heading), math.cos(heading)
        fx, fy = cos * fx + sin * fy, cos * fy - sin * fx
        sin, cos = math.sin(pitch), math.cos(pitch)
        fx, fz = cos * fx - sin * fz, sin * fx + cos * fz
        sin, cos = math.sin(roll), math.cos(roll)
        fy, fz = cos * fy + sin * fz, cos * fz - sin * fy
        # The attitude error is the shortest turn from the rotors' axis to that thrust.
        across = math.hypot(fx, fy)
        scale = math.atan2(across, fz) / across if across else 0.0

        kp, kd = self._tilt
        ux = ux - kp * scale * fy + kd * (wx - rx)
        uy = uy + kp * scale * fx + kd * (wy - ry)
        kp, kd, ki = self._yaw
        turn = math.remainder(aim - heading, math.tau)
        uz = uz + kp * turn + kd * (wz - rz) + self._yaw_trim
        if -_MOST_YAW < uz < _MOST_YAW:
            self._yaw_trim += ki * turn
        else:
            uz = clip(uz, _MOST_YAW)
        lift = (_LEAST_LIFT if fz < _LEAST_LIFT else fz) * self._per_acceleration
        a, b, c, d = mix(lift, ux, uy, uz)
        gain, (front, back, left, right) = self._quickening, self.levels
        return [
            front + gain * (a - front) + row[16],
            back + gain * (b - back) + row[17],
            left + gain * (c - left) + row[18],
            right + gain * (d - right) + row[19],
        ]
