"""The report's section on the plants' gaps from a measured log."""

from dataclasses import replace

from cosim.base.markup import Html, folded, note, section
from cosim.display.workbench.targets import Links
from cosim.results import tables
from cosim.results.result import Result


def log_section(result: Result) -> Html:
    if (log := result.log) is None:
        return Html()
    against, telling = replace(result, gaps=log.gaps), log.telling_gaps
    compared = dict.fromkeys(name for gaps in log.gaps.values() for name in gaps)
    links, others = Links(result), [name for name in compared if name not in telling]
    return section(
        "Largest gaps from the log",
        note(f"{log.source}. {log.drive}"),
        tables.gaps(against, telling, links),
        folded("The other signals", tables.gaps(against, others, links)),
    )
