"""The yield (fraction of successes) of a Monte Carlo study, and its sensitivities."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import betaincinv

from cosim.workflows.study.plan import Design
from cosim.workflows.study.record import Row, Sensitivity, Yield


def yield_of(point: Design, rows: Sequence[Row]) -> Yield:
    """The yield with its 95 % interval, which a crashed run widens: it could go either way."""
    count, least = len(rows), sum(row.succeeded for row in rows)
    most = least + sum(row.outcome == "error" for row in rows)
    low = betaincinv(least, count - least + 1, 0.025) if least else 0.0
    high = betaincinv(most + 1, count - most, 0.975) if most < count else 1.0
    return Yield(point, least, count, float(low), float(high))


def sensitivities(
    rows: Sequence[Row], variables: Sequence[str], outputs: Sequence[str]
) -> Iterator[Sensitivity]:
    """Each output's slopes by linear regression on the variables, where the rows determine them."""
    for output in outputs:
        known = [row for row in rows if output in row.values]
        varied = [name for name in variables if len({float(row[name]) for row in known}) > 1]
        if not varied:
            continue
        x = np.array([[row[name] for name in varied] for row in known], float)
        y = np.array([row[output] for row in known], float)
        spread, size = x.std(axis=0), y.std()
        if not 1e-12 * np.abs(y).max() < size < np.inf:
            continue
        x, y = (x - x.mean(axis=0)) / spread, (y - y.mean()) / size
        scaled, _, rank, _ = np.linalg.lstsq(x, y, rcond=1e-9)
        if rank < len(varied):
            continue
        left, spare = float(np.sum((y - x @ scaled) ** 2)), len(y) - len(varied) - 1
        errors = np.sqrt(np.diag(np.linalg.pinv(x.T @ x)) * left / max(spare, 1)) * size / spread
        for i, name in enumerate(varied):
            slope = float(scaled[i] * size / spread[i])
            error, fit = (float(errors[i]), 1 - left / len(y)) if spare else (None, None)
            yield Sensitivity(output, name, slope, error, float(scaled[i]), fit, len(y))
