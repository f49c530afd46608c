"""Typed values from one table of a Document. Every error names its place."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from cosim.base.document import Document, Key
from cosim.base.errors import InputError, suggest, unknown
from cosim.base.package_paths import located
from cosim.base.parameters import Sign
from cosim.base.units import to_si

Choice = TypeVar("Choice", bound=str)
# Products and quotients of several numbers between these sizes stay finite.
_SMALLEST, _LARGEST = 1e-40, 1e30


class PlacedError(InputError):
    """An InputError whose message already names its place."""


def bounded(typed: object, unit: str) -> float:
    value = to_si(typed, unit)
    if abs(value) > _LARGEST:
        raise InputError(f"{value:g} is too large to compute with. Use at most {_LARGEST:g}.")
    return value if abs(value) >= _SMALLEST else 0.0


class Section:
    """A getter without a default makes its key required."""

    def __init__(self, document: Document, key: Key = (), values: Any = None) -> None:
        self.document, self.key = document, key
        self.values: dict[str, Any] = document.data if values is None else values

    def __contains__(self, name: str) -> bool:
        return name in self.values

    def __iter__(self) -> Iterator[str]:
        return iter(list(self.values))

    def __bool__(self) -> bool:
        return bool(self.values)

    def error(self, name: str | None, message: str) -> InputError:
        return PlacedError(f"{self._place(name)}: {message}")

    def warn(self, name: str | None, message: str) -> None:
        self.document.warnings.append(f"{self._place(name)}: {message}")

    @contextmanager
    def at(self, name: str | None = None) -> Iterator[None]:
        """Put the key's place, or the table's, before an InputError raised inside."""
        try:
            yield
        except PlacedError:
            raise
        except InputError as error:
            raise self.error(name, str(error)) from None

    def only(self, names: Iterable[str], kind: str = "key") -> None:
        names = list(names)
        for name in self:
            if name not in names:
                raise self.error(name, str(unknown(kind, name, names)))

    def check_format(self, newest: int) -> None:
        if "format" not in self:
            raise self.error(None, f"the format is not stated. Begin with: format = {newest}")
        if self.integer("format", least=1) > newest:
            raise self.error("format", f"this cosim reads up to format {newest}. Upgrade cosim.")

    def raw(self, name: str, default: Any = None) -> Any:
        if name not in self and default is None:
            raise self.error(None, f"the key {name!r} is missing. Add it.")
        return self.values.get(name, default)

    def holds_object(self, name: str) -> bool:
        """Whether the key holds neither a name nor a table, but a class or an instance, say."""
        return name in self and not isinstance(self.values[name], str | dict)

    def number(
        self, name: str, unit: str, default: float | None = None, sign: Sign = "any"
    ) -> float:
        if name not in self and default is not None:
            return default
        with self.at(name):
            value = bounded(self.raw(name), unit)
        if (sign == "positive" and value <= 0) or (sign == "non-negative" and value < 0):
            least = "more than zero" if sign == "positive" else "zero or more"
            raise self.error(name, f"{self.values[name]!r} is impossible. It must be {least}.")
        return value

    def numbers(
        self, name: str, unit: str, count: int, default: Sequence[float] | None = None
    ) -> tuple[float, ...]:
        if name not in self and default is not None:
            return tuple(default)
        values = self.raw(name)
        if not isinstance(values, list) or len(values) != count:
            raise self.error(name, f"expected {count} values in brackets, not {values!r}.")
        with self.at(name):
            return tuple(bounded(value, unit) for value in values)

    def vector(
        self, name: str, unit: str, default: Sequence[float] | None = None
    ) -> tuple[float, float, float]:
        x, y, z = self.numbers(name, unit, 3, default)
        return x, y, z

    def direction(
        self, name: str, default: Sequence[float] | None = None
    ) -> tuple[float, float, float]:
        """Scaled to a length of one."""
        x, y, z = self.vector(name, "1", default)
        if not (length := math.hypot(x, y, z)):
            raise self.error(name, "this has no direction. Give one such as [0, 0, 1].")
        return x / length, y / length, z / length

    def integer(self, name: str, default: int | None = None, least: int = 0) -> int:
        value = self.raw(name, default)
        if isinstance(value, bool) or not isinstance(value, int) or not least <= value < 2**63:
            raise self.error(name, f"expected a whole number from {least} up, not {value!r}.")
        return value

    def flag(self, name: str, default: bool | None = None) -> bool:
        value = self.raw(name, default)
        if not isinstance(value, bool):
            raise self.error(name, f"expected true or false, without quotes, not {value!r}.")
        return value

    def text(self, name: str, default: str | None = None) -> str:
        value = self.raw(name, default)
        if not isinstance(value, str):
            raise self.error(name, f"expected text in quotes, not {value!r}.")
        return value

    def texts(self, name: str, default: Sequence[str] | None = None) -> tuple[str, ...]:
        """A list of texts, or one alone."""
        value = self.raw(name, default)
        values = value if isinstance(value, list | tuple) else [value]
        if not all(isinstance(item, str) for item in values):
            raise self.error(name, f"expected text in quotes, or a list of it, not {value!r}.")
        return tuple(values)

    def choice(self, name: str, among: Iterable[Choice], default: Choice | None = None) -> Choice:
        value, choices = self.text(name, default), list(among)
        if value not in choices:
            raise self.error(name, f"unknown value {value!r}. {suggest(value, choices)}")
        return choices[choices.index(value)]

    def file(self, name: str, suffix: str = "") -> Path:
        """A path from the file's folder or, if it was overridden, from the working one.

        The key's value is the path followed by `suffix`. It is rewritten as absolute.
        """
        key, typed = (*self.key, name), self.text(name).removesuffix(suffix).strip()
        folders = [Path.cwd()] * self.document.is_overridden(key) + [self.document.folder]
        paths = [self.path(name, typed, folder) for folder in folders]
        path = next((path for path in paths if path.exists()), paths[0])
        self.document.files[key], self.values[name] = path, f"{path}{suffix}"
        return path

    def path(self, name: str, typed: str, start: Path | None = None) -> Path:
        """Where text from this key leads; by default, from the file's folder."""
        with self.at(name):
            typed = located(typed)
        try:
            relative = Path(typed.replace("\\", "/")).expanduser()
            path = ((start or self.document.folder) / relative).resolve()
            path.exists()  # raises for a name that the system refuses
        except (OSError, ValueError, RuntimeError):
            raise self.error(name, f"{typed[:80]!r} is not a usable path. Correct it.") from None
        return path

    def table(self, name: str) -> "Section":
        """A missing table reads as empty."""
        values = self.values.get(name, {})
        if not isinstance(values, dict):
            raise self.error(name, f"expected a table of keys, such as [{name}], not {values!r}.")
        return Section(self.document, (*self.key, name), values)

    def tables(self, name: str) -> list["Section"]:
        values = self.values.get(name, [])
        if not isinstance(values, list) or not all(isinstance(item, dict) for item in values):
            raise self.error(name, f"expected a list of tables. Begin each with [[{name}]].")
        return [Section(self.document, (*self.key, name, i), v) for i, v in enumerate(values)]

    def _place(self, name: str | None) -> str:
        return self.document.place(self.key if name is None else (*self.key, name))
