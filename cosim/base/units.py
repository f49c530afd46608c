"""Quantities as people type them ("30°", "7000 RPM", "3 N·m"), and as reports show them.

An angle is a dimension of its own here. Unit libraries treat the radian as a pure number, and
would read "15 Hz" as 15 rad/s.
"""

import math
import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from cosim.base.errors import InputError, suggest


class Unit(NamedTuple):
    """A multiple of kg^a m^b s^c rad^d A^e K^f."""

    factor: float
    powers: tuple[int, ...]


def _unit(
    factor: float, kg: int = 0, m: int = 0, s: int = 0, rad: int = 0, amp: int = 0, kelvin: int = 0
) -> Unit:
    return Unit(factor, (kg, m, s, rad, amp, kelvin))


_SPELLINGS = {
    "1": _unit(1),
    "% percent": _unit(0.01),
    "m meter meters metre metres": _unit(1, m=1),
    "km": _unit(1e3, m=1),
    "cm": _unit(1e-2, m=1),
    "mm": _unit(1e-3, m=1),
    "um μm micron": _unit(1e-6, m=1),
    "nm": _unit(1e-9, m=1),
    "in inch": _unit(0.0254, m=1),
    "ft": _unit(0.3048, m=1),
    "kg": _unit(1, kg=1),
    "g gram grams": _unit(1e-3, kg=1),
    "lb": _unit(0.45359237, kg=1),
    "oz": _unit(0.45359237 / 16, kg=1),
    "s sec second seconds": _unit(1, s=1),
    "ms": _unit(1e-3, s=1),
    "us μs": _unit(1e-6, s=1),
    "ns": _unit(1e-9, s=1),
    "min": _unit(60, s=1),
    "h": _unit(3600, s=1),
    "Hz": _unit(1, s=-1),
    "kHz": _unit(1e3, s=-1),
    "rad radian radians": _unit(1, rad=1),
    "mrad": _unit(1e-3, rad=1),
    "deg ° degree degrees": _unit(math.pi / 180, rad=1),
    "rev turn": _unit(math.tau, rad=1),
    "rpm": _unit(math.tau / 60, s=-1, rad=1),
    "N": _unit(1, kg=1, m=1, s=-2),
    "mN": _unit(1e-3, kg=1, m=1, s=-2),
    "kN": _unit(1e3, kg=1, m=1, s=-2),
    "kgf": _unit(9.80665, kg=1, m=1, s=-2),
    "gf": _unit(9.80665e-3, kg=1, m=1, s=-2),
    "lbf": _unit(9.80665 * 0.45359237, kg=1, m=1, s=-2),
    "ozf": _unit(9.80665 * 0.45359237 / 16, kg=1, m=1, s=-2),
    "J Nm": _unit(1, kg=1, m=2, s=-2),
    "mJ mNm Nmm": _unit(1e-3, kg=1, m=2, s=-2),
    "uJ μJ": _unit(1e-6, kg=1, m=2, s=-2),
    "nJ": _unit(1e-9, kg=1, m=2, s=-2),
    "Ns": _unit(1, kg=1, m=1, s=-1),
    "Nms": _unit(1, kg=1, m=2, s=-1),
    "W": _unit(1, kg=1, m=2, s=-3),
    "mW": _unit(1e-3, kg=1, m=2, s=-3),
    "kW": _unit(1e3, kg=1, m=2, s=-3),
    "Wh": _unit(3600, kg=1, m=2, s=-2),
    "kWh": _unit(3.6e6, kg=1, m=2, s=-2),
    "Ah": _unit(3600, s=1, amp=1),
    "mAh": _unit(3.6, s=1, amp=1),
    "K kelvin degC": _unit(1, kelvin=1),
    "krpm": _unit(1e3 * math.tau / 60, s=-1, rad=1),
    "A": _unit(1, amp=1),
    "mA": _unit(1e-3, amp=1),
    "V volt volts": _unit(1, kg=1, m=2, s=-3, amp=-1),
    "mV": _unit(1e-3, kg=1, m=2, s=-3, amp=-1),
    "ohm ohms Ω": _unit(1, kg=1, m=2, s=-3, amp=-2),
    "mΩ mohm": _unit(1e-3, kg=1, m=2, s=-3, amp=-2),
    "H": _unit(1, kg=1, m=2, s=-2, amp=-2),
    "mH": _unit(1e-3, kg=1, m=2, s=-2, amp=-2),
    "uH μH": _unit(1e-6, kg=1, m=2, s=-2, amp=-2),
}
_UNITS = {name: unit for names, unit in _SPELLINGS.items() for name in names.split()}
# Letter case tells "nm" from "Nm" and "mm" from "Mm", so only longer names may ignore it.
_ANY_CASE = {
    name.casefold(): unit
    for name, unit in _UNITS.items()
    if (len(name) > 2 and name.islower() and name != "mohm") or name in ("kg", "Hz", "kHz", "mAh")
}
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
# Folding would make "10²" into "102" and "1½" into "11⁄2".
_RAISED = re.compile(r"\s*[-+−]?[\d.eE+-]*[⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻₀-₉¼-¾⅐-⅟①-⒛]")
# In a data sheet's torque, the ounce is a force.
_OUNCE_INCH = re.compile(r"\b(?:oz[-·⋅*. ]?in|in[-·⋅*. ]?oz)\b(?!\^)")
FREEZING = 273.15  # [K]
_FACTOR = re.compile(r"(1|[^\W\d]+|[%°])(?:\^?([-+]?\d))?")


@lru_cache(1024)
def _plain(text: str) -> str:
    """Fold typographic spellings: superscripts, the minus sign, the ordinal typed for degrees."""
    text = unicodedata.normalize("NFKC", text.replace("º", "°").replace("˚", "°"))
    text = re.sub(r"(?:°|deg) ?C\b", "degC", text)
    return text.replace("−", "-").replace("**", "^").strip()


def parse_unit(text: str) -> Unit:
    """Read a unit such as "kg m^2" or "N·s/m". Everything after a slash divides."""
    factor, powers = 1.0, [0] * 6
    for position, part in enumerate(_OUNCE_INCH.sub("ozf in", _plain(text)).split("/")):
        words = re.sub(r"[*·⋅.()]|-(?!\d)", " ", part).split()
        if position and not words:
            raise InputError(f"the unit {text!r} has nothing after a slash.")
        for word in words:
            match = _FACTOR.fullmatch(word)
            name = match[1] if match else word
            unit = _UNITS.get(name) or _ANY_CASE.get(name.casefold())
            if match is None or unit is None:
                raise InputError(f"unknown unit {name!r}. {suggest(name, _UNITS)}")
            exponent = int(match[2] or 1) * (-1 if position else 1)
            factor *= unit.factor**exponent
            if not 1e-100 < factor < 1e100:
                raise InputError(f"the unit {text[:80]!r} has too many factors. Simplify it.")
            powers = [p + exponent * q for p, q in zip(powers, unit.powers, strict=True)]
    return Unit(factor, tuple(powers))


@lru_cache(1024)
def conversion(source: str, target: str) -> float:
    """Return the factor that turns a value in `source` units into `target` units."""
    have, want = parse_unit(source), parse_unit(target)
    # Torsional damping and stiffness are written with and without "per radian".
    per_radian = want.powers[0] != 0 and {have.powers[3], want.powers[3]} == {0, -1}
    compared = (0, 1, 2, 4, 5) if per_radian else range(6)
    if any(have.powers[i] != want.powers[i] for i in compared):
        alike = [n.split()[0] for n, unit in _SPELLINGS.items() if unit.powers == want.powers]
        fitting = " or ".join(dict.fromkeys([target, *alike]))
        wanted = "a plain number" if target == "1" else fitting
        raise InputError(f"{source!r} is the wrong kind of unit here. Use {wanted}.")
    if (_plain(source) == "degC") != (_plain(target) == "degC"):
        raise InputError("°C and K differ by an offset, and no factor converts them. Use K here.")
    return have.factor / want.factor


def to_si(value: object, unit: str) -> float:
    """Return a bare number as it is, or a string such as "30 deg" converted to the SI `unit`."""
    if isinstance(value, str):
        if _RAISED.match(value):
            raise InputError(f"{value!r} is not a plain number. Write one such as 1.5 or 2e-3.")
        text = _plain(value)
        match = _NUMBER.match(text)
        if match is None:
            raise InputError(f'{value!r} is not a number. Write one such as 2.5 or "2.5 {unit}".')
        rest = text[match.end() :].strip()
        if rest.startswith(","):
            raise InputError(f"{value!r} has a comma. Use a decimal point and no digit grouping.")
        if re.match(r"[-+*·⋅(\s]*[\d.]", rest) and not re.match(r"1\s*/", rest):
            raise InputError(f"{value!r} is not one number. Use no digit grouping.")
        if rest == "degC" and unit == "K":
            number = float(match[0]) + FREEZING
        else:
            number = float(match[0]) * (conversion(rest, unit) if rest else 1.0)
    elif isinstance(value, int | float) and not isinstance(value, bool):
        number = float(value) if abs(value) < 1e308 else math.inf
    else:
        raise InputError(f'expected a number such as 2.5 or "2.5 {unit}", not {value!r}.')
    if not math.isfinite(number):
        raise InputError(f"{value!r} is not a finite number.")
    return number


def display_unit(unit: str, magnitude: float) -> tuple[str, float]:
    """Return the unit in which to show values of this size, and the factor from SI to it."""
    if unit in ("rad", "rad/s"):
        return unit.replace("rad", "°"), 180 / math.pi
    if unit in ("m", "m/s", "J") and magnitude != 0:
        for prefix, factor in (("n", 1e9), ("µ", 1e6), ("m", 1e3)):
            if abs(magnitude) * factor < 999.5:
                return prefix + unit, factor
    return ("" if unit == "1" else unit), 1.0


def show(value: float, unit: str, digits: int = 3, like: float | None = None) -> str:
    """Format an SI value to some significant digits, such as "4.41 mm" or "0.022°".

    Its unit suits its own size, or else the size of `like`.
    """
    name, factor = display_unit(unit, value if like is None else like)
    scaled = value * factor
    number = f"{scaled:.0f}" if 10**digits - 0.5 <= abs(scaled) < 1e6 else f"{scaled:.{digits}g}"
    return number + name if name.startswith("°") or not name else f"{number} {name}"
