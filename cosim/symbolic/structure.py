"""Splits a value, such as a robot, into its structure and its numbers.

The structure is everything but the ordinary floats: classes, names, counts, large arrays, and
the numbers that simplify an expression (0, ±1 and infinity).
"""

import hashlib
import math
from collections.abc import Callable, Hashable
from functools import cache, cached_property
from types import FunctionType
from typing import Any, NoReturn
from weakref import WeakKeyDictionary

import numpy as np

_NUMBER, _FOREIGN = 0, 1  # No other item of a structure is a bare integer but an `id`.
_ATOMS = frozenset((int, bool, bytes, type(None), np.bool_, np.int32, np.int64))
_LARGEST_ARRAY = 9  # entries; a rotation is numbers, and a mesh is structure
_HARMLESS_METHODS = ("__init__", "__post_init__", "__repr__")
_NEAREST: WeakKeyDictionary[type[Any], type[Any] | None] = WeakKeyDictionary()


class NotReusable(BaseException):
    """The derivation needs something that a structure does not hold.

    It is no `Exception`, so that no handler of a user's mistakes takes it for one.
    """


def _refuse(*_: object) -> NoReturn:
    raise NotReusable


class _Foreign:
    """Stands for a user's code or object, which may read numbers from anywhere. Any use fails."""

    __getattribute__ = __call__ = __bool__ = __eq__ = __ne__ = __hash__ = __repr__ = _refuse


class Walk:
    """Appends a value's floats and containers to `parts`, in an order that `structure` fixes.

    With `stand_in`, it also copies the value, and puts `stand_in(index)` in place of each float.
    `copies` then holds each copied container by its index in `parts`.
    """

    def __init__(self, parts: list[Any], stand_in: Callable[[int], Any] | None = None) -> None:
        self.structure: list[Any] = []
        self.copies: dict[int, Any] = {}
        self._parts, self._stand_in = parts, stand_in
        self._seen: dict[int, int] = {}
        self._is_patched = cache(_is_patched)

    def __call__(self, value: Any) -> Any:
        kind, note, parts = type(value), self.structure.append, self._parts
        if kind is str:
            note(value)
            return value
        if kind is float or kind is np.float64:
            if value in (0.0, 1.0, -1.0) or not math.isfinite(value):
                note((float(value).hex(),))
                return value
            note(_NUMBER)
            parts.append(float(value))
            return self._stand_in and self._stand_in(len(parts) - 1)
        if kind in _ATOMS:
            note((kind, value))
            return value
        if kind is tuple:
            note((tuple, len(value)))
            return tuple([self(item) for item in value])
        if is_own_code(value):
            note(value)
            return value
        if (index := self._seen.get(id(value))) is not None:
            note(("again", index))
            return self.copies.get(index, _Foreign())  # A cycle has no copy yet.
        index = self._seen[id(value)] = len(parts)
        parts.append(value)
        self.copies[index] = self._container(value, kind)
        return self.copies[index]

    def _container(self, value: Any, kind: type[Any]) -> Any:
        note = self.structure.append
        if kind is np.ndarray and not value.dtype.hasobject:
            note((value.shape, value.dtype))
            if value.size > _LARGEST_ARRAY or value.dtype != float:
                note(hashlib.sha256(value.tobytes()).digest())
                return value
            items = [self(item) for item in value.ravel().tolist()]
            return self._stand_in and np.array(items).reshape(value.shape)
        if kind is list or (kind is dict and all(type(key) is str for key in value)):
            note(kind)
            return kind(self(tuple(value.items() if kind is dict else value)))
        own, inherited = _own_class(kind)
        if own is not None and issubclass(own, tuple) and own is kind:
            note(own)
            return tuple.__new__(own, self(tuple(value)))
        plain = own is not None and own.__new__ is object.__new__ and hasattr(value, "__dict__")
        if not plain or self._is_patched(own):
            note(_FOREIGN)
            return _Foreign()
        state = {name: getattr(kind, name) for name in inherited} | vars(value)
        names = sorted(state.keys() - _cached_properties(own))
        note((own, kind.__name__, *names))
        state = {name: self(state[name]) for name in names}
        if self._stand_in is None:
            return None
        if own is not kind:
            own = type(own)(kind.__name__, (own,), {})
            own.__abstractmethods__ = frozenset()
        copy = object.__new__(own)
        vars(copy).update(state)
        return copy


class _Identifying(Walk):
    def _container(self, value: Any, kind: type[Any]) -> Any:
        found = super()._container(value, kind)
        if type(found) is _Foreign:
            self.structure.append(id(value))
        return found


def fingerprint(value: Any) -> Hashable:
    """The same for living values of equal structure and numbers that share any user's code."""
    parts: list[Any] = []
    walk = _Identifying(parts)
    walk(value)
    return tuple(walk.structure), tuple(part for part in parts if type(part) is float)


@cache
def _cached_properties(own: Any) -> frozenset[str]:
    """Of a frozen dataclass, whose fields determine them whether or not they are cached yet."""
    if not (hasattr(own, "__dataclass_params__") and own.__dataclass_params__.frozen):
        return frozenset()
    return frozenset(n for n in dir(own) if isinstance(getattr(own, n, None), cached_property))


def _is_patched(own: Any) -> bool:
    """Whether a user has replaced a method of one of cosim's classes, as is easy in a notebook."""
    for base in own.__mro__:
        for name, member in vars(base).items() if _is_own_module(base.__module__) else ():
            method: Any = member.fget if type(member) is property else member
            is_method = type(method) is FunctionType and not name.startswith("__")
            if is_method and not _is_own_module(method.__globals__.get("__name__", "")):
                return True
    return False


def _is_own_module(name: str) -> bool:
    return name.startswith("cosim.")


def is_own_code(value: Any) -> bool:
    """Whether it is one of cosim's classes or functions, which capture no numbers."""
    if type(value) is FunctionType:
        return not value.__closure__ and _is_own_module(value.__globals__.get("__name__", ""))
    return isinstance(value, type) and _nearest_own(value) is value


def _nearest_own(kind: type[Any]) -> type[Any] | None:
    """The nearest of cosim's classes among a class and its bases, if it stands for the rest."""
    if kind not in _NEAREST:
        bases = kind.__mro__
        packages = [base.__module__.partition(".")[0] for base in bases]
        index = packages.index("cosim") if "cosim" in packages else 0
        plain = (
            packages[index] == "cosim"
            and "<locals>" not in bases[index].__qualname__
            and bases[index].__mro__ == bases[index:]
            and {"cosim", "builtins", "abc", "typing"}.issuperset(packages[index:])
            and not any(vars(base).get("__slots__") for base in bases)
        )
        _NEAREST[kind] = bases[index] if plain else None
    return _NEAREST[kind]


def _own_class(kind: type[Any]) -> tuple[Any, list[str]]:
    """The class to copy an object as, and the members that a user's subclass adds to that.

    The copy holds those members itself, so a method among them is foreign like any function.
    """
    own = _nearest_own(kind)
    if own is kind or own is None:
        return own, []
    added = []
    for subclass in kind.__mro__[: kind.__mro__.index(own)]:
        for name, member in vars(subclass).items():
            special = name.startswith("__") and name.endswith("__")
            overrides = callable(member) and name not in _HARMLESS_METHODS
            # An instance cannot override an operator or a property.
            if (special and overrides) or isinstance(getattr(own, name, None), property):
                return None, []
            if not special:
                added.append(name)
    return own, added
