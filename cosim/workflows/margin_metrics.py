"""The margins of a run's loop, as its metrics. They cost more runs, so they wait to be asked."""

from collections.abc import Iterable
from dataclasses import replace

from cosim.analysis.metrics import MARGIN_UNITS
from cosim.base.recording import Recording
from cosim.scenario.scenario import BuiltScenario
from cosim.simulation.loop import Progress
from cosim.workflows.margins.analysis import margins_in


def with_margins(
    scenario: BuiltScenario, run: Recording, wanted: Iterable[str], progress: Progress | None = None
) -> tuple[Recording, list[str]]:
    """The run with the margins among `wanted`, found on its own plant, and warnings about them."""
    known = {
        f"{s.name}_{key}": (s.name, key) for s in scenario.robot.inputs for key in MARGIN_UNITS
    }
    asked = {metric: known[metric] for metric in wanted if metric in known}
    if not asked:
        return run, []
    if scenario.setup.name or scenario.controller is None:
        alone = "margins take one robot. Give this one a scenario of its own."
        no_loop = "there is no loop. Give the scenario a [controller]."
        reasons = dict.fromkeys(asked, alone if scenario.setup.name else no_loop)
        return replace(run, unmeasured={**run.unmeasured, **reasons}), []
    found = margins_in(scenario, run.plant, progress=progress)
    metrics, reasons = dict(run.metrics), dict(run.unmeasured)
    for metric, (name, key) in asked.items():
        if not found.stable:
            reasons[metric] = found.verdict.removeprefix("No margins: ")
        elif name not in found.loops:
            reasons[metric] = f"the loop is open at {name}."
        elif (value := getattr(found.loops[name], key)) is None:
            reasons[metric] = (
                f"the response at {name} shows no {key.replace('_', ' ')}: it has none, or that "
                "lies outside the frequencies examined. See `cosim margins`."
            )
        else:
            metrics[metric] = float(value)
    own = (warning for warning in found.warnings if warning not in scenario.warnings)
    warnings = [f"margins on {run.plant}: {warning}" for warning in own]
    return replace(run, metrics=metrics, unmeasured=reasons), warnings
