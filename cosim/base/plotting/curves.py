"""Choosing the points and the scale of a plot."""

from collections.abc import Sequence
from statistics import median_low

import numpy as np

from cosim.base.signals import Array

_BINS = 500  # about one per pixel of a panel
_WILD = 4.0  # a curve that would stretch the scale more than this many times is cut off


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


def _around(boxes: Sequence[Array]) -> Array:
    corners = np.vstack(boxes)
    return np.array([corners.min(axis=0), corners.max(axis=0)])
