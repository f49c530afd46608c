"""The report's section on motors, the battery, bearings and spectra."""

import math
from collections.abc import Mapping

from matplotlib.figure import Figure

from cosim.base.markup import Html, note, section, table, tag
from cosim.base.plotting import style
from cosim.base.units import conversion, show
from cosim.display.report.sizing_figures import duty_figure, spectrum_figure
from cosim.results import tables
from cosim.results.result import Result
from cosim.results.sizing import Figures, Sizing

_MOTOR = {
    "effort_peak": "Peak effort",
    "effort_rms": "RMS effort",
    "speed_peak": "Peak speed",
    "shaft_power_peak": "Peak shaft power",
    "current_peak": "Peak current",
    "current_rms": "RMS current",
    "power_peak": "Peak supply power",
    "energy": "Energy",
    "temperature_max": "Hottest",
}
_BATTERY = {
    "life": "Life",
    "energy": "Energy given",
    "current_peak": "Peak current",
    "current_rms": "RMS current",
    "voltage_min": "Least voltage",
    "charge_final": "Charge left",
}
_BEARING = {
    "force_peak": "Peak force",
    "force_rms": "RMS force",
    "force_radial_peak": "Peak radial",
    "force_radial_rms": "RMS radial",
    "force_axial_peak": "Peak axial",
    "moment_peak": "Peak moment",
    "moment_rms": "RMS moment",
    "moment_radial_peak": "Peak tilting moment",
}
_SPECTRUM = {"frequency": "Dominant frequency", "amplitude": "Its amplitude"}

_OF_MOTORS = (
    "Effort is the torque or force at the joint, after any gearbox. Energy is what an electric "
    "motor draws, less what it returns; for any other it is the work done in driving. "
    "A limit is that of a cold motor at the run's highest supply voltage."
)
_OF_BATTERY = "Life is how long a full battery would last at this run's mean current."
_OF_BEARINGS = "A dash marks a load that rigid bodies leave undetermined, or that a joint lacks."


def sizing_section(result: Result) -> Html:
    """Call this within `style.house_style()`."""
    if (sizing := result.sizing) is None:
        return Html()
    parts: list[str] = []
    if sizing.motors:
        figures = {name: motor.figures for name, motor in sizing.motors.items()}
        parts += [tag("h3", "Motors"), note(_OF_MOTORS), _table(result, "Motor", _MOTOR, figures)]
        parts.append(_figure(duty_figure(sizing.motors)))
    if sizing.battery:
        battery = _table(result, "Supply", _BATTERY, {"battery": sizing.battery})
        parts += [tag("h3", "Battery"), note(_OF_BATTERY), battery]
    if sizing.bearings:
        bearings = _table(result, "Joint", _BEARING, sizing.bearings)
        parts += [tag("h3", "Bearings"), note(_OF_BEARINGS), bearings]
    if sizing.spectra:
        figures = {name: each.figures for name, each in sizing.spectra.items()}
        parts += [tag("h3", "Spectra"), note(_of_spectra(sizing))]
        parts.append(_table(result, "Signal", _SPECTRUM, figures))
        parts.append(_figure(spectrum_figure(sizing.spectra, result.runs)))
    early = [plant for plant, run in result.runs.items() if run.stop.reason != "finished"]
    if short := [f"{p} {r.stop.phrase}" for p, r in result.runs.items() if p in early]:
        parts.insert(0, tag("p", f"These cover part of the run only: {'; '.join(short)}."))
    return section("Sizing", *parts)


def _of_spectra(sizing: Sizing) -> str:
    above = f", above {sizing.spectra_above:g} Hz" if sizing.spectra_above else ""
    return (
        f"From {tables.seconds(sizing.spectra_from)} on, less the trend, under a Hann window. "
        f"A dash means that no sine dominates{above}, or that it has too few cycles or samples."
    )


def _table(
    result: Result, subject: str, headings: Mapping[str, str], parts: Mapping[str, Figures]
) -> Html:
    """One row for each part and each plant that gives a figure of it."""
    keys = [key for key in headings if any(key in figures for figures in parts.values())]
    rows = []
    for name, figures in parts.items():
        cells = {
            plant: [_value(result, plant, figures.get(key, "")) for key in keys]
            for plant in result.runs
        }
        giving = [plant for plant, row in cells.items() if set(row) != {"–"}] or list(cells)[:1]
        for plant in giving:
            named = tag("code", name) if plant == giving[0] else ""
            rows.append((named, tables.plant_name(plant), *cells[plant]))
    return table((subject, "Plant", *(headings[key] for key in keys)), rows)


def _value(result: Result, plant: str, metric: str) -> str:
    value = result.runs[plant].metrics.get(metric, math.nan)
    if math.isnan(value):
        return "–"
    unit = result.metric_units[metric]
    if metric == "battery_life":
        text = _lifetime(value)
    elif metric == "battery_charge_final":
        text = f"{100 * value:.4g} %"
    elif metric.endswith("_speed_peak") and unit == "rad/s":
        text = show(value * conversion(unit, "rpm"), "rpm")
    else:
        text = show(value, unit, 4 if unit == "Hz" else 3)
    return tag("span", text, class_="whole", title=metric)


def _lifetime(seconds: float) -> str:
    if math.isinf(seconds):
        return "not drained"
    unit = "s" if seconds < 120 else "min" if seconds < 7200 else "h"
    return show(seconds * conversion("s", unit), unit)


def _figure(figure: Figure | None) -> Html:
    return Html() if figure is None else tag("figure", Html(style.svg(figure)))
