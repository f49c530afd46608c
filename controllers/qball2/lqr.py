"""LQR with integral action, designed on the linear model at hover."""

import math
from typing import Annotated

import numpy as np

from cosim.base.errors import InputError
from cosim.base.gains import Gains
from cosim.base.signals import Reading, Signal
from cosim.control.controller import Setup
from cosim.controllers.design import lqr, require_positive
from cosim.controllers.qball2.flying import LEVELS, Flying
from cosim.controllers.saturation import clip
from cosim.mechanism.world import GRAVITY
from cosim.models.qball2.published import POSE, RATES

_STATES = (*POSE, *RATES, *LEVELS)
_INTEGRATED = [_STATES.index(name) for name in ("x", "y", "z", "heading")]
# Larger errors are taken as this much, to keep the vehicle where the model holds.
_REACH, _TURN = 0.3, 0.3  # [m], [rad]


class IntegralLQR(Flying):
    """LQR on the linear model, with integrals of position and heading.

    Each option is the size of error or command that costs as much as the others.
    """

    def __init__(
        self,
        setup: Setup,
        position: Annotated[float, "m", "scale of position errors"] = 0.1,
        speed: Annotated[float, "m/s", "scale of velocity errors"] = 0.3,
        angle: Annotated[float, "rad", "scale of attitude errors"] = 0.2,
        integral_time: Annotated[float, "s", "integrators' time scale"] = 0.7,
        effort: Annotated[float, "1", "scale of rotor commands"] = 0.1,
    ) -> None:
        require_positive(
            position=position, speed=speed, angle=angle, integral_time=integral_time, effort=effort
        )
        super().__init__(setup)
        if len(setup.robot.levels) < len(LEVELS):
            raise InputError("this design needs a lag in every rotor. Give each one.")
        model = setup.model("linear")
        hover = [0.0] * len(POSE + RATES) + [self.p.hover_command] * 4
        linear = model.linearize(model.balance(setup.robot.reading(hover)))
        a, b = linear.block(_STATES, linear.inputs)
        a, b = np.pad(a, (0, 4)), np.pad(b, ((0, 4), (0, 0)))
        a[range(-4, 0), _INTEGRATED] = 1
        scales = [*[position] * 3, *[angle] * 3, *[speed] * 3, *[math.inf] * 7]
        scales += [scales[index] * integral_time for index in _INTEGRATED]
        self._gains = lqr(a, b, setup.period, scales, [effort] * 4)
        known = {signal.name: signal for signal in setup.robot.measurements}
        states = [known[name] for name in _STATES]
        states += [Signal(f"{states[i].name}_integral", f"{states[i].unit} s") for i in _INTEGRATED]
        note = "x, y, vx, vy and the integrals are along the vehicle's heading and to its left."
        self.feedback_gains = Gains.of(setup.robot.inputs, states, self._gains, note)

    def forget(self) -> None:
        self._integrals = [0.0] * 4

    def fly(self, tick: int, y: Reading) -> list[float]:
        x_ref, y_ref, z_ref, vx, vy, vz, ax, ay, az, heading = self.path[tick].tolist()
        sin, cos = math.sin(y.heading), math.cos(y.heading)

        def turned(along_x: float, along_y: float) -> tuple[float, float]:
            return along_x * cos + along_y * sin, along_y * cos - along_x * sin

        errors = [y.x - x_ref, y.y - y_ref, y.z - z_ref]
        errors.append(math.remainder(y.heading - heading, math.tau))
        ex, ey, ez, turn = held = [*(clip(e, _REACH) for e in errors[:3]), clip(errors[3], _TURN)]
        ahead, left = turned(ax, ay)
        lift = self.p.hover_command * (1 + az / GRAVITY)
        state = [
            *turned(ex, ey),
            ez,
            math.remainder(y.roll + left / GRAVITY, math.tau),
            y.pitch - ahead / GRAVITY,
            turn,
            *turned(y.vx - vx, y.vy - vy),
            y.vz - vz,
            y.roll_rate,
            y.pitch_rate,
            y.yaw_rate,
            *(level - lift for level in self.levels),
            *turned(*self._integrals[:2]),
            *self._integrals[2:],
        ]
        for index, error in enumerate(errors):
            # Far from the path, an integral stops at what one second would add.
            if error == held[index] or abs(self._integrals[index]) < abs(held[index]):
                self._integrals[index] += held[index] * self.period
        commands: list[float] = (lift - self._gains @ state).tolist()
        return commands
