"""How long a model follows the engine when it is given the engine's inputs."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from cosim.analysis.gap import Gap
from cosim.base.units import show


@dataclass(frozen=True)
class Stretch:
    """From the restart at `start` [s], the model stayed within tolerance for `held` [s]."""

    start: float
    held: float
    signal: str | None = None  # the first to pass its tolerance
    stop: str | None = None  # or why the model could not go on

    @property
    def ended(self) -> bool:
        """If not, the model was still within tolerance when the stretch ran out."""
        return bool(self.signal or self.stop)

    @property
    def cause(self) -> str:
        return f"{self.signal} passed its tolerance" if self.signal else self.stop or ""


@dataclass(frozen=True, eq=False)
class Horizon:
    """A model under the engine's inputs, restarted from the engine's state every `interval` [s]."""

    model: str
    interval: float
    gaps: Mapping[str, Gap]  # over the samples that the model reached
    stretches: tuple[Stretch, ...]
    tolerances_of: str | None  # the model whose tolerances were applied, if any has some
    against: str = "engine"  # or "log", which then gave the inputs and the states

    @property
    def shortest(self) -> Stretch | None:
        return next(iter(self._ranked()), None)

    @property
    def median(self) -> Stretch | None:
        ranked = self._ranked()
        return ranked[(len(ranked) - 1) // 2] if ranked else None

    @property
    def sentence(self) -> str:
        if not self.stretches:
            source = "engine's run" if self.against == "engine" else self.against
            return f"The {source} is too short to replay on the {self.model} model."
        origin = "" if self.against == "engine" else f" from the {self.against}"
        opening = f"Restarted{origin} every {self.interval:.4g} s, the {self.model} model"
        shortest, median = self.shortest, self.median
        if shortest is None or median is None:
            name, gap = next(iter(self.gaps.items()))
            stops = [stretch.stop for stretch in self.stretches if stretch.stop]
            early = (
                f" but ends early in {len(stops)} of the intervals ({stops[0]})" if stops else ""
            )
            return (
                f"{opening} stays within {show(gap.max, gap.unit)} of the {self.against} in {name}"
                f"{early}; set a tolerance on a measurement to learn how long it holds."
            )
        own = self.tolerances_of == self.model
        limit = "tolerance" if own else f"the {self.tolerances_of} model's tolerance (it has none)"
        if not shortest.ended:
            return f"{opening} stays within {limit} throughout."
        usual = f"{median.held:.4g} s" if median.ended else "the whole interval"
        return (
            f"{opening} stays within {limit} for {usual} in the median and {shortest.held:.4g} s "
            f"at worst, after the restart at {shortest.start:.4g} s, when {shortest.cause}."
        )

    def __repr__(self) -> str:
        return f"Horizon: {self.sentence}"

    def summary(self) -> dict[str, Any]:
        return {
            "interval": self.interval,
            **({} if self.against == "engine" else {"against": self.against}),
            "sentence": self.sentence,
            "tolerances_of": self.tolerances_of,
            "restarts": len(self.stretches),
            "ended_early": sum(stretch.ended for stretch in self.stretches),
            "shortest": self.shortest and asdict(self.shortest),
            "median": self.median and asdict(self.median),
            "gaps": {name: {"max": gap.max, "rms": gap.rms} for name, gap in self.gaps.items()},
        }

    def _ranked(self) -> list[Stretch]:
        """A last stretch that the run's end cut short says nothing of how long the model holds."""
        if self.tolerances_of is None:
            return []
        told = [s for s in self.stretches if s.ended or s.held > self.interval * (1 - 1e-9)]
        return sorted(told or self.stretches, key=lambda s: (not s.ended, s.held))
