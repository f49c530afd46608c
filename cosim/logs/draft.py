"""A first `[log.columns]` for a file whose names are not ours."""

import json
import re
from collections.abc import Mapping, Sequence

from cosim.logs.layout import Layout
from cosim.logs.saved import Saved
from cosim.logs.wording import clipped, listed

_MOST_LINES = 16
_MOST_SEARCHED = 3000
# What people call a signal of each unit.
_WORDS = {
    "s": "t time timestamp stamp secs",
    "rad": "pos position angle q theta encoder",
    "m": "pos position p",
    "rad/s": "vel velocity rate speed omega qd dq",
    "m/s": "vel velocity rate speed",
    "N m": "tau torque effort u",
    "N": "force effort thrust u",
    "V": "volts voltage u",
    "1": "command cmd pwm motor u",
}
_SET_POINT = {"goal", "target", "setpoint", "sp", "ref", "des", "desired", "cmd", "command"}
_SAME = {"yaw": "heading", "px": "x", "py": "y", "pz": "z", "enabled": "enable"}


def draft(
    saved: Saved, units: Mapping[str, str], inputs: Sequence[str], shown: Sequence[str], own: Layout
) -> str:
    """The file's columns, and a line for the time, each input and each of the `shown` signals."""
    names = [*["t"] * (not saved.stamped), *inputs, *shown]
    words = [_words(heading[:200]) for heading in saved.main_names[:_MOST_SEARCHED]]
    lines, taken = [], set()
    for name in names[:_MOST_LINES]:
        alike = [n for n in names if units[n] == units[name] and (n in inputs) == (name in inputs)]
        scores = [
            (_score(name, units[name], name in inputs, alike.index(name) + 1, theirs), -place)
            for place, theirs in enumerate(words)
            if place not in taken
        ]
        score, place = max(scores, default=(0.0, 0))
        key = name if re.fullmatch(r"[\w-]{1,60}", name, re.ASCII) else _quoted(clipped(name, 60))
        entry = own.columns.get(name)
        if entry and entry.column in saved.names:
            score, place = 1.0, -saved.names.index(entry.column)
        if score <= 0:
            lines.append(f'# {key} = "?"  # [{units[name]}]')
            continue
        taken.add(-place)
        heading = saved.names[-place]
        column = _quoted(heading) if clipped(heading, 60) == heading else 1 - place
        lines.append(f"{key} = {column}  # [{units[name]}]")
    if any(saved.names):
        found = f"Its columns are {listed(saved.main_names, 16)}."
    elif saved.names:
        found = f"It has no header: give each of its {len(saved.names)} columns by number, from 1."
    else:
        found = "It has no columns of numbers."
    advice = "Add this to the scenario, and check each guess and its unit:"
    said = " ".join(filter(None, [found, saved.hint, advice]))
    return "\n".join([said, "", "[log.columns]", *lines])


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _words(name: str) -> set[str]:
    found = re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return {_SAME.get(word, word) for word in found}


def _score(name: str, unit: str, is_input: bool, number: int, theirs: set[str]) -> float:
    """Positive if a heading has all the signal's words, or a word for its kind."""
    ours, kind = _words(name), set(_WORDS.get(unit, "").split())
    other_kinds = {w for words in _WORDS.values() for w in words.split()} - kind - ours
    if ours == theirs:
        return 10.0
    if not (ours <= theirs or kind & theirs or (len(ours) > 1 and name.split("_")[-1] in theirs)):
        return 0.0
    if name in "xyz" and name not in theirs:
        return 0.0
    score = 2 + len(ours & theirs) + 0.5 * (str(number) in theirs) - 0.01 * len(theirs)
    score -= 1.5 * bool(other_kinds & theirs) + 4 * ("enable" in ours ^ theirs)
    return score + bool(_SET_POINT & theirs) * (0.4 if is_input else -1.0)
