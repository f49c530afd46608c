"""`[published] use = "plant.fmu"`."""

import math
import re
from collections.abc import Sequence
from contextlib import closing
from typing import NoReturn

from cosim.base.errors import InputError
from cosim.base.section import Section
from cosim.base.signals import Reading, Signal
from cosim.plants.fmu.description import Fmu
from cosim.plants.fmu.instance import FmuError, Instance
from cosim.plants.fmu.trials import steps_as_it_starts
from cosim.plants.fmu.variables import Port, takes_start
from cosim.plants.protocol import Halt
from cosim.robot.equations import Equations
from cosim.robot.interface import Robot

_SAME_START = 1e-9  # in SI units, and as a share of the value


class FmuModel(Equations):
    """Stands where equations would, and refuses whatever needs them: it can only be stepped."""

    def __init__(self, table: Section, robot: Robot, start: Reading, period: float) -> None:
        table.only(["use", "signals", "parameters", "step"])
        self.fmu, self.measurements = Fmu(table, period), robot.measurements
        inputs, self.measured = self.fmu.connect(robot.inputs, robot.measurements)
        self.commanded = list(inputs.values())
        with table.at("use"):
            self.starts = self._starts()
            with closing(FmuPlant(self)) as trial:
                trial.reset(start)
            at_rest = [0.0] * len(self.commanded)
            if steps_as_it_starts(self.fmu, self.commanded, at_rest, self.measured):
                table.warn(
                    "use",
                    f"{self.fmu.path.name} takes its first step as it starts, so it answers each "
                    f"command {self.fmu.step:g} s late. Export it with a step short enough for "
                    "that not to matter.",
                )

    @property
    def states(self) -> NoReturn:  # type: ignore[override]
        raise self._refusal()

    def derivative(self, x: Reading, u: Reading) -> NoReturn:
        raise self._refusal()

    def _refusal(self) -> InputError:
        return InputError(
            f"{self.fmu.path.name} is an FMU, which can be stepped but shows no equations. Replay, "
            "fitting, linearising and controller design need them. Choose the model exact, or "
            "write [published] as a Python class."
        )

    def _starts(self) -> dict[str, Port]:
        """By measurement, the variable that sets where it starts, unless the scenario sets that."""
        fmu, ports = self.fmu, {}
        for signal in self.measurements:
            name = fmu.name_of(signal)
            # An array's subscript stays last: y[2] starts at y_start[2].
            spellings = (f"{name}_start", re.sub(r"(\[[\d,]+\])$", r"_start\1", name))
            known = (spelling for spelling in spellings if spelling in fmu.ports)
            name = next((n for n in known if fmu.ports[n].variable.causality == "parameter"), name)
            if takes_start(fmu.ports[name].variable) and name not in fmu.given:
                ports[signal.name] = fmu.port(name, signal.unit)
        return ports


class FmuPlant:
    diagnostics: Sequence[Signal] = ()

    def __init__(self, model: FmuModel) -> None:
        self._model = model
        self._instance: Instance | None = None
        self._wrapping = [i for i, signal in enumerate(model.measurements) if signal.wraps]
        self._observed: list[float] = []

    def reset(self, start: Reading) -> None:
        self.close()
        model = self._model
        starts = [(port, start[name]) for name, port in model.starts.items()]
        self._instance = instance = Instance(model.fmu, [*model.fmu.settings, *starts])
        instance.write(model.commanded, [0.0] * len(model.commanded))
        instance.begin()
        self._observed = list(start)
        self._observed = self._read(instance)
        apart = [
            f"{signal.name} is {own:.10g} {signal.unit}, not {wanted:.10g}"
            for signal, own, wanted in zip(model.measurements, self._observed, start, strict=True)
            if not math.isclose(own, wanted, rel_tol=_SAME_START, abs_tol=_SAME_START)
        ]
        if apart:
            raise InputError(
                f"{model.fmu.path.name} does not start where the scenario does: "
                f"{'; '.join(apart)}. Change [initial], set its start under "
                "[published.parameters], or give it a parameter NAME_start for each."
            )

    def observe(self) -> list[float]:
        return list(self._observed)

    def advance(self, inputs: Sequence[float]) -> None:
        model, instance, count = self._model, self._instance, len(self._model.commanded)
        assert instance, "reset comes first"
        if any(inputs[count:]):
            raise Halt("outside_model", f"{model.fmu.path.name} cannot be pushed")
        try:
            instance.write(model.commanded, inputs[:count])
            instance.advance()
            observed = self._read(instance)
        except FmuError as error:
            raise Halt("diverged", str(error).rstrip(".")) from None
        self._observed = observed

    def close(self) -> None:
        if self._instance:
            self._instance.close()

    def _read(self, instance: Instance) -> list[float]:
        model = self._model
        values = instance.read(model.measured)
        for signal, value in zip(model.measurements, values, strict=True):
            if not math.isfinite(value):
                raise FmuError(f"{model.fmu.path.name} gave {value} for {signal.name}.")
        for index in self._wrapping:
            values[index] += math.tau * round((self._observed[index] - values[index]) / math.tau)
        return values
