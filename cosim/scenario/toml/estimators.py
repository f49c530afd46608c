"""`[estimator]`: the built-in filter's settings, or a user's own class."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from cosim.base.errors import InputError
from cosim.base.section import Section
from cosim.base.signals import Array, Reading
from cosim.control.controller import Setup
from cosim.control.plugins import Plugin, blame, read_plugin
from cosim.control.sensing.kalman import Kalman
from cosim.control.sensing.kinematics import Kinematics, Tuning
from cosim.control.sensing.observability import check_observable
from cosim.control.sensing.observer import Estimator
from cosim.control.sensing.sampling import spans
from cosim.control.sensing.sensors import Sensor
from cosim.mechanism.effects import clock_names
from cosim.plants.protocol import Halt

TUNING_UNITS = {
    "linear_agility": "m/s^2",
    "angular_agility": "rad/s^2",
    "joint_agility": "rad/s^2",
    "gyro_bias": "rad/s",
    "accelerometer_bias": "m/s^2",
    "slip": "m/s",
    "lift": "m",
}


def read_estimator(
    top: Section, sensors: Sequence[Sensor], setup: Setup
) -> Callable[[], Estimator]:
    """Return what makes a new estimator for each run."""
    table = top.table("estimator")
    if "use" in table:
        own = partial(_Own, read_plugin(table, "use", None), sensors, setup)
        with table.at():
            own().reset(setup.start)
        return own
    table.only(["use", "rolling", *TUNING_UNITS])
    deviations = {
        name: table.number(name, unit, getattr(Tuning, name), "positive")
        for name, unit in TUNING_UNITS.items()
    }
    for name, deviation in deviations.items():
        if deviation > 1e6:
            raise table.error(name, f"{deviation:g} is too large to compute with. Use under 1e6.")
    tuning = Tuning(**deviations, rolling=table.flag("rolling", Tuning.rolling))
    model = Kinematics(setup.robot, sensors, setup.period, tuning)
    with top.at("sensors"):
        drifting = check_observable(model, setup.start)
    if drifting:
        names = ", ".join(drifting)
        top.warn("sensors", f"the estimate of {names} is reckoned from rates, and will drift.")
    return partial(Kalman, model, setup.start)


class _Own:
    """A user's class, whose `estimate(t, samples)` gets the samples that have just arrived."""

    def __init__(self, plugin: Plugin, sensors: Sequence[Sensor], setup: Setup) -> None:
        self._plugin, self._setup = plugin, setup
        self._name, self._period = plugin.name, setup.period
        self._measured = [signal.name for signal in setup.robot.measurements]
        self._clocks = clock_names(setup.robot.mechanism)
        self._channels = [
            list(enumerate((channel.signal.name for channel in sensor.channels), span.start))
            for sensor, span in zip(sensors, spans(sensors), strict=True)
        ]

    def reset(self, start: Reading) -> None:
        self._theirs = self._plugin.build(setup=replace(self._setup, start=start))
        if not callable(getattr(self._theirs, "estimate", None)):
            raise InputError(f"{self._name} has no method estimate(t, samples). Add it.")

    def update(self, tick: int, latest: Array, arrived: tuple[int, ...]) -> list[float]:
        values = latest.tolist()
        samples = {name: values[i] for sensor in arrived for i, name in self._channels[sensor]}
        try:
            answer = self._theirs.estimate(tick * self._period, samples)
            if self._clocks and isinstance(answer, Mapping):
                answer = {**dict.fromkeys(self._clocks, tick * self._period), **answer}
            return self._ordered(answer)
        except (Exception, SystemExit) as error:
            raise Halt("controller_error", f"{self._name}: {blame(error)}") from error

    def _ordered(self, answer: Mapping[str, float] | Sequence[float] | None) -> list[float]:
        if isinstance(answer, Mapping):
            if missing := [name for name in self._measured if name not in answer]:
                raise ValueError(f"the estimate lacks {', '.join(missing)}")
            return [float(answer[name]) for name in self._measured]
        if answer is None or len(answer) != len(self._measured):
            raise ValueError(
                f"estimate must return a value for each of {', '.join(self._measured)}"
            )
        return [float(value) for value in answer]
