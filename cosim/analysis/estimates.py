"""Whether an estimator kept hold of the truth."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from cosim.base.recording import Recording
from cosim.base.units import show
from cosim.plants.analytic.trim import is_rate
from cosim.robot.interface import Robot

_NOTICEABLE = 0.1  # [m or rad]


def lost_estimates(robot: Robot, runs: Mapping[str, Recording]) -> Iterator[str]:
    """Warn of a position whose estimate is out by more than the whole of its true motion."""
    positions = [signal for signal in robot.signals if not is_rate(signal)]
    for plant, run in runs.items():
        recorded = {signal.name for signal in run.signals}
        for signal in positions:
            if (estimate := f"{signal.name}_estimate") not in recorded:
                continue
            error = run[estimate] - run[signal.name]
            if signal.wraps:
                error -= math.tau * np.round(error / math.tau)
            lost = np.abs(error) > max(_NOTICEABLE, np.ptp(run[signal.name]))
            if lost.any():
                yield (
                    f"on {plant}, the estimator loses {signal.name} at {run.t[lost.argmax()]:.4g} s"
                    f", and errs by up to {show(float(np.abs(error).max()), signal.unit)}. "
                    "The controller acts on that. Check [[sensors]] and [estimator]."
                )
                break
