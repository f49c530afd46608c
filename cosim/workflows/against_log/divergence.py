"""Whether an open-loop comparison shows a model's error, or only an unstable machine."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from cosim.base.errors import InputError
from cosim.base.recording import Recording
from cosim.logs.log import Channel
from cosim.scenario.scenario import ENGINE, BuiltScenario
from cosim.simulation.loop import simulate
from cosim.simulation.plants import starting_at

_NUDGE, _APART = 1e-3, 0.2  # shares of a signal's logged motion
_STILL = 0.05  # of the largest such motion: a signal that moves less is measured against this


def parting(
    scenario: BuiltScenario, runs: Mapping[str, Recording], measured: Mapping[str, Channel]
) -> float | None:
    """When [s] a second run, from a start that no log could tell apart, has left the first."""
    robot = scenario.robot
    poses = [s.name for s in robot.signals if s.unit in ("m", "rad") and s.name in measured]
    motions = {name: min(float(np.ptp(measured[name].values)), np.pi) for name in poses}
    floor = _STILL * max(motions.values(), default=0.0)
    if not floor:
        return None
    motions = {name: max(motion, floor) for name, motion in motions.items()}
    plant, begun = "exact" if "exact" in runs else ENGINE, scenario.initial
    stops = {joint.name: joint.limits for joint in robot.mechanism.joints if joint.limits}
    start = {}
    for name in (name for name in poses if name in begun):
        is_high = name in stops and begun[name] > np.mean(stops[name])
        start[name] = begun[name] + (-_NUDGE if is_high else _NUDGE) * motions[name]
    try:
        nudged = starting_at(scenario, start)
    except InputError:  # its contacts or loops allow no such start
        return None
    first, second = runs[plant], simulate(replace(nudged, expectations={}), plant)
    count = min(len(first.t), len(second.t))
    apart = np.any(
        [np.abs(first[n][:count] - second[n][:count]) > _APART * motions[n] for n in poses], axis=0
    )
    return float(first.t[apart.argmax()]) if apart.any() else None


def parting_warning(at: float) -> str:
    return (
        f"open loop, this motion is unstable or chaotic: two starts that differ by {_NUDGE:.1%} of "
        f"the logged motion are {_APART:.0%} of it apart by {at:.3g} s. A perfect model would "
        "leave the log too, so judge by --replay with a shorter interval."
    ).replace("%", " %")
