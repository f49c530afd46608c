"""Judges a fit by its predictions of held-out data: against tolerances, or else the noise."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cosim.analysis.gaps import POSITION, position_axes
from cosim.base.signals import Array
from cosim.base.summaries import some
from cosim.base.units import show
from cosim.results.check import Check
from cosim.workflows.fit.evidence import Evidence
from cosim.workflows.fit.misfit import Misfit
from cosim.workflows.fit.result import Fit


class Finding(NamedTuple):
    check: Check
    phrase: str  # what the model does, such as "misses hinge by 0.3° RMS, where ..."
    is_decided: bool = True


def findings(found: Fit, evidence: Evidence, misfits: Mapping[str, Misfit]) -> list[Finding]:
    """`[tolerance.fit]` comes before the model's own tolerances, and those before the noise."""
    scenario = evidence.scenario
    stated = [_rms(found.model, evidence, *each) for each in scenario.fit_tolerances.items()] or [
        _largest(found.model, evidence, misfits, name, limit)
        for name, limit in scenario.tolerances.get(found.model, {}).items()
        if _errors(evidence, name).size
    ]
    if any(each.is_decided for each in stated):
        return stated
    return [*stated, *(_noise(found, evidence, n, misfits[n]) for n in misfits), *_lacks(found)]


def verdict(found: Fit, judged: list[Finding]) -> str:
    """One sentence: the first thing that failed, or else what held and what was not judged."""
    if not found.converged:
        return "The search did not converge."
    failed = [each.phrase for each in judged if each.is_decided and not each.check.passed]
    held = [each.phrase for each in judged if each.is_decided and each.check.passed]
    told = failed or held
    parts = [f"the fitted model {phrase}" for phrase in told[:1]]
    if lacking := [each.phrase for each in _lacks(found) if each.phrase in failed[1:]]:
        parts.append(f"it {lacking[0]}")
    if (more := len(told) - len(parts)) > 0:
        ending = ("fail" if failed else "hold") + "s" * (more == 1)
        parts.append(f"{more} more check{'s' * (more > 1)} {ending}")
    if unknown := [name for name, p in found.parameters.items() if not p.determined]:
        # A good prediction must not lead a sentence that fails.
        parts = [*(parts if failed else ()), f"the data does not determine {some(unknown, 3)}"]
    parts += [each.phrase for each in judged if not each.is_decided][:1]
    sentence = "; ".join(parts) or "the held-out data has nothing to judge the model by"
    return f"{sentence[0].upper()}{sentence[1:]}."


def _rms(model: str, evidence: Evidence, name: str, limit: float) -> Finding:
    key, errors = f"tolerance.fit.{name}", _errors(evidence, name)
    if not errors.size:
        phrase = f"the held-out data has no {name}, so {key} was not judged"
        return Finding(Check(key, model, "", "", True, True), phrase, False)
    size = math.sqrt(np.mean(errors**2))
    return _limited(key, model, name, _unit(evidence, name), size, limit, " RMS")


def _largest(
    model: str, evidence: Evidence, misfits: Mapping[str, Misfit], name: str, limit: float
) -> Finding:
    """This tolerance was set for `compare`, and may be finer than the data can show."""
    key, size = f"tolerance.{model}.{name}", float(_errors(evidence, name).max())
    finding = _limited(key, model, name, _unit(evidence, name), size, limit, "")
    if finding.check.passed or any(misfits[part].missed for part in _parts(evidence, name)):
        return finding
    blur = "the engine's step" if evidence.of_engine else "the log's noise"
    return Finding(finding.check, f"the limit {key} is finer than {blur}, so was not judged", False)


def _limited(
    key: str, model: str, name: str, unit: str, size: float, limit: float, measure: str
) -> Finding:
    digits = next((d for d in range(3, 9) if show(size, unit, d) != show(limit, unit, d)), 3)
    gap, bound = show(size, unit, digits) + measure, show(limit, unit, digits)
    how = gap if measure else f"up to {gap}"
    phrase = f"predicts {name} to {gap}" if size <= limit else _misses(name, size, how)
    check = Check(key, model, f"at most {bound}{measure}", gap, size <= limit, True)
    return Finding(check, f"{phrase}, where {bound} is allowed")


def _noise(found: Fit, evidence: Evidence, name: str, misfit: Misfit) -> Finding:
    if math.isinf(misfit.allowed) and not misfit.missed:
        phrase = f"the windows have too few samples of {name} to show its noise"
        return Finding(Check(f"noise.{name}", found.model, "", "", True), phrase, False)
    unit = _unit(evidence, name)
    gap, level = f"{show(misfit.error, unit)} RMS", show(misfit.noise, unit)
    allowed = show(misfit.allowed, unit)
    told = f"{show(found.gaps[name].after, unit)} RMS"
    if told != gap or not misfit.is_held_out:
        gap += " from the best starts" if misfit.is_held_out else " on the fitted windows"
    if told != gap and (misfit.missed or not found.gaps[name].after <= misfit.allowed):
        told += f", and {'by' if misfit.missed else 'to'} {gap.replace(' RMS', '')}"
    if evidence.of_engine:
        beside = f"where the engine's step accounts for {allowed} at most"
    elif misfit.missed:
        beside = f"where the log's noise is {level}"
    elif misfit.error < 4 * misfit.noise:
        beside = "which the log's noise can explain"
    else:
        beside = "as finely as a fit resolves its motion"
    phrase = _misses(name, misfit.error, told) if misfit.missed else f"predicts {name} to {told}"
    check = Check(f"noise.{name}", found.model, f"at most {allowed} RMS", gap, not misfit.missed)
    return Finding(check, f"{phrase}, {beside}")


def _lacks(found: Fit) -> list[Finding]:
    """An effect that improves held-out predictions is a miss, however small beside the noise."""
    return [
        Finding(
            Check("suggest", found.model, "nothing missing", each.title, False),
            f"lacks {each.title}, which removes {100 * each.gain:.0f} % of its error",
        )
        for each in (found.suggestions or ())[:1]
    ]


def _misses(name: str, size: float, how: str) -> str:
    return f"misses {name} by {how}" if math.isfinite(size) else f"diverges in {name}"


def _parts(evidence: Evidence, name: str) -> list[str]:
    """The signals that make up this one; none unless all were measured."""
    names = [signal.name for signal in evidence.signals]
    parts = (name == POSITION and position_axes(evidence.scenario.robot)) or [name]
    return parts if set(parts) <= set(names) else []


def _unit(evidence: Evidence, name: str) -> str:
    return next(s.unit for s in evidence.signals if s.name in _parts(evidence, name))


def _errors(evidence: Evidence, name: str) -> Array:
    """The size of each held-out error."""
    parts = _parts(evidence, name)
    if not (columns := [i for i, signal in enumerate(evidence.signals) if signal.name in parts]):
        return np.empty(0)
    rows = [
        trace.errors[~np.isnan(trace.measured[:, columns]).any(axis=1)][:, columns]
        for trace in evidence.after.traces
    ]
    sizes = np.linalg.norm(np.vstack(rows), axis=1)
    return np.where(np.isnan(sizes), np.inf, sizes)
