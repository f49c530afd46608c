"""How far each plant is from a measured log."""

from collections.abc import Mapping
from dataclasses import dataclass

from cosim.analysis.gap import Gap


@dataclass(frozen=True, eq=False)
class LogComparison:
    """The log itself is the result's run "log"."""

    source: str
    open_loop: bool  # the plants had the logged inputs and start, not the scenario's controller
    drive: str  # the same in words
    gaps: Mapping[str, Mapping[str, Gap]]  # by plant, then by signal: plant minus log
    diverges_at: float | None = None  # [s] by when any error in the start has grown large

    @property
    def telling_gaps(self) -> list[str]:
        """The first few signals, and all that are judged."""
        found = [(name, gap) for gaps in self.gaps.values() for name, gap in gaps.items()]
        judged = {name for name, gap in found if gap.tolerance is not None}
        names = dict.fromkeys(name for name, _ in found)
        return [name for place, name in enumerate(names) if place < 6 or name in judged]

    def __repr__(self) -> str:
        return f"LogComparison of {', '.join(self.gaps)} with {self.source}: {self.drive}"
