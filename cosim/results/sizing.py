"""What a designer chooses parts by: each motor's duty, each bearing's load, and spectra."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from cosim.analysis.duty import Drive, duty
from cosim.analysis.sizing import subjects
from cosim.analysis.spectrum import spectrum
from cosim.base.recording import Recording
from cosim.base.signals import Array
from cosim.scenario.scenario import BuiltScenario

_STRETCHES = 600  # of a curve, each of which keeps its extremes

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


def sizing_of(scenario: BuiltScenario, runs: Mapping[str, Recording]) -> Sizing | None:
    """From runs that still have every sample. None if there is nothing to size."""
    request, lead = scenario.sizing, next(iter(runs))
    found = subjects(scenario.robot_of(lead), runs[lead], request)
    if found is None or not (found.metrics or request.spectra):
        return None

    def motor(drive: Drive, figures: Figures) -> MotorDuty:
        paths = {plant: duty(scenario.robot_of(plant), drive, run) for plant, run in runs.items()}
        kept = {plant: _outline(*path) for plant, path in paths.items() if path}
        unit = drive.effort.unit if drive.effort else "N"
        return MotorDuty(unit, drive.speed_unit, figures, drive.envelope(runs[lead]), kept)

    def spectra(name: str) -> SignalSpectra:
        curves = {
            plant: _outline(each.frequencies, each.amplitudes, np.geomspace)
            for plant, run in runs.items()
            if name in run and (each := spectrum(run.t, run[name], request.start, request.above))
        }
        figures = {key: f"{name}_{key}" for key in ("frequency", "amplitude")}
        return SignalSpectra(scenario.metric_units[figures["amplitude"]], figures, curves)

    return Sizing(
        {drive.name: motor(drive, figures) for drive, figures in found.motors},
        found.bearings,
        found.battery,
        {name: spectra(name) for name in request.spectra},
        request.start,
        request.above,
    )


def _outline(x: Array, y: Array, spacing: Callable[..., Array] = np.linspace) -> Array:
    """Fewer points of a curve, with no extreme of either coordinate lost."""
    points = np.column_stack([x, y])
    points = points[(np.abs(points) < 1e30).all(axis=1)]
    if len(points) <= 4 * _STRETCHES:
        return points
    edges = np.unique(spacing(1, len(points), _STRETCHES).round().astype(int))
    kept = [
        first + extreme(points[first:last], axis=0)
        for first, last in pairwise([0, *edges])
        for extreme in (np.argmin, np.argmax)
    ]
    return points[np.union1d(kept, [0, len(points) - 1])]
