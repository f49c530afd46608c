"""How closely joints follow a path."""

from collections.abc import Mapping

import numpy as np

from cosim.base.recording import Recording
from cosim.base.signals import Array, Signal
from cosim.robot.interface import Robot
from cosim.robot.reference import Reference

ERROR = "_tracking_error"  # ends the name of a joint's set-point less its position
# By unit, what begins the names of the metrics over all joints of that kind.
_KINDS = {"rad": "joint", "m": "slider"}


def joint_errors(robot: Robot, reference: Reference | None) -> dict[str, Signal]:
    """By joint, for those that the path names."""
    joints = {joint.name for joint in robot.mechanism.movable_joints}
    return {
        signal.name: Signal(signal.name + ERROR, signal.unit, "diagnostic")
        for signal in robot.signals
        if reference and signal.name in joints and signal.name in reference
    }


def joint_tracking_units(robot: Robot, reference: Reference | None) -> dict[str, str]:
    return {
        f"{stem}_tracking_{statistic}": signal.unit
        for joint, signal in joint_errors(robot, reference).items()
        for stem in (_KINDS[signal.unit], joint)
        for statistic in ("max", "rms")
    }


def joint_tracking_metrics(run: Recording, settle: float) -> dict[str, float]:
    """Each joint's, and the worst joint's of each kind, from the time `settle` on."""
    own: dict[str, float] = {}
    worst: dict[str, float] = {}
    counted = run.t >= settle - 1e-9
    for signal in _recorded(run) if counted.any() else ():
        errors: Array = np.abs(run[signal.name][counted])
        for statistic, value in (("max", errors.max()), ("rms", np.sqrt(np.mean(errors**2)))):
            own[f"{signal.name.removesuffix(ERROR)}_tracking_{statistic}"] = value
            name = f"{_KINDS[signal.unit]}_tracking_{statistic}"
            worst[name] = max(worst.get(name, 0.0), value)
    return worst | {name: value for name, value in own.items() if name not in worst}


def worst_joint_errors(metrics: Mapping[str, float]) -> list[tuple[float, str]]:
    """The largest error of each kind of joint that was tracked, with its unit."""
    names = {unit: f"{kind}_tracking_max" for unit, kind in _KINDS.items()}
    return [(metrics[name], unit) for unit, name in names.items() if name in metrics]


def error_signals(run: Recording) -> list[str]:
    """The joints' errors that a run recorded, the largest first."""
    return sorted((s.name for s in _recorded(run)), key=lambda name: -np.abs(run[name]).max())


def _recorded(run: Recording) -> list[Signal]:
    named = (s for s in run.signals if s.name.endswith(ERROR) and s.unit in _KINDS)
    return [s for s in named if f"{s.name.removesuffix(ERROR)}_ref" in run]
