"""`[controller] use = "law.fmu"`."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Literal

from cosim.base.section import Section
from cosim.base.signals import Reading, Signal
from cosim.control.controller import Setup
from cosim.control.plugins import Plugin
from cosim.control.readings import reading_of
from cosim.plants.fmu.description import Fmu
from cosim.plants.fmu.instance import Instance
from cosim.plants.fmu.trials import can_be_nudged, feeds_through, steps_as_it_starts
from cosim.plants.fmu.variables import Port
from cosim.robot.body_rates import body_rate_signals


@dataclass(frozen=True)
class _Wiring:
    fmu: Fmu
    measured: Mapping[str, Port]
    wanted: Mapping[str, Port]  # by the path's column
    outputs: Sequence[Port]
    read: Literal["after_step", "before_step", "after_nudge"] = "after_step"
    starts_stepped: bool = False  # its initialisation has already answered the first reading


class FmuController:
    def __init__(self, wiring: _Wiring, setup: Setup) -> None:
        self._wiring, self._reference = wiring, setup.reference
        self.inputs = [*wiring.measured.values(), *wiring.wanted.values()]
        self._instance: Instance | None = None

    def reset(self) -> None:
        self.close()

    def command(self, t: float, y: Reading) -> list[float]:
        wiring = self._wiring
        if wiring.starts_stepped and not self._instance:
            return self.start(t, y).read(wiring.outputs)
        instance = self._instance or self.start(t, y)
        # The standard allows no reading between the writing of inputs and the next step.
        if wiring.read == "before_step":
            command = instance.read(wiring.outputs)
        instance.write(self.inputs, self.values(t, y))
        if wiring.read == "after_nudge":
            instance.nudge()
            command = instance.read(wiring.outputs)
        instance.advance()
        return instance.read(wiring.outputs) if wiring.read == "after_step" else command

    def start(self, t: float, y: Reading) -> Instance:
        self._instance = instance = Instance(self._wiring.fmu, self._wiring.fmu.settings)
        instance.write(self.inputs, self.values(t, y))
        instance.begin()
        return instance

    def close(self) -> None:
        if self._instance:
            self._instance.close()
        self._instance = None

    def values(self, t: float, y: Reading) -> list[float]:
        values = [y[name] for name in self._wiring.measured]
        if self._reference and self._wiring.wanted:
            wanted = self._reference.at(t)
            values += [wanted[name] for name in self._wiring.wanted]
        return values


def _timed(
    wiring: _Wiring, table: Section, inputs: Sequence[Port], start: Sequence[float]
) -> _Wiring:
    """Choose when the outputs are read, so that each command answers the newest reading."""
    trial = (wiring.fmu, inputs, start, wiring.outputs)
    if table.choice("read", ("after_step", "before_step"), "after_step") == "after_step":
        return replace(wiring, starts_stepped=steps_as_it_starts(*trial))
    if feeds_through(*trial):
        if can_be_nudged(*trial):
            return replace(wiring, read="after_nudge")
        table.warn(
            "read",
            f"{wiring.fmu.path.name} passes inputs straight to its outputs, but takes only whole "
            "steps, and FMI allows no reading between new inputs and a step. That part of its "
            'command comes one period late. Use "after_step", or export it with a variable step.',
        )
    return replace(wiring, read="before_step")


def read_fmu_controller(table: Section, setup: Setup) -> Plugin:
    keys = ("use", "rate", "signals", "parameters", "read")
    overridden = table.document.is_overridden
    for name in table:
        inherited = overridden((*table.key, "use")) and not overridden((*table.key, name))
        if inherited and name not in keys:
            table.warn(name, "dropped, since the new 'use' has no such option.")
            del table.values[name]
    table.only((*keys, "step"))  # a step belongs to one file, so a new 'use' does not inherit it
    fmu, measurements = Fmu(table, setup.period), setup.robot.measurements
    measurements += body_rate_signals(setup.robot)
    planned = [s for s in measurements if setup.reference and s.name in setup.reference]
    references = {s.name: Signal(f"{s.name}_ref", s.unit, "reference") for s in planned}
    inputs, outputs = fmu.connect(
        [*measurements, *references.values()], setup.robot.inputs, offered=True
    )
    wiring = _Wiring(
        fmu,
        {s.name: inputs[s.name] for s in measurements if s.name in inputs},
        {name: inputs[s.name] for name, s in references.items() if s.name in inputs},
        outputs,
    )
    start = reading_of(setup.robot, "exact")(list(setup.start))
    with table.at("use"):
        with closing(FmuController(wiring, setup)) as trial:
            trial.start(0.0, start)
        wiring = _timed(wiring, table, trial.inputs, trial.values(0.0, start))

    def build(setup: Setup) -> FmuController:
        return FmuController(wiring, setup)

    return Plugin(fmu.path.name, build, {})
