"""The robots of a result, each with its own part of every run."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from cosim.base.recording import Recording
from cosim.display.scene.site import ALONE
from cosim.mechanism.description import Mechanism
from cosim.results.result import Result


@dataclass(frozen=True, eq=False)
class Role:
    """One robot. Its `runs` last as long as the team's, so a fallen robot is where it lies."""

    mechanism: Mechanism
    runs: Mapping[str, Recording]  # by plant


def cast_of(result: Result) -> dict[str, Role]:
    if not result.robots:
        return {ALONE: Role(result.mechanism, result.runs)}
    roles, first = {}, 0
    for name, own in result.robots.items():
        columns = slice(first, first := first + 7 + len(own.mechanism.movable_joints))
        runs = {
            plant: replace(
                _share(run, name, columns),
                stop=own.runs[plant].stop,
                contacts=own.runs[plant].contacts,
                clearance=own.runs[plant].clearance,
            )
            for plant, run in result.runs.items()
        }
        roles[name] = Role(own.mechanism, runs)
    return roles


def _share(team: Recording, name: str, columns: slice) -> Recording:
    prefix = f"{name}."
    kept = [n for n, signal in enumerate(team.signals) if n == 0 or signal.name.startswith(prefix)]
    signals = (team.signals[n] for n in kept)
    return replace(
        team,
        signals=tuple(replace(signal, name=signal.name.removeprefix(prefix)) for signal in signals),
        data=team.data[:, kept],
        configuration=team.configuration[:, columns],
    )
