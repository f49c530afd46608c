"""What tables and figures read of a Result, which shows itself and so cannot be imported there."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from cosim.analysis.gap import Gap
from cosim.base.recording import Recording
from cosim.mechanism.description import Mechanism
from cosim.results.check import Check, Status


class Outcome(Protocol):
    @property
    def runs(self) -> Mapping[str, Recording]: ...
    @property
    def gaps(self) -> Mapping[str, Mapping[str, Gap]]: ...
    @property
    def checks(self) -> Sequence[Check]: ...
    @property
    def status(self) -> Status: ...
    @property
    def mechanism(self) -> Mechanism: ...
    @property
    def featured(self) -> Sequence[str]: ...
    @property
    def telling_gaps(self) -> Sequence[str]: ...
    @property
    def metric_units(self) -> Mapping[str, str]: ...
    @property
    def robots(self) -> Mapping[str, "Outcome"]: ...
