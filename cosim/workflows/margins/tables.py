"""The margins in words and tables, for the terminal and the report alike."""

import math
from collections.abc import Callable, Mapping
from typing import TypeAlias

from cosim.analysis.loop_response import LoopMargins
from cosim.workflows.margins.result import Margins

Rows: TypeAlias = list[tuple[str, ...]]  # the first is the header

_THIN = 2.0  # a sensitivity peak above this is the usual sign of a fragile loop


def _factor(value: float) -> str:
    return f"×{value:.4g} ({20 * math.log10(value):+.1f} dB)"


def _angle(value: float) -> str:
    return f"{math.degrees(value):.1f}°"


def _time(value: float) -> str:
    return f"{1000 * value:.4g} ms" if value < 1 else f"{value:.4g} s"


def _rate(value: float) -> str:
    return f"{value:.4g} rad/s"


def _shown(value: float | None, form: Callable[[float], str], at: float | None = None) -> str:
    if value is None:
        return "not in the band"
    if value in (0, math.inf):
        return "no limit"
    return form(value) + ("" if at is None else f" at {at:.3g} rad/s")


def verdict(loops: Mapping[str, LoopMargins]) -> str:
    """The least of each margin over the loops."""
    parts = []
    for kind, form in (("gain", _factor), ("phase", _angle), ("delay", _time)):
        known = [x for each in loops.values() if (x := getattr(each, f"{kind}_margin")) is not None]
        if known and min(known) < math.inf:
            parts.append(f"{kind} {form(min(known))}")
    if lower := max(each.lower_gain_margin or 0 for each in loops.values()):
        parts.insert(1, f"lower gain {_factor(lower)}")
    peak = max(each.sensitivity_peak for each in loops.values())
    state = "Stable" if peak <= _THIN else f"Stable, with a sensitivity peak of {peak:.3g}"
    return f"{state}. Least margins: {', '.join(parts)}." if parts else f"{state}."


def subject(found: Margins) -> str:
    if not found.stable:
        return f"On {found.plant}."
    text = f"{found.method.capitalize()} on {found.plant} at {found.time:.3g} s."
    if found.linearity is not None:
        share = f"{100 * max(found.linearity, 1e-5):.2g} %"
        text += f" The linear loop follows a simulated small disturbance to {share}."
    return text


def margin_rows(loops: Mapping[str, LoopMargins]) -> Rows:
    rows: Rows = [("input", "gain margin", "lower gain margin", "phase margin", "delay margin")]
    for name, m in loops.items():
        gain = _shown(m.gain_margin, _factor, m.gain_margin_frequency)
        lower = _shown(m.lower_gain_margin, _factor, m.lower_gain_margin_frequency)
        phase = _shown(m.phase_margin, _angle, m.phase_margin_frequency)
        rows.append((name, gain, lower, phase, _shown(m.delay_margin, _time)))
    return rows


def robustness_rows(loops: Mapping[str, LoopMargins]) -> Rows:
    rows: Rows = [("input", "disk margin", "bandwidth", "peak of S", "peak of T", "crossovers")]
    for name, m in loops.items():
        disk = f"{m.disk_margin:.3g}: ×/÷ {m.disk_gain_margin:.3g}, ±{_angle(m.disk_phase_margin)}"
        bandwidth = "none" if m.bandwidth is None else _rate(m.bandwidth)
        peaks = f"{m.sensitivity_peak:.3g}", f"{m.complementary_peak:.3g}"
        crossovers = ", ".join(f"{each:.3g}" for each in m.crossovers[:6])
        crossovers += ", …" if m.crossovers[6:] else ""
        rows.append(
            (name, disk, bandwidth, *peaks, f"{crossovers} rad/s" if crossovers else "none")
        )
    return rows


def pole_rows(found: Margins) -> Rows:
    rows: Rows = [("pole [1/s]", "frequency [rad/s]", "damping")]
    for pole in found.poles:
        if pole.imag >= 0:
            text = f"{pole.real:.4g}" + (f" ± {pole.imag:.4g}i" if pole.imag else "")
            damping = f"{-pole.real / abs(pole):.3g}" if pole else "neutral"
            rows.append((text, f"{abs(pole):.4g}", damping))
    return rows


def agreement_rows(found: Margins) -> Rows:
    rows: Rows = [("input", "agrees with the linear loop")]
    for name, each in found.agreement.items():
        if each.frequency is None:
            rows.append((name, "not even at the lowest frequency that was measured well"))
        else:
            end = ", which is all that was measured well" if each.throughout else ""
            rows.append((name, f"up to {_rate(each.frequency)}{end}"))
    return rows


def tables(found: Margins) -> dict[str, Rows]:
    """By title, without those that are empty."""
    model = next((each.source for each in found.model_responses.values()), found.plant)
    beside = found.model_loops if found.method == "measured" and found.stable else {}
    every = {
        "Margins": margin_rows(found.loops),
        "Robustness": robustness_rows(found.loops),
        f"Margins of the linear loop on {model}": margin_rows(beside),
        "Agreement, to 0.2 dB and 1°": agreement_rows(found),
        f"Closed-loop poles on {model}": pole_rows(found),
    }
    return {title: rows for title, rows in every.items() if rows[1:]}
