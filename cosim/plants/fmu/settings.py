"""`[controller.parameters]` and `[published.parameters]`: parameters, constants and starts."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from cosim.base.errors import suggest
from cosim.base.section import Section
from cosim.plants.fmu.variables import REALS, Port, Value, elements, size_of, takes_start


def read_settings(
    table: Section, ports: Mapping[str, Port], file: str, check_unit: Callable[[str], None]
) -> dict[str, Value]:
    """By the name of each single value, in the variable's own unit."""
    arrays = {p.variable.name: p.variable for p in ports.values() if p.variable.shape}
    variables = {name: port.variable for name, port in ports.items()} | arrays
    settings: dict[str, Value] = {}
    overridden: dict[str, bool] = {}
    for owner, key, name in _entries(table):
        if name not in variables:
            known = [n for n, v in variables.items() if not _obstacle(v)]
            raise owner.error(key, f"{file} has no such parameter. {suggest(name, known)}")
        variable, typed = variables[name], owner.values[key]
        if obstacle := _obstacle(variable):
            raise owner.error(key, f"this cannot be set, since {obstacle}. Remove it.")
        if name in arrays and (isinstance(typed, list) or size_of(variable) != 1):
            given = dict(zip(elements(variable), _rows(owner, key, typed, variable), strict=True))
        elif variable.type == "String" and size_of(variable) != 1:
            raise owner.error(key, f"an array of texts is set whole. Give {variable.name} a list.")
        else:
            given = {name: typed}
        is_override = owner.document.is_overridden((*owner.key, key))
        for element, item in given.items():
            if isinstance(item, str) and variable.type in REALS:
                check_unit(ports[element].unit)
            value = _value(Section(owner.document, owner.key, {key: item}), key, ports[element])
            # A name can be spelt with quotes or without, so --set may not have replaced it.
            if overridden.get(element) == is_override:
                raise owner.error(key, f"{element} is given twice. Remove one.")
            if not overridden.get(element):
                settings[element], overridden[element] = value, is_override
    return settings


def _entries(table: Section, prefix: str = "") -> Iterator[tuple[Section, str, str]]:
    """Each value's table, key and whole name. TOML reads an unquoted `a.b` as a table `a`."""
    for key in table:
        if isinstance(table.values[key], dict):
            yield from _entries(table.table(key), f"{prefix}{key}.")
        else:
            yield table, key, f"{prefix}{key}"


def _obstacle(variable: Any) -> str:
    if variable.type in ("Binary", "Clock"):
        return f"it is of the type {variable.type}"
    if variable.causality == "structuralParameter":
        return "it is structural, and only an export with another value changes it"
    if variable.causality == "input" or takes_start(variable):
        return ""
    return "it is constant" if variable.variability == "constant" else "the FMU calculates it"


def _rows(table: Section, key: str, typed: object, variable: Any) -> list[object]:
    """An array's values, row by row. A single row or column may also be one plain list."""
    for shape in (variable.shape, [length for length in variable.shape if length != 1] or [1]):
        items: list[Any] = [typed]
        for length in shape:
            if not all(isinstance(item, list) and len(item) == length for item in items):
                break
            items = [value for item in items for value in item]
        else:
            return items
    wanted = " lists of ".join(map(str, variable.shape))
    raise table.error(key, f"expected {wanted} values in brackets, not {typed!r}.")


def _value(table: Section, key: str, port: Port) -> Value:
    variable = port.variable
    if variable.type == "String":
        return table.text(key)
    if variable.type == "Boolean":
        return table.flag(key)
    if variable.type in REALS:
        value = table.number(key, port.unit or "1")
    else:
        bits = int("".join(filter(str.isdigit, variable.type)) or 32)
        least = 0 if variable.type.startswith("U") else -(2 ** (bits - 1))
        value = table.integer(key, least=least)
        if value >= least + 2**bits:
            raise table.error(key, f"{value} is too large for an {variable.type}.")
    low, high = variable.min or "-inf", variable.max or "inf"
    if not float(low) <= value <= float(high):
        raise table.error(key, f"{value:g} is outside the FMU's range, {low} to {high}.")
    return value
