"""A PID loop on each driven joint of any robot."""

from collections.abc import Mapping
from typing import Annotated

import numpy as np

from cosim.base.errors import InputError, unknown
from cosim.base.section import bounded
from cosim.base.signals import Array, Reading
from cosim.control.controller import Setup, Tunable
from cosim.controllers.joints.drives import Drives, checked_bandwidth
from cosim.controllers.joints.inverse_dynamics import InverseDynamics

_POSES = 25  # along the path, at which the design looks at the inertia
_FASTEST = 0.7  # of the control rate in Hz, as the quickest mode's bandwidth in rad/s
_SLACK = 5.0  # [rad/s] a bandwidth that is too low to choose unasked
_INTEGRAL = 4 / 27  # ki over kp × bandwidth: the most that leaves a lone joint's poles real


class JointPID:
    """Each input is its drive's command for the path's motion, plus a PID term of the error.

    `gains` has a table of kp, ki and kd by joint, in units of its input. The other joints' gains
    are designed for `bandwidth`. `gravity` adds the effort that holds the measured pose.
    """

    def __init__(
        self,
        setup: Setup,
        gains: Mapping[str, Mapping[str, object]] | None = None,
        bandwidth: Annotated[float, "rad/s"] | None = None,
        gravity: bool = False,
    ) -> None:
        self._drives = drives = Drives(setup, "joint-pid")
        stated = _stated({} if gains is None else gains, _units(drives))
        designed = np.array([name not in stated for name in drives.names])
        if bandwidth is not None and not designed.any():
            raise InputError("every joint has its gains, so bandwidth does nothing. Remove it.")
        model, self._period = None, setup.period
        weighed = [drives.names[index] for index in np.flatnonzero(designed * drives.per_effort)]
        if weighed or gravity:
            if setup.robot.mechanism.world.floating:
                remedy = "Remove gravity." if gravity else f"Give [controller.gains.{weighed[0]}]."
                raise InputError(
                    "on a free base, the weight and the inertia that a joint feels depend on what "
                    f"the robot stands on. {remedy}"
                )
            model = InverseDynamics(setup.robot, drives.elements, setup.start)
        self._gravity = model if gravity else None
        self._gains, pole = _design(setup, drives, model, designed, bandwidth)
        self.tunable: Tunable = {
            ("gains", name, key): (value, unit, f"{key} of {name}")
            for name, values in stated.items()
            for (key, unit), value in zip(_units(drives)[name].items(), values, strict=True)
        }
        if designed.any():
            self.tunable["bandwidth",] = (float(pole), "rad/s", "joints' bandwidth")
        for name, values in stated.items():
            self._gains[:, drives.names.index(name)] = values
        kp, ki, kd = map(np.diag, self._gains)
        self.feedback_gains = drives.gains(kp, ki, kd, "Gravity is compensated too." * gravity)
        self.reset()

    def reset(self) -> None:
        self._sum = np.zeros(len(self._drives.names))

    def command(self, t: float, y: Reading) -> Array:
        drives, model, (kp, ki, kd) = self._drives, self._gravity, self._gains
        (position, rate), (now, midway) = drives.read(y), drives.wanted(t)
        error = now[0] - position
        weight = model.holding(model.state(y)) if model else np.zeros(len(error))
        command = drives.command(weight, midway[0], midway[1])
        command += kp * error + ki * self._sum + kd * (now[1] - rate)
        winding_up = drives.saturation(command, position, rate) * error > 0
        self._sum += np.where(winding_up, 0.0, error * self._period)
        return drives.all_inputs(command)


def _units(drives: Drives) -> dict[str, dict[str, str]]:
    """By joint, then by gain."""
    found = {}
    for name, signal, travel in zip(drives.names, drives.inputs, drives.units, strict=True):
        unit = signal.unit
        usual = f"{unit}/{travel}", f"{unit}/{travel}/s", f"{unit} s/{travel}"
        units = {travel: ("1", "1/s", "s"), f"{travel}/s": ("1/s", "1/s^2", "1")}.get(unit, usual)
        found[name] = dict(zip(("kp", "ki", "kd"), units, strict=True))
    return found


def _stated(gains: object, units: Mapping[str, Mapping[str, str]]) -> dict[str, list[float]]:
    """By joint, kp, ki and kd. One that its table leaves out is zero."""
    if not isinstance(gains, Mapping) or not all(isinstance(g, Mapping) for g in gains.values()):
        raise InputError("gains are by joint. Write [controller.gains.JOINT], then kp, ki and kd.")
    found: dict[str, list[float]] = {}
    for joint, table in gains.items():
        if joint not in units:
            raise unknown("driven joint", joint, units)
        for key in table:
            if key not in units[joint]:
                raise unknown("gain", key, units[joint])
        for key, unit in units[joint].items():
            try:
                found.setdefault(joint, []).append(value := bounded(table.get(key, 0.0), unit))
                if value < 0:
                    raise InputError("it pushes the joint away from its path. Give zero or more.")
            except InputError as error:
                raise InputError(f"gains.{joint}.{key}: {error}") from None
    return found


def _design(
    setup: Setup,
    drives: Drives,
    model: InverseDynamics | None,
    designed: Array,
    bandwidth: float | None,
) -> tuple[Array, float]:
    """Rows of kp, ki and kd, and their bandwidth.

    They are critically damped for each joint's greatest inertia on the path.
    """
    inertia, viscous, slowest, quickest = np.zeros(len(designed)), drives.per_rate, 1.0, 1.0
    if model and len(pushed := np.flatnonzero(designed * drives.per_effort)):
        poses = drives.course[np.linspace(0, len(drives.course) - 1, _POSES).astype(int), 0]
        masses = np.array([model.inertia(model.state(setup.start), pose) for pose in poses])
        inertia = masses.diagonal(axis1=1, axis2=2).max(axis=0)
        viscous = viscous + drives.per_effort * model.damping(model.state(setup.start))
        # Coupling makes some modes lighter than the joints that move in them, and some heavier.
        shares = masses[:, pushed][:, :, pushed] / np.sqrt(np.outer(*[inertia[pushed]] * 2))
        modes = np.linalg.eigvalsh(shares)
        slowest, quickest = 1 / modes.max(), 1 / max(modes.min(), 1e-9)
    pole = checked_bandwidth(bandwidth, _FASTEST / quickest / setup.period)
    if bandwidth is None and designed.any() and quickest > 2 and pole < _SLACK:
        raise InputError(
            f"the joints are so coupled that, at this control rate, their loops could only have "
            f"a bandwidth of {pole:.2g} rad/s. Raise controller.rate, give each joint its "
            "armature, or use computed-torque."
        )
    # In units of the input, whose drive may bring a stiffness and a damping of its own.
    damping = drives.per_effort * inertia * pole
    stiffness = pole * np.maximum(damping, viscous - damping)
    stiffness = np.maximum(stiffness, drives.per_position)
    ki = min(_INTEGRAL, slowest / 2) * pole * stiffness * (drives.per_effort > 0)
    kd = np.maximum(2 * damping - viscous, 0)
    return np.array([stiffness - drives.per_position, ki, kd]), pole
