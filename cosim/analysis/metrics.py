"""Single numbers that sum up a run."""

from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np

from cosim.analysis.joint_tracking import (
    joint_errors,
    joint_tracking_metrics,
    joint_tracking_units,
)
from cosim.analysis.sizing import SizingRequest, sizing_metrics, sizing_units, subjects
from cosim.analysis.spectrum import spectrum
from cosim.analysis.step_response import STEP_UNITS
from cosim.base.recording import Recording
from cosim.base.signals import ENERGY, Array, Signal
from cosim.robot.body_rates import body_rate_signals
from cosim.robot.interface import Robot
from cosim.robot.reference import Reference

TRACKING_ERROR = Signal("tracking_error", "m", "diagnostic")
# An impact's peak depends on the control rate, so these have none unless it is asked for.
_OF_CONTACT = ("_grip", "_normal_force", "_friction_force", "contact_force")
# Each gives the metric `<signal>_<name>`.
_STATISTICS: dict[str, Callable[[Array], float]] = {
    "max": np.max,
    "min": np.min,
    "peak": lambda values: np.max(np.abs(values)),
    "final": lambda values: values[-1],
    "mean": np.mean,
    "rms": lambda values: np.sqrt(np.mean(values**2)),
}
_EXTREMES = ("max", "min", "peak")
_SPECTRAL = ("frequency", "amplitude")  # of the sine that dominates a signal
# Each gives the metric `<input>_<name>`, of the loop broken at that input. A run's samples do not
# hold these, so the workflows add them.
MARGIN_UNITS = {
    "gain_margin": "1",
    "lower_gain_margin": "1",
    "phase_margin": "rad",
    "delay_margin": "s",
    "disk_margin": "1",
    "bandwidth": "rad s^-1",  # a frequency: "rad/s" would be shown in degrees
    "sensitivity_peak": "1",
}
_UNASKED = SizingRequest()


def tracked_axes(robot: Robot, reference: Reference | None) -> list[str]:
    measured = {signal.name for signal in robot.measurements}
    return [axis for axis in "xyz" if reference and axis in reference and axis in measured]


def metric_units(
    robot: Robot, reference: Reference | None, more: Iterable[Signal]
) -> dict[str, str]:
    """The unit of every metric that a scenario may set bounds on."""
    signals = [
        *robot.measurements,
        *robot.inputs,
        *robot.diagnostics,
        *robot.derived_signals,
        *body_rate_signals(robot),
        *more,
    ]
    planned = [s for s in robot.measurements if reference and s.name in reference]
    signals += [Signal(f"{signal.name}_ref", signal.unit) for signal in planned]
    units = {"energy_drift": "J", "duration": "s"}
    if tracked_axes(robot, reference):
        units |= {"tracking_max": "m", "tracking_rms": "m"}
        signals.append(TRACKING_ERROR)
    signals += joint_errors(robot, reference).values()
    units |= joint_tracking_units(robot, reference)
    of_values, frequencies = _signal_units(tuple((s.name, s.unit) for s in signals))
    units |= of_values
    units |= {f"{s.name}_{name}": unit for s in robot.inputs for name, unit in MARGIN_UNITS.items()}
    return units | frequencies | sizing_units(robot)


@lru_cache(16)
def _signal_units(signals: tuple[tuple[str, str], ...]) -> tuple[dict[str, str], dict[str, str]]:
    """Hundreds of names, which are the same for every run of a study."""
    units = {f"{s}_{name}": unit for s, unit in signals for name in (*_STATISTICS, "amplitude")}
    units |= {f"{s}_{name}": unit for s, _ in signals for name, unit in STEP_UNITS.items()}
    return units, {f"{s}_frequency": "Hz" for s, _ in signals}


def extremes(
    robot: Robot, run: Recording, metrics: Iterable[str], more: Iterable[str] = ()
) -> dict[str, tuple[str, Callable[[Array], float]]]:
    """Those of a run's metrics that may lie between samples, each with its signal and statistic.

    Inputs are held, set-points exist only at samples, and a rigid contact's force is a period's
    mean.
    """
    moving = {signal.name for signal in (*robot.measurements, *robot.diagnostics)}
    moving |= {signal.name for signal in body_rate_signals(robot)}
    moving = {name for name in moving if not name.endswith(_OF_CONTACT)}
    moving |= {*more, *(signal.name for signal in robot.element_signals.outputs)}
    found: dict[str, tuple[str, Callable[[Array], float]]] = {}
    for metric in (metric for metric in metrics if metric in run.metrics):
        signal, _, statistic = metric.rpartition("_")
        if metric == "energy_drift":
            found[metric] = ENERGY.name, _drift
        elif signal in moving and statistic in _EXTREMES:
            found[metric] = signal, _STATISTICS[statistic]
    return found


def _drift(values: Array) -> float:
    return float(np.abs(values - values[0]).max())


def measure(
    robot: Robot,
    run: Recording,
    settle: float,
    wanted: Iterable[str],
    request: SizingRequest = _UNASKED,
    is_brief: bool = False,
) -> dict[str, float]:
    """The usual metrics and those `wanted`. One that this run cannot give is left out.

    `is_brief` leaves out the usual ones too.
    """
    found: dict[str, float] = {}
    if TRACKING_ERROR.name in run:
        errors = run[TRACKING_ERROR.name][run.t >= settle - 1e-9]
        if len(errors):
            found |= {"tracking_max": errors.max(), "tracking_rms": np.sqrt(np.mean(errors**2))}
    found |= joint_tracking_metrics(run, settle)
    if ENERGY.name in run:
        found["energy_drift"] = _drift(run[ENERGY.name])
    usual, wanted = list[str](), list(wanted)
    if not is_brief:
        # A load's dozen signals would drown the rest, and the sizing has those that matter.
        unusual = {ENERGY, *robot.loads}
        efforts = [s.name for s in (*robot.inputs, *robot.diagnostics) if s not in unusual]
        peaked = (name for name in (*robot.featured, *efforts) if not name.endswith(_OF_CONTACT))
        usual += [f"{name}_peak" for name in peaked]
        usual += [f"{element.link}_normal_force_max" for element in robot.mechanism.compliant]
        usual += [f"{name}_min" for name in efforts if name.endswith("_grip")]
        usual += [f"{signal.name}_final" for signal in robot.derived_signals]
        if sized := subjects(robot, run, request):
            wanted[:0] = sized.metrics
    wanted += [f"{name}_{key}" for name in request.spectra for key in _SPECTRAL]
    special = sizing_metrics(robot, run, wanted) | _spectral(run, wanted, request)
    for metric in [*usual, *wanted]:
        signal, _, statistic = metric.rpartition("_")
        if metric == "duration":
            found[metric] = run.duration
        elif metric in special:
            found[metric] = special[metric]
        elif metric not in found and signal in run and statistic in _STATISTICS:
            found[metric] = _STATISTICS[statistic](run[signal])
    return {name: float(value) for name, value in found.items()}


def _spectral(run: Recording, wanted: Iterable[str], request: SizingRequest) -> dict[str, float]:
    parts = (metric.rpartition("_") for metric in wanted)
    found: dict[str, float | None] = {}
    for signal in {signal for signal, _, key in parts if key in _SPECTRAL and signal in run}:
        if each := spectrum(run.t, run[signal], request.start, request.above):
            found |= {f"{signal}_frequency": each.frequency, f"{signal}_amplitude": each.amplitude}
    return {metric: value for metric, value in found.items() if value is not None}
