"""A study's runs on this machine, in worker processes, so that a crash costs only one row."""

import gc
import sys
from functools import cache
from pathlib import Path

from cosim.base.processes import Pool, WorkerError
from cosim.scenario.scenario import ENGINE
from cosim.workflows.study.trial import Finding, Trial, attempt


class Workers:
    """`slots` is how many runs the scheduler may have in progress."""

    def __init__(self, slots: int, folder: Path | None = None) -> None:
        self.slots, self._pool = slots, Pool(attempt_in_worker, folder)

    def attempt(self, trial: Trial) -> Finding:
        try:
            return self._pool.call(trial)
        except WorkerError as error:
            return Finding("error", str(error))

    def close(self) -> None:
        self._pool.close()


def attempt_in_worker(trial: Trial) -> Finding:
    """What one run's controller adds to `sys.path` must not decide what the next one imports."""
    path = list(sys.path)
    if trial.plant == ENGINE:
        # Imported late, so that models run without loading PyBullet.
        from cosim.plants.pybullet.clients import keep_a_spare

        keep_a_spare()
    try:
        return attempt(trial)
    finally:
        sys.path[:] = path
        _settle()


@cache
def _settle() -> None:
    """What the first run imported and derived stays, and takes the collector 50 ms to look over."""
    gc.collect()
    gc.freeze()
