"""A result's tables and plots in a notebook."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from cosim.base.errors import InputError, unknown
from cosim.base.markup import Html, folded, join, section, tag
from cosim.base.notebook import image
from cosim.base.plotting import style
from cosim.base.plotting.choice import MOST_BY_DEFAULT, chosen
from cosim.base.plotting.signals import signal_figure
from cosim.results import tables
from cosim.results.figures import gap_figure, path_figure
from cosim.results.outcome import Outcome
from cosim.results.team_figures import map_figure

_FIGURES = ("signals", "path", "gaps", "inputs")
_MOST_CHECKS = 20  # of a team, outside a fold


def plot(result: Outcome, figure: str, signals: Sequence[object]) -> Figure:
    if figure not in _FIGURES:
        raise unknown("figure", str(figure), _FIGURES)
    runs = result.runs.values()
    with style.house_style():
        if figure == "path":
            if signals:
                raise InputError("the figure 'path' always shows x and y. Leave out the signals.")
            drawn = map_figure(result) if result.robots else path_figure(result)
        elif figure == "gaps":
            if not result.gaps:
                raise InputError("this result has one run and no gaps. Use `cosim.compare`.")
            known = dict.fromkeys(name for model in result.gaps.values() for name in model)
            drawn = gap_figure(result, chosen(signals, known) or result.telling_gaps)
        else:
            known = dict.fromkeys(signal.name for run in runs for signal in run.signals[1:])
            role = "input" if figure == "inputs" else "measurement"
            usual = [s.name for run in runs for s in run.signals if s.role == role]
            # A team's own signals, such as `distance`, are no robot's measurements.
            own = [n for n in known if "." not in n and result.robots and figure == "signals"]
            featured = [name for name in result.featured if name in (*own, *usual)]
            usual = featured or list(dict.fromkeys(usual))[:MOST_BY_DEFAULT]
            drawn = signal_figure(result.runs, chosen(signals, known) or usual)
    if drawn is None:
        raise InputError(f"this result has no {figure} to draw. Choose the figure 'signals'.")
    return drawn


def evidence(result: Outcome, findings: Sequence[str]) -> Html:
    """`findings` are the sentences of an explanation and of a replay."""

    def picture(figure: str) -> Html:
        with style.house_style():
            return image(style.svg(plot(result, figure, ())), figure)

    checks = tables.checks(result)
    if result.robots and len(result.checks) > _MOST_CHECKS:
        checks = folded(f"All {len(result.checks)}, failures first", checks)
    return join(
        [
            *(tag("p", sentence) for sentence in findings),
            section("Checks", checks),
            section("Runs", tables.runs(result), folded("Metrics", tables.metrics(result))),
            section("Largest gaps from the engine", tables.gaps(result, result.telling_gaps)),
            section("Signals", picture("signals")),
            section("Gaps", picture("gaps")) if result.gaps else "",
        ]
    )
