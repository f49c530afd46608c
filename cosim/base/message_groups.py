"""Telling which messages say the same thing."""

import re

_PARTICULARS = re.compile(r"(?<!\w)'[^']*'|(?<![\w.])[-+]?\d[\d.]*(e[-+]?\d+)?")


def kind_of(message: str) -> str:
    """A message without its quoted names and its numbers."""
    return _PARTICULARS.sub("#", message)
