"""Steps a model by the Dormand-Prince 5(4) method, with error control."""

import math
import struct
from collections.abc import Sequence

import casadi as ca

from cosim.dynamics.model import Model
from cosim.dynamics.standing import Standing, can_stand
from cosim.measuring import continuous, levels_at
from cosim.plant import Halt
from cosim.signals import Reading
from cosim.symbolic import Buffered, column, function, subroutine

_STAGES = (
    (1 / 5,),
    (3 / 40, 9 / 40),
    (44 / 45, -56 / 15, 32 / 9),
    (19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729),
    (9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656),
    (35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84),
)
_ERROR = (71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40)
# Positions grow with the run and must stay as accurate, so size loosens the tolerance but little.
_RELATIVE = 1e-3
_MOST_STEPS_PER_SECOND = 2e6
_RUNAWAY = 1e9


class ModelPlant:
    """`tolerance` bounds each step's estimated error in every state, in SI units."""

    def __init__(self, model: Model, period: float, tolerance: float) -> None:
        self.diagnostics = tuple(model.diagnostics)
        self._period, self._step = period, period
        self._budget = 2000 + round(_MOST_STEPS_PER_SECOND * period)
        self._supplied = model.robot.supplied
        self._breaches = [guard.breach for guard in model.guards]
        symbols, state = model.symbols, model.state
        inputs = column([symbols.inputs, model.outside])
        step, previous = symbols.step, symbols.measured
        slope = subroutine([state, inputs, step], [model.derivative])
        measured = continuous(model.robot, model.measurements, previous)
        margins = column(guard.margin for guard in model.guards)
        observe = function(
            [state, inputs, step, previous],
            [measured, column(model.diagnostics.values()), margins],
        )

        slopes = [slope(state, inputs, step)]
        for weights in _STAGES:
            end = state + step * sum(w * k for w, k in zip(weights, slopes, strict=True))
            slopes.append(slope(end, inputs, step))
        error = step * sum(w * k for w, k in zip(_ERROR, slopes, strict=True))
        # A sum, since a maximum would pass over NaN.
        ratio = ca.norm_2(error / (tolerance * (1 + _RELATIVE * ca.fabs(end))))
        measured, diagnostics, margins = observe(end, inputs, step, previous)
        margins = column([margins, _RUNAWAY - ca.norm_inf(end)])

        # One call does a step and all the bookkeeping; `_now` carries state and observation on.
        carried = column([state, previous, ca.SX.sym("d", diagnostics.numel())])
        self._stepper = Buffered(
            [carried, inputs, step],
            [column([end, measured, diagnostics]), column([ratio, ca.mmin(margins)]), margins],
        ).compile()
        self._now, self._inputs, self._length = self._stepper.inputs
        self._state, self._observed = self._now[: state.numel()], self._now[state.numel() :]
        self._pack = struct.Struct(f"{inputs.numel()}d").pack_into
        held = levels_at(model.robot, symbols.start)
        first = observe(model.start, column([held, 0 * model.outside]), period, previous)
        self._begin = Buffered([previous], [column([model.start, *first[:2]])])
        self._jump = None if model.jump is None else Buffered([state, inputs], [model.jump])
        self._stand = Standing(model, inputs) if can_stand(model.robot.mechanism) else None
        self._standing: Standing | None = None

    def reset(self, start: Reading) -> None:
        self._now[:] = self._begin(list(start))[0]
        self._step = self._period
        self._standing = self._stand if self._stand and self._stand.holds(self._state) else None

    def observe(self) -> list[float]:
        values: list[float] = self._observed.tolist()
        return values

    def advance(self, inputs: Sequence[float]) -> None:
        self._pack(self._inputs.data, 0, *inputs)
        if self._jump:
            self._state[:] = self._jump(self._state, inputs)[0]
        stepper, remaining = self._stepper, self._period
        if self._standing:
            remaining = self._standing.advance(self._now, self._inputs, remaining)
            if not remaining:
                return
            self._standing = None
        after, verdict, margins = stepper.outputs
        for _ in range(self._budget):
            pieces = math.ceil(remaining / self._step)
            self._length[0] = length = remaining / pieces
            stepper.run()
            ratio, margin = verdict.tolist()
            if not ratio <= 1:
                self._step = length * (max(0.1, 0.9 * ratio**-0.2) if ratio > 1 else 0.1)
                if self._step < 1e-15:
                    break
                continue
            if margin < 0:
                raise self._breach(int(margins.argmin()))
            self._now[:] = after
            self._step = length * (min(5.0, 0.95 * ratio**-0.2) if ratio else 5.0)
            if pieces == 1:
                return
            remaining -= length
        unknown = "the equations are singular, not finite or too stiff to integrate"
        raise Halt("diverged", getattr(self._supplied, "failure", "") or unknown)

    def close(self) -> None:
        pass

    def _breach(self, index: int) -> Halt:
        if index < len(self._breaches):
            return Halt("outside_model", self._breaches[index])
        return Halt("diverged", f"a state passed {_RUNAWAY:.0e}")
