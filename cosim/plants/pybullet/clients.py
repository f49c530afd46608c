"""PyBullet's clients. Emptying one takes a twentieth of the time of connecting another."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from cosim.plants.bullet import bullet

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # glibc's numbers for these settings
_SPARE: ContextVar[list[int] | None] = ContextVar("spare", default=None)


def connect() -> int:
    """A client whose world is new."""
    while spare := _SPARE.get():
        with suppress(bullet.error):  # a user's code has disconnected it
            bullet.resetSimulation(physicsClientId=(client := spare.pop()))
            return client
    return int(bullet.connect(bullet.DIRECT))


def release(client: int) -> None:
    if (spare := _SPARE.get()) is None or spare:
        bullet.disconnect(client)
    else:
        spare.append(client)


def keep_a_spare() -> None:
    """From now on, in this thread. Only for a process of cosim's own.

    A user's script counts on its next client being number 0, which PyBullet's calls default to.
    """
    if _SPARE.get() is None:
        _SPARE.set([])
        # glibc would hand a world's 14 MB back to the system, and take 10 ms to get them again.
        with suppress(OSError, TypeError, AttributeError):
            configure = ctypes.CDLL(None).mallopt
            configure(_MMAP_THRESHOLD, 32 << 20)
            configure(_TRIM_THRESHOLD, 64 << 20)


@contextmanager
def reusing_clients() -> Iterator[None]:
    """Within it, the client of a world that is closed serves for the next."""
    spare = _SPARE.get()
    token = _SPARE.set(own := [] if spare is None else spare)
    try:
        yield
    finally:
        _SPARE.reset(token)
        while spare is None and own:
            bullet.disconnect(own.pop())
