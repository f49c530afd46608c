"""Dataclasses of results and mechanisms as JSON, with their arrays apart.

Their names and fields are the stored format: renaming one needs a migration here. Loading builds
only the classes listed, and runs no code from the file.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from cosim.mechanism.elements.catalogue import kinds

_MODULES = (
    *("mechanism.description", "mechanism.decor", "mechanism.parts", "analysis.gap"),
    *("mechanism.inertia", "mechanism.pose", "mechanism.shapes", "mechanism.world"),
    *("results.explanation", "results.horizon", "base.recording", "results.result"),
    *("base.clearance", "base.parameters", "base.signals", "results.sizing", "base.gains"),
    "base.bitmap",
)


@cache
def _classes() -> dict[str, type]:
    members = (m for name in _MODULES for m in vars(import_module(f"cosim.{name}")).values())
    return {m.__name__: m for m in (*members, *kinds()) if isinstance(m, type) and is_dataclass(m)}


class Encoder:
    """`arrays` collects each array once, by the name that stands for it."""

    def __init__(self) -> None:
        self.arrays: dict[str, Any] = {}
        self._names: dict[object, str] = {}  # by content, so that like robots share their meshes

    def __call__(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            if value.size <= 9 and value.ndim == 2 and value.dtype == float and value.size:
                return {"matrix": value.tolist()}
            content = value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
            name = self._names.setdefault(content, f"a{len(self.arrays)}")
            self.arrays[name] = value
            return {"array": name}
        if is_dataclass(value):
            kind = next(k for k in type(value).__mro__ if _classes().get(k.__name__) is k)
            members = {field.name: self(getattr(value, field.name)) for field in fields(kind)}
            if members.get("robots") == {"items": {}}:
                del members["robots"]  # so that one robot's result stays in the first format
            return {"class": kind.__name__, "fields": members}
        if isinstance(value, Mapping):
            return {"items": {key: self(item) for key, item in value.items()}}
        if isinstance(value, list | tuple):
            return [self(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value


def decode(value: Any, arrays: Mapping[str, Any]) -> Any:
    match value:
        case {"matrix": rows}:
            return np.array(rows, dtype=float)
        case {"array": name}:
            return arrays[name]
        case {"class": name, "fields": members}:
            return _classes()[name](**{key: decode(item, arrays) for key, item in members.items()})
        case {"items": items}:
            return {key: decode(item, arrays) for key, item in items.items()}
        case list():
            return tuple(decode(item, arrays) for item in value)
    return value
