"""What `[[contacts]]` and `[[tyres]]` need beyond their fields: a stiffness's unit, and a world."""

import re
from dataclasses import replace

from cosim.base.section import Section, bounded
from cosim.base.units import conversion, show
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.contact import REFERENCE
from cosim.mechanism.elements.element import Element
from cosim.mechanism.elements.tyre import Tyre
from cosim.mechanism.footing import check_footing
from cosim.robot.generic.supports import Stance

_RAISED = re.compile(r"(.*/\s*([^\W\d]+))\s*(?:\^|\*\*)?\s*\(?(\d+\.?\d*)\)?\s*", re.DOTALL)


def read_stiffness(table: Section) -> float:
    """Read k of k δⁿ, as the force at the reference penetration over that penetration.

    As in ADAMS, the penetration is measured in the stiffness's own unit of length.
    """
    typed, exponent = table.raw("stiffness"), table.number("exponent", "1", 1.0, "positive")
    if isinstance(typed, str) and re.search(r"[\^²]|\*\*|m\d", typed):
        if not (raised := _RAISED.fullmatch(re.sub(r"²\s*$", "^2", typed))):
            raise table.error("stiffness", f'{typed!r} is unclear. Write it as "1e5 N/mm^1.5".')
        linear, unit, power = raised[1], raised[2], float(raised[3])
        if "exponent" in table and power != exponent:
            message = f"the unit has the power {power:g}, but exponent is {exponent:g}. Use one."
            raise table.error("stiffness", message)
        if not 1 <= power <= 10:
            raise table.error("stiffness", "the unit's power is the exponent. Give from 1 to 10.")
        table.values["exponent"] = power
        with table.at("stiffness"):
            stiffness = bounded(linear, "N/m") * (REFERENCE / conversion(unit, "m")) ** (power - 1)
        if stiffness <= 0:
            raise table.error("stiffness", f"{typed!r} is impossible. It must be more than zero.")
        return float(stiffness)
    stiffness = table.number("stiffness", "N/m", sign="positive")
    if exponent != 1 and not (isinstance(typed, str) and re.search(r"/\s*mm\s*$", typed)):
        raise table.error(
            "stiffness",
            f"with an exponent of {exponent:g}, the force depends on the unit of the penetration. "
            f'State it, as in "1e5 N/mm^{exponent:g}" or "1e9 N/m^{exponent:g}".',
        )
    return stiffness


def with_wheel_for(table: Section, element: Element, mechanism: Mechanism) -> Mechanism:
    """A tyre makes a wheel of a round link that was not recognised, as on a rig or in the air."""
    if not isinstance(element, Tyre) or element.link in mechanism.compliant_supports:
        return mechanism
    wheel = Stance(mechanism).outline(mechanism.link(element.link))
    if not (wheel and wheel.radius):
        return mechanism
    table.warn("link", f"{wheel.link!r} is taken as a wheel of radius {show(wheel.radius, 'm')}.")
    return replace(mechanism, compliant_wheels=(*mechanism.compliant_wheels, wheel))


def check_compliance(top: Section, mechanism: Mechanism) -> None:
    """For a mechanism in its whole world, obstacles included."""
    world = mechanism.world
    for element in mechanism.compliant:
        tables = (t for t in top.tables(element.table) if t.text("link") == element.link)
        table, key = next(((table, "link") for table in tables), (top, "robot"))
        if not (world.has_surface or world.obstacles):
            message = f'link {element.link!r} has nothing to touch. Set world = "floor".'
            raise table.error(key, message)
        with table.at(key):
            check_footing(mechanism, element)
        if mechanism.link(element.link).restitution:
            message = f"the restitution of {element.link!r} is ignored: damping sets its bounce."
            table.warn(key, message)
