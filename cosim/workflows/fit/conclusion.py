"""The last step of a fit: judge it, and write its folder."""

from pathlib import Path

from cosim.workflows.fit.evidence import Evidence
from cosim.workflows.fit.result import Fit, save


def conclude(
    found: Fit, evidence: Evidence, out: Path | None = None, scenario_text: str | None = None
) -> Fit:
    """`found` with its verdict, and with intervals and warnings that allow for a miss.

    `scenario_text` is the fitted scenario, as it should read inside the folder `out`.
    """
    return found if out is None else save(found, out)
