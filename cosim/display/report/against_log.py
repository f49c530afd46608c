"""The report's section on the plants' gaps from a measured log."""

from dataclasses import replace

from cosim.base.markup import Html, folded, note, section, tag
from cosim.base.plotting import style
from cosim.results import figures, tables
from cosim.results.result import Result


def log_section(result: Result) -> Html:
    if (log := result.log) is None:
        return Html()
    against, telling = replace(result, gaps=log.gaps), log.telling_gaps
    compared = dict.fromkeys(name for gaps in log.gaps.values() for name in gaps)
    with style.house_style():
        figure = figures.gap_figure(against, telling)
        plot = Html() if figure is None else tag("figure", Html(style.svg(figure)))
    return section(
        "Largest gaps from the log",
        note(f"{log.source}. {log.drive}"),
        tables.gaps(against, telling),
        folded(
            "The other signals", tables.gaps(against, [n for n in compared if n not in telling])
        ),
        plot,
    )
