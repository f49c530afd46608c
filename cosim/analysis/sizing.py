"""What there is to size in a run: motors, bearings and a battery, each with its metrics."""

from collections.abc import Iterable
from dataclasses import dataclass

from cosim.analysis.duty import Drive, drives, duty_metrics, effort_name, integral, is_ideal
from cosim.base.recording import Recording
from cosim.robot.interface import Robot

_CHARGE, _VOLTAGE, _CURRENT = "battery_charge", "battery_voltage", "battery_current"
# By figure, its metric.
BATTERY = {
    "life": "battery_life",
    "energy": "battery_energy",
    "current_peak": "battery_current_peak",
    "current_rms": "battery_current_rms",
    "voltage_min": "battery_voltage_min",
    "charge_final": "battery_charge_final",
}
_LOADS = ("force", "force_radial", "force_axial", "moment", "moment_radial")


@dataclass(frozen=True)
class SizingRequest:
    """A scenario's `[sizing]`."""

    stated: bool = False
    spectra: tuple[str, ...] = ()  # signals
    start: float = 0.0  # [s] of every spectrum
    above: float = 0.0  # [Hz] from which a dominant frequency is sought


@dataclass(frozen=True)
class Subjects:
    """Each motor and bearing has the names of its metrics, by figure."""

    motors: list[tuple[Drive, dict[str, str]]]
    bearings: dict[str, dict[str, str]]
    battery: dict[str, str]

    @property
    def metrics(self) -> list[str]:
        parts = (*(figures for _, figures in self.motors), *self.bearings.values(), self.battery)
        return [metric for figures in parts for metric in figures.values()]


def subjects(robot: Robot, run: Recording, request: SizingRequest) -> Subjects | None:
    """None for a scenario that does not ask, and whose motors are all ideal."""
    joints = dict.fromkeys(signal.name.rpartition("_reaction_")[0] for signal in robot.loads)
    recorded = {signal.name for signal in robot.loads}
    bearings = {
        joint: {
            f"{load}_{statistic}": f"{joint}_reaction_{load}_{statistic}"
            for load in _LOADS
            for statistic in ("peak", "rms")
            if f"{joint}_reaction_{load}" in recorded
        }
        for joint in joints
    }
    found, battery = drives(robot), BATTERY if _CHARGE in run else {}
    if not (request.stated or bearings or battery) and all(map(is_ideal, found)):
        return None
    return Subjects([(drive, _figures(drive, run)) for drive in found], bearings, battery)


def _figures(drive: Drive, run: Recording) -> dict[str, str]:
    name = drive.name
    keys = [metric.removeprefix(f"{name}_") for metric in drive.metric_units]
    if drive.electrical:
        keys += ["power_peak", "power_mean"]
    if f"{name}_current" in run:
        keys += ["current_peak", "current_rms"]
    if f"{name}_temperature" in run:
        keys.append("temperature_max")
    efforts = {
        f"effort_{statistic}": f"{effort_name(drive.effort, run)}_{statistic}"
        for statistic in ("peak", "rms")
        if drive.effort
    }
    return efforts | {key: f"{name}_{key}" for key in keys}


def sizing_units(robot: Robot) -> dict[str, str]:
    """Of the metrics that are not statistics of one signal."""
    units = {name: unit for drive in drives(robot) for name, unit in drive.metric_units.items()}
    if any(signal.name == _CHARGE for signal in robot.measurements):
        units |= {"battery_life": "s", "battery_energy": "J"}
    return units


def sizing_metrics(robot: Robot, run: Recording, wanted: Iterable[str]) -> dict[str, float]:
    """Those among `wanted` that this run can give, and perhaps others."""
    found: dict[str, float] = {}
    wanted = set(wanted)
    for drive in drives(robot) if wanted else ():
        if wanted & drive.metric_units.keys():
            found |= duty_metrics(robot, drive, run)
    if _CHARGE in run and _CURRENT in run and len(run.t) > 1:
        found["battery_energy"] = integral(run.t, run[_VOLTAGE] * run[_CURRENT])
        found["battery_life"] = _life(run)
    return found


def _life(run: Recording) -> float:
    """How long a full battery lasts at the run's mean current, until the battery is flat."""
    charge = run[_CHARGE]
    last = int((charge <= 0).argmax()) or len(charge) - 1
    used = float(charge[0] - charge[last])
    return float(run.t[last]) / used if used > 0 else float("inf")
