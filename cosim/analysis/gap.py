"""The difference between two runs in one signal."""

from dataclasses import dataclass

from cosim.base.signals import Array
from cosim.base.units import show


@dataclass(frozen=True, eq=False)
class Gap:
    """How far one signal of a model is from the engine's, over the time that both ran."""

    unit: str
    t: Array
    values: Array  # model minus engine; for "position", the distance between them
    max: float  # of the absolute value
    rms: float
    time_of_max: float
    tolerance: float | None = None

    def __repr__(self) -> str:
        if not was_compared(self):
            return "Gap(not compared)"
        largest = f"max {show(self.max, self.unit)} at {self.time_of_max:.4g} s"
        limit = "" if self.tolerance is None else f", tolerance {show(self.tolerance, self.unit)}"
        return f"Gap({largest}, rms {show(self.rms, self.unit)}{limit})"


def severity(gap: Gap) -> tuple[float, float]:
    """For sorting: the share of its tolerance that a gap uses, and then its size."""
    return gap.max / gap.tolerance if gap.tolerance else 0.0, gap.max


def was_compared(gap: Gap) -> bool:
    """A run that ended at its start has a gap of zero, which says nothing."""
    return len(gap.t) > 1
