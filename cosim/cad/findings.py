"""The notes, warnings and errors from reading a robot's file."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from cosim.base.errors import InputError
from cosim.base.message_groups import kind_of

# A note cannot change a result, a warning may, and an error ends the reading.
Severity = Literal["note", "warning", "error"]
# What a finding can affect, most important first. "base" is the motion of a free root link.
Bearing = Literal["motion", "base", "contact", "drawing"]


@dataclass(frozen=True)
class Finding:
    severity: Severity
    message: str
    file: Path
    line: int | None
    remedy: str
    bears_on: Bearing = "motion"
    links: tuple[str, ...] = field(default=(), compare=False)  # in whose part of a URDF it lies

    def __str__(self) -> str:
        line = f", line {self.line}" if self.line else ""
        return f"{self.file}{line}: {self.message}. {self.remedy}".rstrip()


class RefusedError(InputError):
    """A file that cannot be simulated as it stands. `finding` is the first of its `findings`."""

    def __init__(self, finding: Finding, *more: Finding) -> None:
        super().__init__(finding, *more)
        self.finding, self.findings = finding, (finding, *more)

    def __str__(self) -> str:
        if len(self.findings) == 1:
            return str(self.finding)
        return "\n  ".join([f"{len(self.findings)} errors:", *map(str, grouped(self.findings))])


@contextmanager
def collecting_errors(findings: list[Finding]) -> Iterator[None]:
    """Add a `RefusedError` from the block to `findings`, so that one reading finds every error."""
    try:
        yield
    except RefusedError as error:
        findings += error.findings


def raise_errors(findings: Iterable[Finding]) -> None:
    if errors := [finding for finding in in_order(findings) if finding.severity == "error"]:
        raise RefusedError(*errors)


def in_order(findings: Iterable[Finding]) -> list[Finding]:
    """Each once, by line. One line of a macro may concern several links."""
    links: dict[Finding, dict[str, None]] = {}
    for finding in findings:
        links.setdefault(finding, {}).update(dict.fromkeys(finding.links))
    merged = (replace(finding, links=tuple(names)) for finding, names in links.items())
    return sorted(merged, key=lambda finding: finding.line or 0)


def grouped(findings: Iterable[Finding]) -> list[Finding]:
    """Merge findings of one kind into the first, whose remedy then lists the other places."""
    kinds: dict[tuple[str, ...], list[Finding]] = {}
    for found in findings:
        key = found.severity, kind_of(found.message), found.remedy
        kinds.setdefault(key, []).append(found)
    merged = []
    for first, *others in kinds.values():
        places = ", ".join(dict.fromkeys(_place(other, first.file) for other in others))
        remedy = f"{first.remedy} Likewise: {places}.".lstrip()
        merged.append(replace(first, remedy=remedy) if others else first)
    return merged


def _place(finding: Finding, known: Path) -> str:
    subject = re.search(r"'[^']*'", finding.message)
    file = "" if finding.file == known else finding.file.name
    place = " ".join(filter(None, [file, f"line {finding.line}" if finding.line else ""]))
    return f"{subject[0]} ({place})" if subject and place else subject[0] if subject else place
