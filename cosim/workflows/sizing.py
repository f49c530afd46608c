"""Gathers a result's sizing section from its runs."""

from collections.abc import Callable, Mapping
from itertools import pairwise

import numpy as np

from cosim.analysis.duty import Drive, duty
from cosim.analysis.sizing import subjects
from cosim.analysis.spectrum import spectrum
from cosim.base.recording import Recording
from cosim.base.signals import Array
from cosim.results.sizing import Figures, MotorDuty, SignalSpectra, Sizing
from cosim.scenario.scenario import BuiltScenario

_STRETCHES = 600  # of a curve, each of which keeps its extremes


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
    return np.asarray(points[np.union1d(kept, [0, len(points) - 1])])
