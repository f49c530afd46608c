"""A study's page, and its card in a notebook."""

from collections.abc import Mapping

from cosim.base.markup import Html, folded, note, section, table, tag
from cosim.base.notebook import card, image
from cosim.base.plotting import style
from cosim.display.report.document import banner, document
from cosim.workflows.study.figures import answer_figure, run_figure
from cosim.workflows.study.record import StudyRecord, shown
from cosim.workflows.study.run_table import run_table

_MOST_SENTENCES, _MOST_ROWS = 12, 300


def plots(result: StudyRecord) -> dict[str, str]:
    """SVG by name."""
    with style.house_style():
        drawn = {"answers": answer_figure(result), "runs": run_figure(result)}
        return {name: style.svg(figure) for name, figure in drawn.items() if figure}


def notebook_card(result: StudyRecord) -> Html:
    terms = note(f"{result.scenario} on {result.plant}. Success: {result.criteria}.")
    return card(
        "STUDY" if result.passed else "INCOMPLETE",
        None if result.passed else False,
        result.study,
        tag("div", *(tag("p", text) for text in result.sentences[:_MOST_SENTENCES]), terms),
        *(image(svg, name) for name, svg in plots(result).items()),
        _runs(result),
        _sensitivities(result),
        warnings=result.warnings,
    )


def render_study(result: StudyRecord, drawn: Mapping[str, str]) -> str:
    figures = {name: tag("figure", Html(svg)) for name, svg in drawn.items()}
    few, listing = len(result.sentences) <= _MOST_SENTENCES, Html()
    if len(result.sentences) > 1:
        listing = tag("ul", *(tag("li", text) for text in result.sentences))
    return document(
        result.study,
        _header(result),
        # Only a few sentences come before the table, which must be in view.
        section("Answers", listing) if few else "",
        section("Runs", run_table(result)),
        section("Answers over the grid", figures.get("answers", ""), "" if few else listing),
        section("Outputs against variables", figures.get("runs", "")),
        _sensitivities(result),
        section("Versions", table((), result.versions.items())),
        folded("The study", tag("pre", result.resolved_study)),
    )


def _header(result: StudyRecord) -> Html:
    state, badge = ("unjudged", "Study") if result.passed else ("failed", "Incomplete")
    found = sum(answer.status == "found" for answer in result.answers)
    title = f"{found} of {len(result.answers)} searches have an answer."
    if len(result.sentences) == 1:
        title = result.sentences[0]
    elif not result.answers:
        title = f"{result.counts.get('success', 0)} of {len(result.rows)} designs succeed."
    terms = note(f"{result.scenario} on {result.plant}. Success: {result.criteria}.")
    return banner(
        state, badge, title, result.study, result.description, terms, warnings=result.warnings
    )


def _runs(result: StudyRecord) -> Html:
    rows = (
        (
            row.plant,
            *(shown(row.values.get(n)) for n in result.units),
            row.outcome,
            row.finding.detail,
        )
        for row in result.rows[:_MOST_ROWS]
    )
    header = ("plant", *map(result.header, result.units), "outcome", "detail")
    count = len(result.rows)
    title = f"All {count} runs"
    if count > _MOST_ROWS:
        title = f"The first {_MOST_ROWS} of {count} runs; to_pandas() has them all"
    return folded(title, table(header, rows))


def _sensitivities(result: StudyRecord) -> Html:
    rows = [
        (
            *(result.header(s.output), result.header(s.variable)),
            *(shown(value, "", 3) for value in (s.slope, s.standard_error, s.scaled, s.r_squared)),
            str(s.points),
        )
        for s in result.sensitivities
    ]
    header = ("Of", "To", "Slope", "Standard error", "Scaled", "R²", "Points")
    about = (
        "Slopes of a least-squares plane over the whole range. A scaled slope is in standard "
        "deviations of both. Where R² is low, read the plots instead."
    )
    return section("Sensitivities", note(about), table(header, rows)) if rows else Html()
