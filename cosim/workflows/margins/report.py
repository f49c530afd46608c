"""The margins' report.html: one file that works offline."""

from cosim.base.markup import Html, note, section, table, tag
from cosim.base.plotting import style
from cosim.display.report.document import banner, document, resource
from cosim.display.report.loop_figures import Drawn, loop_figure, pole_figure
from cosim.workflows.margins import tables
from cosim.workflows.margins.result import Margins

_BADGES = {
    "stable": ("passed", "✓ Stable"),
    "unstable": ("failed", "✗ Unstable"),
    "unsteady": ("failed", "✗ Never steady"),
}
_READING = (
    "L is the loop's gain, broken at this input with the other loops closed. S = 1/(1+L) and "
    "T = L/(1+L). The step is added to the command, and the plot shows the share that the "
    "controller has cancelled. The shaded disk is the disk margin's."
)


def render_report(found: Margins) -> str:
    state, badge = _BADGES.get(found.status, ("unjudged", "No margins"))
    about = tables.subject(found)
    listed = [
        section(title, table(rows[0], rows[1:])) for title, rows in tables.tables(found).items()
    ]
    with style.house_style():
        plots = [_loop(found, name) for name in found.loops]
        poles = Html(style.svg(pole_figure(found.poles))) if any(found.poles) else Html()
    # The poles' table is the last, and long, so it goes with their plot.
    last = listed.pop() if found.poles else Html()
    return document(
        f"Margins of {found.scenario}",
        banner(state, badge, found.verdict, found.scenario, about, warnings=found.warnings),
        *listed,
        note(_READING) if plots else Html(),
        *plots,
        last,
        tag("figure", poles) if poles else Html(),
        tag("script", resource("tables.js")),
    )


def _loop(found: Margins, name: str) -> Html:
    agreement = found.agreement.get(name)
    drawn = Drawn(
        margins=found.loops[name],
        model=found.model_responses.get(name),
        measured=found.responses[name] if found.method == "measured" else None,
        agrees_to=agreement.frequency if agreement else None,
        step=found.steps.get(name),
        period=found.period,
    )
    return section(f"The loop at {name}", tag("figure", Html(style.svg(loop_figure(drawn)))))
