"""Linear design for a controller that holds its command for one period."""

from collections.abc import Sequence

import numpy as np

from cosim.base.errors import InputError
from cosim.base.signals import Array
from cosim.symbolic.reuse import per_value


def require_positive(**options: float) -> None:
    for name, value in options.items():
        if not value > 0:
            raise InputError(f"{name} must be more than zero, not {value:g}.")


def discretise(a: Array, b: Array, period: float) -> tuple[Array, Array]:
    """Return the matrices that step ẋ = Ax + Bu over one period of held input."""
    # Imported late: SciPy is slow to load, and most paths and laws design nothing.
    from scipy.linalg import expm

    n, m = b.shape
    both = expm(np.vstack([np.hstack([a, b]), np.zeros((m, n + m))]) * period)
    return both[:n, :n], both[:n, n:]


def spectral_radius(a: Array) -> float:
    return float(np.abs(np.linalg.eigvals(a)).max())


@per_value
def lqr(
    a: Array, b: Array, period: float, state_scales: Sequence[float], input_scales: Sequence[float]
) -> Array:
    """Return K of u = −Kx, which minimises the sum over samples of (value / scale)².

    A and B are the continuous model's. A scale of infinity leaves that state out of the cost.
    """
    from scipy.linalg import solve_discrete_are

    a, b = discretise(a, b, period)
    q, r = (np.diag(np.asarray(s, dtype=float) ** -2) for s in (state_scales, input_scales))
    try:
        with np.errstate(invalid="raise", over="raise"):
            cost = solve_discrete_are(a, b, q, r)
        gains: Array = np.linalg.solve(r + b.T @ cost @ b, b.T @ cost @ a)
        if spectral_radius(a - b @ gains) < 1:
            return gains
    except (np.linalg.LinAlgError, ValueError, FloatingPointError):
        pass
    raise InputError(
        "no gains stabilise this model: its inputs cannot reach an unstable mode. "
        "Check the parameters and the options, or raise the controller's rate."
    )


def ramp_feedforward(a: Array, b: Array, index: int) -> tuple[Array, Array]:
    """The feed-forward with which a one-input model tracks a ramp r in the state at `index`.

    Its states, with the input appended, are the first result times r plus the second times ṙ.
    """
    n = len(a)
    system = np.vstack([np.hstack([a, b]), np.eye(n + 1)[index]])
    if not np.linalg.cond(system) < 1e12:
        raise InputError("the model's input cannot hold that motion. Check the parameters.")
    steady = np.linalg.solve(system, np.eye(n + 1)[n])
    return steady, np.linalg.solve(system, np.append(steady[:n], 0.0))
