"""When a run is sampled, which need not be when its controller acts."""

from dataclasses import dataclass

from cosim.robot.reference import Reference


@dataclass(frozen=True, eq=False)
class Sampling:
    """The recording's rate is the control rate times `per_period`, divided by `stride`.

    A run is sampled `per_period` times in each control period, and all of those samples are
    judged. The result then keeps one in every `stride`.
    """

    per_period: int = 1
    stride: int = 1
    reference: Reference | None = None  # the path at every sample, if `per_period` is above 1
