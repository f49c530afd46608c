"""Whether a run's samples show the peak force of a compliant link."""

from collections.abc import Sequence

import numpy as np

from cosim.base.recording import Recording
from cosim.base.signals import Array
from cosim.base.units import show

_MISSED = 0.01  # of a peak: samples that fall further short do not show it


def is_struck(run: Recording, link: str) -> bool:
    """Whether the link met an impact, or its force is too abrupt at its highest sample."""
    if (signal := f"{link}_normal_force") not in run:
        return False
    blows = (event for event in run.events if event.kind == "impact")
    return _is_abrupt(run[signal]) or any(event.subject == link for event in blows)


def missed_peaks(run: Recording, dense: Recording, links: Sequence[str]) -> list[str]:
    """A warning for the link whose peak is missed by most. `dense` is the run at its finest."""
    signals = [f"{link}_normal_force" for link in links]
    for signal in signals:
        if _is_abrupt(dense[signal]) or not dense[signal].any():
            return [
                f"the peak of {signal} on {run.plant} is too brief to be found, and may be far "
                f"above {show(dense[signal].max(), 'N')}. Shorten the run or engine.step, and "
                "raise record.rate."
            ]
    signal = min(signals, key=lambda each: run[each].max() / dense[each].max())
    seen, peak = run[signal].max(), dense[signal].max()
    if seen >= (1 - _MISSED) * peak:
        return []
    return [
        f"{signal} on {run.plant} peaks at {show(peak, 'N', 4)} between samples, at "
        f"{dense.t[dense[signal].argmax()]:.5g} s. {signal}_max has that, but the recording "
        f"reaches only {show(seen, 'N')}. Raise record.rate to see the peak, and the loads with it."
    ]


def _is_abrupt(force: Array) -> bool:
    """A smooth peak tops its highest sample by at most an eighth of their second difference."""
    at = int(force.argmax())
    before, peak, after = np.pad(force, 1, "edge")[at : at + 3]
    return bool(2 * peak - before - after > 8 * _MISSED * peak)
