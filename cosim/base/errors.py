"""The error for bad input, and the wording shared by its messages."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """Something the user supplied is wrong. The message names the place and the remedy."""


def suggest(name: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the nearest valid name, or else lists them all."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if not by_folded:
        return "There is none to choose from."
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from: {', '.join(by_folded.values())}."


def unknown(kind: str, name: str, choices: Iterable[str]) -> InputError:
    """Return the error for a name that is not among the choices."""
    return InputError(f"unknown {kind} {name!r}. {suggest(name, choices)}")
