"""Warnings for a rotor that turns too fast for the recording to follow."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from cosim.analysis.duty import joint_rates
from cosim.base.recording import Recording
from cosim.base.signals import Array
from cosim.mechanism.bodies import Tree
from cosim.mechanism.pose import ORIGIN, Pose
from cosim.mechanism.tree import rigid_tree
from cosim.robot.interface import Robot
from cosim.scenario.scenario import BuiltScenario

# Samples in a turn. With 5, a sine's peak may read 19 % low, and with 16 under 2 %.
_TOO_FEW, _ENOUGH = 5, 16
_NOTICEABLE = 0.01  # [m/s²] of the whole robot's vibration: a thousandth of gravity


def aliased_rotors(scenario: BuiltScenario, runs: Mapping[str, Recording]) -> Iterator[str]:
    """One for each such rotor that shakes the robot, or whose angle the scenario judges.

    A balanced rotor leaves no trace of its speed in other signals, so it may turn at any speed.
    """
    judged = {name for signals in scenario.tolerances.values() for name in signals}
    for expected in scenario.expectations.values():
        judged |= {metric.rpartition("_")[0] for metric in expected.metrics}
    fastest = math.tau * scenario.record_rate / _TOO_FEW
    found: dict[str, tuple[float, str]] = {}
    for plant, run in runs.items():
        robot = scenario.robot_of(plant)
        if run.stop.reason in ("diverged", "step_too_coarse"):
            continue
        for joint, speeds in _rotor_speeds(robot, run).items():
            # The jerk of an impact is no rotation: it takes a whole turn at that speed.
            if not speeds[speeds > fastest].sum() / scenario.sample_rate > math.tau:
                continue
            speed = float(speeds.max())
            if _shakes(rigid_tree(robot.mechanism), joint, speed):
                why = "It is unbalanced, and its vibration shows at a false frequency or size"
            elif joint in judged:
                why = "Its angle is judged, but is not recorded through each turn"
            else:
                continue
            found[joint] = max(found.get(joint, (0.0, "")), (speed / math.tau, why))
    for joint, (frequency, why) in found.items():
        yield (
            f"joint {joint!r} turns at up to {frequency:.3g} Hz, too fast for a recording at "
            f"{scenario.record_rate:g} Hz. {why}. "
            f'Set [record] rate = "{_rate_for(scenario, frequency):.10g} Hz".'
        )


def _rotor_speeds(robot: Robot, run: Recording) -> dict[str, Array]:
    """[rad/s] at each sample, of the joints that can make a whole turn."""
    rotors = [
        joint.name
        for joint in robot.mechanism.movable_joints
        if joint.kind == "revolute" and not (joint.limits and np.ptp(joint.limits) < math.tau)
    ]
    if not rotors:
        return {}
    return dict(zip(rotors, np.abs(joint_rates(robot, rotors, run)).T, strict=True))


def _shakes(tree: Tree, name: str, speed: float) -> bool:
    """Whether a joint's static or dynamic unbalance gives a noticeable force at this speed."""
    index, joint = next((i, j) for i, j in enumerate(tree.joints, 1) if j.name == name)
    if any(body.parent == index for body in tree.bodies):
        return True  # a crank: what it carries may be anywhere
    rotor = tree.bodies[index].inertia.moved(Pose.along(joint.axis, ORIGIN).inverse())
    mass = sum(body.inertia.mass for body in tree.bodies)
    moments = sum(np.trace(body.inertia.central) for body in tree.bodies) / 2
    static = rotor.mass * math.hypot(*rotor.com[:2])
    # A couple counts as a force at the bodies' radius of gyration.
    dynamic = math.hypot(*rotor.central[:2, 2]) * math.sqrt(mass / moments) if moments else 0.0
    return bool((static + dynamic) * speed**2 > _NOTICEABLE * mass)


def _rate_for(scenario: BuiltScenario, frequency: float) -> float:
    """The control rate times 1, 2, 5, 10 and so on, whichever first follows this frequency."""
    needed = max(_ENOUGH * frequency / scenario.rate, 1.0)
    decade = 10.0 ** math.floor(math.log10(needed))
    return scenario.rate * decade * next(n for n in (1, 2, 5, 10) if n * decade >= needed)
