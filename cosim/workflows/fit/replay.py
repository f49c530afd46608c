"""A fit's held-out windows as runs that the 3D replay can show."""

import numpy as np

from cosim.base.recording import LOG, Recording, Stop
from cosim.base.signals import Array, Signal
from cosim.results.result import Result
from cosim.robot.measurements import configurations
from cosim.scenario.scenario import ENGINE
from cosim.workflows.fit.evidence import Evidence
from cosim.workflows.fit.forecast import Trace

_LONGEST, _MOST_ROWS = 10.0, 1200  # [s], and rows of one window


def replayed(model: str, evidence: Evidence) -> Result | None:
    """The first windows end to end: the fitted model, and the data if it shows a pose.

    What the data lacks is taken from the model. None if the model diverges in every window.
    """
    robot = evidence.scenario.robot
    times, ours, theirs, elapsed = [], [], [], 0.0
    for trace in evidence.after.traces:
        if elapsed >= _LONGEST:
            break
        if len(trace.t) < 2 or not (np.abs(trace.motion) < 1e9).all():
            continue
        count = max(int(trace.t.searchsorted(trace.t[0] + _LONGEST - elapsed)), 2)
        rows = slice(0, count, 1 + count // _MOST_ROWS)
        times.append(trace.t[rows] - trace.t[0] + elapsed)
        ours.append(trace.motion[rows])
        theirs.append(_measured(evidence, trace)[rows])
        elapsed = float(times[-1][-1] + 1e-3)
    if not times:
        return None
    t = np.concatenate(times)

    def run(plant: str, motion: Array) -> Recording:
        signals, stop = (Signal("t", "s", "time"), *robot.measurements), Stop("finished", t[-1])
        poses = configurations(robot, motion)
        return Recording(plant, signals, np.column_stack([t, motion]), poses, stop, 0.0)

    runs = [
        run(model, np.vstack(ours)),
        run(ENGINE if evidence.of_engine else LOG, np.vstack(theirs)),
    ]
    if np.array_equal(runs[0].configuration, runs[1].configuration):
        runs.pop()
    by_plant = {each.plant: each for each in runs}
    return Result("", "", "", by_plant, {}, (), robot.drawn(), (), {}, (), (), {}, {}, "")


def _measured(evidence: Evidence, trace: Trace) -> Array:
    """The model's motion less its errors, so that a sensor's offset is no part of the pose."""
    names = [signal.name for signal in evidence.scenario.robot.measurements]
    motion = trace.motion.copy()
    for signal, errors in zip(evidence.signals, trace.errors.T, strict=True):
        if signal.name in names and (known := np.isfinite(errors)).any():
            motion[:, names.index(signal.name)] -= np.interp(trace.t, trace.t[known], errors[known])
    return motion
