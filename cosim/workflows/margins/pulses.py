"""A closed loop's response to a small pulse at each input, which is its linearisation.

From pulse to command, a steady motion's response is the same whenever the pulse comes, even on a
circle, where the matrices in the robot's own signals are not. And it needs no list of the states
of the controller, the estimator or the delays.
"""

import math
from dataclasses import dataclass

import numpy as np

from cosim.base.signals import Array
from cosim.simulation.loop import Progress
from cosim.workflows.margins.steadiness import Rates, headroom, input_scales
from cosim.workflows.margins.trials import Trial, Trials

_MOVE = 1e-4  # [m/s or rad/s] that a pulse should cause: far from both rounding and nonlinearity
_RUNAWAY = 2e-2  # the same, at which a response is no longer small
_LONGEST_CYCLE = 25  # control periods. Each costs two runs for each input.


class NotLinear(Exception):
    """No linear model describes small motions of this loop. The text says why."""


class Runaway(Exception):
    """A small pulse grew large. `response` is its part while small, by sample and output."""

    def __init__(self, text: str, response: Array) -> None:
        super().__init__(text)
        self.response = response


@dataclass(frozen=True, eq=False)
class Pulses:
    """Per unit of a pulse that lasts one period: the change in each command, then in each rate."""

    # By the pulse's place in the cycle of slower sensors and laws, sample, output and input.
    responses: Array
    sizes: Array  # of each input's pulse, or zero for an input at its limit


class Pulser:
    """`nominal` is steady from `start` on, and responses are followed for `window` periods."""

    def __init__(
        self, trials: Trials, nominal: Trial, start: int, window: int, progress: Progress | None
    ) -> None:
        self._progress = progress or (lambda task, done: None)
        self._trials, self._nominal, self._start, self._window = trials, nominal, start, window
        self._rates = Rates(trials.robot, nominal.since(start))
        self._count = len(trials.robot.inputs)

    def pulses(self) -> Pulses:
        sizes = np.zeros(self._count)
        first = np.zeros((self._window, self._count + len(self._rates.signals), self._count))
        for index, most in enumerate(self._largest()):
            self._progress("linearising", index / self._count)
            if most:
                sizes[index], forward = self._sized(index, most)
                first[..., index] = self._central(index, sizes[index], 0, forward)
        responses = np.repeat(first[None], self._cycle(first, sizes), axis=0)
        for place in range(1, len(responses)):
            self._progress("linearising between samples", place / len(responses))
            for index in np.flatnonzero(sizes).tolist():
                responses[place, ..., index] = self._central(index, sizes[index], place)
        self._progress("linearising", 1.0)
        return Pulses(responses, sizes)

    def change(self, added: Array, later: int) -> Array:
        """What `added` does to the commands and the rates, if it begins `later` periods on."""
        start = self._start + later
        run = self._trials.run(start + self._window, start, added).since(start)
        nominal, length = self._nominal.since(start), len(run.commands)
        outputs = [np.hstack([t.commands, self._rates.of(t)])[:length] for t in (run, nominal)]
        change: Array = outputs[0] - outputs[1]
        return change

    def _largest(self) -> list[float]:
        """The largest pulse that keeps each input well within its range and its rate limit."""
        robot, scenario = self._trials.robot, self._trials.scenario
        scales = input_scales(robot, self._nominal)
        room = headroom(robot, self._nominal.since(self._start))
        most = np.where(room > 1e-6 * scales, np.minimum(1e-2 * scales, 0.05 * room), 0.0)
        for index, flaw in scenario.imperfections.items():
            most[index] = min(most[index], 0.05 * flaw.rate_limit / scenario.rate)
        return list(most.tolist())

    def _pulse(self, index: int, size: float, place: int) -> Array:
        return self.change(size * np.eye(self._count)[[index]], place)

    def _sized(self, index: int, most: float) -> tuple[float, Array]:
        """A pulse that moves the robot by about `_MOVE`, and its effect."""
        size = most / 10
        for _ in range(3):
            change = self._pulse(index, size, 0)
            moved = np.abs(change[: self._window // 10, self._count :]).max(initial=0)
            better = min(most, size * _MOVE / moved) if moved else most
            if 0.2 < better / size < 20:
                return size, change
            size = better
        return size, self._pulse(index, size, 0)

    def _central(self, index: int, size: float, place: int, forward: Array | None = None) -> Array:
        forward = self._pulse(index, size, place) if forward is None else forward
        backward = self._pulse(index, -size, place)
        for change in (forward, backward):
            large = np.flatnonzero(
                np.abs(change[:, self._count :]).max(axis=1, initial=0) > _RUNAWAY
            )
            if len(large) or len(change) < self._window:
                name = self._trials.robot.inputs[index].name
                small = min([*large[:1], len(forward), len(backward)])
                response = (forward[:small] - backward[:small]) / (2 * size)
                raise Runaway(f"a small pulse in {name} grows large", response)
        return (forward - backward) / (2 * size)

    def _cycle(self, first: Array, sizes: Array) -> int:
        """The periods after which sampling repeats. A slow law shows in its commands' steps."""
        sensing = self._trials.scenario.sensing
        cycles = [sensor.every for sensor in sensing.sensors] if sensing else []
        for command in (first[:, : self._count] @ sizes).T:
            steps = np.flatnonzero(np.abs(np.diff(command)) > 1e-7 * np.abs(command).max())
            cycles.append(int(np.gcd.reduce(np.diff(steps))) if len(steps) > 3 else 1)
        if (cycle := math.lcm(*cycles)) > _LONGEST_CYCLE:
            raise NotLinear(f"its sampling repeats only every {cycle} control periods")
        return cycle
