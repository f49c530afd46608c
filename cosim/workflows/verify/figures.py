"""A benchmark's computed value, compared with its known answer."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cosim.analysis.convergence import extrapolate
from cosim.base.signals import Array
from cosim.base.summaries import brief, some

FORMAT = 1
ENGINE_BAR = 1e-3  # of the reference's size


@dataclass(frozen=True, kw_only=True)
class Figure:
    """One computed quantity beside its reference. It passes if `error` is at most `bar`.

    `error` is the largest among the components: in `unit` or, if `relative`, as a fraction.
    """

    plant: str
    quantity: str
    unit: str
    reference: tuple[float, ...]
    result: tuple[float, ...]
    error: float
    bar: float
    relative: bool = False
    order: float | None = None  # of the engine's convergence
    note: str = ""

    @property
    def passed(self) -> bool:
        return self.error <= self.bar


@dataclass(frozen=True)
class Verification:
    """How closely `exact` and the engine reproduce problems with known answers."""

    figures: dict[str, tuple[Figure, ...]]  # each problem's figures, by its name

    @property
    def passed(self) -> bool:
        """Whether every figure meets its bar."""
        return all(figure.passed for figures in self.figures.values() for figure in figures)

    def __repr__(self) -> str:
        failed = [n for n, figures in self.figures.items() if not all(f.passed for f in figures)]
        title = (
            f"Verification: {len(self.figures) - len(failed)} of {len(self.figures)} problems pass"
        )
        return brief(title, [f"failed: {some(failed)}" if failed else ""])

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        problems = {
            name: [vars(figure) | {"passed": figure.passed} for figure in figures]
            for name, figures in self.figures.items()
        }
        return {"format": FORMAT, "passed": self.passed, "problems": problems}


def exact_figure(
    quantity: str, unit: str, reference: ArrayLike, result: ArrayLike, bar: float
) -> Figure:
    known, found = _components(reference), _components(result)
    return Figure(
        plant="exact",
        quantity=quantity,
        unit=unit,
        reference=tuple(known.tolist()),
        result=tuple(found.tolist()),
        error=float(np.abs(found - known).max()),
        bar=bar,
    )


def engine_figure(
    quantity: str,
    unit: str,
    reference: ArrayLike,
    results: ArrayLike,
    size: float | None = None,
    bar: float = ENGINE_BAR,
) -> Figure:
    """Compare the engine's results at steps h, h/2 and h/4, extrapolated to a step of zero.

    If they do not converge, the worst of them is compared.

    A reference of zero needs a `size`.
    """
    known, found = _components(reference), [_components(each) for each in np.asarray(results)]
    limit = extrapolate(*found)
    worst = found[int(np.abs(np.subtract(found, known)).max(axis=1).argmax())]
    value = limit.value if limit.converged else worst
    return Figure(
        plant="engine",
        quantity=quantity,
        unit=unit,
        reference=tuple(known.tolist()),
        result=tuple(value.tolist()),
        error=float(np.abs(value - known).max() / (size or np.linalg.norm(known))),
        bar=bar,
        relative=True,
        order=limit.order if limit.converged else None,
        note=""
        if limit.converged
        else "the steps show no order, so this is the worst of the three",
    )


def _components(value: ArrayLike) -> Array:
    """A complex number becomes its real and imaginary parts."""
    values = np.atleast_1d(value)
    return np.concatenate([values.real, values.imag]) if np.iscomplexobj(values) else values + 0.0
