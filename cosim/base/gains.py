"""A designed controller's feedback gains, by input and signal."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cosim.base.errors import suggest
from cosim.base.signals import Array, Signal

_ROUNDING = 1e-10  # of an input's largest gain


@dataclass(frozen=True, eq=False)
class Gains:
    """A controller's feedback gains.

    K of u = u₀ − K (y − y₀), in SI units. `gains["cart_force", "pole"]` is one entry.
    """

    inputs: tuple[str, ...]  # the inputs' names, one for each row of K
    signals: tuple[str, ...]  # the signals' names, one for each column of K
    K: Array  # the gain matrix
    units: Mapping[str, str]  # the SI unit of each input and signal
    note: str = ""  # where the gains hold, and what else the law does

    @classmethod
    def of(
        cls, inputs: Sequence[Signal], signals: Sequence[Signal], matrix: ArrayLike, note: str = ""
    ) -> "Gains":
        """Build gains from a row per input and a column per signal, less those that are zero."""
        k = np.array(matrix, dtype=float).reshape(len(inputs), len(signals))
        k[np.abs(k) < _ROUNDING * np.abs(k).max(axis=1, keepdims=True, initial=0.0)] = 0.0
        used: list[int] = np.flatnonzero(k.any(axis=0)).tolist()
        kept = [signals[column] for column in used]
        units = {signal.name: signal.unit for signal in (*inputs, *kept)}
        names = tuple(s.name for s in inputs), tuple(s.name for s in kept)
        return cls(*names, k[:, used] + 0.0, units, note)

    def __getitem__(self, key: tuple[str, str]) -> float:
        for name, known in zip(key, (self.inputs, self.signals), strict=True):
            if name not in known:
                raise KeyError(f"no gain for {name!r}. {suggest(name, known)}")
        return float(self.K[self.inputs.index(key[0]), self.signals.index(key[1])])

    def unit(self, input: str, signal: str) -> str:
        """The unit of one gain, such as "N m/rad"."""
        return quotient(self.units[input], self.units[signal])

    @property
    def caption(self) -> str:
        """The words that introduce a table of the gains."""
        return f"Each input changes by the gain times (wanted − measured). {self.note}".strip()

    def entries(self) -> list[tuple[str, str, float, str]]:
        """The input, signal, value and unit of each gain that is not zero."""
        pairs = ((name, signal) for name in self.inputs for signal in self.signals)
        return [(*pair, self[pair], self.unit(*pair)) for pair in pairs if self[pair]]

    def rows(self) -> list[tuple[str, ...]]:
        """The entries as text, under a row of titles."""
        cells = [(a, b, f"{k:.6g}", "" if u == "1" else u) for a, b, k, u in self.entries()]
        return [("input", "signal", "gain", "unit"), *cells]

    def summary(self) -> dict[str, Any]:
        """The gains as plain values, for JSON."""
        table: dict[str, dict[str, Any]] = {name: {} for name in self.inputs}
        for name, signal, value, unit in self.entries():
            table[name][signal] = {"value": value, "unit": unit}
        return {"inputs": table, "note": self.note}

    def __repr__(self) -> str:
        lines = (f"  {a} from {b}: {k} {unit}".rstrip() for a, b, k, unit in self.rows()[1:])
        return "\n".join([f"Gains. {self.caption}", *lines])


def gains_of(controller: object) -> Gains | None:
    """What a controller's `feedback_gains` holds, if it has any."""
    found = getattr(controller, "feedback_gains", None)
    return found if isinstance(found, Gains) else None


def quotient(over: str, under: str) -> str:
    """One unit divided by another: "N m" by "rad/s" is "N m s/rad"."""
    powers: Counter[str] = Counter()
    for unit, sign in ((over, 1), (under, -1)):
        for place, part in enumerate(unit.split("/")):
            for word in part.replace("(", " ").replace(")", " ").split():
                name, _, power = word.partition("^")
                if not power.removeprefix("-").isdecimal():
                    name, power = word, "1"
                powers[name] += (-sign if place else sign) * int(power)
    del powers["1"]
    above, below = (
        [name + f"^{abs(n)}" * (abs(n) > 1) for name, n in powers.items() if n * side > 0]
        for side in (1, -1)
    )
    divisor = f"/({' '.join(below)})" if len(below) > 1 else "".join(f"/{b}" for b in below)
    return (" ".join(above) or "1") + divisor
