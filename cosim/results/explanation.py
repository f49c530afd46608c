"""Why each model is as far from the engine as it is."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeAlias

from cosim.base.signals import Array
from cosim.base.summaries import brief
from cosim.base.units import show

# "parameters" is what `[engine.parameters]` changes. "integration" is the error in solving `exact`,
# as "step_size" is the engine's. "unresolved" is what no run can split.
Cause: TypeAlias = Literal[
    "linearisation",
    "simplification",
    "parameters",
    "integration",
    "contact",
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


@dataclass(frozen=True, eq=False)
class Explanation:
    steps: tuple[float, ...]  # [s] at which the engine ran
    convergence: Mapping[str, Convergence]  # by signal
    splits: Mapping[str, Mapping[str, Split]]  # by model, then by signal
    leading: Mapping[str, str]  # by model, the signal that tells most
    recommended_step: float | None  # [s] None if no step is known to meet the tolerances
    sentences: tuple[str, ...]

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
            },
        }
