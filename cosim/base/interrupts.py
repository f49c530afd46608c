"""Ctrl+C and requests to terminate, for work that must not be cut in two."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FrameType

# The second is sent when the terminal closes. Windows does not have it.
_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def termination_as_interrupt() -> Iterator[None]:
    """Make a request to terminate raise KeyboardInterrupt, so that cleaning up is done."""
    unhandled = [number for number in _ENDINGS if signal.getsignal(number) == signal.SIG_DFL]
    with _handling(unhandled, signal.default_int_handler):
        yield


@contextmanager
def interrupts_deferred() -> Iterator[None]:
    """Raise KeyboardInterrupt only after the block. A second Ctrl+C does not wait."""
    received: list[int] = []

    def note(number: int, _: FrameType | None) -> None:
        if number == signal.SIGINT and number in received:
            raise KeyboardInterrupt
        received.append(number)

    numbers = (signal.SIGINT, *_ENDINGS)
    with _handling([n for n in numbers if signal.getsignal(n) is signal.default_int_handler], note):
        yield
    if received:
        raise KeyboardInterrupt


@contextmanager
def _handling(
    numbers: Iterable[int], handler: Callable[[int, FrameType | None], object]
) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()  # no other gets signals
    earlier = {number: signal.signal(number, handler) for number in numbers if is_main}
    try:
        yield
    finally:
        for number, was in earlier.items():
            signal.signal(number, was)
