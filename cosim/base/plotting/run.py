"""What a plot reads of a Recording, which draws itself and so cannot be imported here."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypeAlias

from cosim.base.signals import Array, Signal


class Run(Protocol):
    def __getitem__(self, name: str) -> Array: ...
    def __contains__(self, name: str) -> bool: ...
    @property
    def signals(self) -> Sequence[Signal]: ...
    @property
    def t(self) -> Array: ...
    @property
    def duration(self) -> float: ...
    @property
    def stop(self) -> Any: ...
    @property
    def events(self) -> Sequence[Any]: ...


Runs: TypeAlias = Mapping[str, Run]  # by plant
