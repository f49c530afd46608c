"""What a designer chooses parts by: each motor's duty, each bearing's load, and spectra."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cosim.base.recording import Recording
from cosim.base.signals import Array

# By figure, such as "effort_peak", the name of its metric.
Figures = Mapping[str, str]


@dataclass(frozen=True, eq=False)
class MotorDuty:
    effort_unit: str
    speed_unit: str
    figures: Figures
    envelope: tuple[tuple[float, float], ...]  # the corners (speed, greatest effort), from rest up
    paths: Mapping[str, Array]  # by plant: rows of speed and effort


@dataclass(frozen=True, eq=False)
class SignalSpectra:
    unit: str
    figures: Figures
    curves: Mapping[str, Array]  # by plant: rows of frequency and amplitude


@dataclass(frozen=True, eq=False)
class Sizing:
    """The numbers themselves are among each run's metrics."""

    motors: Mapping[str, MotorDuty]
    bearings: Mapping[str, Figures]
    battery: Figures
    spectra: Mapping[str, SignalSpectra]
    spectra_from: float = 0.0  # [s]
    spectra_above: float = 0.0  # [Hz]

    def summary(self, runs: Mapping[str, Recording]) -> dict[str, Any]:
        def by_plant(figures: Figures) -> dict[str, dict[str, float | None]]:
            return {
                plant: {key: run.metrics.get(metric) for key, metric in figures.items()}
                for plant, run in runs.items()
                if any(metric in run.metrics for metric in figures.values())
            }

        def part(figures: Figures, **more: Any) -> dict[str, Any]:
            return {"plants": by_plant(figures), "metrics": dict(figures), **more}

        return {
            "motors": {n: part(m.figures, envelope=m.envelope) for n, m in self.motors.items()},
            "bearings": {name: part(figures) for name, figures in self.bearings.items()},
            "battery": part(self.battery) if self.battery else None,
            "spectra": {name: part(each.figures) for name, each in self.spectra.items()},
        }
