"""What the plan aims at, and what each deviation from that costs."""

from collections.abc import Mapping

import numpy as np

from cosim.base.errors import InputError
from cosim.base.signals import Array
from cosim.control.controller import Setup
from cosim.controllers.lqr import checked_scales, default_scales, input_scales
from cosim.controllers.mpc.planner import Cost
from cosim.controllers.mpc.steady import regulator
from cosim.mechanism.effects import slow_states
from cosim.plants.analytic.linearisation import LinearModel, OperatingPoint
from cosim.plants.analytic.trim import differences, is_rate, linear_at, trim

_ON_PATH = 10.0  # by default, how much tighter a position is held if the path gives it
_OFF_PATH = 0.25  # the same for a signal that the path leaves to the controller
_PAST_THE_END = 0.03  # and for the path's signals after the run has ended, where they are guessed
_HABIT = 0.5  # [s] over which inputs become usual on a path, so that a steady load leaves no error
_GROWING = 0.02  # [1/s]


class Task:
    """The steady motion of `[trim]`, with the path's signals in place of its own."""

    def __init__(
        self, setup: Setup, model: str, scales: Mapping[str, object], step: float, steps: int
    ) -> None:
        robot, request = setup.robot, setup.trim
        self._robot, self._design, self._step = robot, setup.model(model), step
        self._period, self._ahead = setup.period, step * np.arange(steps + 1)
        self._names = names = [signal.name for signal in robot.measurements]
        chosen = {name: 1 / size for name, size in checked_scales(scales, robot).items()}
        found = trim(
            self._design, *((request.near, request.given) if request else (setup.start, ()))
        )
        if not found.steady and not setup.reference:
            raise InputError(
                f"mpc has no steady point to hold: {found.unrest}. Give one under [trim], naming "
                "only the signals to hold."
            )
        self.point, linear = found.point, linear_at(self._design, found.point)
        start = np.asarray(setup.start)
        self._origin = start - differences(robot, start, np.asarray(self.point.measurements))
        self._path = _path(setup)
        for name in self._design.missing:
            if name in chosen or name in (setup.reference or ()):
                raise InputError(f"the {model} model does not give {name}. Use exact.")
            self._path.pop(name, None)

        weights = dict.fromkeys(names, 0.0)
        weights |= {name: 1 / size for name, size in default_scales(robot, linear.states).items()}
        weights |= dict.fromkeys(slow_states(robot.mechanism), 0.0)
        weights |= self._input_weights(linear, weights | ({} if self._path else chosen))
        self._holding = weights if self._path else weights | chosen
        self._regulator = regulator(linear, self._holding, step)
        if self._regulator.growth > _GROWING and not self._path:
            raise InputError(
                f"with steps of {step:g} s, no input holds an unstable mode, which grows at "
                f"{self._regulator.growth:.3g} 1/s. Plan in shorter steps, add an actuator that "
                "moves it, or change [trim]."
            )
        weights = (self._on_path(weights) if self._path else weights) | chosen
        self._weights = np.array([weights[name] for name in names])
        self._inputs = np.array([weights[name] for name in linear.inputs])
        self._followed = [names.index(name) for name in self._path]
        # The measurements that a cost or a law reads.
        self.read = np.flatnonzero(self._weights + np.isin(names, linear.states)).tolist()

    def targets(self, t: float) -> Array:
        """For now, and for the end of each step."""
        times = t + self._ahead
        targets: Array = self._origin + np.outer(times, np.asarray(self.point.rates))
        for index, values in zip(self._followed, self._path.values(), strict=True):
            ticks = np.rint(times / self._period).astype(int)
            within = np.minimum(ticks, len(values) - 1)
            targets[:, index] = values[within] + (ticks - within) * (values[-1] - values[-2])
        return targets

    def cost(self, t: float) -> Cost:
        weights = np.tile(self._weights, (len(self._ahead) - 1, 1))
        if not self._path:
            return Cost(self.targets(t)[1:], weights, self._inputs, 0.0, self._regulator.cost)
        end = (len(next(iter(self._path.values()))) - 0.5) * self._period
        weights[np.count_nonzero(t + self._ahead[1:] <= end) :, self._followed] *= _PAST_THE_END
        following = -np.expm1(-self._step / _HABIT)
        return Cost(self.targets(t)[1:], weights, self._inputs, following, np.diag(0 * weights[0]))

    def last_resort(self, t: float, y: Array) -> "Holding":
        """LQR about the set-point. A path is given up, for the steady motion from where it is."""
        if not self._path:
            return Holding(self.point, self._origin, self._regulator.gains)
        signals, near = self._robot.measurements, np.array(self.point.measurements)
        given = [i for i in self._followed if not is_rate(signals[i])]
        given += [i for i, name in enumerate(self._names) if name in ("x", "y", "heading")]
        moving = np.flatnonzero(np.abs(np.asarray(self.point.rates)) > 1e-9)
        near[given], near[moving] = y[given], y[moving]
        held = [self._names[i] for i in given] + ["speed"] * ("speed" in self._path)
        point = trim(self._design, self._robot.reading(near.tolist()), held).point
        origin = np.asarray(point.measurements) - t * np.asarray(point.rates)
        gains = regulator(linear_at(self._design, point), self._holding, self._step).gains
        return Holding(point, origin, gains)

    def _input_weights(self, linear: LinearModel, weights: Mapping[str, float]) -> dict[str, float]:
        costed = np.array([weights[name] for name in linear.outputs])[:, None] * linear.C
        sizes = input_scales(self._robot, linear.A, linear.B, costed)
        return {name: 1 / size for name, size in zip(linear.inputs, sizes, strict=True)}

    def _on_path(self, weights: Mapping[str, float]) -> dict[str, float]:
        usual, found = default_scales(self._robot, tuple(self._names)), dict(weights)
        for signal, drift in zip(self._robot.measurements, self.point.rates, strict=True):
            if signal.name in self._path:
                found[signal.name] = (1 if is_rate(signal) else _ON_PATH) / usual[signal.name]
            else:
                is_free = abs(drift) > 1e-9 or signal.name in ("x", "y", "heading")
                found[signal.name] *= 0 if is_free else _OFF_PATH
        return found


class Holding:
    """A linear law about a steady motion that passes `origin` at time zero."""

    def __init__(self, point: OperatingPoint, origin: Array, gains: Array) -> None:
        self._inputs, self._rates = np.asarray(point.inputs), np.asarray(point.rates)
        self._origin, self._gains = origin, gains

    def __call__(self, t: float, y: Array) -> Array:
        inputs: Array = self._inputs + self._gains @ (y - self._origin - t * self._rates)
        return inputs


def _path(setup: Setup) -> dict[str, Array]:
    """The path's columns that are measurements, and the rates that they imply."""
    if not (reference := setup.reference):
        return {}
    measured = setup.start.keys()
    path = {name: reference[name] for name in measured if name in reference}
    if not path:
        raise InputError(
            f"the path gives {', '.join(reference.names)}, and this robot has no such signal. "
            "Choose another path."
        )
    for name in list(path):
        for rate in (f"{name}_rate", f"v{name}" if name in ("x", "y", "z") else ""):
            if rate in measured and rate not in path:
                path[rate] = np.gradient(path[name], setup.period)
    return path
