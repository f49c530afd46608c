"""What an FMU says of itself, checked against a scenario's table before any of it runs."""

import math
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cosim.base.errors import InputError
from cosim.base.extras import require
from cosim.base.section import PlacedError, Section
from cosim.base.signals import Signal
from cosim.base.units import conversion, parse_unit
from cosim.plants.fmu.settings import read_settings
from cosim.plants.fmu.stepping import steps_in
from cosim.plants.fmu.variables import Port, elements

_DOUBLES = ("Real", "Float64")
# No signal can feed these, so an input of such a type may keep its start value.
_TEXTS = ("String", "Binary")


class Fmu:
    """The FMU that `table` names under `use`, to be stepped every `period` seconds."""

    def __init__(self, table: Section, period: float) -> None:
        self._table, self.path = table, table.file("use")
        with table.at("use"):
            self.description = _described(self.path)
        self.steps_per_period = steps_in(period, self.description, table, self.path.name)
        self.version = int(self.description.fmiVersion[0])
        self.step = period / self.steps_per_period
        self.ports: dict[str, Port] = {}
        for variable in self.description.modelVariables:
            self.ports |= elements(variable)
        self.given = read_settings(
            table.table("parameters"), self.ports, self.path.name, self._check_definition
        )
        self.settings = [(self.ports[name], value) for name, value in self.given.items()]

    def connect(
        self, inputs: Sequence[Signal], outputs: Sequence[Signal], offered: bool = False
    ) -> tuple[dict[str, Port], list[Port]]:
        """The ports of `inputs` by signal, and of `outputs`. It may pass over `offered` inputs."""
        renamed, constants = self._table.table("signals"), self.given
        renamed.only([signal.name for signal in (*inputs, *outputs)], "signal")
        faults: list[str] = []
        ports: dict[str, dict[str, Port]] = {"input": {}, "output": {}}
        fed: set[str] = set()
        for causality, signals in (("input", inputs), ("output", outputs)):
            for signal in signals:
                name = self.name_of(signal)
                if name not in self.ports or self.ports[name].variable.causality != causality:
                    if causality == "output" or not offered or signal.name in renamed:
                        faults.append(f"it has no {causality} {name!r}")
                    continue
                if causality == "input":
                    if name in fed or name in constants:
                        faults.append(f"its input {name!r} is given twice")
                    fed.add(name)
                try:
                    ports[causality][signal.name] = self.port(name, signal.unit)
                except PlacedError:
                    raise
                except InputError as error:
                    faults.append(str(error))
        faults += [
            f"nothing feeds its input {name!r}"
            for name in self._named("input")
            if name not in fed
            and name not in constants
            and self.ports[name].variable.type not in _TEXTS
        ]
        if faults:
            raise self._table.error(
                "use",
                f"{self.path.name} does not fit: {'; '.join(faults)}. Expected inputs"
                f"{' among' * offered}: {_listed(inputs)}. Expected outputs: {_listed(outputs)}. "
                f"Its own inputs are: {', '.join(self._named('input')) or 'none'}. "
                f"Its own outputs are: {', '.join(self._named('output')) or 'none'}. Map other "
                f'names under [{self._table.key[0]}.signals], as signal = "variable".',
            )
        return ports["input"], list(ports["output"].values())

    def name_of(self, signal: Signal) -> str:
        return self._table.table("signals").text(signal.name, signal.name)

    def port(self, name: str, unit: str) -> Port:
        """The value of that name, converted to and from `unit`."""
        port = self.ports[name]
        if port.variable.type not in _DOUBLES:
            raise InputError(f"{name!r} is not one number in double precision")
        if not port.unit:
            if unit != "1":
                self._table.warn("use", f"{name!r} states no unit, and is taken to be in {unit}.")
            return port
        self._check_definition(port.unit)
        try:
            factor, offset = self._scale(port.unit, unit)
        except InputError:
            why = ""
            if _known_factor(port.unit) is None:
                is_defined = self._definition(port.unit) is not None
                why = " (going by its definition)" if is_defined else " (which it does not define)"
            raise InputError(
                f"{name!r} is in {port.unit}{why}, not in a unit like {unit}"
            ) from None
        return replace(port, factor=factor, offset=offset)

    def _definition(self, unit: str) -> Any:
        return next((u.baseUnit for u in self.description.unitDefinitions if u.name == unit), None)

    def _check_definition(self, own: str) -> None:
        base, known = self._definition(own), _known_factor(own)
        if base is not None and known and not math.isclose(base.factor, known, rel_tol=5e-3):
            raise self._table.error(
                "use",
                f"{self.path.name} defines {own} as {base.factor:g} in SI units, not as "
                f"{known:g}. Correct its definition.",
            )

    def _scale(self, own: str, unit: str) -> tuple[float, float]:
        base, known = self._definition(own), _known_factor(own)
        if known:
            # The name comes first: many exporters leave the radian out of their definitions.
            factor = conversion(own, unit)
            if base is None or math.isclose(base.factor, known, rel_tol=1e-4):
                return factor, 0.0
            # A definition rounded to three digits is still the one that the FMU works by.
            return factor * base.factor / known, 0.0
        if base is None or base.mol or base.cd or not base.factor:
            raise InputError(own)
        if (base.kg, base.m, base.s, base.rad, base.A, base.K) != parse_unit(unit).powers:
            raise InputError(own)
        return base.factor, base.offset

    def _named(self, causality: str) -> list[str]:
        return [name for name, port in self.ports.items() if port.variable.causality == causality]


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


def _known_factor(unit: str) -> float | None:
    try:
        return parse_unit(unit).factor
    except InputError:
        return None


def _listed(signals: Sequence[Signal]) -> str:
    return ", ".join(signal.header for signal in signals) or "none"
