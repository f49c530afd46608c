"""Terminal output shared by the commands: tables, escaping and progress."""

import os
import re
import sys
import textwrap
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any, NamedTuple


class Outcome(NamedTuple):
    """A command's result. `text` is for people; `data` is what `--json` prints."""

    text: str
    data: Any = None
    passed: bool = True


def printable(text: str) -> str:
    """Escape control characters, and whatever the terminal's encoding lacks."""
    text = re.sub(r"[\0-\t\v-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def columns(rows: Iterable[Sequence[str]]) -> str:
    """An indented table."""
    listed = list(rows)
    widths = [max(map(len, column)) for column in zip(*listed, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in listed)
    return "".join(f"  {line}\n" for line in lines)


def paragraphs(title: str, texts: Iterable[str]) -> str:
    """A heading over an indented list."""
    style: dict[str, Any] = {"initial_indent": "  - ", "subsequent_indent": "    "}
    filled = (textwrap.fill(text, 100, break_on_hyphens=False, **style) for text in texts)
    return "\n".join([title, *filled, ""])


@contextmanager
def output_withheld(active: bool) -> Iterator[None]:
    """Send to standard error whatever a user's code or a C library prints."""
    if not active:
        yield
        return
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)


class ProgressLine:
    """One line on standard error, rewritten on a terminal; in a log, a line every few seconds."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._shown, self._width = time.monotonic(), 0

    def __call__(self, task: str, done: float) -> None:
        now = time.monotonic()
        if self._live and done >= 1:
            self._overwrite("")
            sys.stderr.write("\r")
        elif now - self._shown >= (0.1 if self._live else 2.0) or (self._live and done == 0):
            self._shown, line = now, printable(f"{task} {done:4.0%}")
            if self._live:
                self._overwrite(f"[{'#' * round(20 * done):<20}] {line}")
            else:
                sys.stderr.write(f"{line}\n")
        sys.stderr.flush()

    def _overwrite(self, line: str) -> None:
        # With spaces, since Windows' older console prints the code that erases a line.
        sys.stderr.write(f"\r{line:<{self._width}}")
        self._width = len(line)
