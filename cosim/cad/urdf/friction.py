"""The friction that a URDF gives its links for PyBullet, in <contact>, or for Gazebo."""

from collections.abc import Iterator
from dataclasses import replace

from cosim.cad.findings import Finding, RefusedError
from cosim.cad.urdf.xml import WITH_TEXT, Element
from cosim.mechanism.parts import GREATEST_FRICTION


def read_frictions(robot: Element, findings: list[Finding]) -> dict[str, tuple[float, str]]:
    """By link, the coefficient and the element that gave it. <contact> wins over <gazebo>."""
    gazebo: dict[str, dict[str, tuple[float, Element]]] = {}
    for block in (child for child in robot.children if child.tag == "gazebo"):
        for element in block.walk():
            if element.tag in WITH_TEXT:
                ways = gazebo.setdefault(block.attributes.get("reference", ""), {})
                for value in _coefficient(element, findings):
                    ways["mu2" if element.tag == "mu2" else "mu1"] = value, element
    found = {}
    for link in robot.all("link"):
        name = link.attributes.get("name", "").strip()
        own = [e for contact in link.all("contact") for e in contact.all("lateral_friction")]
        if values := [value for element in own for value in _coefficient(element, findings)]:
            found[name] = values[-1], "<contact>"
        elif ways := gazebo.get(name, {}):
            values = [value for value, _ in ways.values()]
            found[name] = max(values), "<gazebo>"
            if min(values) < max(values):
                message = (
                    f"link {name!r} has a friction of {min(values):g} one way and {max(values):g} "
                    "the other, but the greater acts in every direction"
                )
                remedy = "Set friction under [links] to use another."
                findings.append(ways["mu2"][1].finding("warning", message, remedy, "contact"))
        if name in found and found[name][0] > GREATEST_FRICTION:
            # Files write such a number to mean that the link does not slip.
            message = (
                f"link {name!r} has a friction of {found[name][0]:g}, which is taken as "
                f"{GREATEST_FRICTION:g}, the most that the engine honours"
            )
            findings.append(link.finding("warning", message, "Give a measured one.", "contact"))
            found[name] = GREATEST_FRICTION, f"{found[name][1]}, capped"
    return found


def _coefficient(element: Element, findings: list[Finding]) -> Iterator[float]:
    """The number in an attribute or the element's text; None, with a warning, if unreadable."""
    typed = element.text("value", element.content.strip())
    try:
        yield replace(element, attributes={"value": typed}).amount("value")
    except RefusedError as error:
        message = f"{error.finding.message}, so this friction is ignored"
        findings.append(element.finding("warning", message, error.finding.remedy, "contact"))
