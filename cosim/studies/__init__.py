"""Many runs of one scenario: grids, Monte Carlo, boundaries and optimisation."""

from cosim.studies.procedure import study
from cosim.studies.result import StudyResult

__all__ = ["StudyResult", "study"]
