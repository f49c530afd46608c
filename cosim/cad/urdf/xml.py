"""XML elements that know their line, and which of their parts nobody read."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

import numpy as np

from cosim.base.signals import Array
from cosim.base.text import ASSUMED_WINDOWS, read_decoded
from cosim.cad.findings import Bearing, Finding, RefusedError, Severity
from cosim.mechanism.pose import ORIGIN, Pose, Vector, vector
from cosim.mechanism.urdf_writer import UNLIMITED

_MOST_BYTES, MOST_ELEMENTS, DEEPEST = 20_000_000, 200_000, 100
# So that products of a file's numbers stay finite. Those in <limit> are only ever compared.
_SMALLEST, _LARGEST, _LARGEST_LIMIT = 1e-40, 1e30, 1e100
_DECLARATION = re.compile(r"\A\s*<\?xml\s[^>]*\?>")
# The only elements whose text is kept. That of others may use what only ROS can expand.
WITH_TEXT = ("mu", "mu1", "mu2")
_NUMBER = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")


@dataclass(eq=False)
class Element:
    """An XML element and its line. A getter without a default makes its attribute required."""

    tag: str
    attributes: dict[str, str]
    file: Path
    line: int
    children: list["Element"] = field(default_factory=list)
    content: str = ""
    links: tuple[str, ...] = ()  # that it describes
    _asked: set[str] = field(default_factory=set)

    def finding(
        self, severity: Severity, message: str, remedy: str, bears_on: Bearing = "motion"
    ) -> Finding:
        return Finding(severity, message, self.file, self.line, remedy, bears_on, self.links)

    def error(self, message: str, remedy: str) -> RefusedError:
        return RefusedError(self.finding("error", message, remedy))

    def all(self, tag: str) -> list["Element"]:
        self._asked.add(f"<{tag}>")
        return [child for child in self.children if child.tag == tag]

    def optional(self, tag: str) -> "Element | None":
        found = self.all(tag)
        # One that only repeats the first has one meaning.
        repeats = all(not e.children and e.attributes == found[0].attributes for e in found)
        if len(found) > 1 and repeats:
            self.children = [child for child in self.children if child not in found[1:]]
        elif len(found) > 1:
            raise found[1].error(f"<{self.tag}> has a second <{tag}>", "Keep one.")
        return found[0] if found else None

    def one(self, tag: str) -> "Element":
        if found := self.optional(tag):
            return found
        raise self.error(f"<{self.tag}> has no <{tag}>", "Add it.")

    def or_empty(self, tag: str) -> "Element":
        return self.optional(tag) or Element(tag, {}, self.file, self.line, links=self.links)

    def text(self, name: str, default: str | None = None) -> str:
        self._asked.add(name)
        value = self.attributes.get(name, "").strip() or default
        if value is None:
            raise self.error(f"<{self.tag}> has no {name}", f'Add {name}="…".')
        return value

    def numbers(self, name: str, count: int, default: Sequence[float] = ()) -> tuple[float, ...]:
        typed = self.text(name, "" if default else None)
        if not typed:
            return tuple(default)
        words = typed.split()
        if len(words) != count or not all(map(_NUMBER.fullmatch, words)):
            wanted = "a number" if count == 1 else f"{count} numbers"
            remedy = "Use decimal points, and spaces between numbers."
            raise self.error(f"{name}={typed[:80]!r} in <{self.tag}> is not {wanted}", remedy)
        largest = _LARGEST_LIMIT if self.tag == "limit" else _LARGEST
        if any(abs(float(word)) > largest for word in words):
            raise self.error(f"{name}={typed[:80]!r} in <{self.tag}> is too large", "Correct it.")
        smallest = 0.0 if self.tag in ("axis", "origin") else _SMALLEST
        return tuple(value if abs(value) >= smallest else 0.0 for value in map(float, words))

    def number(self, name: str, default: float | None = None) -> float:
        return self.numbers(name, 1, () if default is None else (default,))[0]

    def amount(self, name: str, default: float | None = None) -> float:
        """A number that cannot be negative."""
        if (value := self.number(name, default)) < 0:
            raise self.error(f"{name}={value:g} in <{self.tag}> is negative", "Correct it.")
        return value

    def limit(self, name: str) -> float:
        """A limit, or infinity where exporters mean none: 0, -1 or a huge number."""
        amount = self.number(name, 0.0)
        return amount if 0 < amount < UNLIMITED else math.inf

    def vector(self, name: str, default: Sequence[float] = ()) -> Vector:
        return vector(self.numbers(name, 3, default))

    def origin(self, warnings: list[Finding] | None = None) -> Pose:
        """The pose in <origin>. Angles that look like degrees raise, or go into `warnings`."""
        origin = self.or_empty("origin")
        position, rpy = origin.vector("xyz", ORIGIN), origin.vector("rpy", ORIGIN)
        if origin.text("quat_xyzw", ""):
            if origin.text("rpy", ""):
                raise origin.error("<origin> has both rpy and quat_xyzw", "Keep one.")
            return Pose(position, origin._quaternion())
        if any(map(looks_like_degrees, rpy)):
            message = f"rpy={origin.text('rpy')!r} seems to be in degrees"
            if warnings is None:
                raise origin.error(message, "Give radians.")
            message += ", but is drawn as radians"
            warnings.append(origin.finding("warning", message, "Give radians.", "drawing"))
        return Pose.from_rpy(position, rpy)

    def _quaternion(self) -> Array:
        values = self.numbers("quat_xyzw", 4)
        if not (length := math.hypot(*values)):
            raise self.error("quat_xyzw is zero", 'Give a rotation, such as "0 0 0 1".')
        x, y, z, w = (value / length for value in values)
        cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
        rotation: Array = np.eye(3) + 2 * w * cross + 2 * cross @ cross
        return rotation

    def walk(self) -> Iterator["Element"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def unread(self) -> Iterator[tuple["Element", str]]:
        """Each attribute and element from here down that no getter asked for, and its place."""
        for name in self.attributes:
            if name not in self._asked and name != "name" and not name.startswith(("xml", "xsi:")):
                yield self, f"{name} in <{self.tag}>"
        for child in self.children:
            if f"<{child.tag}>" in self._asked:
                yield from child.unread()
            else:
                yield child, f"<{child.tag}> in <{self.tag}>"


def note_links(robot: Element) -> None:
    """Tell each element which link it describes: for a joint, the one that it moves."""
    for top in robot.children:
        moved = (child.attributes.get("link") for child in top.children if child.tag == "child")
        own = top.attributes.get("name" if top.tag == "link" else "reference")
        links = tuple(name.strip() for name in (own, *moved) if name)
        for element in top.walk():
            element.links = links


def looks_like_degrees(angle: float) -> bool:
    return 10 <= abs(angle) <= 360 and angle % 2.5 == 0


def _decoded(path: Path, findings: list[Finding]) -> str:
    text, encoding = read_decoded(path, _MOST_BYTES)
    if encoding == ASSUMED_WINDOWS:
        message = "the text is not in UTF-8 or an encoding that it declares"
        message += ", so Windows-1252 is assumed"
        remedy = "Check the names, and save it as UTF-8."
        findings.append(Finding("warning", message, path, 1, remedy))
    return text


def read_xml(path: Path, findings: list[Finding]) -> Element:
    """Parse a file to its root element. Entities are refused, so nothing is fetched or expanded."""
    parser, count = expat.ParserCreate(), 0
    open_elements = [Element("", {}, path, 0)]

    def refuse(message: str, remedy: str) -> RefusedError:
        return RefusedError(Finding("error", message, path, parser.CurrentLineNumber, remedy))

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal count
        count += 1
        if count > MOST_ELEMENTS or len(open_elements) > DEEPEST:
            limits = f"{MOST_ELEMENTS} elements or {DEEPEST} levels"
            raise refuse(f"the XML is over the limit of {limits}", "Simplify it.")
        element = Element(tag, attributes, path, parser.CurrentLineNumber)
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def characters(text: str) -> None:
        if open_elements[-1].tag in WITH_TEXT:
            open_elements[-1].content += text

    def entity(*_: object) -> None:
        raise refuse("XML entities are not expanded", "Write their values out.")

    parser.StartElementHandler, parser.EntityDeclHandler = start, entity
    parser.CharacterDataHandler = characters
    parser.EndElementHandler = lambda _: open_elements.pop()
    # The declaration has done its work, and XML forbids the blank lines that often precede it.
    text = _DECLARATION.sub(lambda old: "\n" * old[0].count("\n"), _decoded(path, findings))
    try:
        # A program that writes out a C string may leave its terminator.
        parser.Parse(text.rstrip("\0 \t\r\n"), True)
    except expat.ExpatError as error:
        message = f"not valid XML: {expat.ErrorString(error.code)}"
        raise refuse(message, "Correct it, or export the URDF again.") from None
    return open_elements[0].children[0]
