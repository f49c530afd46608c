"""Inputs that follow a timetable."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence

from cosim.base.errors import InputError, unknown
from cosim.base.signals import Reading
from cosim.base.units import to_si
from cosim.control.controller import Setup


class OpenLoop:
    """Steps in the inputs at set times, with no feedback.

    Each step is a table of `at` and input values. An input is zero until it is first named, and
    keeps its value until it is named again.
    """

    def __init__(self, setup: Setup, steps: Sequence[Mapping[str, object]] = ()) -> None:
        if not isinstance(steps, list | tuple) or not all(isinstance(s, Mapping) for s in steps):
            raise InputError('steps must be a list of tables, such as [{at = "1 s", ...}].')
        units = {"at": "s"} | {signal.name: signal.unit for signal in setup.robot.inputs}
        held = dict.fromkeys(list(units)[1:], 0.0)
        self._times: list[float] = []
        self._commands = [tuple(held.values())]
        # Rounding in the clock must not put a step off by a whole period.
        self._slack = 1e-6 * setup.period
        for number, step in enumerate(steps, 1):
            try:
                values = _in_si(step, units)
                at = values.pop("at")
                if at < 0 or (self._times and at <= self._times[-1]):
                    raise InputError("at must be zero or more, and later than the step before.")
            except InputError as error:
                raise InputError(f"step {number} of steps: {error}") from None
            held |= values
            self._times.append(at)
            self._commands.append(tuple(held.values()))

    def reset(self) -> None:
        pass

    def command(self, t: float, y: Reading) -> tuple[float, ...]:
        return self._commands[bisect_right(self._times, t + self._slack)]


def _in_si(step: Mapping[str, object], units: Mapping[str, str]) -> dict[str, float]:
    for name in step:
        if name not in units:
            raise unknown("input", name, units)
    if "at" not in step:
        raise InputError('it has no time. Add one such as at = "1 s".')
    return {name: to_si(value, units[name]) for name, value in step.items()}
