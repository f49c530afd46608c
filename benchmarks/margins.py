"""The linearised loop of `exact` against the engine, on each robot in steady motion.

The Gyrobot rolls along a line at 4.27 m/s, the QBall hovers, and the wall robot crosses its board
at 0.25 m/s. The engine's response is measured by injection, and compared up to the bandwidth.
Where that misses, it is measured again at half the step and extrapolated to a step of zero.

For an onset, the engine's run is kicked, with one input's feedback scaled or delayed. Bisection
finds where the motion that follows stops dying away. That uses no frequency response.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

import numpy as np
from measuring import Row, table

import cosim
from cosim.analysis.loop_response import Complex, LoopResponse
from cosim.scenario.imperfections import Channel, Imperfection
from cosim.scenario.scenario import BuiltScenario
from cosim.scenario.toml.reader import load_scenario
from cosim.simulation.step_search import with_step
from cosim.workflows.margins.analysis import DECIBELS, DEGREES, margins_in
from cosim.workflows.margins.injection import lengthened, measure_loops
from cosim.workflows.margins.tap import Tap

_LONG_STROKE = {
    "parameters.board_width": 220,
    **{"path.width": 100, "path.x": 50, "path.height": 0.01},
    **{"initial.x": 0, "initial.y": 0.005},
}
MOTIONS: Mapping[str, tuple[str, Mapping[str, Any]]] = {
    "Gyrobot": ("gyrobot/line", {"path.y": 0, "path.settle": 0, "duration": 3}),
    "QBall": ("qball2/figure8", {"path.shape": "steps", "duration": 1}),
    "Wall robot": ("wallbot/wipe", {**_LONG_STROKE, "duration": 3}),
}
_MIRRORED = ("back_command", "left_command", "right_command")  # of front_command
_ROTORS = ("front", "back", "left", "right")
_KICK = 1e-5  # in the input's unit, for one period
_SWINGS = 24  # at the predicted frequency, for which a kicked run is watched if time allows
_ONSET = 0.05


def steady(robot: str, **more: float) -> BuiltScenario:
    name, overrides = MOTIONS[robot]
    return load_scenario(name, {**overrides, **more})


def gaps(
    measured: LoopResponse, values: Complex, model: LoopResponse, top: float
) -> tuple[float, float]:
    """The largest, in dB and degrees, from where the model is resolved up to `top` [rad/s]."""
    lines = (measured.frequencies >= model.frequencies[0]) & (measured.frequencies <= top)
    ratio = values[lines] / model.at(measured.frequencies[lines])
    return np.abs(20 * np.log10(np.abs(ratio))).max(), np.abs(np.angle(ratio, deg=True)).max()


def threshold(fails: Callable[[float], bool], safe: float, unsafe: float, halvings: int) -> float:
    """NaN unless the two ends are as they are named."""
    if fails(safe) or not fails(unsafe):
        return math.nan
    for _ in range(halvings):
        middle = (safe + unsafe) / 2
        safe, unsafe = (safe, middle) if fails(middle) else (middle, unsafe)
    return (safe + unsafe) / 2


class Kicks:
    """Runs of the engine in which some inputs' feedback changes at the scenario's end."""

    def __init__(self, scenario: BuiltScenario, inputs: Sequence[int], frequency: float) -> None:
        self._inputs, self._start, self._period = inputs, scenario.ticks, scenario.setup.period
        seconds = min(max(_SWINGS * math.tau / frequency, 3), 16)
        self._end = self._start + 4 * round(seconds * scenario.rate / 4)
        self._tap = Tap(lengthened(scenario, self._end + 1, "engine"), "engine")
        self._undisturbed = self._tap.commands(self._end)

    def grows(self, gain: float = 1.0, delay: float = 0.0) -> bool:
        """Only the change in a command is scaled, so that the steady motion stays as it is."""
        lines = {i: Channel(Imperfection(delay), self._period, 0.0) for i in self._inputs}
        usual = self._undisturbed.tolist()

        def alter(tick: int, commands: list[float]) -> None:
            if tick >= self._start:
                for index, line in lines.items():
                    change = gain * line(tick, commands[index] - usual[tick][index])
                    commands[index] = usual[tick][index] + change
                commands[self._inputs[0]] += _KICK * (tick == self._start)

        self._tap.restart(alter)
        commands = self._tap.commands(self._end)
        if self._tap.stop:
            return True
        change = (commands - self._undisturbed)[self._start :, self._inputs[0]]
        first, _, third, last = change.reshape(4, -1).std(axis=1)
        # One that has grown to its limit grows no more, and one that has died is rounding.
        return bool(last > 100 * _KICK or last > max(third, 0.01 * first))

    def close(self) -> None:
        self._tap.close()


def onset(
    scenario: BuiltScenario, inputs: Sequence[int], kind: str, near: float, frequency: float
) -> float:
    """Where the engine turns unstable, to 0.1 %. NaN if that is over 25 % from `near`."""
    ends = (0.75 * near, 1.25 * near)
    safe, unsafe = reversed(ends) if kind == "gain" and near < 1 else ends
    with closing(Kicks(scenario, inputs, frequency)) as kicks:
        return threshold(lambda value: kicks.grows(**{kind: value}), safe, unsafe, 8)


def _onset_row(what: str, predicted: float, found: float, unit: str = "") -> Row:
    scale, error = 1e3 if unit else 1, predicted / found - 1
    figures = f"{scale * predicted:.4g} predicted, {scale * found:.4g}{unit} found: {error:+.1%}"
    return Row(what, figures.replace("%", " %"), "within 5 %", abs(error) <= _ONSET)


def _response_rows(
    what: str, scenario: BuiltScenario, model: LoopResponse, top: float
) -> Iterator[Row]:
    def measured(step: float) -> LoopResponse:
        found = measure_loops(with_step(scenario, step), "engine", [model.input])
        return found.responses[model.input]

    def row(how: str, response: LoopResponse, values: Complex) -> Row:
        size, phase = gaps(response, values, model, top)
        met = bool(size <= DECIBELS and phase <= DEGREES)
        return Row(f"{what}: response {how}", f"{size:.3f} dB, {phase:.2f}°", "0.2 dB, 1°", met)

    step = scenario.solver.step
    coarse = measured(step)
    yield (first := row(f"to {top:.0f} rad/s, step {1e3 * step:g} ms", coarse, coarse.values))
    if not first.met:
        fine = measured(step / 2)
        yield row(f"at a step of {500 * step:g} ms", fine, fine.values)
        yield row("extrapolated", fine, 2 * fine.values - coarse.at(fine.frequencies))


def _all_rotors() -> Iterator[Row]:
    def unstable(delay: float) -> bool:
        delays = {f"actuators.{rotor}.delay": delay for rotor in _ROTORS}
        return not margins_in(steady("QBall", **delays)).stable

    predicted = threshold(unstable, 0.0, 0.1, 9)
    found = onset(steady("QBall"), range(4), "delay", predicted, 20.0)
    yield _onset_row("QBall, all four rotors: delay", predicted, found, " ms")
    # An oscillation that grows slowly needs a long flight to reach the study's 20 mm.
    for seconds in (11, 90):
        study = cosim.study("qball2/largest-delay", overrides={"duration": seconds}, jobs=1)
        best = study.answers[0].best
        what = f"The same, by `qball2/largest-delay` over {seconds} s"
        yield _onset_row(what, predicted, best["delay"] / 1e3 if best else math.nan, " ms")


def rows() -> Iterator[Row]:
    for robot in MOTIONS:
        scenario = steady(robot)
        linear = margins_in(scenario)
        for index, signal in enumerate(scenario.robot.inputs):
            if signal.name in _MIRRORED:
                continue
            what, loop = f"{robot}, `{signal.name}`", linear.loops[signal.name]
            model = linear.responses[signal.name]
            yield from _response_rows(what, scenario, model, loop.bandwidth or math.inf)
            for label, kind, margin, frequency in (
                ("gain", "gain", loop.gain_margin, loop.gain_margin_frequency),
                ("lower gain", "gain", loop.lower_gain_margin, loop.lower_gain_margin_frequency),
                ("delay", "delay", loop.delay_margin, loop.delay_margin_frequency),
            ):
                if margin and frequency:
                    found = onset(scenario, [index], kind, margin, frequency)
                    unit = " ms" if kind == "delay" else ""
                    yield _onset_row(f"{what}: {label}", margin, found, unit)
    yield from _all_rotors()


if __name__ == "__main__":
    print(table(rows()))
