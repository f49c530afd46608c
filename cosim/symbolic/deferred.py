"""Puts off compiling a function that may run only a few times."""

from collections.abc import Callable, Sequence
from typing import Any

from cosim.base.signals import Array
from cosim.symbolic.machine_code import MachineCode, compiled

RUNS = 1500  # in the interpreter, which take about as long as compiling


class Deferred:
    """Counts the runs of one function, over all who share it. The change alters no result."""

    def __init__(self) -> None:
        self._left = RUNS
        self.code: MachineCode | None = None

    def bound(
        self, function: Any, interpret: Callable[[], None], arrays: Sequence[Array]
    ) -> Callable[[], None]:
        """`interpret` works on `arrays`, as the machine code will."""
        chosen = interpret

        def run() -> None:
            nonlocal chosen
            if chosen is interpret:
                self._left -= 1
                if not self._left:
                    self.code = compiled(function)
                if self.code:
                    chosen = self.code.bound(arrays)
            chosen()

        return run
