"""Warnings in a few lines of the terminal. Reports and `--json` have them all."""

import re
from collections.abc import Iterable

from cosim.base.message_groups import kind_of

MOST_LINES = 5
# The scenario's place, before the robot file's own.
_PASSED_ON = re.compile(r".*?[ ,](?:robot|cad): (?=[^:]+, line \d+: )")
_LIKEWISE = re.compile(r" Likewise: (.*)\.$")


def warning_lines(warnings: Iterable[str], rest: str = "--json") -> str:
    """One line for each kind. Those about the run come before those about the robot's file."""
    kinds: dict[str, list[str]] = {}
    for warning in sorted(warnings, key=lambda text: bool(_PASSED_ON.match(text))):
        text = warning[found.end() :] if (found := _PASSED_ON.match(warning)) else warning
        kinds.setdefault(kind_of(text), []).append(text)
    shown = list(kinds.values())
    if hidden := shown[MOST_LINES - 1 :] if len(shown) > MOST_LINES else []:
        shown = shown[: MOST_LINES - 1]
    lines = [f"Warning: {_line(texts, rest)}\n" for texts in shown]
    more = [f"Warning: {sum(map(len, hidden))} more are in {rest}.\n"] if hidden else []
    return "".join(lines + more)


def _line(texts: list[str], rest: str) -> str:
    first, others = texts[0], len(texts) - 1
    if (listed := _LIKEWISE.search(first)) and (count := listed[1].count(", ") + 1) > 2:
        first, others = first[: listed.start()], others + count
    return f"{first} ({others} more like it in {rest})" if others else first
