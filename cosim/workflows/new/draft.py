"""The text of a commented scenario. Whatever a name holds, it stays a key, a value or a comment."""

import math
import textwrap
from collections.abc import Mapping, Sequence

import tomli_w


class Draft:
    """Keys before the first table go to the top, whenever they are added."""

    def __init__(self) -> None:
        self._top: list[str] = []
        self._tables: list[str] = []
        self.guesses: list[str] = []

    def top(self, guess: str, **keys: object) -> None:
        self._top += ["", *self._marked(next(iter(keys), "task"), guess), *_lines(keys)]

    def table(self, heading: str, guess: str, keys: Mapping[str, object]) -> None:
        """`heading` has its brackets."""
        self._tables += ["", *self._marked(heading, guess), heading, *_lines(keys)]

    def note(self, text: str, *example: str) -> None:
        """A comment, with lines that the user may switch on."""
        self._tables += ["", *comment(text), *(f"# {line}" for line in example)]

    def text(self, head: Sequence[str]) -> str:
        return "\n".join([*head, *self._top, *self._tables, ""])

    def _marked(self, subject: str, guess: str) -> list[str]:
        self.guesses += [f"{subject}: {guess}"] * bool(guess)
        return comment(f"Guess: {guess}") if guess else []


def comment(text: str) -> list[str]:
    plain = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    lines = textwrap.wrap(plain, 98, break_long_words=False, break_on_hyphens=False)
    return [f"# {line}" for line in lines]


def line(key: str, value: object) -> str:
    quoted = tomli_w.dumps({key: 0}).removesuffix(" = 0\n")
    return f"{quoted} = {_value(value)}"


def typed(value: float, unit: str, digits: int = 3) -> str:
    """An SI value as a person would type it."""
    if unit.startswith("rad"):
        value, unit = math.degrees(value), unit.replace("rad", "deg")
    elif unit == "m" and abs(value) < 1:
        value, unit = value * 1e3, "mm"
    return f"{rounded(value, digits):g} {unit}"


def rounded(value: float, digits: int = 3) -> float:
    return float(f"{round(value, 12):.{digits}g}") + 0.0


def _lines(keys: Mapping[str, object]) -> list[str]:
    return [line(key, value) for key, value in keys.items()]


def _value(value: object) -> str:
    if isinstance(value, Mapping):
        return f"{{ {', '.join(_lines(value))} }}" if value else "{}"
    if isinstance(value, list):
        items = [_value(item) for item in value]
        if len(one_line := f"[{', '.join(items)}]") <= 88:
            return one_line
        return "".join(["[\n", *(f"    {item},\n" for item in items), "]"])
    return tomli_w.dumps({"v": value}).removeprefix("v = ").removesuffix("\n")
