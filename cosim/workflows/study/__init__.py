"""Many runs of one scenario: grids, Monte Carlo, boundaries and optimisation."""

from cosim.workflows.study.procedure import study
from cosim.workflows.study.result import StudyResult

__all__ = ["StudyResult", "study"]
