"""An effect that a model lacks, as `fit --suggest` reports it."""

from collections.abc import Mapping
from dataclasses import dataclass

from cosim.base.shell import command_line


@dataclass(frozen=True)
class Suggestion:
    """Each is measured with those before it in place. Values are SI, fitted all together."""

    effect: str  # such as "dry friction"
    subject: str  # the joint, input or measured signal
    parameters: Mapping[str, float]  # by the names that `--parameter` takes
    lines: str  # TOML to add to the scenario
    gain: float  # the share of the RMS error on held-out windows that it removes
    p_value: float  # corrected for the number of effects tried
    alike: tuple[str, ...] = ()  # what would explain the data about as well
    stated: float = 0.0  # if the scenario has the effect, but with this value

    @property
    def title(self) -> str:
        return f"{self.effect} of {self.subject}"

    def __str__(self) -> str:
        lines = [f"{self.title}: {100 * self.gain:.0f} % less error on held-out windows"]
        if self.stated:
            lines.append(f"  The scenario has {self.stated:.4g}. Replace that value.")
        if self.alike:
            lines.append(f"  The data cannot tell it from {' or '.join(self.alike)}.")
        lines += [f"    {line}" for line in self.lines.splitlines()]
        lines.append(f"  and fit it with --parameter {command_line(*self.parameters)}")
        return "\n".join(lines)
