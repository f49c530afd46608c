"""A large gap between `exact` and the engine that no contact accounts for.

The two share a mechanism and no dynamics, so such a gap means that one of them is wrong.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cosim.analysis.events import first_contact, touches
from cosim.analysis.gap import Gap
from cosim.base.recording import Recording
from cosim.base.signals import Array
from cosim.base.units import show
from cosim.control.plugins import takes
from cosim.mechanism.description import Mechanism
from cosim.scenario.scenario import ENGINE, BuiltScenario

# Shares of a signal's own motion. Rolling adds the engine's creep, which builds up over a run.
_LARGE, _LARGE_ROLLING = 0.02, 0.1
# Many turns would excuse any attitude, so an angle's gap of this much [rad] needs a smaller share.
_VISIBLE, _LARGE_OF_TURNS = 0.1, 0.005
# A signal that should stay still has no motion to go by. These are in radians or machine sizes.
_OF_THE_WHOLE = 5e-3  # of the largest motion of any signal
_ROUNDING, _SETTLING = 1e-7, 2e-3  # in the air, and where the engine's contacts give a little
_QUICK = 10.0  # [1/s] from those two to their like for rates
_BY_CAMERA = (
    "the exact model and the engine take different courses. The controller sees by a camera, where "
    "one pixel can change its choice, so this need not be a plant's fault. To check the plants "
    "alone, add --replay 0.5, which gives both the same inputs."
)


class Disagreement(NamedTuple):
    phrase: str  # for the verdict
    warning: str


def disagreement(
    scenario: BuiltScenario,
    runs: Mapping[str, Recording],
    gaps: Mapping[str, Mapping[str, Gap]],
    until: float = np.inf,
) -> Disagreement | None:
    """The gap that is largest for its signal's motion, before either plant's first contact.

    From `until` [s] on, what befell another robot may account for a gap.
    """
    if "exact" not in gaps:
        return None
    engine, exact = runs[ENGINE], runs["exact"]
    count = min(first_contact(engine, exact), len(exact.t), int(engine.t.searchsorted(until)))
    # The engine may be a sample ahead into whatever ended `exact`.
    count -= count == len(exact.t) and exact.stop.reason == "outside_model"
    if count < 2:
        return None
    size = _size(scenario.robot.mechanism)
    scales = {"m": size, "rad": 1.0, "m/s": size, "rad/s": 1.0}
    # A speed along the heading is undefined at gimbal lock, and repeats the velocity.
    signals = [
        signal
        for signal in scenario.robot.signals
        if signal.unit in scales and not (signal.name == "speed" and "vx" in engine)
    ]
    motions = {s: _motion(exact[s.name][:count], s.unit) / scales[s.unit] for s in signals}
    share, noise = (_LARGE_ROLLING, _SETTLING) if touches(engine, count) else (_LARGE, _ROUNDING)
    large = []
    for signal, motion in motions.items():
        is_rate = _is_rate(signal.unit)
        whole = max(other for s, other in motions.items() if _is_rate(s.unit) == is_rate)
        allowed = share * motion
        if signal.unit == "rad":
            allowed = min(allowed, max(_VISIBLE, _LARGE_OF_TURNS * motion))
        floor = _OF_THE_WHOLE * (whole if is_rate else min(whole, 1.0))
        allowed = max(allowed, floor, noise * (_QUICK if is_rate else 1.0))
        apart = np.abs(gaps["exact"][signal.name].values[:count])
        # A rate may differ for an instant, as when a servo starts, and leave no trace.
        gap = np.sqrt(np.mean(apart**2)) if is_rate else apart.max()
        if (excess := gap / scales[signal.unit] / allowed) > 1:
            large.append((not is_rate, excess, signal, apart))
    if not large:
        return None
    _, _, signal, apart = max(large, key=lambda found: found[:2])
    phrase = (
        f"the exact model and the engine are {show(float(apart.max()), signal.unit)} apart in "
        f"{signal.name} at {engine.t[apart.argmax()]:.4g} s with no contact event to explain it"
    )
    sees = scenario.controller and takes(scenario.controller, ["camera"])
    return Disagreement(phrase, _BY_CAMERA if sees else f"{phrase}. {_advice(scenario)}")


def _advice(scenario: BuiltScenario) -> str:
    if scenario.engine_robot is not scenario.robot:
        return "[engine.parameters] makes their robots differ; --explain says how much is that."
    return (
        "Trust neither yet: --explain runs shorter steps, and says whether they close the gap. "
        "If they do not, the motion may be unstable or chaotic, or the controller may have chosen "
        "between two courses on a small difference: compare a shorter span."
    )


def _is_rate(unit: str) -> bool:
    return unit.endswith("/s")


def _motion(values: Array, unit: str) -> float:
    return float(max(np.ptp(values), np.abs(values).max() if _is_rate(unit) else 0.0))


def _size(mechanism: Mechanism) -> float:
    """Roughly [m]: the largest radius of gyration, or the longest reach from joint to joint."""
    inertias = [link.inertia for link in mechanism.links if link.inertia.mass > 0]
    lengths = [np.sqrt(np.trace(inertia.tensor) / inertia.mass) for inertia in inertias]
    lengths += [np.linalg.norm(joint.origin.position) for joint in mechanism.movable_joints]
    return float(max(lengths, default=0.0)) or 1.0
