"""The Gyrobot's two inner loops: tilt holds the lean, and the drive holds the speed."""

import math
from collections.abc import Sequence

import numpy as np

from cosim.base.errors import InputError
from cosim.base.gains import Gains
from cosim.base.signals import Array, Reading
from cosim.base.similarity import similar
from cosim.control.controller import Setup
from cosim.controllers.design import (
    discretise,
    lqr,
    ramp_feedforward,
    require_positive,
    spectral_radius,
)
from cosim.controllers.gyrobot.options import (
    DriveLaw,
    LeanLaw,
    ModelName,
)
from cosim.models.gyrobot.parameters import GyrobotParameters
from cosim.plants.analytic.linearisation import LinearModel

INPUTS = ("drive_torque", "tilt_rate_command")
SIDEWAYS = ("lean", "lean_rate", "turn_rate", "tilt_rate")
FORWARD = ("swing", "swing_rate", "spin_rate", "drive_level")
# At full size, errors of these sizes cost an LQR the same. The lean's follows from the bandwidth.
_SCALES = {
    "lean_rate": (2.0, "rad/s"),
    "turn_rate": (0.5, "rad/s"),
    "tilt_rate": (math.inf, "rad/s"),
    "tilt_rate_command": (0.5, "rad/s"),
    "swing": (0.3, "rad"),
    "swing_rate": (2.0, "rad/s"),
    "spin_rate": (3.0, "rad/s"),
    "drive_level": (math.inf, "N m"),
    "drive_torque": (1.0, "N m"),
}


def _scales(setup: Setup) -> dict[str, float]:
    size = setup.robot.parameters.scale
    return {name: similar(value, unit, size) for name, (value, unit) in _SCALES.items()}


def parameters_of(setup: Setup) -> GyrobotParameters:
    """Return the robot's parameters, having checked that these laws can drive it."""
    p = setup.robot.parameters
    if not isinstance(p, GyrobotParameters):
        raise InputError('this controller is for robot = "gyrobot".')
    if tuple(signal.name for signal in setup.robot.inputs) != INPUTS:
        raise InputError(
            'this controller needs the drive in mode "torque" and the tilt in mode "rate".'
        )
    if p.flywheel_speed == 0:
        raise InputError("tilting a flywheel at rest cannot steer. Raise flywheel_speed.")
    return p


def linearised(
    setup: Setup, model: ModelName, speed: float, turn_rate: float = 0.0, tilt: float = 0.0
) -> LinearModel:
    """The model about a steady turn. Its tilt creeps, to make up for yaw friction."""
    design = setup.model(model)
    moving = [name for name in SIDEWAYS + FORWARD if name in setup.start.keys()]  # noqa: SIM118
    level = dict(setup.start) | dict.fromkeys(moving, 0.0)
    near = setup.robot.reading(list(level.values()))
    point = design.trim(near, {"speed": speed, "turn_rate": turn_rate, "tilt": tilt}, moving)
    return design.linearize(point, prefer=moving)


def optimal_gains(
    setup: Setup,
    linear: LinearModel,
    states: Sequence[str],
    inputs: Sequence[str],
    lean_scale: float = math.inf,
) -> Array:
    """LQR gains, with a column of zeros for each of `states` that the model lacks."""
    scales = _scales(setup) | {"lean": lean_scale}
    present = [name for name in states if name in linear.states]
    a, b = linear.block(present, inputs)
    gains = np.zeros((len(inputs), len(states)))
    gains[:, [states.index(name) for name in present]] = lqr(
        a, b, setup.period, [scales[name] for name in present], [scales[name] for name in inputs]
    )
    return gains


def named_gains(setup: Setup, matrix: Array, note: str) -> Gains:
    """From a row for each of INPUTS, and a column for each of SIDEWAYS and then FORWARD."""
    known = {signal.name: signal for signal in setup.robot.measurements}
    present = {name: i for i, name in enumerate(SIDEWAYS + FORWARD) if name in known}
    signals = [known[name] for name in present]
    return Gains.of(setup.robot.inputs, signals, matrix[:, list(present.values())], note)


class Steering:
    """The lean and tilt that a linear model needs per unit of turn rate."""

    def __init__(self, linear: LinearModel) -> None:
        self.states = [name for name in SIDEWAYS if name in linear.states]
        self.a, self.b = linear.block(self.states, INPUTS[1:])
        steady, ramp = ramp_feedforward(self.a, self.b, self.states.index("turn_rate"))
        self.lean, self.tilt = float(steady[0]), float(ramp[-1])
        self.creep = float(steady[-1])  # the tilt rate that makes up for yaw friction

    def lean_scale(self, setup: Setup, bandwidth: float) -> float:
        """The LQR scale that puts the lean's slow pole near `bandwidth`."""
        return abs(self.lean / self.tilt) * _scales(setup)["tilt_rate_command"] / bandwidth

    def tightest_turn(self, tilt: float) -> float:
        return tilt / abs(self.tilt)


def _pd_gains(steering: Steering, period: float, bandwidth: float) -> list[float]:
    """The proportional gain sets the slow pole. The derivative gain is the best of a scan."""
    a, b = discretise(steering.a, steering.b, period)
    tilt_per_lean = steering.tilt / steering.lean
    candidates = [
        [tilt_per_lean * bandwidth * (1 - share), -tilt_per_lean * share, 0.0, 0.0]
        for share in np.linspace(-0.9, 0.9, 73).tolist()
    ]
    poles = [np.linalg.eigvals(a - b * gains[: len(a)]) for gains in candidates]
    # The slow pole is much the same for all, so judge them by how the oscillation decays.
    decays = [max(abs(p[p.imag != 0]), default=0.0) if max(abs(p)) < 1 else 1.0 for p in poles]
    best = candidates[int(np.argmin(decays))]
    if not spectral_radius(a - b * best[: len(a)]) < 1:
        raise InputError("no PD gains hold the lean at this bandwidth. Lower it, or use LQR.")
    return best


class LeanLoop:
    """Commands the tilt rate, from errors in lean, lean rate, turn rate and tilt rate."""

    def __init__(self, setup: Setup, linear: LinearModel, law: LeanLaw, bandwidth: float) -> None:
        require_positive(bandwidth=bandwidth)
        self.steering = steering = Steering(linear)
        if law == "pd":
            self.gains = _pd_gains(steering, setup.period, bandwidth)
        else:
            scale = steering.lean_scale(setup, bandwidth)
            self.gains = optimal_gains(setup, linear, SIDEWAYS, INPUTS[1:], scale)[0].tolist()

    def follow(
        self, y: Reading, lean: float, lean_rate: float, turn_rate: float, tilt_rate: float
    ) -> float:
        k1, k2, k3, k4 = self.gains
        command: float = (
            tilt_rate
            + k1 * (lean - y.lean)
            + k2 * (lean_rate - y.lean_rate)
            + k3 * (turn_rate - y.turn_rate)
            + k4 * (tilt_rate - y.tilt_rate)
        )
        return command

    def turn(self, y: Reading, rate: float, acceleration: float) -> float:
        """Follow a turn rate, by the linear model's lean and tilt."""
        s = self.steering
        tilt_rate = s.creep * rate + s.tilt * acceleration
        return self.follow(y, s.lean * rate, s.lean * acceleration, rate, tilt_rate)


class DriveLoop:
    """Commands the drive torque, on top of the torque that `exact` needs against friction.

    "lqr" also damps the frame's swing. "spin" and "encoder" are proportional loops of `gain`, on
    the wheel's own spin rate and on its rate relative to the frame.
    """

    def __init__(self, setup: Setup, exact: LinearModel, law: DriveLaw, gain: float) -> None:
        require_positive(drive_gain=gain)
        if law == "lqr":
            self.gains = optimal_gains(setup, exact, FORWARD, INPUTS[:1])[0].tolist()
        else:
            self.gains = [0.0, -gain if law == "encoder" else 0.0, gain, 0.0]
        self._swing = exact.point.measurements.swing
        self._torque = exact.point.inputs.drive_torque

    def follow(self, y: Reading, spin_rate: float) -> float:
        k1, k2, k3, k4 = self.gains
        torque: float = (
            self._torque
            + k1 * (self._swing - y.swing)
            - k2 * y.swing_rate
            + k3 * (spin_rate - y.spin_rate)
        )
        return torque + k4 * (self._torque - y.drive_level) if k4 else torque


def loop_gains(setup: Setup, lean: LeanLoop, drive: DriveLoop, note: str = "") -> Gains:
    matrix = np.array([[0.0] * len(SIDEWAYS) + drive.gains, lean.gains + [0.0] * len(FORWARD)])
    return named_gains(setup, matrix, note)
