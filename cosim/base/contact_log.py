"""Where the engine's contacts were, and which way they pushed. The signals have only sizes."""

from dataclasses import dataclass

from cosim.base.signals import Array

RATE = 60.0  # [Hz] at most: that of a replay's frames
WIDTH = 12  # of a row


@dataclass(frozen=True, eq=False)
class ContactLog:
    """At each noted sample, a row for each link and each thing that it touches.

    A row is the sample's number, the link's number in `links`, how long before the sample [s] the
    contact was at its point, and then that centre of pressure, the normal force and the friction
    force, in world axes. The forces [N] act on the link. Sample 1 is noted, and every `stride`th.
    """

    links: tuple[str, ...]
    period: float  # [s] between samples
    stride: int
    rows: Array
