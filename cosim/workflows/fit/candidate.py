"""A model with values for its unknowns, as it predicts each record."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cosim.base.errors import InputError
from cosim.base.parameters import describe
from cosim.base.signals import Array, Signal
from cosim.scenario.scenario import BuiltScenario
from cosim.scenario.toml.reader import with_robot
from cosim.symbolic.reuse import per_structure
from cosim.workflows.fit.kinematics import Kinematics
from cosim.workflows.fit.prediction import Predictor, lags_of
from cosim.workflows.fit.readings import readable
from cosim.workflows.fit.records import Record, delays_of
from cosim.workflows.fit.unknowns import Unknown, robot_changes, scenario_key
from cosim.workflows.fit.windows import Plan, Window, lagged
from cosim.workflows.restart import Projection

_HAIR = 1e-11  # of an unknown's size


class Structure:
    """What stays the same while a search changes values: the model, and what is read of it."""

    def __init__(
        self,
        scenario: BuiltScenario,
        model: str,
        signals: Sequence[Signal],
        stated: BuiltScenario,
        implicit: bool = False,
    ) -> None:
        """`stated` is the scenario that the records were read with."""
        self.scenario, self.model, self.implicit = scenario, model, implicit
        known = readable(scenario, model)
        if lost := [signal.name for signal in signals if signal.name not in known]:
            raise InputError(f"this model does not give {', '.join(lost)}.")
        self.gauges = tuple(known[signal.name].gauge for signal in signals)
        self.names = tuple(signal.name for signal in scenario.robot.measurements)
        self.later = delays_of(scenario) - delays_of(stated)
        robot = scenario.robot
        self._is_constrained = model == "exact" and per_structure(Projection)(robot).needed
        self.lags = lags_of(robot)
        self._stated = {p.name: p.value for p in describe(stated.robot.parameters)}

    @cached_property
    def kinematics(self) -> Kinematics:
        return Kinematics(self.scenario.robot)

    def implied(self, logged: Collection[str]) -> set[str]:
        """The measurements that follow from the inputs, or from the slopes of these signals."""
        has_pose = all(name in logged for name in self.kinematics.poses)
        return {*self.lags, *(self.kinematics.velocities if has_pose else ())}

    def predictor(self, record: Record, unknowns: Sequence[Unknown], values: Array) -> Predictor:
        scenario, changes = self.scenario, robot_changes(self.scenario, unknowns, values)
        if record.settings:
            # What a log's settings state is known for that log, under whichever key.
            own = describe(record.scenario.robot.parameters)
            changes |= {
                scenario_key(p.name): p.value for p in own if p.value != self._stated.get(p.name)
            }
            scenario = replace(scenario, spells=record.scenario.spells)
        if changes or record.settings:
            scenario = with_robot(scenario, {**changes, **record.settings}, self.model == "exact")
        found = Predictor(scenario, self.model, self.implicit, self.gauges, self._is_constrained)
        if found.names != self.names:
            changed = ", ".join(sorted({*found.names} ^ {*self.names}))
            raise InputError(
                f"the state {changed} exists only while a fitted number is above zero. "
                "Give that number a first guess in the scenario."
            )
        return found


class Applied(NamedTuple):
    """A candidate, for one record."""

    predictor: Predictor
    shifts: Array  # [s] of each input, beyond the delay that the record has
    offsets: Mapping[str, float]
    read_offsets: Array  # the same, by signal


class Candidate:
    """Raises InputError, when first asked about a record, if the values describe no machine."""

    def __init__(
        self,
        structure: Structure,
        step: float,
        unknowns: Sequence[Unknown] = (),
        values: Array | None = None,
    ) -> None:
        self.structure, self.step, self.unknowns = structure, step, tuple(unknowns)
        self.values = np.empty(0) if values is None else values
        self._predictors: dict[BuiltScenario, Predictor] = {}
        self._levels: dict[Window, Mapping[str, float]] = {}
        self._applied: dict[Record, Applied] = {}

    def at_step(self, step: float) -> "Candidate":
        other = copy(self)
        other.step = step
        return other

    def with_values(self, values: Array) -> "Candidate":
        other = Candidate(self.structure, self.step, self.unknowns, values)
        changed = (u for u, a, b in zip(self.unknowns, values, self.values, strict=True) if a != b)
        if all(each.kind != "parameter" for each in changed):
            other._predictors = self._predictors
        return other

    def __call__(self, window: Window, start: Array) -> tuple[Array, Array]:
        """At each row: the robot's measurements, and the signals as their sensors read them."""
        applied = self.of(window.record)
        motion, read = applied.predictor(window, self.plan(window), start)
        return motion, read + applied.read_offsets

    def levels(self, window: Window) -> Mapping[str, float]:
        """What each lag has reached when a window begins, from its input's past."""
        if window not in self._levels:
            applied, inputs = self.of(window.record), window.record.inputs
            self._levels[window] = {
                name: lagged(inputs[index], window.t[0] - applied.shifts[index], lag)
                for name, (index, lag) in applied.predictor.lags.items()
            }
        return self._levels[window]

    def plan(self, window: Window) -> Plan:
        return window.plan(self.step, self.of(window.record).shifts)

    def of(self, record: Record) -> Applied:
        if record not in self._applied:
            self._applied[record] = self._apply(record)
        return self._applied[record]

    def _predictor(self, record: Record) -> Predictor:
        """Equations are derived anew for each pattern of zeros and ones, so those are avoided."""
        hair = [
            (_HAIR if u.high > v else -_HAIR) * u.size
            for u, v in zip(self.unknowns, self.values, strict=True)
        ]
        if (special := np.isin(self.values, (0.0, 1.0, -1.0))).any():
            with suppress(InputError):
                return self.structure.predictor(record, self.unknowns, self.values + special * hair)
        return self.structure.predictor(record, self.unknowns, self.values)

    def _apply(self, record: Record) -> Applied:
        structure, key = self.structure, record.scenario
        if key not in self._predictors:
            self._predictors[key] = self._predictor(record)
        inputs = [signal.name for signal in structure.scenario.robot.inputs]
        shifts, stated = structure.later.copy(), delays_of(record.scenario)
        offsets: dict[str, float] = {}
        for each, value in zip(self.unknowns, self.values.tolist(), strict=True):
            for target in each.targets if each.log in (None, record.log) else ():
                if each.kind == "delay":
                    shifts[inputs.index(target)] = value - stated[inputs.index(target)]
                elif each.kind == "offset":
                    offsets[target] = offsets.get(target, 0.0) + value
        read = np.array([offsets.get(gauge.name, 0.0) for gauge in structure.gauges])
        return Applied(self._predictors[key], shifts, offsets, read)
