"""Classes, instances and functions that a script gives where a file would hold text."""

import datetime
import inspect
import io
import pickle
import re
from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any, TypeVar

import cloudpickle

from cosim.base.errors import InputError

_Value = TypeVar("_Value")
_TOML_TYPES = (str, int, float, dict, list, datetime.date, datetime.time)
_PLACEHOLDER = re.compile(r"<Python object: (.*)>")


def is_object(value: object) -> bool:
    """Whether no TOML file could hold this value."""
    return not isinstance(value, _TOML_TYPES)


def label(value: object) -> str:
    """The name of a class or a function, or that of an instance's class."""
    named = value if inspect.isclass(value) or inspect.isroutine(value) else type(value)
    return str(getattr(named, "__name__", "")).strip("<>")


def shown(value: object) -> str:
    """A value, briefly, for a message that refuses it."""
    if not is_object(value) or value is None:
        return repr(value)[:80]
    if inspect.isclass(value) or inspect.isroutine(value):
        return f"the {'class' if inspect.isclass(value) else 'function'} {label(value)}"
    return f"an instance of {label(value)}"


def leaves(value: Any, key: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Each value in nested tables and lists, with its key."""
    if isinstance(value, dict | list):
        for part, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*key, part))
    else:
        yield key, value


def holds_objects(value: Any) -> bool:
    return any(is_object(leaf) for _, leaf in leaves(value))


def with_placeholders(value: Any) -> Any:
    """A copy that TOML can hold, in which each object is replaced by a text that names it."""
    if isinstance(value, Mapping):
        return {key: with_placeholders(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_placeholders(item) for item in value]
    return f"<Python object: {label(value)}>" if is_object(value) else value


def is_placeholder(value: object) -> bool:
    return isinstance(value, str) and bool(_PLACEHOLDER.fullmatch(value))


def fresh_copy(value: _Value) -> _Value:
    """A copy that shares no state with the original, so that no run can affect the next."""
    try:
        return _copied_function(value) if inspect.isfunction(value) else deepcopy(value)
    except Exception as error:
        raise InputError(
            f"each run needs its own copy of {shown(value)}, which cannot be copied ({error}). "
            "Give a class whose constructor makes what it needs."
        ) from error


def _copied_function(function: _Value) -> _Value:
    """With the variables that it closes over, which `deepcopy` would leave shared."""
    # Unpickling a notebook's class in its own process would overwrite that class's methods.
    classes: list[type] = []

    class Writer(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, value: object) -> int | None:
            if not isinstance(value, type):
                return None
            classes.append(value)
            return len(classes) - 1

    class Reader(pickle.Unpickler):
        def persistent_load(self, index: int) -> type:
            return classes[index]

    Writer(stream := io.BytesIO()).dump(function)
    copied: _Value = Reader(io.BytesIO(stream.getvalue())).load()
    return copied
