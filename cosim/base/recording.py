"""One plant's run, sampled once per control period."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from cosim.base.errors import suggest
from cosim.base.signals import Array, Role, Signal

StopReason: TypeAlias = Literal[
    "finished", "fell", "outside_model", "step_too_coarse", "diverged", "controller_error"
]
EventKind: TypeAlias = Literal["slip", "lift_off", "impact", "saturation", "joint_stop"]


@dataclass(frozen=True)
class Stop:
    """Why and when [s] a run ended. `detail` is a phrase such as "lean passed 45°"."""

    reason: StopReason
    time: float
    detail: str = ""


@dataclass(frozen=True)
class Event:
    """Something that happened to a link, joint or actuator from `start` to `end` [s]."""

    kind: EventKind
    subject: str
    start: float
    end: float


@dataclass(frozen=True, eq=False)
class Recording:
    """`recording["lean"]` is one signal over time. An input is held from its row to the next."""

    plant: str
    signals: tuple[Signal, ...]
    data: Array  # one row per sample, one column per signal; the first column is t
    configuration: Array  # one row per sample; see Mechanism for the columns
    stop: Stop
    cpu_seconds: float  # of the stepping loop alone
    events: tuple[Event, ...] = ()
    metrics: Mapping[str, float] = field(default_factory=dict)
    step: float | None = None  # [s] the engine's
    step_cause: str = ""  # why the run had to shorten the scenario's step, if it did

    def __getitem__(self, name: str) -> Array:
        names = [signal.name for signal in self.signals]
        if name not in names:
            raise KeyError(f"no signal {name!r}. {suggest(name, names)}")
        return self.data[:, names.index(name)]

    def __contains__(self, name: str) -> bool:
        return any(signal.name == name for signal in self.signals)

    def with_role(self, role: Role) -> tuple[Signal, ...]:
        return tuple(signal for signal in self.signals if signal.role == role)

    @property
    def t(self) -> Array:
        return self.data[:, 0]

    @property
    def duration(self) -> float:
        return float(self.t[-1])
