"""A fit's report.html: one file that works offline."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cosim.base.markup import Html, folded, join, note, section, table, tag
from cosim.base.plotting import style
from cosim.base.summaries import some
from cosim.display.replay.element import replay
from cosim.display.report.document import BADGES, banner, document, resource
from cosim.display.report.fit_figures import Predicted, Stretch, error_figure, prediction_figure
from cosim.display.workbench.contents import contents
from cosim.display.workbench.page import assets, board
from cosim.workflows.fit import tables
from cosim.workflows.fit.evidence import Evidence
from cosim.workflows.fit.replay import replayed
from cosim.workflows.fit.result import Fit
from cosim.workflows.fit.suggestion import Suggestion

_MOST_SIGNALS = 6
_MOST_BYTES = 2_000_000  # of the plots beside the replay


def render_report(found: Fit, evidence: Evidence, scenario: str | None) -> str:
    state, badge = BADGES[found.status]
    about = tables.subject(found)
    return document(
        f"Fit of {found.scenario}",
        banner(state, badge, found.verdict, found.scenario, about, warnings=tables.warnings(found)),
        tag(
            "div",
            section(tables.gap_title(found), _table(tables.gap_rows(found))),
            section("Checks", _checks(found)),
            class_="columns",
        ),
        _suggestions(found.suggestions),
        section("Parameters", _table(tables.parameter_rows(found)), _correlations(found)),
        _plots(found, evidence),
        _replay(found, evidence),
        section("Reading the logs", *_notes(found)),
        folded("The fitted scenario", tag("pre", scenario) if scenario else ""),
        tag("script", resource("tables.js")),
    )


def _table(rows: tables.Rows) -> Html:
    return table(rows[0], ((tag("code", row[0]), *row[1:]) for row in rows[1:]))


def _checks(found: Fit) -> Html:
    marks = {
        True: tag("span", "✓ pass", class_="pass"),
        False: tag("span", "✗ fail", class_="fail"),
    }
    checks = sorted(found.checks, key=lambda check: check.passed)
    rows = [(marks[c.passed], tag("code", c.key), c.wanted, c.found) for c in checks]
    unjudged = [("not judged", tag("code", key), "", "") for key in found.unjudged]
    return table(("", "Check", "Wanted", "Found"), [*rows, *unjudged])


def _suggestions(suggestions: Sequence[Suggestion] | None) -> Html:
    if suggestions is None:
        return Html()
    parts = []
    for each in suggestions:
        title, *lines = str(each).splitlines()
        parts += [tag("h3", title), tag("pre", "\n".join(lines))]
    nothing = tag("p", "None of the effects tried improves the predictions.")
    return section("What the model lacks", *(parts or [nothing]))


def _correlations(found: Fit) -> Html:
    names = [name for name, p in found.parameters.items() if p.determined]
    if len(names) < 2:
        return Html()

    def cell(value: float) -> Html:
        if not math.isfinite(value):
            return tag("td", "–")
        tint = f"{'#0072b2' if value > 0 else '#e69f00'}{round(150 * value**2):02x}"
        return tag("td", f"{value:.2f}".replace("-", "−"), style=f"background:{tint}")

    head = tag("tr", tag("th"), *(tag("th", str(number)) for number in range(1, len(names))))
    rows = (
        tag(
            "tr",
            tag("th", f"{place + 1} ", tag("code", name)),
            *(cell(found.correlations[name][other]) for other in names[:place]),
        )
        for place, name in enumerate(names)
    )
    return join(
        [
            tag("h3", "Correlations"),
            note("Near 1 or −1, the data fixes a combination of two far better than either."),
            tag("div", tag("table", head, *rows, class_="correlations"), class_="table"),
        ]
    )


def _plots(found: Fit, evidence: Evidence) -> Html:
    names = tables.telling(found)
    if not (signals := [_predicted(found, evidence, name) for name in names[:_MOST_SIGNALS]]):
        return Html()
    with style.house_style():
        predictions, errors = (
            tag("figure", Html(style.svg(draw(signals))))
            for draw in (prediction_figure, error_figure)
        )
    about = (
        "Each window is predicted from its start and the inputs. The worst is among those drawn."
    )
    if rest := names[_MOST_SIGNALS:]:
        about += f" Not drawn: {some(rest)}."
    sources = list(dict.fromkeys(trace.source for trace in evidence.after.traces))
    key = ", ".join(f"log {number} is {source}" for number, source in enumerate(sources, 1))
    hint = (
        "Over all held-out windows. Errors that grow with the horizon, or gather at the "
        "motion's frequencies, are the model's."
    )
    return join(
        [
            section(
                "Measured and predicted",
                note(about),
                predictions,
                folded("The logs", note(key)) if len(sources) > 1 else "",
            ),
            section("Errors by horizon and frequency", note(hint), errors),
        ]
    )


def _predicted(found: Fit, evidence: Evidence, name: str) -> Predicted:
    index = [signal.name for signal in evidence.signals].index(name)
    sources = list(dict.fromkeys(trace.source for trace in evidence.after.traces))
    forecasts = {
        "before": evidence.before,
        "after": evidence.after,
        "holding the velocities": evidence.holding,
    }
    stretches = []
    for place, trace in enumerate(evidence.after.traces):
        if not (rows := ~np.isnan(trace.measured[:, index])).any():
            continue
        log = f"\nlog {sources.index(trace.source) + 1}" * (len(sources) > 1)
        predicted = {k: f.traces[place].predicted[rows, index] for k, f in forecasts.items()}
        label, horizon = f"{round(trace.t[0], 2):.5g} s{log}", trace.t[rows] - trace.began
        stretches.append(Stretch(label, horizon, trace.measured[rows, index], predicted))
    return Predicted(name, found.gaps[name].unit, stretches, found.gaps[name].noise)


def _replay(found: Fit, evidence: Evidence) -> Html:
    if (result := replayed(found.model, evidence)) is None:
        return section("Replay", note("The fitted model diverges in every held-out window."))
    ghost = (
        "The ghost is the measured motion, with the model's for what was not measured."
        if len(result.runs) > 1
        else "The data has no pose, so there is no ghost."
    )
    about = "The fitted model over the first held-out windows. It and its trail jump between them."
    # The ghost is partly the model's motion, so its curves would pass for measurements.
    fitted = replace(result, runs={found.model: result.runs[found.model]})
    plots = board(contents(fitted), replay(result), _MOST_BYTES)
    return section("Replay", note(f"{about} {ghost}"), assets(), plots)


def _notes(found: Fit) -> Iterator[Html]:
    for source, notes in found.notes.items():
        yield tag("p", tag("code", source), *(join([tag("span", " "), text]) for text in notes))
