"""Choosing the points and the scale of a plot."""

from collections.abc import Sequence
from statistics import median_low

import numpy as np

from cosim.base.signals import Array

_BINS = 500  # about one per pixel of a panel
_WILD = 4.0  # a curve that would stretch the scale more than this many times is cut off
_FAR = 5.0  # the same for a point, in spans of the others


def drawable(values: Array) -> Array:
    """Return the values with a break wherever a run has blown up."""
    return np.where(np.abs(values) < 1e30, values, np.nan)


def thinned(t: Array, values: Array) -> tuple[Array, Array]:
    """Keep the ends, and the lowest and highest sample of each stretch: no peak is lost."""
    if len(t) <= 2 * _BINS:
        return t, values
    width = -(-len(t) // _BINS)
    bins = np.pad(values, (0, -len(t) % width), mode="edge").reshape(-1, width)
    missing = np.isnan(bins)
    lowest = np.where(missing, np.inf, bins).argmin(axis=1)
    highest = np.where(missing, -np.inf, bins).argmax(axis=1)
    starts = width * np.arange(len(bins))
    kept = np.unique(np.concatenate([[0, len(t) - 1], starts + lowest, starts + highest]))
    return t[kept], values[kept]


def readable_range(curves: Sequence[Array], trusted: int) -> tuple[Array, list[int]]:
    """Return limits for the first `trusted` curves and all that stay near them, and who does not.

    A curve has one column per axis, and the limits are a row of lows and a row of highs.
    """
    boxes = {}
    for index, curve in enumerate(curves):
        finite = curve[np.isfinite(curve).all(axis=1)]
        if len(finite):
            boxes[index] = np.array([finite.min(axis=0), finite.max(axis=0)])
    if not boxes:
        return np.zeros((2, curves[0].shape[1])), []
    anchors = [box for index, box in boxes.items() if index < trusted] or [boxes[min(boxes)]]
    core = _around(anchors)
    spans = {i: float(np.ptp(_around([core, box]), axis=0).max()) for i, box in boxes.items()}
    usual = median_low([span for span in spans.values() if span > 0] or [0.0])
    wild = [index for index, span in spans.items() if span > _WILD * usual]
    return _around([box for index, box in boxes.items() if index not in wild]), wild


def usual_range(trusted: Array, others: Array, kept: Sequence[float] = ()) -> tuple[float, float]:
    """Limits for scattered values, which leave out those that would flatten the rest.

    They hold all of `kept`, the `trusted` values but for any far beyond a gap, and the `others`
    that lie near those.
    """
    values = np.sort(trusted if len(trusted) else others)
    most = len(values) // 2 + 1
    start = int((values[most - 1 :] - values[: len(values) - most + 1]).argmin())
    low, high = min([values[start], *kept]), max([values[start + most - 1], *kept])

    def reach() -> float:
        # Twice a value is never wild, and nothing is flattened where all else is zero.
        return float(_FAR * max(high - low, max(abs(low), abs(high)) / _FAR)) or np.inf

    for value in values[np.abs(values - (low + high) / 2).argsort()]:
        if low - 3 * reach() <= value <= high + 3 * reach():
            low, high = min(low, value), max(high, value)
    near = others[(low - reach() <= others) & (others <= high + reach())]
    return float(near.min(initial=low)), float(near.max(initial=high))


def _around(boxes: Sequence[Array]) -> Array:
    corners = np.vstack(boxes)
    return np.array([corners.min(axis=0), corners.max(axis=0)])
