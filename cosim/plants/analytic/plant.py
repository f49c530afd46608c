"""Steps a model with error control: by Dormand-Prince 5(4), and implicitly while it is stiff."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress

import casadi as ca

from cosim.base.signals import Reading, Scalar
from cosim.plants.analytic.model import Model
from cosim.plants.analytic.rosenbrock import rosenbrock_step
from cosim.plants.analytic.takeoff import Standing, can_stand
from cosim.plants.protocol import Halt
from cosim.symbolic.expressions import Buffered, column, function, packer, subroutine
from cosim.symbolic.tape import RECORDING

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
SHORTEST = 1e-20  # [s] a jump in a rate is crossed by a step of the tolerance over its size
RUNAWAY = 1e9
UNINTEGRABLE = "the equations are singular, not finite or too stiff to integrate"
_MOST_STEPS_PER_SECOND = 2e6
# An explicit step speaks for the implicit method if over FEW such steps remain in its period, and
# it lasts over UNSTABLE time constants of the quickest mode. Accuracy alone would keep it shorter,
# and a limited servo's catching up has a time constant of one step.
FEW, UNSTABLE = 20, 1.2
DEARER = 2.0  # an implicit step must be this many times as long as an explicit one to pay
PATIENCE = 500  # the lead, in steps, that the other method needs to take over
# With more states than this, a run of fewer periods is likely to end before compiling has paid.
_MANY_STATES, FEW_PERIODS = 30, 500


def most_steps(period: float) -> int:
    """How many steps one period may try."""
    return 2000 + round(_MOST_STEPS_PER_SECOND * period)


def observer(model: Model) -> Scalar:
    """Takes the state, inputs, step and last measurements. Gives the observation and margins."""
    symbols, measured = model.symbols, model.unwrapped
    return function(
        [model.state, model.inputs, symbols.step, symbols.measured],
        [column([measured, *model.diagnostics.values()]), column(g.margin for g in model.guards)],
    )


def beginning(model: Model, observe: Scalar, period: float) -> Buffered:
    """Takes the measurements at the start. Gives the state, followed by its observation."""
    start = model.symbols.measured
    observed, _ = observe(model.start, model.first_inputs, period, start)
    return Buffered([start], [column([model.start, observed])], cse=False)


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


def _ratio(model: Model, end: Scalar, errors: Sequence[Scalar], tolerance: float) -> Scalar:
    """A step's estimated error, as a share of what is allowed."""
    shares = [error / (tolerance * (1 + RELATIVE * ca.fabs(end))) for error in errors]
    # A sum, since a maximum would pass over NaN.
    return ca.norm_2(column([*shares, _overshoots(model, end) / tolerance, leap(model)]))


def _stepper(model: Model, observe: Scalar, end: Scalar, ratio: Scalar, *more: Scalar) -> Buffered:
    """One step with all its bookkeeping. Its first output is the next step's first input."""
    state, inputs = model.state, model.inputs
    step, previous = model.symbols.step, model.symbols.measured
    observed, margins = observe(end, inputs, step, previous)
    margins = column([margins, RUNAWAY - ca.norm_inf(end)])
    carried = column([state, previous, ca.SX.sym("d", len(model.diagnostics))])
    return Buffered(
        [carried, column([step, inputs])],
        [column([end, observed]), column([ratio, ca.mmin(margins)]), margins, *more],
    )


def _explicit_stepper(model: Model, observe: Scalar, tolerance: float) -> Buffered:
    """Its last output says whether stability limits the step, by the test of Hairer and Wanner."""
    state, inputs, step = model.state, model.inputs, model.symbols.step
    slope = subroutine([state, inputs, step], [model.derivative])
    slopes, end = [slope(state, inputs, step)], state
    for weights in STAGES:
        last, end = end, state + step * sum(w * k for w, k in zip(weights, slopes, strict=True))
        slopes.append(slope(end, inputs, step))
    error = step * sum(w * k for w, k in zip(ERRORS, slopes, strict=True))
    limited = step**2 * ca.sumsqr(slopes[-1] - slopes[-2]) > UNSTABLE**2 * ca.sumsqr(end - last)
    return _stepper(model, observe, end, _ratio(model, end, [error], tolerance), limited)


def implicit_step(model: Model, tolerance: float) -> tuple[Scalar, Scalar]:
    """The state after an implicit step, and its error as a share of what is allowed."""
    end, errors = rosenbrock_step(model, model.state)
    return end, _ratio(model, end, errors, tolerance)


def implicit_stepper(model: Model, tolerance: float) -> tuple[Buffered, object]:
    """With the model's source, which must live as long."""
    return _stepper(
        model, observer(model), *implicit_step(model, tolerance)
    ).compile(), model.source


def _failure(error: RuntimeError) -> BaseException:
    """CasADi wraps whatever stops a function that it calls, and gives the cause last."""
    cause = str(error).splitlines()[-1].split(": ", 1)[-1]
    if cause == "KeyboardInterrupt":
        return KeyboardInterrupt()
    return Halt("diverged", f"a CasADi function in the equations failed: {cause}")


class ModelPlant:
    """`tolerance` bounds each step's estimated error in every state, in SI units.

    `steps` counts those tried since the reset. `derive_implicit` is called once the model proves
    stiff; whoever copies a plant for other numbers must replace it. A `brief` run has under
    FEW_PERIODS periods.
    """

    _stands = True  # whether a robot that starts on the floor is held there until it lifts

    def __init__(self, model: Model, period: float, tolerance: float, brief: bool = False) -> None:
        self.diagnostics = tuple(model.diagnostics)
        self._period, self._step = period, period
        self.sampled = model.sampled
        self._source = model.source
        self._breaches = [guard.breach for guard in model.guards]
        observe, state = observer(model), model.state
        self._begin = beginning(model, observe, period)
        self._jump: Buffered | None = None
        if model.jump is not None:
            self._jump = Buffered([state, model.inputs], [model.jump, model.jolt])
        self._stand = Standing(model) if self._stands and can_stand(model.robot.mechanism) else None
        self._standing: Standing | None = None
        self._explicit, self._size = _explicit_stepper(model, observe, tolerance), state.numel()
        if brief and self._size > _MANY_STATES:
            self._explicit.compile_later()
        else:
            self._explicit.compile()
        self._implicit: tuple[Buffered, object] | None = None
        self.derive_implicit: Callable[[], tuple[Buffered, object]] | None = None
        if not RECORDING.get():
            self.derive_implicit = lambda: implicit_stepper(model, tolerance)

    def reset(self, start: Reading) -> None:
        # Views are taken only here, so that a plant can be copied until it is first reset.
        self._tries, self.steps = range(1, 1 + most_steps(self._period)), 0
        self._use(self._explicit)
        self._now[:] = self._begin(list(start))[0]
        self._step = self._period
        self._standing = self._stand if self._stand and self._stand.holds(self._state) else None
        self._eventful = bool(self._jump or self._standing)

    def observe(self) -> list[float]:
        values: list[float] = self._observed()
        return values

    def advance(self, inputs: Sequence[float]) -> None:
        remaining = self._period
        if self._eventful and not (remaining := self._begin_period(inputs)):
            return
        run, pack, given, verdict, now, after = self._quick
        for tried in self._tries:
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
                if self._step < SHORTEST:
                    break
                continue
            if margin < 0:
                self._breach(int(self._margins.argmin()), inputs, remaining)
                return
            now[:] = after
            growth = 0.95 * ratio**-0.2 if ratio else 5.0
            self._step = length * (growth if growth < 5.0 else 5.0)
            if pieces > self._few and self._changes_method(length):
                run, pack, given, verdict, now, after = self._quick
            if pieces == 1:
                self.steps += tried
                return
            remaining -= length
        raise Halt("diverged", getattr(self._source, "failure", "") or UNINTEGRABLE)

    def close(self) -> None:
        pass

    def _begin_period(self, inputs: Sequence[float]) -> float:
        """Do what comes before integrating, and return how much of the period is left."""
        if self._jump:
            self._state[:] = self._jump(self._state, inputs)[0]
        remaining = self._period
        if self._standing and (remaining := self._standing.advance(self._now, inputs, remaining)):
            self._standing, self._eventful = None, bool(self._jump)
        return remaining

    def _use(self, stepper: Buffered) -> None:
        (self._now, given), (after, verdict, self._margins, *_) = stepper.inputs, stepper.outputs
        self._state, self._observed = self._now[: self._size], self._now[self._size :].tolist
        # Stepping is so quick that NumPy's indexing would cost more, so it uses plain views.
        self._quick = stepper.run, *packer(given), verdict.tolist, self._now.data, after.data
        self._few, self._lead = FEW if stepper is self._explicit else 0, 0.0

    def _changes_method(self, length: float) -> bool:
        """Weigh a step that was accepted, and take up the other method if that is well ahead."""
        if self._few:
            self._stable_step = length
            self._lead += 1 if self._explicit.outputs[-1][0] else -1
        else:
            self._lead += 1 - length / (DEARER * self._stable_step)
        if self._lead < PATIENCE:
            self._lead = self._lead if self._lead > 0 else 0.0
            return False
        if self.derive_implicit:
            derive, self.derive_implicit = self.derive_implicit, None
            with suppress(RuntimeError):  # A function that calls Python may have no derivative.
                self._implicit = derive()
        now = self._now
        self._use(self._implicit[0] if self._few and self._implicit else self._explicit)
        self._now[:] = now
        return True

    def _breach(self, index: int, inputs: Sequence[float], remaining: float) -> None:
        """The next step would breach this guard. Finish the period some other way, or end."""
        if index < len(self._breaches):
            raise Halt("outside_model", self._breaches[index])
        raise Halt("diverged", f"a state passed {RUNAWAY:.0e}")
