"""What a verdict says of a run that was steered by hand."""

from cosim.scenario.scenario import BuiltScenario


def with_steering(verdict: str, scenario: BuiltScenario) -> str:
    """First of all, since the scenario's name and description no longer tell what happened."""
    if not (steered := scenario.steered):
        return verdict
    text = f"Steered by hand: {verdict[0].lower()}{verdict[1:]}"
    if steered.is_judged:
        return text
    # The scenario may well expect something, though not of this duration.
    for nothing in ("; nothing is expected", "; no model has a tolerance to meet"):
        text = text.replace(nothing, "")
    return (
        f"{text.removesuffix('.')}; expectations and tolerances are for a run of "
        f"{steered.original_duration:g} s, so none was judged."
    )
