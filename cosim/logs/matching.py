"""Which column of a file holds which of our signals."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from cosim.base.csv_table import Headings, folded, plain
from cosim.base.errors import InputError, suggest
from cosim.logs.layout import Entry, Layout
from cosim.logs.saved import Saved
from cosim.logs.wording import clipped, listed

_LONGEST_NAME = 200  # that is matched other than exactly
# A number in brackets is an index, and no unit.
_WITH_UNIT = re.compile(r"(.*\S)\s*(?:\[(?!\d+\])(.*)\]|\((?!\d+\))(.*)\))")
# Units that can end a name, as in "knee_deg", and are not words too, as "in" and "min" are.
_ENDING = re.compile(r"[\s_/](deg|rpm|mrad|[mc]m|[mun]s|mA|mV|mN|mNm)([_/]s)?$")


class MismatchError(InputError):
    """The file's names are not those expected, so a draft of `[log.columns]` would help."""


class Match(NamedTuple):
    place: int  # among the file's columns
    unit: str  # as the heading states it
    entry: Entry
    ending: str = ""  # of the heading, if that looks like a unit


class Names:
    """The names by which signals are looked for: those in `[log.columns]`, and else our own."""

    def __init__(self, units: Mapping[str, str], layout: Layout) -> None:
        self.layout = layout
        self.own = Headings({n: u for n, u in units.items() if n not in layout.columns})
        self._mapped = {
            folded(entry.column): name
            for name, entry in layout.columns.items()
            if entry and isinstance(entry.column, str)
        }

    def signal(self, heading: str) -> str | None:
        if len(heading) > _LONGEST_NAME:
            return self._mapped.get(folded(heading))
        for form in (heading, _parted(heading)[0]):
            if name := self._mapped.get(folded(form)):
                return name
        return (self.own.read(heading) or (None,))[0]


class Matcher:
    def __init__(self, saved: Saved, names: Names, nested: bool) -> None:
        """In a `nested` format, the last part of a name stands for it, if it is the only such."""
        self._saved, self._names, self._nested = saved, names, nested
        self._own: dict[str, list[Match]] = {}
        for place, heading in enumerate(saved.main_names):
            if 0 < len(heading) <= _LONGEST_NAME:
                forms = (heading, heading.rpartition(".")[2]) if nested else (heading,)
                for found in filter(None, map(names.own.read, forms)):
                    if not (nested and found[1].isdigit()):
                        self._own.setdefault(found[0], []).append(Match(place, found[1], Entry()))
                    break

    def signals(self) -> dict[str, Match]:
        """All but the time. A column that `[log.columns]` uses is not also taken by its name."""
        found = {
            name: self.find(entry, name)
            for name, entry in self._names.layout.columns.items()
            if entry and entry.column is not None and name != "t"
        }
        taken = {match.place for match in found.values()}
        for name, matches in self._own.items():
            free = [match for match in matches if match.place not in taken]
            # A recorder's topics have many an `x`, each in its own frame.
            if free and name != "t" and not self._saved.stamped:
                found[name] = self._only(free, name)
        return found

    def time(self, of: Match) -> Match | None:
        """The column that times another, unless the format or a stated rate does."""
        layout = self._names.layout
        entry = layout.columns.get("t") or Entry()
        if of.entry.time is not None:
            return self.find(replace(entry, column=of.entry.time), "time")
        if self._saved.stamped or layout.rate:
            return None
        if entry.column is not None:
            return self.find(entry, "t", of)
        if "t" not in self._own:
            raise MismatchError(
                "the column 't' is missing. Name the column of times, or give the rows' rate as "
                "rate in [log]."
            )
        return self._only(self._beside(self._own["t"], of), "t")

    def find(self, entry: Entry, name: str, near: Match | None = None) -> Match:
        headings, column = self._saved.names, entry.column
        if isinstance(column, int):
            if column > len(headings):
                raise MismatchError(f"{name} is column {column}, but there are {len(headings)}.")
            return self._match(column - 1, entry)
        typed = plain(str(column))
        key = folded(typed)
        for fits in (
            lambda heading: heading in (column, typed),
            lambda heading: folded(heading) == key,
            lambda heading: folded(_parted(heading)[0]) == key,
            lambda heading: self._nested and "{" not in heading and heading.endswith(f".{typed}"),
        ):
            places = [place for place, heading in enumerate(headings) if fits(heading)]
            if matches := [self._match(place, entry) for place in places]:
                return self._only(self._beside(matches, near), typed)
        hint = suggest(typed[:80], [heading[:80] for heading in headings])
        raise MismatchError(
            f"the column {clipped(typed)!r}, for {name}, is missing."
            + (f" {hint}" if hint.startswith("Did") else "")
        )

    def _match(self, place: int, entry: Entry) -> Match:
        heading = self._saved.names[place]
        ending = _ENDING.search(heading)
        return Match(
            place,
            "" if self._saved.stamped else _parted(heading)[1],
            entry,
            ending[1] + "/s" * bool(ending[2]) if ending else "",
        )

    def _beside(self, matches: list[Match], near: Match | None) -> list[Match]:
        """Of several, those in the same struct or list of records."""
        if near is None or not self._nested:
            return matches
        parents = [self._saved.names[m.place].rpartition(".")[0] for m in (near, *matches)]
        beside = [m for m, parent in zip(matches, parents[1:], strict=True) if parent == parents[0]]
        return beside or matches

    def _only(self, matches: list[Match], name: str) -> Match:
        if len(matches) > 1:
            places = [f"{m.place + 1} ({clipped(self._saved.names[m.place])})" for m in matches]
            raise InputError(
                f"two columns are named {clipped(name)!r}: {listed(places, 4, 50)}. Choose one in "
                "[log.columns], by its whole name or its number."
            )
        return matches[0]


def _parted(heading: str) -> tuple[str, str]:
    """A heading's name, and its unit."""
    match = _WITH_UNIT.fullmatch(heading) if len(heading) <= _LONGEST_NAME else None
    return (match[1], match[2] or match[3] or "") if match else (heading, "")
