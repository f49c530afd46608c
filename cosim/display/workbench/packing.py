"""A board's contents as compact text, which `unpack.js` reads.

Each sample is rounded once, in decimal and in the unit that is shown, so every digit of the readout
is the recording's. (A float32 would be rounded twice, and now and then show a wrong last digit.)
The rounded values are numbered in order of size, so a smooth signal has small differences, which
are stored byte plane by byte plane and deflated.
"""

import base64
import json
import math
import zlib
from dataclasses import asdict
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosim.base.signals import Array
from cosim.base.units import display_unit
from cosim.display.workbench.contents import Contents, Trace

_DECADES = 700  # more than a float spans; the codes beyond stand for infinity and NaN


def outline(contents: Contents) -> dict[str, Any]:
    """All but the samples, ready for JSON."""
    return {
        "plants": [asdict(plant) for plant in contents.plants],
        "traces": [
            {"name": trace.name, "role": trace.role, "units": _units(trace.unit), "curves": []}
            for trace in contents.traces
        ],
        "shown": list(contents.shown),
        "markers": [vars(marker) for marker in contents.markers],
        "routes": [asdict(route) for route in contents.routes],
        "route_title": contents.route_title,
    }


def pack(contents: Contents, most_bytes: int | None = None) -> str:
    """Return base64 text. To fit `most_bytes` it gives up digits, and then samples but no peak."""
    most = most_bytes or math.inf
    for digits in (6, 5, 4):
        if len(text := _packed(contents, digits)) <= most:
            return text
        if len(text) > 3 * most:  # fewer digits would not be enough
            break
    longest = max((len(c.t) for trace in contents.traces for c in trace.curves), default=0)
    stride = 2
    while len(text) > most and stride < longest:
        stride = math.ceil(stride * max(2, 1.5 * len(text) / most))
        text = _packed(contents, 5, stride)
    return text


def _packed(contents: Contents, digits: int, stride: int = 1) -> str:
    head, columns = outline(contents), _Columns()
    for trace, described in zip(contents.traces, head["traces"], strict=True):
        own_digits = max(3, digits - 2) if trace.role == "gap" else digits
        for curve in trace.curves:
            found = {"plant": curve.plant, "tolerance": curve.tolerance}
            y, numbers = curve.y, {"t": columns.add(curve.t, 1.0, 12, finest=-9)}
            if len(y) > stride > 1:
                kept = _peaks(y, stride)
                y, numbers["kept"] = y[kept], columns.add(kept.astype(float), 1.0, 9, finest=0)
            # A logarithmic axis shows a gap's small values too.
            finest = _finest(y, own_digits) - 3 if trace.role == "gap" else None
            numbers["y"] = columns.add(y, _factor(trace), own_digits, finest)
            described["curves"].append(found | numbers)
    if stride > 1:
        head["notice"] = (
            f"To keep this page small, its plots have only the least and the greatest of every "
            f"{stride} samples. The command cosim view shows every sample."
        )
    text = json.dumps(head | {"columns": columns.described}).encode()
    whole = b"".join([len(text).to_bytes(4, "little"), text, *columns.blocks])
    return base64.b64encode(zlib.compress(whole, 1)).decode()


def _peaks(values: Array, stride: int) -> NDArray[np.intp]:
    """The places of both ends, and of each stretch's least, greatest and first missing value."""
    rows = np.pad(values, (0, -len(values) % stride), "edge").reshape(-1, stride)
    missing, starts = np.isnan(rows), stride * np.arange(len(rows))
    least = starts + np.where(missing, np.inf, rows).argmin(axis=1)
    greatest = starts + np.where(missing, -np.inf, rows).argmax(axis=1)
    breaks = (starts + missing.argmax(axis=1))[missing.any(axis=1)]
    return np.unique(np.concatenate([[0, len(values) - 1], least, greatest, breaks]))


@cache
def _units(unit: str) -> list[tuple[str, float]]:
    """The units in which it may be shown and their factors from SI, the smallest unit first."""
    return list(dict.fromkeys(display_unit(unit, 10.0**power) for power in range(-9, 10, 3)))


def _factor(trace: Trace) -> float:
    """The units of a trace differ by powers of ten, so any of them rounds alike."""
    return _units(trace.unit)[-1][1]


class _Columns:
    def __init__(self) -> None:
        self.described: list[list[float]] = []
        self.blocks: list[bytes] = []
        self._known: dict[tuple[bytes, float, int], int] = {}

    def add(self, values: Array, factor: float, digits: int, finest: int | None = None) -> int:
        """Return the column's number. Equal columns share one."""
        key = values.tobytes(), factor, digits
        if key not in self._known:
            self._known[key] = len(self.blocks)
            with np.errstate(all="ignore"):
                shown = values * factor
                finest = _finest(shown, digits) if finest is None else finest
                codes = _codes(shown, digits, finest)
            order, planes = _planes(codes)
            self.described.append([len(values), len(planes), order, digits, finest, factor])
            self.blocks.append(planes.tobytes())
        return self._known[key]


def _finest(values: Array, digits: int) -> int:
    """The power of ten of the last digit kept. Far below a signal's usual size lies only noise."""
    sizes = np.abs(values)
    sizes = sizes[sizes > 0]
    some = np.sort(sizes[:: 1 + len(sizes) // 64])
    # A run that diverges is usually huge, and its start must still be read.
    usual = min(1.0, float(some[len(some) // 4])) if len(some) else 1.0
    return max(math.floor(math.log10(usual)) - digits + 1, -290)


def _codes(values: Array, digits: int, finest: int) -> NDArray[np.int64]:
    """Each value's place among the numbers that have so many digits, and none below `finest`."""
    finite = np.isfinite(values)
    size = np.where(finite, np.abs(values), 0.0)
    exponent = np.maximum(np.floor(np.log10(size)) - digits + 1, finest)
    decade = 9 * 10 ** (digits - 1)
    codes = np.rint(size / 10.0**exponent) + (exponent - finest) * decade
    codes = np.copysign(np.where(finite, codes, _DECADES * decade), values)
    codes[np.isnan(values)] = _DECADES * decade + 1
    return np.asarray(codes, np.int64)


def _planes(codes: NDArray[np.int64]) -> tuple[int, NDArray[np.uint8]]:
    """Return the order of differences that is smallest, and its bytes, the low ones first."""
    best, least = (0, codes), math.inf
    for order in (1, 2, 3):
        codes = np.concatenate([codes[:1], codes[1:] - codes[:-1]])
        if (bits := float(np.log2(1 + np.abs(codes[:: 1 + len(codes) // 256 | 1])).sum())) < least:
            best, least = (order, codes), bits
    order, steps = best
    unsigned = ((steps << 1) ^ (steps >> 63)).astype("<u8")
    width = (int(unsigned.max(initial=0)).bit_length() + 7) // 8
    return order, unsigned.view(np.uint8).reshape(-1, 8).T[:width]
