"""Boundary searches and optimisation. Their runs never depend on timing or the core count."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from cosim.base.signals import Array
from cosim.workflows.study.plan import Design, Goal
from cosim.workflows.study.record import Answer, Row, shown
from cosim.workflows.study.variables import Variable, tidy

# Runs these designs side by side on a plant.
Evaluate: TypeAlias = Callable[[Sequence[Design], str], list[Row]]
_FAILURE_COST = 1e100  # above any objective, so that every success outranks every failure


def boundary_runs(variable: Variable, probes: int) -> int:
    """How many runs a bracketed search takes."""
    spacing = (variable.values[1] - variable.values[0]) / (variable.scan - 1)
    rounds = math.ceil(math.log(spacing / variable.tolerance, probes + 1))
    return variable.scan + probes * max(rounds, 0)


def boundary(
    evaluate: Evaluate, point: Design, plant: str, variable: Variable, probes: int
) -> Answer:
    """Find where success ends along one variable: scan its range, then narrow the bracket."""
    name, side = variable.name, 1 if variable.kind == "highest" else -1
    near, far = variable.values[::side]

    def at(row: Row) -> str:
        return shown(row[name], variable.unit, digits)

    digits = max(4, 2 + math.ceil(math.log10(max(abs(near), abs(far)) / variable.tolerance)))
    rows: list[Row] = []
    values = np.linspace(near, far, variable.scan)
    while True:
        rows += evaluate([{**point, name: tidy(value)} for value in values], plant)
        rows.sort(key=lambda row: side * row[name])
        last = max((index for index, row in enumerate(rows) if row.succeeded), default=-1)
        for lost in (row for row in rows[last + 1 :] if row.outcome == "error"):
            sentence = f"undecided: at {name} = {at(lost)}, {lost.finding.detail}"
            return Answer(point, "undecided", sentence)
        if last < 0:
            sentence = (
                f"not bracketed: none of {len(rows)} values of {name} from {at(rows[0])} to "
                f"{at(rows[-1])} succeeds ({rows[0].finding.detail}). Widen the range or raise scan"
            )
            return Answer(point, "not bracketed", sentence)
        best = rows[last]
        if best is rows[-1]:
            sentence = f"not bracketed: {name} = {at(best)}, the end of the range, still succeeds"
            return Answer(point, "not bracketed", sentence, best)
        failing = rows[last + 1]
        if abs(failing[name] - best[name]) <= variable.tolerance * (1 + 1e-9):
            break
        values = np.linspace(best[name], failing[name], probes + 2)[1:-1]
    how = "fails" if failing.outcome == "failure" else "is impossible"
    sentence = (
        f"the {variable.kind} {name} that succeeds is {at(best)}; "
        f"{at(failing)} {how} ({failing.finding.detail})"
    )
    if holes := [row for row in rows[:last] if row.outcome in ("failure", "impossible")]:
        sentence += f"; it also fails at {at(holes[-1])}"
    return Answer(point, "found", sentence, best, failing)


def optimum(
    evaluate: Evaluate,
    point: Design,
    plant: str,
    free: Sequence[Variable],
    goal: Goal,
    seed: int,
    worded: Callable[[Row], str],
) -> Answer:
    """Optimise the goal by differential evolution, then confirm the best designs on `plant`."""
    # Imported late: it is slow to load.
    from scipy.optimize import differential_evolution

    names = [variable.name for variable in free]
    tried: dict[tuple[float, ...], Row] = {}

    def design(values: Sequence[float]) -> Design:
        return {**point, **dict(zip(names, values, strict=True))}

    def usable(row: Row) -> bool:
        return row.succeeded and "objective" in row.values

    def cost(row: Row) -> float:
        return (
            goal.sign * row["objective"]
            if usable(row)
            else _FAILURE_COST * (1 + row.finding.shortfall)
        )

    def costs(population: Array) -> list[float]:
        members = [tuple(map(tidy, member)) for member in population.T]
        new = [member for member in dict.fromkeys(members) if member not in tried]
        tried.update(
            zip(new, evaluate([design(member) for member in new], goal.plant), strict=True)
        )
        return [cost(tried[member]) for member in members]

    each = max(1, min(5, goal.runs // (2 * len(free))))
    differential_evolution(
        costs,
        [variable.values for variable in free],
        popsize=each,
        maxiter=max(0, goal.runs // max(5, each * len(free)) - 1),
        recombination=0.9,
        tol=0,
        seed=np.random.default_rng(seed),
        polish=False,
        updating="deferred",
        vectorized=True,
    )
    ranked = sorted((m for m in tried if usable(tried[m])), key=lambda m: cost(tried[m]))
    if not ranked:
        sentence = f"none of {len(tried)} designs succeeds on {goal.plant} with a finite objective"
        return Answer(point, "none succeeds", sentence)
    # An optimum lies at the edge of success, where another plant may well disagree.
    doubling = (2**n for n in range(len(ranked).bit_length()))
    for rank in sorted({0, *(min(n, len(ranked) - 1) for n in doubling)}):
        row = tried[ranked[rank]]
        if goal.plant != plant:
            (row,) = evaluate([design(ranked[rank])], plant)
        if usable(row):
            where = ", ".join(f"{v.name} = {shown(row[v.name], v.unit)}" for v in free)
            sentence = (
                f"the {'least' if goal.sign > 0 else 'greatest'} {goal.formula.text} found in "
                f"{len(tried)} runs on {goal.plant} is {worded(row)}, at {where}"
            )
            sentence += f"; confirmed on {plant}" * (goal.plant != plant)
            sentence += f", which turned down better ones (this ranked {rank + 1})" * (rank > 0)
            return Answer(point, "found", sentence, row)
    sentence = f"not confirmed: what succeeds on {goal.plant} does not on {plant}"
    return Answer(point, "not confirmed", f"{sentence} ({row.finding.detail})")
