"""Builds an expression that recurs for each body in one call to CasADi, and not in dozens."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast

import casadi as ca

from cosim.base.signals import Scalar

F = TypeVar("F", bound=Callable[..., Any])


def inlined(formula: F) -> F:
    """Trace `formula` once for each shape of its arguments, and substitute them into the result.

    Every operation on expressions costs Python some 30 µs, and a substitution about three of those.
    Zeros and ones still simplify away. The formula must use nothing but its arguments.
    """

    @lru_cache(64)
    def traced(*shapes: tuple[int, int]) -> Any:
        symbols = [ca.SX.sym("x", *shape) for shape in shapes]
        made = formula(*symbols)
        return ca.Function("f", symbols, list(made) if isinstance(made, tuple) else [made])

    @wraps(formula)
    def substituted(*arguments: Scalar) -> Any:
        given = [each if type(each) is ca.SX else ca.SX(each) for each in arguments]
        results = traced(*(each.shape for each in given)).call(given)
        return tuple(results) if len(results) > 1 else results[0]

    return cast(F, substituted)
