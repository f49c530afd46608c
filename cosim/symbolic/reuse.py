"""Derives and compiles once for each structure, with the numbers as inputs."""

import pickle
from collections import deque
from collections.abc import Callable, Hashable
from contextlib import suppress
from copy import deepcopy
from functools import lru_cache, wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar

from cosim.symbolic.expressions import floated_symbols
from cosim.symbolic.storage import fetch, key_of, store
from cosim.symbolic.structure import NotReusable, Walk
from cosim.symbolic.tape import RECORDING, Tape, filled, replay, unchanged

P = ParamSpec("P")
R = TypeVar("R")

_STRUCTURES, _VARIANTS = 32, 8  # how many are kept, and how many sets of conditions for each
_AFRESH = object()


class _Derivation(NamedTuple):
    steps: list[Any]
    result: Any  # `_AFRESH` where the derivation could not be recorded


class _Variants:
    """The derivations of one structure: those in memory, and those that earlier commands kept."""

    def __init__(self, derive: Callable[..., Any], structure: Hashable) -> None:
        self._known: deque[_Derivation] = deque(maxlen=_VARIANTS)
        self._key = key_of(derive, structure)
        self._unread = fetch(self._key) if self._key else []

    def matching(self, parts: list[Any]) -> tuple[_Derivation, list[Any]] | None:
        """One whose conditions these numbers meet, and the values of its replay."""
        for derivation in tuple(self._known):
            if replay(derivation.steps, values := list(parts)):
                return derivation, values
        for stored in tuple(self._unread):
            with suppress(Exception):  # What cannot be loaded is derived.
                if replay(steps := pickle.loads(stored.steps), values := list(parts)):
                    self._unread.remove(stored)
                    self._known.appendleft(found := _Derivation(steps, pickle.loads(stored.result)))
                    return found, values
        return None

    def add(self, derivation: _Derivation) -> None:
        # Once it is full, the numbers have become structure, and storing more would not pay.
        if len(self._known) == _VARIANTS:
            self._unread.clear()
        elif self._key and derivation.result is not _AFRESH:
            store(self._key, *derivation, most=_VARIANTS)
        self._known.appendleft(derivation)


def per_structure(derive: Callable[P, R]) -> Callable[P, R]:
    """Call `derive` once for all arguments that differ only in their ordinary floats.

    It must depend on its arguments alone, and return plain data and `Buffered` functions, but no
    expressions. Every caller gets a copy that is bound to its own numbers. If it reaches a user's
    code, or does with a number what a tape cannot record, it is simply called each time.

    The result also serves later commands if it can be pickled, so it should hold no lambda.
    """
    return _reusing(derive, _recorded)


def per_value(solve: Callable[P, R]) -> Callable[P, R]:
    """As `per_structure`, for a search that needs real floats. Only equal arguments share one."""
    return _reusing(solve, _solved)


def _reusing(
    derive: Callable[P, R], record: Callable[[Any, Any, Any], tuple[_Derivation, list[Any]]]
) -> Callable[P, R]:
    @wraps(derive)
    def reusing(*arguments: P.args, **options: P.kwargs) -> R:
        if RECORDING.get() is not None:
            return derive(*arguments, **options)
        parts: list[Any] = []
        walk = Walk(parts)
        walk((arguments, options))
        known = _derivations(derive, tuple(walk.structure))
        found = known.matching(parts)
        derivation, values = found or record(derive, arguments, options)
        if derivation.result is _AFRESH:
            result = derive(*arguments, **options)
        else:
            result = filled(derivation.result, values)
        if not found:
            known.add(derivation)
        return result

    return reusing


def forget() -> None:
    """Drop every derivation in memory, as is needed after cosim's own code has been patched."""
    _derivations.cache_clear()


@lru_cache(_STRUCTURES)
def _derivations(derive: Callable[..., Any], structure: Hashable) -> _Variants:
    return _Variants(derive, structure)


def _recorded(derive: Any, arguments: Any, options: Any) -> tuple[_Derivation, list[Any]]:
    tape = Tape()
    (arguments, options), _ = tape.traced((arguments, options))
    token = RECORDING.set(tape)
    try:
        with floated_symbols() as floated:
            result = tape.template(derive(*arguments, **options))
        if floated or not tape.is_whole:
            result = _AFRESH
    except (Exception, NotReusable):
        # A real mistake is raised again by the plain call that follows.
        result = _AFRESH
    finally:
        RECORDING.reset(token)
    return _Derivation(tape.steps, result), tape.values


def _solved(solve: Any, arguments: Any, options: Any) -> tuple[_Derivation, list[Any]]:
    parts: list[Any] = []
    # In the copy, any use of a user's code fails.
    arguments, options = Walk(parts, parts.__getitem__)((arguments, options))
    try:
        result = deepcopy(solve(*arguments, **options))
    except NotReusable:
        return _Derivation([], _AFRESH), parts
    except Exception:
        result = _AFRESH
    return _Derivation([unchanged(parts)], result), parts
