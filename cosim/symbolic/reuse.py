"""Derives and compiles once for each structure, with the numbers as inputs."""

from collections import deque
from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from typing import Any, NamedTuple, ParamSpec, TypeVar

from cosim.symbolic.expressions import floated_symbols
from cosim.symbolic.structure import NotReusable, Walk
from cosim.symbolic.tape import RECORDING, Tape, filled, replay

P = ParamSpec("P")
R = TypeVar("R")

_STRUCTURES, _VARIANTS = 32, 8  # how many are kept, and how many sets of conditions for each
_AFRESH = object()


class _Derivation(NamedTuple):
    steps: list[Any]
    result: Any  # `_AFRESH` where the derivation could not be recorded


def per_structure(derive: Callable[P, R]) -> Callable[P, R]:
    """Call `derive` once for all arguments that differ only in their ordinary floats.

    It must depend on its arguments alone, and return plain data and `Buffered` functions, but no
    expressions. Every caller gets a copy that is bound to its own numbers. If it reaches a user's
    code, or does with a number what a tape cannot record, it is simply called each time.
    """

    @wraps(derive)
    def reusing(*arguments: P.args, **options: P.kwargs) -> R:
        if RECORDING.get() is not None:
            return derive(*arguments, **options)
        parts: list[Any] = []
        walk = Walk(parts)
        walk((arguments, options))
        known = _derivations(derive, tuple(walk.structure))
        for derivation in tuple(known):
            if replay(derivation.steps, values := list(parts)):
                is_new = False
                break
        else:
            derivation, values = _recorded(derive, arguments, options)
            is_new = True
        if derivation.result is _AFRESH:
            result = derive(*arguments, **options)
        else:
            result = filled(derivation.result, values)
        if is_new:
            known.appendleft(derivation)
        return result

    return reusing


def forget() -> None:
    """Drop every derivation, as is needed after cosim's own code has been patched."""
    _derivations.cache_clear()


@lru_cache(_STRUCTURES)
def _derivations(derive: Hashable, structure: Hashable) -> deque[_Derivation]:
    return deque(maxlen=_VARIANTS)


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
