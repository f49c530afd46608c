"""The engine's numerical settings. Importing this does not load PyBullet."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Solver:
    step: float = 0.00025  # [s]
    iterations: int = 200  # the most per step; it stops sooner once the residual is rounding
    automatic: bool = False  # the scenario gives no step, so a run may shorten this one

    def at(self, step: float) -> "Solver":
        """These settings, held to another step."""
        return Solver(step, self.iterations)
