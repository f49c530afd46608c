"""A TOML file with overrides, which knows where each of its keys was typed."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias

from cosim.base.errors import InputError, suggest
from cosim.base.python_objects import is_object
from cosim.base.text import read_text

# Table names and keys from the top; a number is a place in an array of tables.
Key: TypeAlias = tuple[str | int, ...]

_MOST_BYTES = 2_000_000
_PART = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|([^."'\[\]]+))(?:\[(\d+)\])?\s*(?:\.|$)""")


@dataclass(eq=False)
class Document:
    """`folder` is what the file's relative paths start from."""

    name: str
    data: dict[str, Any]
    folder: Path
    text: str = ""
    overridden: list[Key] = field(default_factory=list)
    # Every file that a key names, noted as it is read.
    files: dict[Key, Path] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    # If this one merges tables of another document: that document, and the keys of those tables.
    whole: "Document | None" = None
    tables: tuple[Key, ...] = ()  # its own first, then those that it falls back on
    moved: Mapping[Key, Key] = field(default_factory=dict)  # keys that `whole` has elsewhere
    is_unheeded: bool = False  # nobody reads its warnings, so costly ones need not be sought

    @classmethod
    def read(cls, path: Path, name: str | None = None) -> "Document":
        text = read_text(path, _MOST_BYTES)
        try:
            data = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}: {_syntax_help(str(error), text)}") from None
        return cls(name or str(path), data, path.resolve().parent, text)

    @classmethod
    def named(cls, source: str | Path, built_in: Mapping[str, Path], kind: str) -> "Document":
        """Read one of the built-in files by its name, or else a file of the user's."""
        if isinstance(source, str) and source in built_in:
            return cls.read(built_in[source], source)
        # Path.is_file would raise for a name that is too long.
        if Path(source).suffix.lower() != ".toml" and not os.path.isfile(source):  # noqa: PTH113
            typed, hint = str(source), suggest(str(source), built_in)
            raise InputError(f"{typed!r} is neither a TOML file nor a built-in {kind}. {hint}")
        return cls.read(Path(source))

    def changed(self, overrides: Mapping[str, object]) -> "Document":
        """Return a copy with these dotted keys set. None removes a key."""
        data, keys = as_toml(self.data), list(self.overridden)
        for dotted, value in overrides.items():
            keys.append(split_key(dotted))
            _assign(data, keys[-1], as_toml(value))
        return replace(self, data=data, overridden=keys, files={}, warnings=[])

    def is_overridden(self, key: Key) -> bool:
        if any(key[: len(changed)] == changed for changed in self.overridden):
            return True
        return self.whole is not None and self.whole.is_overridden(self.source(key))

    def holds(self, key: Key) -> bool:
        node: Any = self.data
        try:
            for part in key:
                node = node[part]
        except (LookupError, TypeError):
            return False
        return True

    def source(self, key: Key) -> Key:
        """Where `whole` has this key or, failing that, where it belongs."""
        assert self.whole is not None
        if key[:3] in self.moved and not self.whole.holds(self.tables[0] + key):
            return self.moved[key[:3]] + key[3:]
        if key:
            for table in self.tables:
                if self.whole.holds(table + key):
                    return table + key
        return self.tables[0] + key

    def place(self, key: Key) -> str:
        """Where a key was typed, as the start of a message."""
        if self.whole is not None:
            source, own = self.source(key), self.tables[0]
            shared = "" if source[: len(own)] == own else f" (for {join_key(own)})"
            return self.whole.place(source) + shared
        if not key:
            return self.name
        line = _lines(self.text).get
        only_set = line(key) is None and any(k[: len(key)] == key for k in self.overridden)
        if self.is_overridden(key) or only_set:
            return f"{self.name}, --set {join_key(key)}"
        found = next(filter(None, (line(key[:n]) for n in range(len(key), 0, -1))), None)
        return f"{self.name}{f', line {found}' if found else ''}, {join_key(key)}"


def split_key(dotted: str) -> Key:
    """Read `a.b`, `a."b.c"` or `pushes[0].force`."""
    parts: list[str | int] = []
    position = 0
    while position < len(dotted) and (match := _PART.match(dotted, position)):
        parts.append(next(part for part in match.groups()[:3] if part is not None).strip())
        parts += [int(match[4])] if match[4] else []
        position = match.end()
    if position < len(dotted) or not parts:
        raise InputError(f"{dotted!r} is not a key. Write one such as engine.step.")
    return tuple(parts)


def join_key(key: Key) -> str:
    def shown(part: str | int) -> str:
        if isinstance(part, int):
            return f"[{part}]"
        return f'."{part}"' if re.search(r"[.\[\]]", part) else f".{part}"

    return "".join(map(shown, key)).removeprefix(".")


def parse_override(text: str) -> tuple[str, object]:
    """Read `key=value`. The value is TOML, or else plain text such as `30 deg`."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals or not key:
        raise InputError(f"--set {text}: write it as key=value, such as duration=5.")
    try:
        (parsed,) = tomllib.loads(f"value = {value}").values()
    except (ValueError, RecursionError):
        return key, value
    return key, parsed


def as_toml(value: Any) -> Any:
    """A copy in which tuples, paths, NumPy values and linear systems are as a file would hold them.

    A key whose value is None is left out. Any other Python object is kept as it is.
    """
    if type(value) in (str, float, int, bool) or isinstance(value, type):
        return value
    if is_object(value) and hasattr(value, "dt"):
        # Imported late: it needs NumPy, which reading a file does not.
        from cosim.base.linear_systems import is_system, system_table

        value = system_table(value) if is_system(value) else value
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {str(key): as_toml(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple | range):
        return [as_toml(item) for item in value]
    return str(value) if isinstance(value, Path) else value


def _assign(node: Any, key: Key, value: object) -> None:
    part: Any
    for depth, part in enumerate(key):
        if isinstance(node, list) and str(part).isdecimal() and int(part) < len(node):
            part = int(part)
        elif not isinstance(node, dict) or isinstance(part, int):
            parent = join_key(key[:depth])
            raise InputError(f"--set {join_key(key)}: {parent} has no {part!r}. Set it whole.")
        if value is None and isinstance(node, dict) and part not in node:
            return  # an empty table can mean something, as [trim] does
        if depth < len(key) - 1:
            node = node[part] if isinstance(node, list) else node.setdefault(part, {})
        elif value is not None:
            node[part] = value
        else:
            del node[part]


@lru_cache(maxsize=4)
def _lines(text: str) -> dict[Key, int]:
    """The line of each table and key. tomllib keeps no positions, and only messages need them."""
    found: dict[Key, int] = {}
    counts: dict[Key, int] = {}
    table: Key = ()
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if header := re.fullmatch(r"\s*(\[\[?)([^\[\],]+)\]\]?\s*(#.*)?", line):
                key = table = split_key(header[2])
                if header[1] == "[[":
                    counts[table] = counts.get(table, -1) + 1
                    key = table = (*table, counts[table])
            elif entry := re.match(r"([^=#{\[]+)=", line):
                key = table + split_key(entry[1])
            else:
                continue
        except InputError:
            continue
        for length in range(1, len(key) + 1):
            found.setdefault(key[:length], number)
    return found


def _syntax_help(message: str, text: str) -> str:
    at = re.search(r"line (\d+)", message)
    line = text.split("\n")[int(at[1]) - 1].strip() if at else ""
    if re.search("[“”‘’]", line):
        remedy = 'Use straight quotes (").'
    elif "\u00a0" in line or "\u200b" in line or "\ufeff" in line:
        remedy = "Retype the line: it has an invisible or non-breaking space."
    elif "\\" in line:
        remedy = "Write a path with / or in 'single quotes'."
    elif re.search(r"=\s*[-+]?\d+,\d", line):
        remedy = "Use a decimal point."
    elif "overwrite" in message or "twice" in message:
        remedy = "Give each key and table once."
    else:
        remedy = 'Write key = value, with text and units in quotes, such as "30 deg".'
    return f"not valid TOML: {message}{f', in {line[:80]!r}' if line else ''}. {remedy}"
