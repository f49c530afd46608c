"""The result of reading a robot's file."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import get_args

from cosim.cad.findings import (
    Bearing,
    Finding,
    grouped,
)
from cosim.cad.urdf.joints import Rating
from cosim.cad.urdf.structure import Base
from cosim.mechanism.description import Mechanism


@dataclass(frozen=True, eq=False)
class Imported:
    """`mechanism` has a fixed base and no actuators. `files` are all that it was read from."""

    mechanism: Mechanism
    findings: tuple[Finding, ...]
    files: tuple[Path, ...]
    ratings: Mapping[str, Rating]  # by joint
    assumed_masses: tuple[str, ...] = ()  # links whose mass rests on an assumed density
    uses_density: bool = False  # whether that is the `density` given to `read_cad`
    # For each link whose friction the file gives, the element that does.
    frictions: Mapping[str, str] = field(default_factory=dict)
    gimbals: tuple[str, ...] = ()  # the middle hinges of spherical and floating joints
    base: Base = "unstated"

    @property
    def warnings(self) -> list[str]:
        return worded(self.findings)


def worded(findings: Iterable[Finding]) -> list[str]:
    """One line per kind of warning, most important first, naming files without their folders."""
    warned = [finding for finding in findings if finding.severity == "warning"]
    warned = grouped(sorted(warned, key=lambda finding: get_args(Bearing).index(finding.bears_on)))
    return [str(replace(finding, file=Path(finding.file.name))) for finding in warned]
