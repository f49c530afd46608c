"""LQR about the operating point, for any robot."""

from collections.abc import Mapping

import numpy as np
from scipy.linalg import null_space

from cosim.base.errors import InputError, unknown
from cosim.base.gains import Gains
from cosim.base.signals import Array, Reading
from cosim.base.units import to_si
from cosim.control.controller import Setup, Tunable
from cosim.control.readings import needed_values
from cosim.controllers.design import discretise, lqr
from cosim.mechanism.effects import slow_states
from cosim.plants.analytic.linearisation import LinearModel
from cosim.plants.analytic.modes import dominant, without_rounding
from cosim.plants.analytic.trim import differences, linear_at, shortcomings, trim
from cosim.robot.interface import Robot

_SCALES = {"m": 0.5, "rad": 0.5, "m/s": 1.0, "rad/s": 5.0}
INDIFFERENT = 1e3  # the scale of wheels' angles and rates, and of actuators' levels
_RESPONSE = 0.1  # [s] in which an input of its default scale moves a state by one scale
_ROUNDING = 1e-12  # of the largest gain
_GROWING = 1e-3  # [1/s]; rounding splits a repeated zero by less


class LQR:
    """Holds any robot at its [trim] point, by LQR on the linearised model.

    `scales` gives, by signal or input, the deviation that costs as much as each other's.
    """

    def __init__(
        self, setup: Setup, scales: Mapping[str, object] | None = None, model: str = "exact"
    ) -> None:
        robot = setup.robot
        if not robot.inputs:
            raise InputError("lqr has no input to use. Add one, such as [actuators.JOINT].")
        if setup.reference:
            raise InputError("lqr holds one operating point and follows no path. Use tracking-lqr.")
        chosen = checked_scales(scales or {}, robot)
        design, request = setup.model(model), setup.trim
        found = trim(design, *((request.near, request.given) if request else (setup.start, ())))
        linear = linear_at(design, found.point)
        if problems := shortcomings(design, found, linear):
            raise InputError(f"lqr cannot be designed, because {problems[0]}")
        self._gains, used = _gains(robot, linear, chosen, setup.period)
        self.tunable = tunable_scales(robot, used)
        self.feedback_gains = Gains.of(robot.inputs, robot.measurements, self._gains)
        sizes = np.abs(self._gains).max(axis=0)
        self._needed = np.flatnonzero(sizes > _ROUNDING * sizes.max()).tolist()
        self._inputs, self._rates = np.asarray(found.point.inputs), np.asarray(found.point.rates)
        start = np.asarray(setup.start)
        self._origin = start - differences(robot, start, np.asarray(found.point.measurements))

    def reset(self) -> None:
        pass

    def command(self, t: float, y: Reading) -> Array:
        error = needed_values(y, self._needed) - self._origin - t * self._rates
        inputs: Array = self._inputs - self._gains @ error
        return inputs


def checked_scales(scales: Mapping[str, object], robot: Robot) -> dict[str, float]:
    if not isinstance(scales, Mapping):
        raise InputError("scales must be a table. Write [controller.scales], then name = size.")
    units = {signal.name: signal.unit for signal in (*robot.measurements, *robot.inputs)}
    checked = {}
    for name, typed in scales.items():
        if name not in units:
            raise unknown("signal or input", name, units)
        try:
            checked[name] = to_si(typed, units[name])
        except InputError as error:
            raise InputError(f"the scale of {name}: {error}") from None
        if not 1e-9 <= checked[name] <= 1e9:
            raise InputError(f"the scale of {name} is {typed!r}. Give one from 1e-9 to 1e9.")
    return checked


def tunable_scales(robot: Robot, scales: Mapping[str, float]) -> Tunable:
    units = {signal.name: signal.unit for signal in (*robot.measurements, *robot.inputs)}
    return {
        ("scales", name): (float(size), units[name], f"scale of {name}")
        for name, size in scales.items()
        if size != INDIFFERENT
    }


def _gains(
    robot: Robot, linear: LinearModel, chosen: Mapping[str, float], period: float
) -> tuple[Array, dict[str, float]]:
    """From the deviation of every measurement to that of the inputs, and the scales used."""
    a, b = without_rounding(linear.A), without_rounding(linear.B)
    # A charge or a temperature drifts whatever is done, so is nothing to regulate.
    moving = np.isin(linear.states, slow_states(robot.mechanism), invert=True)[:, None]
    a, b = a * moving, b * moving
    reached = _reachable(a, b)
    _refuse_growth(a, reached, linear.states)
    scales = default_scales(robot, linear.states)
    scales |= {name: size for name, size in chosen.items() if name in linear.outputs}
    rows = [linear.outputs.index(name) for name in scales]
    weights = 1 / np.array(list(scales.values()))[:, None]
    costed = weights * linear.C[rows]
    # The design's states are the reachable ones, in coordinates where the cost is a plain sum of
    # squares. What no input can change, such as a balancer's side position, is projected away.
    directions, triangle = np.linalg.qr(costed @ reached)
    into = triangle @ reached.T
    a_reached = into @ a @ reached @ np.linalg.inv(triangle)
    usual = input_scales(robot, a, b, costed)
    efforts = [chosen.get(name, size) for name, size in zip(linear.inputs, usual, strict=True)]
    reduced = lqr(a_reached, into @ b, period, [1.0] * len(into), efforts)
    gains = np.zeros((len(efforts), len(linear.outputs)))
    gains[:, rows] = reduced @ directions.T * weights.T
    return gains, scales | dict(zip(linear.inputs, efforts, strict=True))


def default_scales(robot: Robot, states: tuple[str, ...]) -> dict[str, float]:
    wheels = {wheel.link for wheel in robot.mechanism.wheels}
    axles = [joint.name for joint in robot.mechanism.movable_joints if joint.child in wheels]
    free = {*axles, *(f"{axle}_rate" for axle in axles), *(s.name for s in robot.levels.values())}
    return {
        signal.name: INDIFFERENT if signal.name in free else _SCALES.get(signal.unit, 1.0)
        for signal in robot.measurements
        if signal.name in states
    }


def input_scales(robot: Robot, a: Array, b: Array, c: Array, d: Array | float = 0.0) -> list[float]:
    """The defaults, for a model whose outputs are signals over their scales."""
    response = np.abs(c @ discretise(a, b, _RESPONSE)[1] + d).max(axis=0)
    return [
        min(1 / max(moved, 1e-9), (actuator.bounds[1] - actuator.bounds[0]) / 4)
        for actuator, moved in zip(robot.mechanism.actuators, response, strict=True)
    ]


def _reachable(a: Array, b: Array) -> Array:
    """An orthonormal basis of the states that the inputs can reach."""
    basis = np.zeros((len(a), 0))
    sizes = np.linalg.norm(b, axis=0)
    new, floor = b[:, sizes > 0] / sizes[sizes > 0], 1e-9
    while new.size and basis.shape[1] < len(a):
        for _ in range(2):
            new = new - basis @ (basis.T @ new)
        left, singular, _ = np.linalg.svd(new, full_matrices=False)
        added = left[:, singular > floor]
        basis, new = np.hstack([basis, added]), a @ added
        floor = 1e-8 * float(np.linalg.norm(a, 2))
    return basis


def _refuse_growth(a: Array, reached: Array, states: tuple[str, ...]) -> None:
    rest = null_space(reached.T) if reached.size else np.eye(len(a))
    values, vectors = np.linalg.eig(rest.T @ a @ rest)
    if values.real.max(initial=0) > _GROWING:
        worst = int(values.real.argmax())
        names = ", ".join(dominant(np.abs(rest @ vectors[:, worst]), states))
        raise InputError(
            f"no input reaches the unstable mode in {names}, which grows at "
            f"{values[worst].real:.3g} 1/s. Add an actuator that moves it, or change [trim]."
        )
    if not reached.size:
        raise InputError("no input moves the robot at this point. Change [trim] or the actuators.")
