"""The scenario with a fit's values in it, as the text of a file that runs from any folder."""

from collections.abc import Mapping

from cosim.base.document import join_key, split_key
from cosim.base.parameters import identifier
from cosim.base.spec import to_document, toml_text
from cosim.scenario.scenario import BuiltScenario

_HEADING = """\
# Written by cosim fit. A parameter has the provenance "fitted" while its value is the one under
# [fit.found], which sets nothing.
"""


def fitted_scenario(scenario: BuiltScenario, overrides: Mapping[str, float]) -> str:
    """`overrides` are `Fit.overrides`. Python objects are only named, as in a result's scenario."""
    found = {}
    for key, value in overrides.items():
        match split_key(key):
            case ("parameters", name):
                found[join_key(("fit", "found", name))] = value
            case ("joints" | "actuators", str(part), "backlash" | "lag" as name):
                found[f"fit.found.{identifier(part)}_{name}"] = value
    return _HEADING + toml_text(to_document(scenario.spec.changed({**overrides, **found})).data)
