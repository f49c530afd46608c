"""The exact plant and the engine, checked on problems with known answers."""

import math
from collections.abc import Callable, Iterator, Sequence

from cosim.base.errors import unknown
from cosim.simulation.loop import Progress
from cosim.workflows.verify import compliance, contact, linkages, machines, rolling
from cosim.workflows.verify.figures import Figure, Verification
from cosim.workflows.verify.trials import UnfinishedError

__all__ = ["Figure", "Verification", "verify"]

_PLANTS = ("exact", "engine")
_PROBLEMS = {
    "disc": (rolling.disc_exact, rolling.disc_engine),
    "top": (linkages.top_exact, linkages.top_engine),
    "pendulum": (linkages.pendulum_exact, linkages.pendulum_engine),
    "four-bar": (linkages.four_bar_exact, linkages.four_bar_engine),
    "bicycle": (rolling.bicycle_exact, rolling.bicycle_engine),
    "squeezer": (machines.squeezer_exact, machines.squeezer_engine),
    "governor": (machines.governor_exact, machines.governor_engine),
    "slider-crank": (machines.slider_crank_exact, machines.slider_crank_engine),
    **contact.PROBLEMS,
    "hertz": (compliance.hertz_exact, compliance.hertz_engine),
}


def verify(
    problems: Sequence[str] | None = None, *, progress: Progress | None = None
) -> Verification:
    """Run `problems` (by default all) on both plants, and judge each result by its tolerance."""
    names = [problems] if isinstance(problems, str) else problems or list(_PROBLEMS)
    for name in names:
        if name not in _PROBLEMS:
            raise unknown("problem", name, _PROBLEMS)
    tell = progress or (lambda task, done: None)
    figures: dict[str, tuple[Figure, ...]] = dict.fromkeys(names, ())
    for name in figures:
        for done, (plant, solve) in enumerate(zip(_PLANTS, _PROBLEMS[name], strict=True)):
            tell(name, done / len(_PLANTS))
            figures[name] += tuple(_attempt(plant, solve))
        tell(name, 1.0)
    return Verification(figures)


def _attempt(plant: str, solve: Callable[[], Iterator[Figure]]) -> Iterator[Figure]:
    try:
        yield from solve()
    except UnfinishedError as error:
        yield Figure(
            plant=plant,
            quantity="no result",
            unit="",
            reference=(),
            result=(),
            error=math.nan,
            bar=math.nan,
            note=str(error),
        )
