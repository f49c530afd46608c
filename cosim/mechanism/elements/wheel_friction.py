"""Viscous resistance to a wheel's rolling and turning."""

from dataclasses import dataclass

import casadi as ca

from cosim.base.signals import Reading, Scalar
from cosim.mechanism.elements.element import Action, Element, quantity
from cosim.mechanism.forces import Load
from cosim.mechanism.kinematics import NORMAL, Motion
from cosim.mechanism.pose import Vector


@dataclass(frozen=True, kw_only=True)
class WheelFriction(Element):
    """Viscous torques on a wheel against its turn rate and its spin rate."""

    link: str
    axis: Vector
    yaw: float = quantity("N m s", "non-negative")
    rolling: float = quantity("N m s", "non-negative")

    def act(self, motion: Motion, state: Reading, command: Scalar) -> Action:
        frame = motion.link(self.link)
        axle = frame.direction(self.axis)
        # A leaning wheel turns and spins about axes that are not square, so the two rates are
        # read, and the two torques applied, along the dual axes.
        scale = 1 / (1 - axle[2] ** 2)
        turn, spin = scale * (NORMAL - axle[2] * axle), scale * (axle - axle[2] * NORMAL)
        torque = -self.yaw * ca.dot(turn, frame.angular_velocity) * turn
        torque -= self.rolling * ca.dot(spin, frame.angular_velocity) * spin
        return Action(loads=[Load(link=self.link, torque=torque)])
