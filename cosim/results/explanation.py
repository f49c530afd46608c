"""Why each model is as far from the engine as it is."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeAlias

from cosim.base.signals import Array
from cosim.base.summaries import brief
from cosim.base.units import show

# "parameters" is what `[engine.parameters]` changes. "integration" is the error in solving `exact`,
# as "step_size" is the engine's. "contact" is what a model misses because its contact is ideal, and
# "engine_contact" is the engine's own error in contact. "timing" is a jump that one plant has made
# and the other is about to. "indeterminate" is what rigid bodies leave open, and "unresolved" is
# what no run can split. "other_robot" follows a collision in a team, or a partner's early end.
Cause: TypeAlias = Literal[
    "linearisation",
    "simplification",
    "parameters",
    "integration",
    "contact",
    "engine_contact",
    "timing",
    "indeterminate",
    "other_robot",
    "step_size",
    "unresolved",
]


@dataclass(frozen=True, eq=False)
class Split:
    """One gap in parts that sum to its size. A negative part hides some of the others."""

    unit: str
    t: Array
    series: Mapping[Cause, Array]
    time: float  # of the largest gap
    parts: Mapping[Cause, float]  # at that time, the largest first

    @property
    def cause(self) -> Cause:
        return next(iter(self.parts))

    def __repr__(self) -> str:
        parts = ", ".join(f"{cause} {show(part, self.unit)}" for cause, part in self.parts.items())
        return f"Split(at {self.time:.4g} s: {parts})"


@dataclass(frozen=True)
class Convergence:
    """How one of the engine's signals settles as the step is halved twice."""

    order: float | None  # None if the step changes nothing beyond rounding
    converged: bool
    step_error: float  # the largest; unless converged, only the spread of the runs
    from_exact: float | None  # the largest distance of the extrapolated engine from `exact`


@dataclass(frozen=True)
class StateAfter:
    """One signal on both plants, each equally long after its own event."""

    unit: str
    before: float  # on `exact`, at the last sample before the event
    exact: float
    engine: float
    gap: float  # as between runs, so not always the difference of two angles


@dataclass(frozen=True)
class EventPair:
    """A contact event on `exact` and in the engine. A time [s] is None where there was none."""

    kind: str  # that of an Event, or "grip" for the end of a slip
    subject: str
    exact: float | None
    engine: float | None
    finest: float | None  # in the engine at its shortest step
    located: bool  # whether the times are found between the samples, or are those of samples
    after: Mapping[str, StateAfter]  # by signal

    @property
    def time(self) -> float:
        return min(time for time in (self.exact, self.engine) if time is not None)

    @property
    def delay(self) -> float | None:
        """[s] of the engine after `exact`."""
        return None if self.exact is None or self.engine is None else self.engine - self.exact

    @property
    def most_changed(self) -> str | None:
        """Of the rates. A metre counts as a radian."""
        changes = {name: abs(s.exact - s.before) for name, s in self._rates.items()}
        return max(changes, key=changes.__getitem__, default=None)

    @property
    def furthest_apart(self) -> str | None:
        """Of the rates."""
        return max(self._rates, key=lambda name: abs(self.after[name].gap), default=None)

    @property
    def _rates(self) -> dict[str, StateAfter]:
        return {name: state for name, state in self.after.items() if state.unit.endswith("/s")}


@dataclass(frozen=True, eq=False)
class Explanation:
    steps: tuple[float, ...]  # [s] at which the engine ran
    convergence: Mapping[str, Convergence]  # by signal
    splits: Mapping[str, Mapping[str, Split]]  # by model, then by signal
    leading: Mapping[str, str]  # by model, the signal that tells most
    recommended_step: float | None  # [s] None if no step is known to meet the tolerances
    sentences: tuple[str, ...]
    events: tuple[EventPair, ...] = ()  # the first of them, in order of time

    def cause(self, model: str) -> Cause:
        """The first cause of this model's gap."""
        return self.splits[model][self.leading[model]].cause

    def __repr__(self) -> str:
        return brief("Explanation", self.sentences)

    def summary(self) -> dict[str, Any]:
        return {
            "causes": {
                model: {name: dict(split.parts) for name, split in splits.items()}
                for model, splits in self.splits.items()
            },
            "explanation": {
                "sentences": list(self.sentences),
                "first_cause": {model: self.cause(model) for model in self.splits},
                "steps": list(self.steps),
                "convergence": {name: asdict(c) for name, c in self.convergence.items()},
                "recommended_step": self.recommended_step,
                **({"events": [asdict(pair) for pair in self.events]} if self.events else {}),
            },
        }

    def event_rows(self) -> list[tuple[str, ...]]:
        """A table of the events in words, with its heading first."""
        heading = ("Event", "Of", "exact", "Engine", "At step / 4")
        return [
            (*heading, "Just after: exact, engine", "Largest gap then"),
            *map(_row, self.events),
        ]


def short_time(time: float) -> str:
    return f"{float(f'{time * 1e3:.2g}'):g} ms"


def _cleaned(rate: float) -> float:
    """Zero for what is only rounding."""
    return rate if abs(rate) > 1e-9 else 0.0


def _row(pair: EventPair) -> tuple[str, ...]:
    def when(time: float | None) -> str:
        if time is None:
            return "none"
        if pair.exact is None:
            return f"{time:.5g} s"
        late = time - pair.exact
        if not pair.located and abs(late) < 1e-9:
            return "same sample"
        return f"{'+' * (late > 0)}{short_time(late)}"

    changed = apart = "–"
    if (name := pair.most_changed) and (worst := pair.furthest_apart):
        state = pair.after[name]
        both = (show(_cleaned(value), state.unit, 4) for value in (state.exact, state.engine))
        changed = f"{name} {', '.join(both)}"
        apart = f"{worst} {show(abs(_cleaned(pair.after[worst].gap)), pair.after[worst].unit)}"
    return (
        pair.kind.replace("_", " "),
        pair.subject,
        "none" if pair.exact is None else f"{pair.exact:.5g} s",
        when(pair.engine),
        "–" if pair.exact is None else when(pair.finest),
        changed,
        apart,
    )
