"""One plant's run: its signals over time, its events and how it ended."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TypeAlias

from cosim.base.clearance import Clearance
from cosim.base.contact_log import ContactLog
from cosim.base.errors import suggest
from cosim.base.gains import Gains
from cosim.base.plotting.choice import MOST_BY_DEFAULT, chosen
from cosim.base.signals import Array, Role, Signal
from cosim.base.summaries import brief, some

# pandas and matplotlib are slow to load, so the methods that need them import them.
if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

LOG = "log"  # a measured log, where it stands among the plants

StopReason: TypeAlias = Literal[
    "finished", "fell", "outside_model", "step_too_coarse", "diverged", "controller_error"
]
EventKind: TypeAlias = Literal[
    "slip",
    "lift_off",
    "impact",
    "saturation",
    "joint_stop",
    "empty",
    "interference",
    "fallback",
    "collision",
    "push",
    "wind",
    "fault",
    "change",
]
# What a scenario or an operator does to the robot, as against what then happens to it.
INTERVENTIONS = ("push", "wind", "fault", "change")


@dataclass(frozen=True)
class Stop:
    """Why and when [s] a run ended. `detail` is a phrase such as "lean passed 45°"."""

    reason: StopReason
    time: float
    detail: str = ""

    @property
    def phrase(self) -> str:
        return f"{self.reason} at {self.time:.5g} s" + (f" ({self.detail})" if self.detail else "")


@dataclass(frozen=True)
class Event:
    """What happened to a link, joint, actuator or controller from `start` to `end` [s]."""

    kind: EventKind
    subject: str
    start: float
    end: float
    detail: str = ""  # of an intervention, what was done, in words


@dataclass(frozen=True, eq=False)
class Recording:
    """One plant's run, as a table of signals.

    `recording["lean"]` is one signal over time. An input is held from its row to the next.
    """

    plant: str  # the name of the plant that ran
    signals: tuple[Signal, ...]  # each column's name and unit
    data: Array  # one row per sample, one column per signal; the first column is t
    configuration: Array  # one row per sample; see Mechanism for the columns
    stop: Stop  # why the run ended
    cpu_seconds: float  # the processor time of the stepping loop alone
    events: tuple[Event, ...] = ()  # the slips, impacts and other events
    metrics: Mapping[str, float] = field(default_factory=dict)  # each metric, by name
    step: float | None = None  # [s] the engine's
    step_cause: str = ""  # why the run had to shorten the scenario's step, if it did
    # [s] between the samples that gave the events and metrics, if `data` keeps only some of them
    judged_period: float | None = None
    clearance: Clearance | None = None  # if the scenario asks for it
    gains: Gains | None = None  # of the controller that began the run, if it gives them
    # Why the run has no value for a metric that was asked for, by metric.
    unmeasured: Mapping[str, str] = field(default_factory=dict)
    # In a team's run, each robot's own, by name. It ends where that robot stopped.
    robots: Mapping[str, "Recording"] = field(default_factory=dict)
    contacts: ContactLog | None = None  # only the engine's

    def __getitem__(self, name: str) -> Array:
        if name not in self._columns:
            raise KeyError(f"no signal {name!r}. {suggest(name, list(self._columns))}")
        return self.data[:, self._columns[name]]

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    @cached_property
    def _columns(self) -> dict[str, int]:
        columns: dict[str, int] = {}
        for index, signal in enumerate(self.signals):
            columns.setdefault(signal.name, index)
        return columns

    def with_role(self, role: Role) -> tuple[Signal, ...]:
        return tuple(signal for signal in self.signals if signal.role == role)

    @property
    def t(self) -> Array:
        """The time [s] of each sample."""
        return self.data[:, 0]

    @property
    def duration(self) -> float:
        """The time [s] that the run lasted."""
        return float(self.t[-1])

    def to_pandas(self) -> "pd.DataFrame":
        """A copy with one column per signal, indexed by t. `attrs["units"]` has their SI units."""
        import pandas as pd

        names, t = [signal.name for signal in self.signals[1:]], pd.Index(self.t.copy(), name="t")
        frame = pd.DataFrame(self.data[:, 1:], t, names, copy=True)
        frame.attrs["units"] = {signal.name: signal.unit for signal in self.signals}
        return frame

    def plot(self, *signals: str) -> "Figure":
        """Plot these signals over time, by default the first measurements that move."""
        from cosim.base.plotting.signals import signal_figure
        from cosim.base.plotting.style import house_style

        measured = [signal.name for signal in self.with_role("measurement")]
        moving = [name for name in measured if abs(self[name] - self[name][0]).max() > 1e-6]
        names = chosen(signals, [signal.name for signal in self.signals[1:]])
        with house_style():
            figure = signal_figure(
                {self.plant: self}, names or (moving or measured)[:MOST_BY_DEFAULT]
            )
        assert figure, "every plant has a measurement"
        return figure

    def __repr__(self) -> str:
        events = some(dict.fromkeys(f"{event.kind} of {event.subject}" for event in self.events), 4)
        lines = [
            f"{len(self.data)} samples of {some(signal.name for signal in self.signals)}",
            f"events: {events}" if self.events else "",
        ]
        return brief(f"Recording of {self.plant}: {self.stop.phrase}", lines)
