"""Play between a joint and the rotor that drives it."""

from dataclasses import dataclass

import casadi as ca

from cosim.base.errors import InputError
from cosim.base.signals import Reading, Scalar
from cosim.mechanism.elements.element import Action, Output, State, Transmission, quantity
from cosim.mechanism.kinematics import Motion

# The teeth meet as a damped spring. Unless its stiffness is given, the rotor rings on it at this
# rate [rad/s], which is stiff beside any control loop and which the default step still follows.
_RINGING = 1000.0


@dataclass(frozen=True, kw_only=True)
class Backlash(Transmission):
    """`backlash` is the whole gap, and the state `play` is the rotor's lead over the joint."""

    backlash: float = quantity("{travel}", "positive")
    backlash_stiffness: float = quantity("{effort}/{travel}", "non-negative", 0.0)

    @property
    def states(self) -> tuple[State, State]:
        return State("play", "{travel}"), State("rotor_rate", "{travel}/s", rate_of=self.joint)

    def shaft(self, motion: Motion, state: Reading) -> tuple[Scalar, Scalar]:
        return motion.joints[self.joint] + state.play, state.rotor_rate

    def act(self, motion: Motion, state: Reading, command: Scalar) -> Action:
        drive, inertia = command
        if not inertia:
            raise InputError(
                f"joint {self.joint!r} has backlash, but nothing on the other side of the gap. "
                "Give it an armature, or its motor a rotor_inertia."
            )
        stiffness = self.backlash_stiffness or inertia * _RINGING**2
        closing = state.rotor_rate - motion.rates[self.joint]
        side, depth = ca.sign(state.play), ca.fmax(ca.fabs(state.play) - self.backlash / 2, 0)
        # The damping grows with the depth at first, so that the force has no jump; it never pulls.
        damping = ca.fmin(side * closing / _RINGING, depth)
        passed = side * stiffness * ca.fmax(depth + damping, 0)
        return Action(
            efforts={self.joint: passed},
            rates={"play": closing, "rotor_rate": (drive - passed) / inertia},
            outputs={"gear_{effort}": Output(passed, "{effort}")},
            energy=(inertia * state.rotor_rate**2 + stiffness * depth**2) / 2,
        )
