"""Expanding xacro without ROS, so that each element keeps its file and line."""

import re
import threading
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from xml.dom import minidom

from cosim.base.errors import suggest
from cosim.cad.findings import RefusedError, collecting_errors, raise_errors
from cosim.cad.urdf.paths import Paths, is_file, where_is
from cosim.cad.urdf.xml import DEEPEST, MOST_ELEMENTS, Element, read_xml

_DEEPEST_INCLUDE = 30
_SOURCE = "cosim-source"
_NO_PACKAGE = "/package-not-found"
_ONE_AT_A_TIME = threading.Lock()  # xacro keeps its state in globals


def has_macros(robot: Element) -> bool:
    return any(
        element.tag.startswith("xacro:")
        or any("${" in value or "$(" in value for value in element.attributes.values())
        or "${" in element.content
        for element in robot.walk()
    )


def expand(robot: Element, paths: Paths, arguments: Mapping[str, object]) -> Element:
    """Expand a xacro file. Arguments that are not given take their defaults."""
    # Imported late: most files need none of it.
    from unittest.mock import patch

    import xacro
    from xacro import substitution_args

    expansion = _Expansion(robot, paths, xacro)
    values = _Arguments({name: _as_text(value) for name, value in arguments.items()})
    # xacro has no hooks. These give it our paths, our XML reader and our limits.
    hooks: dict[str, Any] = {
        "parse": expansion.include,
        "eval_all": expansion.evaluate,
        "warning": expansion.warn,
        "print_location": lambda: None,
        "all_includes": [],
        "filestack": [str(robot.file.resolve())],
        "macrostack": [],
    }
    with (
        _ONE_AT_A_TIME,
        patch.multiple(xacro, **hooks),
        patch.object(substitution_args, "_eval_find", expansion.find),
    ):
        document = expansion.document(robot)
        try:
            xacro.process_doc(document, mappings=values)
        except RefusedError:
            raise
        except Exception as error:  # an expression can raise anything
            # After a missing include, this is most likely one of its macros.
            if not expansion.incomplete:
                paths.findings += _explained(error, expansion, values).findings
            raise_errors(paths.findings)
        # Tables that expressions loaded.
        tables = [Path(name).resolve() for name in xacro.all_includes if is_file(name)]
    paths.read.update(dict.fromkeys(filter(paths.allows, tables)))
    if expansion.incomplete:
        raise_errors(paths.findings)
    for name in (name for name in arguments if name not in values.used):
        message = f"the xacro argument {name!r} is given, but not used"
        paths.findings.append(robot.finding("warning", message, suggest(name, values.used)))
    return expansion.element(document.documentElement, 1)


def _as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class _Arguments(dict[str, str]):
    """Notes which arguments the file asks for."""

    def __init__(self, values: Mapping[str, str]) -> None:
        super().__init__(values)
        self.given, self.used = set(values), dict[str, None]()

    def __getitem__(self, name: str) -> str:
        self.used[name] = None
        return super().__getitem__(name)


def _explained(error: Exception, expansion: "_Expansion", values: _Arguments) -> RefusedError:
    place, reason = expansion.culprit(error), " ".join(str(error).split())
    remedy = "Correct it."
    if isinstance(error, RecursionError):
        reason = "a macro calls itself without end"
    elif undefined := re.search(r"Undefined substitution argument (\S+)", reason):
        names = list(dict.fromkeys([undefined[1], *_without_default(expansion.robot, values)]))
        flags = " ".join(f"--arg {name}=VALUE" for name in names)
        message = f"no value is given for the xacro argument {', '.join(map(repr, names))}"
        return place.error(message, f"Add {flags}, or the same under [xacro] in the scenario.")
    elif absent := re.search(rf"{_NO_PACKAGE}/([^/\s'\"]+)", reason):
        return place.error(f"the package {absent[1]!r} is not found", where_is(absent[1]))
    elif defaults := [
        f"{name}={value}"
        for name, value in values.items()
        if name not in values.given and re.search(rf"/{re.escape(value)}[/.]", reason)
        if value.isidentifier()
    ]:
        remedy = f"Check the default {', '.join(defaults)}; --arg or [xacro] sets another."
    return place.error(f"xacro cannot expand this: {reason[:300]}", remedy)


def _without_default(robot: Element, values: Mapping[str, str]) -> list[str]:
    """The arguments that the main file uses, and that have no value."""
    elements = list(robot.walk())
    declared = (e.attributes for e in elements if e.tag == "xacro:arg")
    known = {*values, *(each.get("name") for each in declared if "default" in each)}
    texts = " ".join(text for element in elements for text in element.attributes.values())
    return [name for name in re.findall(r"\$\(arg ([^\s)]+)\)", texts) if name not in known]


class _Expansion:
    def __init__(self, robot: Element, paths: Paths, xacro: Any) -> None:
        self.paths, self.xacro, self._evaluate = paths, xacro, xacro.eval_all
        self.sources: list[Element] = []
        self.robot, self.steps = robot, 0
        self.incomplete = False  # an included file is missing

    def document(self, root: Element) -> minidom.Document:
        document = minidom.Document()

        def add(parent: Any, element: Element) -> None:
            node: Any = parent.appendChild(document.createElement(element.tag))
            for name, value in element.attributes.items():
                node.setAttribute(name, value)
            # Only an XML attribute survives a macro's copying, and xacro's own tags take none.
            node.source = element
            if not element.tag.startswith("xacro:"):
                node.setAttribute(_SOURCE, str(len(self.sources)))
                self.sources.append(element)
            if element.content:
                node.appendChild(document.createTextNode(element.content))
            for child in element.children:
                add(node, child)

        add(document, root)
        return document

    def element(self, node: Any, depth: int) -> Element:
        source = self._source(node) or self.robot
        if depth > DEEPEST:
            raise source.error(f"the XML is over the limit of {DEEPEST} levels", "Simplify it.")
        attributes = {name: value for name, value in node.attributes.items() if name != _SOURCE}
        nodes = [child for child in node.childNodes if child.nodeType == child.ELEMENT_NODE]
        children = [self.element(child, depth + 1) for child in nodes]
        content = "".join(c.data for c in node.childNodes if c.nodeType == c.TEXT_NODE)
        return Element(node.tagName, attributes, source.file, source.line, children, content)

    def evaluate(self, node: Any, macros: Any, symbols: Any) -> None:
        self.steps += 1
        if self.steps > MOST_ELEMENTS:
            message = f"the macros expand past the limit of {MOST_ELEMENTS} elements"
            raise self.robot.error(message, "Simplify them.")
        self._evaluate(node, macros, symbols)

    def find(self, package: str) -> str:
        return str(self.paths.package(package) or f"{_NO_PACKAGE}/{package}")

    def include(self, _: None, filename: str) -> minidom.Document:
        place, stack = self._current(), self.xacro.filestack
        if len(stack) > _DEEPEST_INCLUDE + 1:
            message = f"includes are nested past the limit of {_DEEPEST_INCLUDE}"
            raise place.error(message, "Check that no file includes itself.")
        optional = place.attributes.get("optional", "").lower() in ("true", "1")
        if not optional or is_file(filename):
            typed = filename.replace(f"{_NO_PACKAGE}/", "package://", 1)
            with collecting_errors(self.paths.findings):
                path = self.paths.locate(typed, place, place.file.resolve().parent)
                stack[-1] = str(path)
                return self.document(read_xml(path, self.paths.findings))
            self.incomplete = True
        return self.document(Element("robot", {}, place.file, place.line))

    def warn(self, *words: object, **_: object) -> None:
        message = f"xacro says: {' '.join(map(str, words)).rstrip('.')}"
        self.paths.findings.append(self._current().finding("warning", message, "Check it."))

    def culprit(self, error: Exception) -> Element:
        return self._innermost([frame for frame, _ in traceback.walk_tb(error.__traceback__)][::-1])

    def _current(self) -> Element:
        return self._innermost([frame for frame, _ in traceback.walk_stack(None)])

    def _innermost(self, frames: list[Any]) -> Element:
        """Find the XML node that failed from the traceback, since xacro's errors do not name it."""
        sources = (self._source(frame.f_locals.get("node")) for frame in frames)
        return next(filter(None, sources), self.robot)

    def _source(self, node: object) -> Element | None:
        if isinstance(node, minidom.Element) and node.hasAttribute(_SOURCE):
            return self.sources[int(node.getAttribute(_SOURCE))]
        return getattr(node, "source", None)
