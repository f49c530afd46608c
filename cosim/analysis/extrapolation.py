"""Warnings for a spring or a damper that went beyond its table."""

from collections.abc import Iterator, Mapping, Sequence

from cosim.base.recording import Recording
from cosim.base.units import show
from cosim.mechanism.elements.springs import Cable, Spring
from cosim.mechanism.ties import Tie
from cosim.robot.interface import Robot

_MARGIN = 0.01  # of the table's range: the engine may overshoot a start at its very end


def extrapolated(
    robot: Robot, runs: Mapping[str, Recording], ties: Sequence[Tie] = ()
) -> Iterator[str]:
    """One for each table, from the first run that left it."""
    own = (e for e in robot.mechanism.acting if isinstance(e, Spring))
    for spring in (*own, *(tie.law for tie in ties)):
        for key, rows, unit in (
            ("stiffness_table", spring.stiffness_table, "m"),
            ("damping_table", spring.damping_table, "m/s"),
        ):
            for plant, run in runs.items():
                if not rows or f"{spring.label}_length" not in run:
                    continue
                stretch = run[f"{spring.label}_length"] - spring.length
                used = stretch if unit == "m" else run[f"{spring.label}_stretch_rate"]
                used = used[stretch > 0] if isinstance(spring, Cable) else used
                low, high = rows[0][0], rows[-1][0]
                beyond = abs(used - (low + high) / 2) - (high - low) / 2
                if beyond.max(initial=0.0) > _MARGIN * (high - low):
                    yield (
                        f"On {plant}, {spring.label!r} reached {show(used[beyond.argmax()], unit)}"
                        f", but its {key} runs from {show(low, unit)} to {show(high, unit)}. "
                        "The force there is extrapolated. Add rows."
                    )
                    break
