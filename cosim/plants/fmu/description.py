"""What an FMU says of itself, checked against a scenario's table before any of it runs."""

import math
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cosim.base.errors import InputError, suggest
from cosim.base.extras import require
from cosim.base.section import Section
from cosim.base.signals import Signal
from cosim.base.units import conversion, parse_unit

_DOUBLES = ("Real", "Float64")


@dataclass(frozen=True)
class Port:
    """A variable, whose value times `factor` plus `offset` is in the signal's unit."""

    reference: int
    type: str
    factor: float = 1.0
    offset: float = 0.0


class Fmu:
    """The FMU that `table` names under `use`, to be stepped every `period` seconds."""

    def __init__(self, table: Section, period: float) -> None:
        self._table, self.path = table, table.file("use")
        with table.at("use"):
            self.description = _described(self.path)
            self.steps_per_period = self._steps_in(period)
        self.version = int(self.description.fmiVersion[0])
        self.step = period / self.steps_per_period
        self.variables: dict[str, Any] = {v.name: v for v in self.description.modelVariables}
        self.settings = [self._setting(name) for name in table.table("parameters")]

    def connect(
        self, inputs: Sequence[Signal], outputs: Sequence[Signal], offered: bool = False
    ) -> tuple[dict[str, Port], list[Port]]:
        """The ports of `inputs` by signal, and of `outputs`. It may pass over `offered` inputs."""
        renamed, constants = self._table.table("signals"), self._table.table("parameters")
        renamed.only([signal.name for signal in (*inputs, *outputs)], "signal")
        faults: list[str] = []
        ports: dict[str, dict[str, Port]] = {"input": {}, "output": {}}
        fed: set[str] = set()
        for causality, signals in (("input", inputs), ("output", outputs)):
            for signal in signals:
                name = self.name_of(signal)
                variable = self.variables.get(name)
                if variable is None or variable.causality != causality:
                    if causality == "output" or not offered or signal.name in renamed:
                        faults.append(f"it has no {causality} {name!r}")
                    continue
                if causality == "input":
                    if name in fed or name in constants:
                        faults.append(f"its input {name!r} is given twice")
                    fed.add(name)
                try:
                    ports[causality][signal.name] = self.port(variable, signal.unit)
                except InputError as error:
                    faults.append(str(error))
        faults += [
            f"nothing feeds its input {name!r}"
            for name in self._named("input")
            if name not in fed and name not in constants
        ]
        if faults:
            raise self._table.error(
                "use",
                f"{self.path.name} does not fit: {'; '.join(faults)}. Expected inputs"
                f"{' among' * offered}: {_listed(inputs)}. Expected outputs: {_listed(outputs)}. "
                f"Its own outputs are: {', '.join(self._named('output')) or 'none'}. Map other "
                f'names under [{self._table.key[0]}.signals], as signal = "variable".',
            )
        return ports["input"], list(ports["output"].values())

    def name_of(self, signal: Signal) -> str:
        return self._table.table("signals").text(signal.name, signal.name)

    def port(self, variable: Any, unit: str) -> Port:
        if variable.type not in _DOUBLES or variable.dimensions:
            raise InputError(f"{variable.name!r} is not one number in double precision")
        own = _unit_of(variable)
        if not own:
            if unit != "1":
                message = f"{variable.name!r} states no unit, and is taken to be in {unit}."
                self._table.warn("use", message)
            return Port(variable.valueReference, variable.type)
        try:
            return Port(variable.valueReference, variable.type, *self._scale(own, unit))
        except InputError:
            raise InputError(f"{variable.name!r} is in {own}, not in a unit like {unit}") from None

    def _scale(self, own: str, unit: str) -> tuple[float, float]:
        base = next((u.baseUnit for u in self.description.unitDefinitions if u.name == own), None)
        try:
            parse_unit(own)
        except InputError:
            if base is None:
                raise
        else:
            # The name comes first: many exporters leave the radian out of their definitions.
            factor = conversion(own, unit)
            if base is None or math.isclose(base.factor, parse_unit(own).factor, rel_tol=1e-4):
                return factor, 0.0
            if math.isclose(base.factor, parse_unit(own).factor, rel_tol=5e-3):
                # A definition rounded to three digits is still the one that the FMU works by.
                return factor * base.factor / parse_unit(own).factor, 0.0
            raise self._table.error(
                "use",
                f"{self.path.name} defines {own} as {base.factor:g} in SI units, not as "
                f"{parse_unit(own).factor:g}. Correct its definition.",
            )
        powers = (base.kg, base.m, base.s, base.rad, base.A, base.K)
        others = base.mol or base.cd
        if others or not base.factor or powers != parse_unit(unit).powers:
            raise InputError(own)
        return base.factor, base.offset

    def _named(self, causality: str) -> list[str]:
        return [name for name, v in self.variables.items() if v.causality == causality]

    def _setting(self, name: str) -> tuple[Port, float]:
        table = self._table.table("parameters")
        known = [*self._named("parameter"), *self._named("input")]
        if name not in known:
            raise table.error(
                name, f"{self.path.name} has no such parameter. {suggest(name, known)}"
            )
        variable = self.variables[name]
        port = Port(variable.valueReference, variable.type)
        if variable.dimensions or variable.type in ("String", "Binary", "Clock"):
            raise table.error(name, "only single numbers and flags can be set. Remove it.")
        if variable.type == "Boolean":
            return port, table.flag(name)
        if variable.type in (*_DOUBLES, "Float32"):
            value = table.number(name, _unit_of(variable) or "1")
        else:
            bits = int("".join(filter(str.isdigit, variable.type)) or 32)
            least = 0 if variable.type.startswith("U") else -(2 ** (bits - 1))
            value = table.integer(name, least=least)
            if value >= least + 2**bits:
                raise table.error(name, f"{value} is too large for an {variable.type}.")
        low, high = variable.min or "-inf", variable.max or "inf"
        if not float(low) <= value <= float(high):
            raise table.error(name, f"{value:g} is outside the FMU's range, {low} to {high}.")
        return port, value

    def _steps_in(self, period: float) -> int:
        interface = self.description.coSimulation
        is_variable, step = interface.canHandleVariableCommunicationStepSize, 0.0
        if interface.fixedInternalStepSize:
            step = float(interface.fixedInternalStepSize)
        elif not is_variable:
            step = float(getattr(self.description.defaultExperiment, "stepSize", None) or 0)
        if not 0 < step < math.inf:
            return 1
        count = round(period / step)
        if not math.isclose(count * step, period, rel_tol=1e-9):
            raise InputError(
                f"{self.path.name} steps by {step:g} s, and the control period of {period:g} s is "
                f"no whole multiple of that. Set controller.rate to {1 / step:.10g} Hz, or to that "
                "divided by a whole number, and do likewise with any [record] rate."
            )
        return 1 if is_variable else count


def names_fmu(table: Section) -> bool:
    named = "use" in table and not table.holds_object("use")
    return named and table.text("use").strip().lower().endswith(".fmu")


def _described(path: Path) -> Any:
    fmpy = require("fmpy", "fmi")
    if not path.is_file():
        raise InputError(f"there is no file {path}. Correct the path.")
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.namelist()
        description = fmpy.read_model_description(str(path), validate=False)
    except Exception as error:
        reason = " ".join(str(error).split())[:200].rstrip(".")
        raise InputError(f"{path} is damaged, or is no FMU ({reason}). Export it again.") from None
    if description.fmiVersion[:2] not in ("2.", "3.") or description.coSimulation is None:
        raise InputError(f"{path.name} is not for co-simulation by FMI 2 or 3. Export it as that.")
    here = fmpy.platform if description.fmiVersion[0] == "2" else fmpy.platform_tuple
    library = f"{description.coSimulation.modelIdentifier}{fmpy.sharedLibraryExtension}"
    if f"binaries/{here}/{library}" not in members:
        parts = (member.split("/") for member in members)
        built = sorted({p[1] for p in parts if p[0] == "binaries" and len(p) > 2 and p[2]})
        raise InputError(
            f"{path.name} has binaries for {', '.join(built) or 'no platform'}, but this machine "
            f"needs binaries/{here}/{library}. Export or compile it for {here}."
        )
    return description


def _unit_of(variable: Any) -> str:
    return variable.unit or getattr(variable.declaredType, "unit", None) or ""


def _listed(signals: Sequence[Signal]) -> str:
    return ", ".join(signal.header for signal in signals) or "none"
