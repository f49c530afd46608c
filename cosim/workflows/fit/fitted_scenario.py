"""The scenario with a fit's values in it, as the text of a file that runs from any folder."""

from collections.abc import Mapping

from cosim.base.spec import to_document, toml_text
from cosim.scenario.scenario import BuiltScenario


def fitted_scenario(scenario: BuiltScenario, overrides: Mapping[str, float]) -> str | None:
    """`overrides` are `Fit.overrides`. None if the scenario holds objects that no file can."""
    return toml_text(to_document(scenario.spec.changed(overrides)).data)
