"""Numbers and names as other locales and systems write them."""

import re
import unicodedata

from cosim.cad.findings import Finding, collecting_errors
from cosim.cad.urdf.xml import Element
from cosim.mechanism.urdf_writer import UNLIMITED

_SCALARS = "value radius length lower upper effort velocity damping friction multiplier offset"
_COUNTS = (
    dict.fromkeys([*_SCALARS.split(), "ixx", "ixy", "ixz", "iyy", "iyz", "izz"], 1)
    | dict.fromkeys(["xyz", "rpy", "size", "scale"], 3)
    | {"rgba": 4, "quat_xyzw": 4}
)
_MINUS = str.maketrans("\N{MINUS SIGN}\N{EN DASH}", "--")
_DECIMAL_COMMA = re.compile(r"[-+]?[0-9]*,[0-9]+([eE][-+]?[0-9]+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
_INFINITY = re.compile(r"([-+]?)inf(inity)?", re.IGNORECASE)
_FORTRAN = re.compile(r"(?<=[0-9.])[dD](?=[-+]?[0-9])")


def normalise(robot: Element, findings: list[Finding]) -> None:
    """Normalise numbers and names in place, with one warning for each kind of repair."""
    parts = [part for part in robot.children if part.tag in ("link", "joint", "material")]
    elements = [element for part in parts for element in part.walk()]
    numbers = [(e, name) for e in elements for name in e.attributes if name in _COUNTS]
    for element in elements:
        for name in element.attributes.keys() & {"name", "link", "joint"}:
            element.attributes[name] = unicodedata.normalize("NFC", element.attributes[name])
    words = [word for e, name in numbers for word in e.attributes[name].split()]
    comma_locale = not any("." in word for word in words) and any(
        _DECIMAL_COMMA.fullmatch(word) and not _MAYBE_THOUSANDS.fullmatch(word) for word in words
    )
    looks = (element for element in elements if element.tag in ("visual", "material"))
    drawn = {element for look in looks for element in look.walk()}
    first: dict[str, Finding] = {}
    for element, name in numbers:
        typed = element.attributes[name]
        text, kind = typed, None
        # What stays unreadable in a drawing gets its warning when the drawing is read.
        with collecting_errors([] if element in drawn else findings):
            text, kind = _normalised(element, name, comma_locale)
        element.attributes[name] = text
        if kind and kind not in first:
            message = f"numbers have {kind}: {name}={typed[:80]!r} is read as {text[:80]!r}"
            remedy = "Write plain numbers with decimal points, and spaces between them."
            first[kind] = element.finding("warning", message, remedy)
    findings += first.values()


def _normalised(element: Element, name: str, comma_locale: bool) -> tuple[str, str | None]:
    typed, count = element.attributes[name], _COUNTS[name]
    if element.tag == "limit" and (endless := _INFINITY.fullmatch(typed.strip())):
        return f"{endless[1]}{UNLIMITED}", None
    text = _FORTRAN.sub("e", unicodedata.normalize("NFC", typed).translate(_MINUS))
    words, items = text.split(), [item.strip() for item in re.split("[,;]", text)]
    if len(items) == count > 1 and all(len(item.split()) == 1 for item in items):
        return " ".join(items), "commas or semicolons between them"
    commas = [word for word in words if "," in word]
    if commas and len(words) == count and all(map(_DECIMAL_COMMA.fullmatch, commas)):
        if not comma_locale and any(map(_MAYBE_THOUSANDS.fullmatch, commas)):
            message = f"the comma in {name}={typed[:80]!r} could mark decimals or thousands"
            raise element.error(message, "Use a decimal point, or none.")
        return text.replace(",", "."), "decimal commas"
    return text, "an unusual minus sign or exponent" if text != typed else None
