"""Units as FMI defines them."""

from xml.etree.ElementTree import Element, SubElement

from cosim.base.units import parse_unit


def add_base_unit(definition: Element) -> None:
    """Give a <Unit> its powers and factor. Raises InputError for a name that cosim cannot read."""
    unit = parse_unit(definition.attrib["name"])
    powers = zip(("kg", "m", "s", "rad", "A", "K"), unit.powers, strict=True)
    base = SubElement(definition, "BaseUnit", {symbol: str(n) for symbol, n in powers if n})
    if unit.factor != 1:
        base.set("factor", repr(float(unit.factor)))
