"""The outcome of `fit`, and its folder."""

import json
import math
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from cosim.base.files import replacing_folder
from cosim.base.json_output import to_json
from cosim.base.summaries import brief

FORMAT = 1


@dataclass(frozen=True)
class Estimate:
    """In SI units. The interval is unbounded where the data does not determine the parameter."""

    unit: str
    start: float
    value: float
    low: float
    high: float
    engine: float | None  # the value that the engine ran with

    @property
    def determined(self) -> bool:
        return math.isfinite(self.high)


@dataclass(frozen=True)
class Improvement:
    """A signal's RMS gap over the windows that the fit did not use."""

    unit: str
    before: float
    after: float


@dataclass(frozen=True, eq=False)
class Fit:
    scenario: str
    model: str
    source: str
    confidence: float  # of each interval
    parameters: Mapping[str, Estimate]
    gaps: Mapping[str, Improvement]
    fitted_windows: int
    held_out_windows: int
    converged: bool
    warnings: tuple[str, ...]
    overrides: Mapping[str, float]  # scenario keys that apply the values found
    folder: Path | None = None
    # Best first; None if none were sought.
    suggestions: tuple[Any, ...] | None = None

    @property
    def passed(self) -> bool:
        """Whether the search converged and the data determines every parameter."""
        return self.converged and all(p.determined for p in self.parameters.values())

    def __repr__(self) -> str:
        state = "converged" if self.converged else "NOT CONVERGED"
        lines = [
            f"{name} = {p.value:.6g}{'' if p.unit == '1' else ' ' + p.unit} "
            + (f"({p.low:.6g} to {p.high:.6g})" if p.determined else "(not determined)")
            for name, p in self.parameters.items()
        ]
        return brief(f"Fit of {self.model} to {self.source}: {state}", lines, self.warnings, 12)

    def summary(self) -> dict[str, Any]:
        fields = {name: value for name, value in asdict(self).items() if name != "folder"}
        return {"format": FORMAT, "passed": self.passed, **fields}


def earlier_files(folder: Path) -> Collection[str] | None:
    try:
        earlier = json.loads((folder / "fit.json").read_bytes())
        return ["fit.json"] if "held_out_windows" in earlier else None
    except (OSError, ValueError, TypeError):
        return None


def save(found: Fit, folder: Path) -> Fit:
    with replacing_folder(folder, earlier_files) as new:
        (new / "fit.json").write_text(to_json(found.summary()), encoding="utf-8")
    return replace(found, folder=folder)
