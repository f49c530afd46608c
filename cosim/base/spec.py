"""What a typed scenario and a typed study share: immutable fields, and where they were typed."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Self, TypeAlias, TypeVar

import tomli_w

from cosim.base.document import Document, as_toml, join_key, split_key
from cosim.base.errors import InputError, suggest
from cosim.base.python_objects import is_object, is_placeholder, leaves, shown, with_placeholders
from cosim.base.section import Section

FORMAT = 1
# A number in SI units, or text with a unit, such as "30 deg".
Quantity: TypeAlias = float | str
Table: TypeAlias = Mapping[str, Any]
# Values by dotted key, such as "engine.step". None removes a key.
Overrides: TypeAlias = Mapping[str, object]


class FrozenTable(Mapping[str, Any]):
    """A read-only table that, unlike `MappingProxyType`, can be pickled."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = {key: _frozen(value) for key, value in values.items()}

    def __getitem__(self, key: str) -> Any:
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __hash__(self) -> int:
        return hash(frozenset(self._values.items()))

    def __repr__(self) -> str:
        return repr(self._values)


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return FrozenTable(value)
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


@dataclass(frozen=True, kw_only=True, repr=False)
class Spec:
    """One field for each top-level key of a file. A field that is None is a key left out."""

    _kind: ClassVar[str]
    # For a table that may be given as one Python object, the key that the object then takes.
    _main_keys: ClassVar[Mapping[str, str]] = {}
    _nested: ClassVar[tuple[str, ...]] = ()  # tables whose entries each hold such keys again

    format: int = FORMAT  # the version of the file's format
    # What it was read from, so that an error can name the file and the line.
    _origin: Document | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        for key in self._keys():
            if (value := getattr(self, key)) is not None:
                value = as_toml(self._as_table(key, value, self._origin is None))
                object.__setattr__(self, key, _frozen(value))

    def __repr__(self) -> str:
        stated = (f"{key}={value!r}" for key, value in self._stated().items() if key != "format")
        return f"{type(self).__name__}({', '.join(stated)})"

    @classmethod
    def read(cls, source: "str | Path | Table | Self", overrides: Overrides | None = None) -> Self:
        """Read a built-in name, a TOML file or a mapping, and apply `overrides`."""
        return from_document(cls, open_spec(cls, source, overrides))

    def changed(self, overrides: Overrides) -> Self:
        """Return a copy with these dotted keys set, as `--set` would. None removes a key."""
        return self.read(self, overrides)

    @classmethod
    def _built_in(cls) -> Mapping[str, Path]:
        return {}

    @classmethod
    def _check_keys(cls, top: Section) -> None:
        top.only(cls._keys())
        top.check_format(FORMAT)

    @classmethod
    def _keys(cls) -> list[str]:
        kind: Any = cls  # mypy does not see that a dataclass's class can be hashed
        return list(_public_fields(kind))

    @classmethod
    def _as_table(cls, key: str, value: Any, from_python: bool = False) -> Any:
        """Expand the short form. Only in Python may a name, too, stand for its table."""
        if key in cls._nested and isinstance(value, Mapping):
            return {name: cls._as_tables(each, from_python) for name, each in value.items()}
        if key not in cls._main_keys or isinstance(value, Mapping | None):
            return value
        if isinstance(value, list | tuple):
            return [cls._as_table(key, item, from_python) for item in value]
        return {cls._main_keys[key]: value} if from_python or is_object(value) else value

    @classmethod
    def _as_tables(cls, keys: Any, from_python: bool) -> Any:
        if not isinstance(keys, Mapping):
            return keys
        return {key: cls._as_table(key, value, from_python) for key, value in keys.items()}

    def _stated(self) -> dict[str, Any]:
        return {key: value for key in self._keys() if (value := getattr(self, key)) is not None}


_Spec = TypeVar("_Spec", bound=Spec)


@cache
def _public_fields(kind: Any) -> tuple[str, ...]:
    return tuple(each.name for each in fields(kind) if not each.name.startswith("_"))


def keys_of(kind: type[Spec]) -> list[str]:
    return kind._keys()


def open_spec(kind: type[Spec], source: object, overrides: Overrides | None = None) -> Document:
    """Any way of giving a spec, as a document whose keys are not yet checked."""
    if isinstance(source, kind):
        document = to_document(source)
    elif isinstance(source, Mapping):
        tables = {key: kind._as_table(key, value, True) for key, value in source.items()}
        document = Document(
            f"Python {kind._kind}", as_toml({"format": FORMAT} | tables), Path.cwd()
        )
    elif isinstance(source, str | os.PathLike):
        name = source if isinstance(source, str) else Path(source)
        document = Document.named(name, kind._built_in(), kind._kind)
    else:
        raise InputError(
            f"a {kind._kind} is a built-in name, the path of a TOML file, a mapping or a "
            f"cosim.{kind.__name__}, not {shown(source)}."
        )
    return changed(kind, document, checked_overrides(overrides))


def changed(kind: type[Spec], document: Document, overrides: Overrides) -> Document:
    for dotted, value in overrides.items():
        table, *inner = split_key(dotted)
        known = document.data.get(str(table))
        if table in kind._nested and inner[1:] and isinstance(known, dict) and value is not None:
            whole = f"{table}.{inner[0]}"
            if inner[0] not in known and not {whole, f"{whole}.like"} & set(overrides):
                hint = suggest(str(inner[0]), known)
                raise InputError(
                    f"--set {dotted}: there is no {whole}. {hint} To add it, set {whole}.like too."
                )

    def expanded(dotted: str, value: object) -> object:
        table, *rest = dotted.split(".")
        return kind._as_table(
            rest[1] if table in kind._nested and len(rest) == 2 else dotted, value
        )

    return document.changed({key: expanded(key, value) for key, value in overrides.items()})


def checked_overrides(overrides: object) -> Overrides:
    if overrides is None:
        return {}
    if not isinstance(overrides, Mapping) or not all(isinstance(key, str) for key in overrides):
        raise InputError(
            'overrides are a mapping from dotted keys to values, such as {"engine.step": "1 ms"}, '
            f"not {shown(overrides)}."
        )
    return overrides


def from_document(kind: type[_Spec], document: Document) -> _Spec:
    kind._check_keys(Section(document))
    return kind(**document.data, _origin=document.changed({}))


def to_document(spec: Spec) -> Document:
    """A working copy for the readers, which note files and warnings in it."""
    data, origin = as_toml(spec._stated()), spec._origin
    if origin is None:
        return Document(f"Python {spec._kind}", data, Path.cwd())
    # What `dataclasses.replace` has changed is no longer on the file's line.
    before = dict(leaves(origin.data))
    replaced = [key for key, value in leaves(data) if not _same(before.get(key), value)]
    ordered = {key: data[key] for key in (*origin.data, *data) if key in data}
    overridden = origin.overridden + replaced
    return replace(origin, data=ordered, overridden=overridden, files={}, warnings=[])


def folder_of(spec: Spec) -> Path:
    """The folder that its relative paths start from."""
    return spec._origin.folder if spec._origin else Path.cwd()


def _same(one: object, other: object) -> bool:
    return one is other or (not is_object(one) and not is_object(other) and one == other)


def unrepeatable(data: dict[str, Any]) -> list[str]:
    """The warning, if any, that these keys hold objects which a saved file would lack."""
    keys = [join_key(key) for key, value in leaves(data) if is_object(value)]
    if not keys:
        return []
    return [
        "this cannot be repeated from its folder, which does not hold the Python objects given as "
        f"{', '.join(keys)}. Keep the script or notebook that made it."
    ]


def toml_text(data: dict[str, Any]) -> str:
    """Python objects are named in it, under a comment which says that it cannot be run."""
    comments = "".join(f"# {note[0].upper()}{note[1:]}\n" for note in unrepeatable(data))
    return comments + tomli_w.dumps(with_placeholders(data), multiline_strings=True)


def refuse_placeholders(document: Document) -> None:
    for key, value in leaves(document.data):
        if is_placeholder(value):
            raise InputError(
                f"{document.place(key)}: {value} was given from Python, so no saved scenario or "
                "FMU holds it. Run the script that made it, or put its class or function in a file "
                'and name that as "my_code.py:Name".'
            )
