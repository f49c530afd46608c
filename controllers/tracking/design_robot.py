"""A robot made smooth enough to plan for."""

from dataclasses import dataclass, replace

import casadi as ca

from cosim.base.signals import Reading, Scalar
from cosim.mechanism.elements.dc_motor import DCMotor
from cosim.mechanism.elements.element import Action, Element
from cosim.mechanism.elements.joint_law import JointLaw
from cosim.mechanism.kinematics import Motion
from cosim.mechanism.tree import rigid_tree
from cosim.robot.interface import Robot

_CREEP = {"rad": 0.02, "m": 0.002}  # per second: the rate over which smooth friction reverses


@dataclass(frozen=True, kw_only=True)
class _SmoothFriction(Element):
    joint: str
    limit: float
    creep: float

    def act(self, motion: Motion, state: Reading, command: Scalar) -> Action:
        sense = ca.tanh(motion.rates[self.joint] / self.creep)
        return Action(efforts={self.joint: -self.limit * sense})


def without_dry_friction(robot: Robot) -> Robot:
    """It jumps where a joint reverses, which neither a search nor a linear model can follow."""

    def smooth(element: Element) -> Element:
        if isinstance(element, JointLaw):
            return replace(
                element, dry_friction=0.0, static_friction=0.0, stribeck_rate=0.0, load_friction=0.0
            )
        if isinstance(element, DCMotor):
            return replace(element, efficiency=1.0, back_efficiency=None)
        return element

    old = robot.mechanism
    actuators, elements = (tuple(map(smooth, each)) for each in (old.actuators, old.elements))
    return robot.replaced(mechanism=replace(old, actuators=actuators, elements=elements))


def with_smooth_friction(robot: Robot) -> Robot | None:
    """With each joint's sliding friction rounded off at rest. None if no joint has any."""
    laws = [e for e in robot.mechanism.elements if isinstance(e, JointLaw) and e.dry_friction]
    if not laws:
        return None
    old = without_dry_friction(robot).mechanism
    added = [
        _SmoothFriction(
            name=f"{law.label}_smooth_friction",
            joint=law.joint,
            limit=law.dry_friction,
            creep=_CREEP[old.joint(law.joint).unit],
        )
        for law in laws
    ]
    return robot.replaced(mechanism=replace(old, elements=(*old.elements, *added)))


def spinning_joints(robot: Robot) -> list[str]:
    """Those of wheels and of rotors at a held rate, whose angles hardly matter."""
    tree = rigid_tree(robot.mechanism)
    wheels = {tree.placements[wheel.link][0] for wheel in robot.mechanism.wheels}
    return [j.name for body, j in enumerate(tree.joints, 1) if body in wheels or j.held_rate]
