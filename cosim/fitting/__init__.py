"""Finds the parameters with which a model best explains an engine run or a log."""

from cosim.fitting.procedure import fit
from cosim.fitting.result import Fit

__all__ = ["Fit", "fit"]
