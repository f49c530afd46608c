"""Steps a model by the Dormand-Prince 5(4) method, with error control."""

import math
from collections.abc import Sequence

import casadi as ca

from cosim.base.signals import Reading, Scalar
from cosim.plants.analytic.model import Model
from cosim.plants.analytic.takeoff import Standing, can_stand
from cosim.plants.protocol import Halt
from cosim.robot.measurements import continuous, levels_at
from cosim.symbolic.expressions import Buffered, column, function, packer, subroutine

STAGES = (
    (1 / 5,),
    (3 / 40, 9 / 40),
    (44 / 45, -56 / 15, 32 / 9),
    (19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729),
    (9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656),
    (35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84),
)
ERRORS = (71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40)
# Positions grow with the run and must stay as accurate, so size loosens the tolerance but little.
RELATIVE = 1e-3
RUNAWAY = 1e9
_MOST_STEPS_PER_SECOND = 2e6


def most_steps(period: float) -> int:
    """How many steps one period may try."""
    return 2000 + round(_MOST_STEPS_PER_SECOND * period)


def observer(model: Model) -> Scalar:
    """Takes the state, inputs, step and last measurements. Gives the observation and margins."""
    symbols = model.symbols
    measured = continuous(model.robot, model.measurements, symbols.measured)
    return function(
        [model.state, model.inputs, symbols.step, symbols.measured],
        [column([measured, *model.diagnostics.values()]), column(g.margin for g in model.guards)],
    )


def beginning(model: Model, observe: Scalar, period: float) -> Buffered:
    """Takes the measurements at the start. Gives the state, followed by its observation."""
    start = model.symbols.measured
    held = column([levels_at(model.robot, model.symbols.start), 0 * model.outside])
    observed, _ = observe(model.start, held, period, start)
    return Buffered([start], [column([model.start, observed])])


def _overshoots(model: Model, end: Scalar) -> Scalar:
    """How far from each switch a step began, if it went over half way. The stages can miss that."""
    before = model.switches
    at = function([model.state, model.inputs], [before, model.switching])
    after, switching = at(end, model.inputs)
    return switching * (2 * before * after < before**2) * before


def leap(model: Model) -> Scalar:
    """An error ratio above 1 for a step that could jump a guard, and otherwise zero."""
    reach = model.haste * model.symbols.step
    return (reach > 1) * reach**5


def _stepper(model: Model, observe: Scalar, tolerance: float) -> Buffered:
    """One step with all its bookkeeping. Its first output is the next step's first input."""
    state, inputs = model.state, model.inputs
    step, previous = model.symbols.step, model.symbols.measured
    slope = subroutine([state, inputs, step], [model.derivative])
    slopes = [slope(state, inputs, step)]
    for weights in STAGES:
        end = state + step * sum(w * k for w, k in zip(weights, slopes, strict=True))
        slopes.append(slope(end, inputs, step))
    error = step * sum(w * k for w, k in zip(ERRORS, slopes, strict=True))
    shares = error / (tolerance * (1 + RELATIVE * ca.fabs(end)))
    # A sum, since a maximum would pass over NaN.
    ratio = ca.norm_2(column([shares, _overshoots(model, end) / tolerance, leap(model)]))
    observed, margins = observe(end, inputs, step, previous)
    margins = column([margins, RUNAWAY - ca.norm_inf(end)])
    carried = column([state, previous, ca.SX.sym("d", len(model.diagnostics))])
    return Buffered(
        [carried, column([step, inputs])],
        [column([end, observed]), column([ratio, ca.mmin(margins)]), margins],
    ).compile()


def _failure(error: RuntimeError) -> BaseException:
    """CasADi wraps whatever stops a function that it calls, and gives the cause last."""
    cause = str(error).splitlines()[-1].split(": ", 1)[-1]
    if cause == "KeyboardInterrupt":
        return KeyboardInterrupt()
    return Halt("diverged", f"a CasADi function in the equations failed: {cause}")


class ModelPlant:
    """`tolerance` bounds each step's estimated error in every state, in SI units."""

    def __init__(self, model: Model, period: float, tolerance: float) -> None:
        self.diagnostics = tuple(model.diagnostics)
        self._period, self._step = period, period
        self.sampled = model.sampled
        self._source = model.source
        self._breaches = [guard.breach for guard in model.guards]
        observe, state = observer(model), model.state
        self._begin = beginning(model, observe, period)
        self._jump = None if model.jump is None else Buffered([state, model.inputs], [model.jump])
        self._stand = Standing(model) if can_stand(model.robot.mechanism) else None
        self._standing: Standing | None = None
        self._stepper, self._size = _stepper(model, observe, tolerance), state.numel()

    def reset(self, start: Reading) -> None:
        # Views are taken only here, so that a plant can be copied until it is first reset.
        stepper, self._tries = self._stepper, range(most_steps(self._period))
        (self._now, given), (after, verdict, self._margins) = stepper.inputs, stepper.outputs
        self._state, self._observed = self._now[: self._size], self._now[self._size :].tolist
        # Stepping is so quick that NumPy's indexing would cost more, so it uses plain views.
        self._quick = stepper.run, *packer(given), verdict.tolist, self._now.data, after.data
        self._now[:] = self._begin(list(start))[0]
        self._step = self._period
        self._standing = self._stand if self._stand and self._stand.holds(self._state) else None

    def observe(self) -> list[float]:
        values: list[float] = self._observed()
        return values

    def advance(self, inputs: Sequence[float]) -> None:
        if self._jump:
            self._state[:] = self._jump(self._state, inputs)[0]
        remaining = self._period
        if self._standing:
            remaining = self._standing.advance(self._now, inputs, remaining)
            if not remaining:
                return
            self._standing = None
        run, pack, given, verdict, now, after = self._quick
        for _ in self._tries:
            pieces = math.ceil(remaining / self._step)
            length = remaining / pieces
            pack(given, 0, length, *inputs)
            try:
                run()
            except RuntimeError as error:
                raise _failure(error) from None
            ratio, margin = verdict()
            if not ratio <= 1:
                self._step = length * (max(0.1, 0.9 * ratio**-0.2) if ratio > 1 else 0.1)
                if self._step < 1e-15:
                    break
                continue
            if margin < 0:
                raise self._breach(int(self._margins.argmin()))
            now[:] = after
            growth = 0.95 * ratio**-0.2 if ratio else 5.0
            self._step = length * (growth if growth < 5.0 else 5.0)
            if pieces == 1:
                return
            remaining -= length
        unknown = "the equations are singular, not finite or too stiff to integrate"
        raise Halt("diverged", getattr(self._source, "failure", "") or unknown)

    def close(self) -> None:
        pass

    def _breach(self, index: int) -> Halt:
        if index < len(self._breaches):
            return Halt("outside_model", self._breaches[index])
        return Halt("diverged", f"a state passed {RUNAWAY:.0e}")
