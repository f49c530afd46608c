"""The last step of a fit: judge it, and write its folder."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cosim.base.summaries import some
from cosim.workflows.fit.evidence import Evidence
from cosim.workflows.fit.folder import save
from cosim.workflows.fit.misfit import Misfit, misfits, samples
from cosim.workflows.fit.result import Estimate, Fit, Improvement
from cosim.workflows.fit.verdict import findings, verdict

# A value can absorb more of a missing effect than it leaves as error: damping takes on most of a
# dry friction. Up to this many times as much is allowed for.
_ABSORBED = 4.0
_WORSE = 1.1


def conclude(
    found: Fit, evidence: Evidence, out: Path | None = None, scenario_text: str | None = None
) -> Fit:
    """`found` with its verdict, and with intervals and warnings that allow for a miss.

    `scenario_text` is the fitted scenario, as it should read inside the folder `out`.
    """
    # A model that diverges overflows, and is then judged by its infinite error.
    with np.errstate(all="ignore"):
        found = _judged(found, evidence)
        if out is None:
            return found
        # Imported late: matplotlib and the 3D viewer are slow to load.
        from cosim.workflows.fit.report import render_report

        report = render_report(found, evidence, scenario_text)
    return save(found, out, report, scenario_text)


def _judged(found: Fit, evidence: Evidence) -> Fit:
    errors = misfits(evidence)
    missed = [name for name, misfit in errors.items() if misfit.missed]
    gaps, judged = _gaps(found, evidence, errors), findings(found, evidence, errors)
    # What --suggest finds may be too small to tell from noise in any one signal.
    doubted = missed or (list(errors) if found.suggestions else [])
    return replace(
        found,
        parameters=_widened(found, evidence, doubted) if doubted else found.parameters,
        gaps=gaps,
        warnings=(*_warnings(found, evidence, gaps, missed), *found.warnings),
        verdict=verdict(found, judged),
        checks=tuple(each.check for each in judged if each.is_decided),
        unjudged=tuple(each.check.key for each in judged if not each.is_decided),
        held_out="test logs" if evidence.of_test_logs else "windows",
        correlations=_correlations(found, evidence),
        notes={source: tuple(notes) for source, notes in evidence.notes.items() if notes},
    )


def _gaps(found: Fit, evidence: Evidence, errors: Mapping[str, Misfit]) -> dict[str, Improvement]:
    holding = dict(zip((s.name for s in evidence.signals), evidence.holding.gaps, strict=True))
    return {
        name: replace(
            gap,
            holding=float(holding[name]),
            noise=None if evidence.of_engine else errors[name].noise,
            missed=errors[name].missed,
        )
        for name, gap in found.gaps.items()
        if name in errors
    }


def _widened(found: Fit, evidence: Evidence, missed: Sequence[str]) -> dict[str, Estimate]:
    """Noise averages out over the samples, and a model's error does not."""
    columns = [i for i, signal in enumerate(evidence.signals) if signal.name in missed]
    count = sum(len(each) for i in columns for each in samples(evidence.training, i)[0])
    biases = _ABSORBED * np.sqrt(count * np.nan_to_num(np.diag(evidence.covariance)))
    widened = {}
    for (name, p), bias in zip(found.parameters.items(), biases.tolist(), strict=True):
        least, most = evidence.bounds.get(name, (-math.inf, math.inf))
        low, high = max(min(p.low, p.value - bias), least), min(max(p.high, p.value + bias), most)
        widened[name] = replace(p, low=low, high=high, holds=False) if p.determined else p
    return widened


def _correlations(found: Fit, evidence: Evidence) -> dict[str, dict[str, float]]:
    known = [p.determined for p in found.parameters.values()]
    spread = np.where(known, np.sqrt(np.diag(evidence.covariance)), math.nan)
    rows = np.clip(evidence.covariance / np.outer(spread, spread), -1, 1).tolist()
    return {
        name: dict(zip(found.parameters, row, strict=True))
        for name, row in zip(found.parameters, rows, strict=True)
    }


def _warnings(
    found: Fit, evidence: Evidence, gaps: Mapping[str, Improvement], missed: Sequence[str]
) -> Iterator[str]:
    if (missed or found.suggestions) and any(p.determined for p in found.parameters.values()):
        blur = "the engine's step explains" if evidence.of_engine else "noise"
        what = f"misses {some(missed, 4)} by more than {blur}" if missed else "lacks an effect"
        if found.suggestions is None:
            remedy = "Run again with --suggest to look for what it lacks."
        elif found.suggestions:
            remedy = "Add what is suggested, and fit again."
        else:
            remedy = "Fit more parameters, or check the units and signs of the data."
        yield (
            f"The fitted model still {what}, and its values may be making up for that. "
            f"Their intervals do not hold, and are widened to rough ranges. {remedy}"
        )
    if worse := [name for name in missed if gaps[name].after > _WORSE * gaps[name].before]:
        yield f"The fit predicts {some(worse, 4)} worse than the scenario's own values did."
    if idle := [name for name in missed if gaps[name].after > (gaps[name].holding or math.inf)]:
        yield f"Holding the velocities, with no model, predicts {some(idle, 4)} better."
