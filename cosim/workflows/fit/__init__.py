"""Finds the parameters with which a model best explains an engine run or a log."""

from cosim.workflows.fit.procedure import fit
from cosim.workflows.fit.result import Fit

__all__ = ["Fit", "fit"]
