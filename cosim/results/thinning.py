"""A result at a recording rate below the rate at which it was sampled and judged."""

from dataclasses import replace

import numpy as np

from cosim.base.signals import Array
from cosim.results.result import Result


def thinned_result(result: Result, stride: int) -> Result:
    """Keep one sample in `stride` of each run and gap. Metrics, events and the verdict stand."""
    if stride == 1:
        return result

    def kept(rows: Array) -> Array:
        """The last sample stays too, since it shows how the run ended."""
        return rows[np.union1d(np.arange(0, len(rows), stride), [len(rows) - 1])]

    runs = {
        plant: replace(
            run,
            data=kept(run.data),
            configuration=kept(run.configuration),
            judged_period=float(run.t[:2][-1]),
        )
        for plant, run in result.runs.items()
    }
    gaps = {
        model: {name: replace(g, t=kept(g.t), values=kept(g.values)) for name, g in found.items()}
        for model, found in result.gaps.items()
    }
    return replace(result, runs=runs, gaps=gaps)
