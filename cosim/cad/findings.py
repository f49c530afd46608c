"""What a reader has to say about a file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cosim.errors import InputError

# A note cannot change a result, a warning may, and an error ends the reading.
Severity = Literal["note", "warning", "error"]


@dataclass(frozen=True)
class Finding:
    severity: Severity
    message: str
    file: Path
    line: int | None
    remedy: str

    def __str__(self) -> str:
        line = f", line {self.line}" if self.line else ""
        return f"{self.file}{line}: {self.message}. {self.remedy}".rstrip()


class RefusedError(InputError):
    """A file that cannot be simulated as it stands."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding)
        self.finding = finding
