"""Keeping a run in step with the clock on the wall."""

import time
from collections import deque

FRAME = 1 / 30  # [s]
_LONGEST = 0.15  # [s] of lateness that one frame makes up for


class Clock:
    """A machine that cannot keep up runs slower; it never skips a control period."""

    def __init__(self, rate: float) -> None:
        self.speed, self.paused = 1.0, False
        self._rate, self._owed, self._last = rate, 0.0, time.monotonic()
        self._recent: deque[tuple[float, int]] = deque(maxlen=60)

    def wait(self) -> int:
        """Sleep until the next frame, and return how many control periods are then due."""
        time.sleep(max(0.0, self._last + FRAME - time.monotonic()))
        now = time.monotonic()
        elapsed, self._last = now - self._last, now
        if self.paused:
            self._recent.clear()
            return 0
        due, self._owed = divmod(self._owed + min(elapsed, _LONGEST) * self.speed * self._rate, 1)
        self._recent.append((elapsed, int(due)))
        return int(due)

    @property
    def pace(self) -> float:
        """Simulated seconds per real one, lately."""
        seconds = sum(elapsed for elapsed, _ in self._recent)
        return sum(ticks for _, ticks in self._recent) / self._rate / seconds if seconds else 0.0
