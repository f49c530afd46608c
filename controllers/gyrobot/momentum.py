"""The Gyrobot's angular momentum about the vertical, which the gimbal's tilt stores.

Only the ground can change it. Friction drains it in a turn, and a wobble can pump it back.
"""

import cmath
import math

import numpy as np

from cosim.controllers.gyrobot.loops import FORWARD, INPUTS, SIDEWAYS
from cosim.mechanism.world import GRAVITY
from cosim.models.gyrobot.parameters import GyrobotParameters
from cosim.plants.analytic.linearisation import LinearModel


def drain(p: GyrobotParameters, speed: float, turn_rate: float, gravity: float = GRAVITY) -> float:
    """The torque about the vertical [N m] in a steady turn.

    The frame swings forward until its weight balances the rolling friction. The centre of mass
    is then ahead of the contact, so the centripetal force there has a lever.
    """
    lever = p.rolling_friction * speed / p.wheel_radius / (p.mass * gravity)
    return -(p.yaw_friction + lever * p.mass * speed) * turn_rate


def swing_frequency(upright: LinearModel) -> float:
    """[rad/s] of the frame, with the wheel free to roll."""
    a, _ = upright.block(FORWARD[:3], INPUTS[:1])
    return float(np.abs(np.linalg.eigvals(a).imag).max())


class Wobble:
    """A surge and a weave at one frequency, phased to give the most torque about the vertical.

    Each is a complex amplitude by signal and input. Together they give 1 N m on average, and
    the torque is proportional to the product of their sizes.
    """

    def __init__(
        self, p: GyrobotParameters, upright: LinearModel, frequency: float, swing_per_tilt: float
    ) -> None:
        s, speed = 1j * frequency, upright.point.measurements.speed
        states = [name for name in SIDEWAYS + FORWARD if name in upright.states]
        a, b = upright.block(states, INPUTS)
        responses = np.linalg.solve(s * np.eye(len(states)) - a, b)
        surge = {
            n: complex(x) for n, x in zip(states, responses[:, 0], strict=True) if n in FORWARD
        }
        weave = {
            n: complex(x) for n, x in zip(states, responses[:, 1], strict=True) if n in SIDEWAYS
        }
        surge |= {INPUTS[0]: 1, "ahead": p.wheel_radius * surge["spin_rate"] / s}
        weave |= {INPUTS[1]: 1, "tilt": weave["tilt_rate"] / s, "heading": weave["turn_rate"] / s}
        contact_left = speed * weave["heading"] / s
        weave["left"] = contact_left - p.wheel_radius * weave["lean"]

        # The centre of mass from the contact, and the ground's force that accelerates it.
        hang = p.hang * (1 - p.wheel_mass / p.mass)
        ahead, left = -hang * surge["swing"], -(p.wheel_radius - hang) * weave["lean"]
        forward = p.mass * s * s * (surge["ahead"] + ahead)
        sideways = p.mass * s * s * (contact_left + left)
        left += p.crown_radius * weave["lean"]  # the contact rolls across the crown
        torque = (left * forward.conjugate() - sideways * ahead.conjugate()) / 2

        ratio = swing_per_tilt * abs(weave["tilt"] / surge["swing"])
        size = 1 / math.sqrt(abs(torque) * ratio)
        turned = size * cmath.exp(-1j * cmath.phase(torque))
        self.surge = {name: size * ratio * value for name, value in surge.items()}
        self.weave = {name: turned * value for name, value in weave.items()}
