"""The models of robots that springs or cables join, integrated together as one system."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import NamedTuple

import casadi as ca

from cosim.base.signals import Reading, Scalar, Signal, reading_type
from cosim.mechanism.ties import Tie, ends_on, signals_on
from cosim.plants.analytic.contact.plant import least_jolt
from cosim.plants.analytic.dynamics import Coordinates
from cosim.plants.analytic.model import Guard, Model, Symbols
from cosim.plants.analytic.plant import ModelPlant
from cosim.plants.protocol import Halt
from cosim.robot.measurements import motion_at
from cosim.symbolic.expressions import column, entries, function

_NO_CONTACT = "tied robots end together, and their models have no contact but ideal rolling"


class Member(NamedTuple):
    """The last disturbances of `model` are the pushes of the ties' ends, as `ends_on` has them."""

    model: Model
    exact: bool  # whether its state begins with the mechanism's own coordinates
    grips: bool  # whether it ends where a wheel would slip or lift


class _JoinedSymbols(Symbols):
    def __init__(self, inputs: Scalar, measured: Scalar) -> None:
        self.inputs, self.measured, self.step = inputs, measured, ca.SX.sym("h")


@dataclass(frozen=True, kw_only=True, eq=False)
class _JoinedModel(Model):
    """Each column is the members' own, one after another. `robot` is only the first of them."""

    joined_first_inputs: Scalar
    joined_unwrapped: Scalar

    @property
    def first_inputs(self) -> Scalar:
        return self.joined_first_inputs

    @property
    def unwrapped(self) -> Scalar:
        return self.joined_unwrapped


class _JoinedPlant(ModelPlant):
    _stands = False

    def __init__(self, model: Model, period: float, tolerance: float) -> None:
        super().__init__(model, period, tolerance)
        self._least_jolt = least_jolt(tolerance)

    def _begin_period(self, inputs: Sequence[float]) -> float:
        if self._jump:
            state, (jolt,) = self._jump(self._state, inputs)
            if jolt >= self._least_jolt:
                raise Halt("outside_model", f"a command made a wheel slip; {_NO_CONTACT}")
            self._state[:] = state
        return self._period


class TiedModels:
    """A SharedPlant for one group of tied robots. A tie's force is found anew at every stage.

    None of them can go on without the others, so where one's model ends, all do.
    """

    def __init__(
        self, members: Mapping[str, Member], ties: Sequence[Tie], beat: float, tolerance: float
    ) -> None:
        self._plant = _JoinedPlant(_joined(members, ties), beat, tolerance)
        models = {name: member.model for name, member in members.items()}
        self._diagnostics = {n: (*m.diagnostics, *signals_on(ties, n)) for n, m in models.items()}
        measured = {name: len(model.robot.measurements) for name, model in models.items()}
        self._measured = _slices(measured)
        counts = {name: len(signals) for name, signals in self._diagnostics.items()}
        self._diagnosed = _slices(counts, sum(measured.values()))
        counts = {n: _own_inputs(n, model, ties).numel() for n, model in models.items()}
        self._given, self._input_count = _slices(counts), sum(counts.values())

    def diagnostics(self, robot: str) -> Sequence[Signal]:
        return self._diagnostics[robot]

    def reset(self, starts: Mapping[str, Reading]) -> None:
        values = {f"{n}.{k}": v for n in self._measured for k, v in dict(starts[n]).items()}
        self._plant.reset(reading_type(values)(list(values.values())))
        self._inputs, self._ended = [0.0] * self._input_count, False
        self._observed = self._plant.observe()

    def observe(self, robot: str) -> list[float]:
        return self._observed[self._measured[robot]] + self._observed[self._diagnosed[robot]]

    def hold(self, robot: str, inputs: Sequence[float]) -> None:
        self._inputs[self._given[robot]] = inputs

    def advance(self) -> Mapping[str, Halt]:
        if not self._ended:
            try:
                self._plant.advance(self._inputs)
            except Halt as halt:
                self._ended = True
                return dict.fromkeys(self._measured, halt)
            self._observed = self._plant.observe()
        return {}

    def close(self) -> None:
        pass


def _slices(counts: Mapping[str, int], first: int = 0) -> dict[str, slice]:
    edges = pairwise(accumulate(counts.values(), initial=first))
    return {name: slice(*edge) for name, edge in zip(counts, edges, strict=True)}


def _own_inputs(name: str, model: Model, ties: Sequence[Tie]) -> Scalar:
    """Its commands and the scenario's disturbances, without the ties' pushes."""
    return model.inputs[: model.inputs.numel() - 3 * len(ends_on(ties, name)), :]


def _moving_ends(name: str, member: Member, ties: Sequence[Tie]) -> list[Scalar]:
    model, ends = member.model, ends_on(ties, name)
    if not member.exact:
        return [end.moving(motion_at(model.robot, model.measurements)) for end in ends]
    # Not through the measurements, whose angles are singular where a load swings upright.
    at = Coordinates(model.robot.mechanism)
    own = column([at.positions, at.velocities])
    moving = function([own], [column(end.moving(at.motion) for end in ends)])
    return list(ca.vertsplit(moving(model.state[: own.numel(), :]), 6))


def _joined(members: Mapping[str, Member], ties: Sequence[Tie]) -> Model:
    moving = {name: iter(_moving_ends(name, member, ties)) for name, member in members.items()}
    forces: dict[str, list[Scalar]] = {name: [] for name in members}
    outputs: dict[Signal, Scalar] = {}
    for tie in ties:
        near, far = (end.robot for end in tie.ends)
        pull = tie.pull(next(moving[near]), next(moving[far]))
        forces[near].append(pull.force)
        forces[far].append(-pull.force)
        outputs |= zip(tie.signals, (output.value for output in pull.outputs.values()), strict=True)

    inputs = {name: _own_inputs(name, each.model, ties) for name, each in members.items()}
    measured = column(member.model.symbols.measured for member in members.values())
    symbols = _JoinedSymbols(column(inputs.values()), measured)
    models, diagnostics = [], {}
    for name, member in members.items():
        own, given = member.model, column([inputs[name], *forces[name], symbols.step])
        guards = [*own.guards, *(own.footing if member.grips else ())]
        models.append(own := _fed(name, replace(own, guards=guards), given))
        tied = {signal: outputs[signal] for signal in signals_on(ties, name)}
        for signal, value in {**own.diagnostics, **tied}.items():
            diagnostics[replace(signal, name=f"{name}.{signal.name}")] = value

    firsts = (m.model.first_inputs[: inputs[name].numel(), :] for name, m in members.items())
    derivative = column(model.derivative for model in models)
    jump = column(model.state if model.jump is None else model.jump for model in models)
    jolts = (model.jolt * each.grips for model, each in zip(models, members.values(), strict=True))
    return _JoinedModel(
        robot=models[0].robot,
        symbols=symbols,
        state=column(model.state for model in models),
        start=column(model.start for model in models),
        derivative=derivative,
        unsaturated=derivative,
        measurements=column(model.measurements for model in models),
        jump=jump if any(model.jump is not None for model in models) else None,
        jolt=ca.mmax(column(jolts)),
        diagnostics=diagnostics,
        guards=[guard for model in models for guard in model.guards],
        switches=column(model.switches for model in models),
        switching=column(model.switching * ca.SX.ones(model.switches.shape) for model in models),
        source=[model.source for model in models],
        joined_first_inputs=column(firsts),
        joined_unwrapped=column(model.unwrapped for model in models),
    )


def _fed(name: str, model: Model, given: Scalar) -> Model:
    """With `given` for its inputs and its step, and with its name on its guards."""
    free = column([model.inputs, model.symbols.step])
    parts = [
        [model.derivative],
        [model.state if model.jump is None else model.jump],
        [model.jolt],
        [model.switches],
        [model.switching],
        model.diagnostics.values(),
        [guard.margin for guard in model.guards],
        [guard.haste for guard in model.guards],
    ]
    fed = function([model.state, free], [column(part) for part in parts])(model.state, given)
    derivative, jump, jolt, switches, switching, diagnostics, margins, hastes = fed
    return replace(
        model,
        derivative=derivative,
        jump=None if model.jump is None else jump,
        jolt=jolt,
        switches=switches,
        switching=switching,
        diagnostics=dict(zip(model.diagnostics, entries(diagnostics), strict=True)),
        guards=[
            Guard(margins[n], f"in {name}, {guard.breach}; {_NO_CONTACT}", hastes[n])
            for n, guard in enumerate(model.guards)
        ],
    )
