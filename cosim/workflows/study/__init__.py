"""Many runs of one scenario: grids, Monte Carlo, boundaries and optimisation."""

from cosim.workflows.study.procedure import study
from cosim.workflows.study.result import StudyResult
from cosim.workflows.study.spec import Study

__all__ = ["Study", "StudyResult", "study"]
