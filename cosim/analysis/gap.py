"""The difference between two runs in one signal."""

from dataclasses import dataclass

from cosim.base.signals import Array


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


def was_compared(gap: Gap) -> bool:
    """A run that ended at its start has a gap of zero, which says nothing."""
    return len(gap.t) > 1
