"""What an operator changes while a run goes on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cosim.base.signals import Array
from cosim.control.plugins import Plugin


@dataclass(frozen=True, eq=False)
class Change:
    """Each part that is not None replaces its earlier value, from period `tick` on."""

    tick: int
    controller: Plugin | None = None  # built and reset afresh
    offset: Mapping[str, float] | None = None  # of set-points, by measurement
    manual: Mapping[str, float] | None = None  # inputs that are taken from the controller


def offsets(changes: Sequence[Change], signal: str, count: int) -> Array:
    """How far a signal's set-point has been moved in each of the first `count` periods."""
    moved = np.zeros(count)
    for change in changes:
        if change.offset is not None:
            moved[change.tick :] = change.offset.get(signal, 0.0)
    return moved
