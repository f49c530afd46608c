"""`[controller] use = "law.fmu"`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cosim.base.section import Section
from cosim.base.signals import Reading, Signal
from cosim.control.controller import Setup
from cosim.control.plugins import Plugin
from cosim.control.readings import reading_of
from cosim.plants.fmu.description import Fmu, Port
from cosim.plants.fmu.instance import Instance
from cosim.robot.body_rates import body_rate_signals


@dataclass(frozen=True)
class _Wiring:
    fmu: Fmu
    measured: Mapping[str, Port]
    wanted: Mapping[str, Port]  # by the path's column
    outputs: Sequence[Port]
    reads_first: bool


class FmuController:
    def __init__(self, wiring: _Wiring, setup: Setup) -> None:
        self._wiring, self._reference = wiring, setup.reference
        self._inputs = [*wiring.measured.values(), *wiring.wanted.values()]
        self._instance: Instance | None = None

    def reset(self) -> None:
        self.close()

    def command(self, t: float, y: Reading) -> list[float]:
        wiring = self._wiring
        instance = self._instance or self.start(t, y)
        instance.write(self._inputs, self._values(t, y))
        if wiring.reads_first:
            command = instance.read(wiring.outputs)
            instance.advance()
            return command
        instance.advance()
        return instance.read(wiring.outputs)

    def start(self, t: float, y: Reading) -> Instance:
        self._instance = instance = Instance(self._wiring.fmu, self._wiring.fmu.settings)
        instance.write(self._inputs, self._values(t, y))
        instance.begin()
        return instance

    def close(self) -> None:
        if self._instance:
            self._instance.close()
        self._instance = None

    def _values(self, t: float, y: Reading) -> list[float]:
        values = [y[name] for name in self._wiring.measured]
        if self._reference and self._wiring.wanted:
            wanted = self._reference.at(t)
            values += [wanted[name] for name in self._wiring.wanted]
        return values


def read_fmu_controller(table: Section, setup: Setup) -> Plugin:
    keys = ("use", "rate", "signals", "parameters", "read")
    overridden = table.document.is_overridden
    for name in table:
        inherited = overridden((*table.key, "use")) and not overridden((*table.key, name))
        if inherited and name not in keys:
            table.warn(name, "dropped, since the new 'use' has no such option.")
            del table.values[name]
    table.only(keys)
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
        table.choice("read", ("after_step", "before_step"), "after_step") == "before_step",
    )

    def build(setup: Setup) -> FmuController:
        return FmuController(wiring, setup)

    trial = build(setup)
    try:
        with table.at("use"):
            trial.start(0.0, reading_of(setup.robot, "exact")(list(setup.start)))
    finally:
        trial.close()
    return Plugin(fmu.path.name, build, {})
