"""What runs inside a hosted FMU. Exported FMUs import this module by its name."""

import ctypes
import math
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.etree.ElementTree import Element, SubElement

from cosim.base.errors import InputError
from cosim.base.extras import require
from cosim.base.parameters import describe, is_scale
from cosim.base.versions import versions
from cosim.control.plugins import blame
from cosim.plants.fmu.units import add_base_unit
from cosim.workflows.export.hosted_resources import Parcel
from cosim.workflows.open_plant import OpenPlant, PlantStopped

_pythonfmu = require("pythonfmu", "fmi")
_Status = require("pythonfmu.enums", "fmi").Fmi2Status
if TYPE_CHECKING:
    _Slave = Any
else:
    _Slave = _pythonfmu.Fmi2Slave

_SLACK = 1e-6  # of a period, for rounding in the host's clock


def _reported(method: Callable[..., Any]) -> Callable[..., Any]:
    """Fail by raising: PythonFMU's other way, fmi2Discard, looks to a host like a normal end."""

    @wraps(method)
    def guarded(self: "HostedPlant", *arguments: Any) -> Any:
        try:
            return method(self, *arguments)
        except Exception as error:
            # PythonFMU releases these on an exception, and again when the instance is freed.
            for held in (self, type(self), self.log_queue):
                ctypes.pythonapi.Py_IncRef(ctypes.py_object(held))
            message = str(error) if isinstance(error, InputError | PlantStopped) else blame(error)
            # The host's logger hears nothing while its logging is off, and reads % as a format.
            print(f"{self.instance_name}: {message}", file=sys.stderr)
            raise RuntimeError(message.replace("%", "%%")) from None

    return guarded


class HostedPlant(_Slave):  # type: ignore[misc]
    """Value references count through the inputs, the outputs and the parameters."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._plant: OpenPlant | None = None
        self._parcel = Parcel(Path(self.resources))
        self._scenario = self._parcel.scenario({})
        own = self._scenario.robot_of(self._parcel.plant).parameters
        # The parcel states every value, so another scale would change none.
        self._parameters = [p for p in describe(own) if not is_scale(own, p.name)]
        self._changed: dict[str, float] = {}
        self._plant = plant = OpenPlant(self._scenario, self._parcel.plant)
        self._inputs, self._outputs = plant.inputs, plant.outputs
        self._signals = len(plant.inputs) + len(plant.outputs)
        self._values = [0.0] * len(plant.inputs) + list(plant.read())
        self._values += [parameter.value for parameter in self._parameters]
        self._start_time, self._initialised = 0.0, False

    def to_xml(self, model_options: dict[str, str] | None = None) -> Element:
        scenario, parcel = self._scenario, self._parcel
        self.description = (
            f"The {parcel.plant} plant of {scenario.name}. The host needs Python with cosim "
            f"(pybullet-cosim). A step must be a multiple of {scenario.setup.period:g} s."
        )
        self.default_experiment = _pythonfmu.DefaultExperiment(
            0.0, scenario.setup.duration, scenario.setup.period
        )
        root: Element = super().to_xml(model_options or {})
        root.set("variableNamingConvention", "flat")
        variables, structure = root[-2:]
        for signal in self._inputs:
            _variable(variables, signal.name, signal.unit, 0.0, causality="input")
        outputs, initial = SubElement(structure, "Outputs"), Element("InitialUnknowns")
        for signal in self._outputs:
            _variable(variables, signal.name, signal.unit, None, causality="output")
            # No output answers an input before the next step.
            SubElement(outputs, "Unknown", index=str(len(variables)), dependencies="")
            SubElement(initial, "Unknown", index=str(len(variables)))
        structure.append(initial)
        taken = {signal.name for signal in (*self._inputs, *self._outputs)}
        for p in self._parameters:
            name = f"parameters.{p.name}" if p.name in taken else p.name
            about = {"description": p.meaning, "causality": "parameter", "variability": "fixed"}
            _variable(variables, name, p.unit, p.value, **about)
        root.insert(1, _unit_definitions(real.attrib["unit"] for real in root.iter("Real")))
        return root

    def setup_experiment(self, start_time: float, *_: object) -> None:
        self._start_time = start_time

    @_reported
    def exit_initialization_mode(self) -> None:
        self._opened()
        self._initialised = True
        if self._parcel.versions != versions():
            self.log(
                f"exported with {self._parcel.versions}, run with {versions()}", _Status.warning
            )

    @_reported
    def get_real(self, references: Sequence[int]) -> list[float]:
        if any(len(self._inputs) <= reference < self._signals for reference in references):
            self._opened()
        return [float(self._values[reference]) for reference in references]

    @_reported
    def set_real(self, references: Sequence[int], values: Sequence[float]) -> None:
        for reference, value in zip(references, values, strict=True):
            if reference >= self._signals and value != self._values[reference]:
                name = self._parameters[reference - self._signals].name
                if self._initialised:
                    raise InputError(f"{name} is fixed by now. Set it before initialisation ends.")
                self._changed[name] = value
                self.terminate()
            elif len(self._inputs) <= reference < self._signals:
                name = self._outputs[reference - len(self._inputs)].name
                raise InputError(f"{name} is an output, and cannot be set.")
            self._values[reference] = value

    @_reported
    def do_step(self, current_time: float, step_size: float) -> bool:
        plant = self._opened()
        periods = step_size / plant.period
        if not (
            math.isfinite(periods) and periods > 0.5 and abs(periods - round(periods)) < _SLACK
        ):
            raise InputError(
                f"a communication step of {step_size:.9g} s does not fit. "
                f"Use a multiple of {plant.period:.9g} s."
            )
        now = self._start_time + plant.t
        if not abs(current_time - now) < plant.period / 2:
            raise InputError(
                f"the plant is at {now:.9g} s. It cannot step from {current_time:.9g} s."
            )
        command = self._values[: len(self._inputs)]
        for _ in range(round(periods)):
            plant.step(command)
        self._values[len(self._inputs) : self._signals] = plant.read()
        return True

    def terminate(self) -> None:
        if self._plant:
            self._plant.close()
            if not self._initialised:
                self._plant = None

    # A host may free or reset an instance without terminating it.
    __del__ = terminate

    def _opened(self) -> OpenPlant:
        if self._plant is None:
            plant = OpenPlant(self._parcel.scenario(self._changed), self._parcel.plant)
            if (plant.inputs, plant.outputs) != (self._inputs, self._outputs):
                plant.close()
                raise InputError(
                    f"this value of {', '.join(self._changed)} changes which signals there are. "
                    "Set it in the scenario, and export again."
                )
            self._plant = plant
            self._values[len(self._inputs) : self._signals] = plant.read()
        return self._plant


def _variable(parent: Element, name: str, unit: str, start: float | None, **about: str) -> None:
    attributes = {"name": name, "valueReference": str(len(parent)), **about}
    real = SubElement(SubElement(parent, "ScalarVariable", attributes), "Real", unit=unit)
    if start is not None:
        real.set("start", repr(float(start)))


def _unit_definitions(units: Iterable[str]) -> Element:
    definitions = Element("UnitDefinitions")
    for name in dict.fromkeys(units):
        add_base_unit(SubElement(definitions, "Unit", name=name))
    return definitions
