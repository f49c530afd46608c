"""The densities of parts, from a material, a density or a mass in the assembly file."""

from collections.abc import Mapping

from cosim.base.errors import suggest
from cosim.base.section import Section

# Typical densities [kg/m³] of solid stock. They are assumed: grades differ by a few per cent.
DENSITIES = {
    "abs": 1050.0,
    "acrylic": 1190.0,
    "aluminium": 2700.0,
    "aluminum": 2700.0,
    "brass": 8500.0,
    "carbon-fibre": 1600.0,
    "copper": 8960.0,
    "lead": 11340.0,
    "nylon": 1140.0,
    "petg": 1270.0,
    "pla": 1240.0,
    "polycarbonate": 1200.0,
    "rubber": 1100.0,
    "stainless-steel": 8000.0,
    "steel": 7850.0,
    "titanium": 4500.0,
}
WEIGHTS = ("material", "density", "mass")
_LIGHTEST, _DENSEST = 25.0, 23_000.0  # [kg/m³]: foam, and osmium


def read_materials(table: Section) -> dict[str, float]:
    return DENSITIES | {_folded(name): _typed_density(table, name) for name in table}


def weight_key(entry: Section) -> str | None:
    """Which of a material, a density and a mass an entry gives."""
    given = [key for key in WEIGHTS if key in entry]
    if len(given) > 1:
        raise entry.error(given[1], f"{given[0]} and {given[1]} are both given. Keep one.")
    return given[0] if given else None


def density(entry: Section, key: str, materials: Mapping[str, float], volume: float) -> float:
    """The density [kg/m³] that an entry gives. A mass is spread evenly over `volume`."""
    if key == "density":
        return _typed_density(entry, key)
    if key == "mass":
        value = entry.number(key, "kg", sign="positive") / volume
        if not 1 <= value <= _DENSEST:
            entry.warn(key, f"this makes a density of {value:.4g} kg/m³. Check mass and unit.")
        return value
    name = entry.text(key)
    if _folded(name) not in materials:
        remedy = f"{suggest(name, materials)} Or give its density under [materials]."
        raise entry.error(key, f"unknown material {name!r}. {remedy}")
    return materials[_folded(name)]


def _typed_density(entry: Section, key: str) -> float:
    value = entry.number(key, "kg/m^3", sign="positive")
    if value > _DENSEST:
        raise entry.error(key, f"nothing is as dense as {value:g} kg/m³. Check its unit.")
    if value < _LIGHTEST and not isinstance(entry.raw(key), str):
        entry.warn(key, f'{value:g} kg/m³ is very light. Did you mean "{value:g} g/cm^3"?')
    return value


def _folded(name: str) -> str:
    return "-".join(name.casefold().replace("_", " ").split())
