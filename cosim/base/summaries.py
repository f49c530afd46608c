"""The few lines that a returned object shows as its `repr`."""

from collections.abc import Iterable, Sequence
from textwrap import shorten

_WIDEST = 400  # characters in a line


def some(items: Iterable[str], most: int = 8) -> str:
    """Such as "x, y and 12 more"."""
    listed = list(items)
    rest = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest or "none"


def brief(title: str, lines: Iterable[str], warnings: Sequence[str] = (), most: int = 8) -> str:
    """A title, at most `most` lines under it, and the first warning."""
    shown = [line for line in lines if line]
    if len(shown) > most:
        shown[most - 1 :] = [f"and {len(shown) - most + 1} more"]
    if warnings:
        count = f" 1 of {len(warnings)}" if len(warnings) > 1 else ""
        shown.append(f"Warning{count}: {warnings[0]}")
    return "\n  ".join(shorten(line, _WIDEST, placeholder=" …") for line in (title, *shown))
