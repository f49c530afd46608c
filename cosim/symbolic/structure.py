"""Splits a value, such as a robot, into its structure and its numbers.

The structure is everything but the ordinary floats: classes, names, counts, large arrays, and
the numbers that simplify an expression (0, ±1 and infinity).
"""

import hashlib
import math
import operator
import sys
from collections.abc import Callable, Hashable, Iterable
from functools import cache, cached_property, lru_cache
from types import FunctionType
from typing import Any, NamedTuple, NoReturn, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from cosim.base.signals import Signal

_NUMBER, _FOREIGN = 0, 1  # No other item of a structure is a bare integer but an `id`.
_ATOMS = frozenset((int, bool, bytes, type(None), np.bool_, np.int32, np.int64))
_LARGEST_ARRAY = 9  # entries; a rotation is numbers, and a mesh is structure
_HARMLESS_METHODS = ("__init__", "__post_init__", "__repr__")
_GENERATED_METHODS = ("__eq__", "__hash__", "__setattr__", "__delattr__")  # of a dataclass
# By class, its members when they were last looked through, and whether one was a user's method.
_INSPECTED: dict[type[Any], tuple[tuple[Any, ...], bool]] = {}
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


class _Walked(NamedTuple):
    structure: list[Any]
    parts: list[Any]
    classes: dict[type[Any], tuple[Any, list[str]]]  # as they were: a user may patch one later


_Class = TypeVar("_Class", bound=type)
_SEALED: set[type[Any]] = set()
_WALKED: WeakKeyDictionary[Any, _Walked] = WeakKeyDictionary()


def sealed(kind: _Class) -> _Class:
    """Mark a frozen dataclass that compares by identity, so that an instance is walked only once.

    What two instances share is then taken for two equal things.
    """
    _SEALED.add(kind)
    return kind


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
        self._first = len(parts)  # what the indices in `structure` count from
        self._may_change = False
        self._fields: set[int] = set()  # of sealed values, whose own tables are never edited
        self._met: dict[type[Any], tuple[Any, list[str]]] = {}  # within a sealed value
        self._classes: dict[type[Any], tuple[Any, list[str]]] = {}

    def restart(self) -> None:
        """As a new walk would begin, but with what this one has learnt of classes."""
        self.structure, self._seen, self._first = [], {}, len(self._parts)

    def __call__(self, value: Any) -> Any:
        return self._each((value,))[0]

    def _each(self, values: Iterable[Any]) -> list[Any]:
        """A study walks its robot several times in every run, so this makes few calls."""
        note, parts, stand_in, copies = self.structure.append, self._parts, self._stand_in, []
        for value in values:
            kind, copy = type(value), value
            if kind is float or kind is np.float64:
                if value in (0.0, 1.0, -1.0) or not math.isfinite(value):
                    note((value.hex(),))
                else:
                    note(_NUMBER)
                    parts.append(float(value))
                    copy = stand_in and stand_in(len(parts) - 1)
            elif kind is str:
                note(value)
            elif kind is tuple:
                note((tuple, len(value)))
                copy = tuple(self._each(value)) if value else value
            elif kind in _ATOMS:
                note((kind, value))
            elif kind is Signal:
                note((kind, value.name, value.unit, value.role, value.wraps))
            elif (index := self._seen.get(id(value))) is not None:
                note(("again", index - self._first))
                copy = self.copies.get(index, _Foreign())  # A cycle has no copy yet.
            elif callable(value) and is_own_code(value):
                note(value)
            else:
                index = self._seen[id(value)] = len(parts)
                parts.append(value)
                walk = self._sealed if kind in _SEALED else self._container
                copy = self.copies[index] = walk(value, kind)
            copies.append(copy)
        return copies

    def _sealed(self, value: Any, kind: type[Any]) -> Any:
        walked, copy = None if self._stand_in else _WALKED.get(value), None
        if walked and all(self._class(each) == was for each, was in walked.classes.items()):
            self.structure += walked.structure
            self._parts += walked.parts
            return copy
        outer, start = (self._seen, self._first, self._may_change), len(self.structure)
        self._seen, self._first, self._may_change = {}, len(self._parts), False
        classes, self._met = self._met, {}
        self._fields.update(map(id, vars(value).values()))
        copy = self._container(value, kind)
        if not self._may_change:
            _WALKED[value] = _Walked(self.structure[start:], self._parts[self._first :], self._met)
        self._seen, self._first, self._may_change = *outer[:2], outer[2] or self._may_change
        self._met = classes | self._met
        return copy

    def _class(self, kind: type[Any]) -> tuple[Any, list[str]]:
        if kind not in self._classes:
            self._classes[kind] = _copied_as(kind)
        self._met[kind] = self._classes[kind]
        return self._classes[kind]

    def _container(self, value: Any, kind: type[Any]) -> Any:
        note = self.structure.append
        if kind is _Foreign:
            self._may_change = True
            note(_FOREIGN)
            return _Foreign()
        if kind is np.ndarray and not value.dtype.hasobject:
            note((value.shape, value.dtype))
            self._may_change |= value.flags.writeable
            if value.size > _LARGEST_ARRAY or value.dtype != float:
                note(hashlib.sha256(value.tobytes()).digest())
                return value
            items = self._each(value.ravel().tolist())
            return self._stand_in and np.array(items).reshape(value.shape)
        if kind is list or (kind is dict and all(type(key) is str for key in value)):
            note(kind)
            self._may_change |= kind is list or id(value) not in self._fields
            return kind(self(tuple(value.items() if kind is dict else value)))
        own, inherited = self._class(kind)
        self._may_change |= own is not kind or not _is_frozen(own)
        if own is kind and issubclass(kind, tuple):
            note(own)
            return tuple.__new__(own, self(tuple(value)))
        if own is None or not hasattr(value, "__dict__"):
            note(_FOREIGN)
            return _Foreign()
        state = vars(value)
        if inherited:
            state = {name: getattr(kind, name) for name in inherited} | state
        names = _state_names(own, *state)
        note((own, kind.__name__, *names))
        copies = self._each(map(state.__getitem__, names))
        if self._stand_in is None:
            return None
        if own is not kind:
            own = type(own)(kind.__name__, (own,), {})
            own.__abstractmethods__ = frozenset()
        copy = object.__new__(own)
        vars(copy).update(zip(names, copies, strict=True))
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


def _copied_as(kind: type[Any]) -> tuple[Any, list[str]]:
    """As `_own_class`, but None also where no copy of an instance could stand for it."""
    own, inherited = _own_class(kind)
    if own is None or (own is kind and issubclass(kind, tuple)):
        return own, inherited
    is_plain = own.__new__ is object.__new__ and not any(map(_is_patched, own.__mro__[:-1]))
    return own if is_plain else None, inherited


def _is_frozen(own: Any) -> bool:
    declared = own.__dict__.get("__dataclass_params__")
    return issubclass(own, tuple) or bool(declared and declared.frozen)


@lru_cache(1024)
def _state_names(own: Any, *names: str) -> tuple[str, ...]:
    return tuple(sorted({*names} - _cached_properties(own)))


@cache
def _cached_properties(own: Any) -> frozenset[str]:
    """Of a frozen dataclass, whose fields determine them whether or not they are cached yet."""
    if not (hasattr(own, "__dataclass_params__") and own.__dataclass_params__.frozen):
        return frozenset()
    return frozenset(n for n in dir(own) if isinstance(getattr(own, n, None), cached_property))


def _is_patched(base: Any) -> bool:
    """Whether a user has replaced a method of one of cosim's classes, as is easy in a notebook."""
    if not _is_own_module(base.__module__):
        return False
    members = vars(base)
    earlier, is_patched = _INSPECTED.get(base, ((), False))
    if len(earlier) == len(members) and all(map(operator.is_, earlier, members.values())):
        return is_patched
    is_patched = False
    for name, member in members.items():
        method: Any = member.fget if type(member) is property else member
        if type(method) is FunctionType and not name.startswith("__"):
            is_patched |= not _is_own_module(method.__globals__.get("__name__", ""))
    _INSPECTED[base] = tuple(members.values()), is_patched
    return is_patched


def _is_own_module(name: str) -> bool:
    return name.startswith("cosim.")


def is_own_code(value: Any) -> bool:
    """Whether it is one of cosim's classes or functions, which capture no numbers."""
    if type(value) is FunctionType:
        return not value.__closure__ and _is_own_module(value.__globals__.get("__name__", ""))
    return isinstance(value, type) and _nearest_own(value) is value


def _package(kind: type[Any]) -> str:
    """From Python 3.12, a class from `make_dataclass` claims its caller's module, not `types`."""
    if "__dataclass_fields__" in vars(kind) and kind.__qualname__.isidentifier():
        home = sys.modules.get(kind.__module__)
        if getattr(home, kind.__qualname__, None) is not kind:
            return "types"
    return kind.__module__.partition(".")[0]


def _nearest_own(kind: type[Any]) -> type[Any] | None:
    """The nearest of cosim's classes among a class and its bases, if it stands for the rest."""
    if kind not in _NEAREST:
        bases = kind.__mro__
        packages = [_package(base) for base in bases]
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


def _is_generated(kind: type[Any], method: Any) -> bool:
    """Whether `dataclass` wrote it, as for a robot's parameters with its elements' added."""
    code = getattr(method, "__code__", None)
    is_nested = code is not None and code.co_qualname.startswith("__create_fn__")
    return is_nested and "__dataclass_params__" in vars(kind)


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
            if name in _GENERATED_METHODS and _is_generated(subclass, member):
                continue
            # An instance cannot override an operator or a property.
            if (special and overrides) or isinstance(getattr(own, name, None), property):
                return None, []
            if not special:
                added.append(name)
    return own, added
