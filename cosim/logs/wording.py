"""Keeps a message short, whatever the file holds."""

from collections.abc import Collection
from itertools import islice


def clipped(text: object, most: int = 40) -> str:
    whole = str(text)
    shown = whole if len(whole) <= most else f"{whole[: most // 2]}…{whole[1 - most // 2 :]}"
    return "".join(letter if letter.isprintable() else "?" for letter in shown)


def listed(items: Collection[object], most: int = 10, each: int = 40) -> str:
    shown = ", ".join(clipped(item, each) for item in islice(items, most))
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"


def counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'' if count == 1 else 's'}"
