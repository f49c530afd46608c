"""Any robot, with signals for the joints that its bushings add."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from cosim.base.signals import Reading, Scalar, Signal
from cosim.mechanism.description import Mechanism
from cosim.mechanism.kinematics import Motion, State
from cosim.mechanism.mounting import with_bushings_freed
from cosim.robot.generic.robot import MechanismRobot
from cosim.robot.interface import Robot


def mounted(robot: Robot, mechanism: Mechanism) -> Robot:
    """The robot with this mechanism, and with the joints of its bushings freed.

    A robot's published equations know nothing of those, so it loses them.
    """
    free = with_bushings_freed(mechanism)
    other = robot.replaced(mechanism=free)
    if free is mechanism:
        return other
    if isinstance(other, MechanismRobot):
        renamed = other.renamed
        MechanismRobot.__init__(other, free)
        return other.replaced(parameters=robot.parameters, renamed=renamed)
    added = free.movable_joints[len(mechanism.movable_joints) :]
    signals = [Signal(joint.name, joint.unit) for joint in added]
    signals += [Signal(f"{joint.name}_rate", f"{joint.unit}/s") for joint in added]
    other.__class__ = _with_joints(type(robot), [joint.name for joint in added])
    other.signals = (*robot.signals, *signals)
    other.settable = (*robot.settable, *(signal.name for signal in signals))
    return other


def _with_joints(kind: Any, names: list[str]) -> type[Robot]:
    def extended(state: State, y: Any) -> State:
        # A robot's own `place` may call `configure` with only the signals that it knows.
        given = {name: y[name] for name in y.keys()}  # noqa: SIM118
        return replace(
            state,
            joints={**state.joints, **{name: given.get(name, 0.0) for name in names}},
            rates={**state.rates, **{name: given.get(f"{name}_rate", 0.0) for name in names}},
        )

    def measure(self: Robot, motion: Motion) -> Mapping[str, Scalar]:
        rates = {f"{name}_rate": motion.rates[name] for name in names}
        return {**kind.measure(self, motion), **{n: motion.joints[n] for n in names}, **rates}

    def configure(self: Robot, y: Reading) -> State:
        return extended(kind.configure(self, y), y)

    def place(self: Robot, initial: Mapping[str, float]) -> State:
        return extended(kind.place(self, initial), initial)

    members: dict[str, Any] = {"measure": measure, "configure": configure, "place": place}
    members |= {"published": Robot.published, "linear": Robot.linear}
    return type(kind.__name__, (kind,), members)
