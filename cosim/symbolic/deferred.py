"""Puts off compiling a function that may run only a few times."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

from cosim.base.signals import Array
from cosim.symbolic.machine_code import MachineCode, compiled

_COMPILING = 25e-6  # [s] for each instruction


class Deferred:
    """Compiles once all who share a function have interpreted it for as long as that takes.

    The change alters no result, so it may go by the clock.
    """

    def __init__(self, function: Any) -> None:
        parts = [each for each in (function, *function.find_functions()) if each.is_a("SXFunction")]
        self._left = _COMPILING * sum(part.n_instructions() for part in parts)
        self.code: MachineCode | None = None

    def bound(
        self, function: Any, interpret: Callable[[], None], arrays: Sequence[Array]
    ) -> Callable[[], None]:
        """`interpret` works on `arrays`, as the machine code will."""
        quick: Callable[[], None] | None = None

        def run() -> None:
            nonlocal quick
            if self._left <= 0:
                self.code, self._left = compiled(function), math.inf
            if self.code:
                quick = quick or self.code.bound(arrays)
                quick()
            else:
                began = time.perf_counter()
                interpret()
                self._left -= time.perf_counter() - began

        return run
