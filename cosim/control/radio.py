"""Messages between the controllers of a team, with delay and loss."""

import zlib
from collections import deque
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cosim.base.errors import InputError, suggest

_MOST_UNREAD = 10_000
_ROUNDING = 1e-9  # [s]


@dataclass(frozen=True)
class Channel:
    delay: float = 0.0  # [s]
    loss: float = 0.0  # the chance that a message misses one receiver


class Message(NamedTuple):
    sender: str
    sent: float  # [s]
    content: Any


class Network:
    """Carries the messages of one run. Whoever steps the robots keeps `t` [s] up to date."""

    def __init__(self, names: list[str], channel: Channel, seed: int) -> None:
        self.t, self.channel, self._seed = 0.0, channel, seed
        self.inboxes = {name: deque[Message](maxlen=_MOST_UNREAD) for name in names}
        self._chances: dict[tuple[str, str], np.random.Generator] = {}
        self.used = False

    def carry(self, message: Message, to: str) -> None:
        self.used = True
        if self.channel.loss:
            # Each pair draws from its own stream, so that no other robot changes what it loses.
            if (pair := (message.sender, to)) not in self._chances:
                names = (zlib.crc32(name.encode()) for name in pair)
                self._chances[pair] = np.random.default_rng([self._seed, *names])
            if self._chances[pair].random() < self.channel.loss:
                return
        self.inboxes[to].append(message)


class Radio:
    """One robot's link to the others. A controller gets it by naming `radio` as an argument."""

    def __init__(self, network: Network, name: str) -> None:
        self._network, self._name = network, name

    def send(self, content: Any, to: str | None = None) -> None:
        """Send a copy of any Python value to one robot, or by default to all the others."""
        network = self._network
        if to is not None and to not in network.inboxes:
            raise InputError(f"there is no robot {to!r}. {suggest(str(to), network.inboxes)}")
        message = Message(self._name, network.t, deepcopy(content))
        for name in [to] if to else (name for name in network.inboxes if name != self._name):
            network.carry(message, name)

    def receive(self) -> list[Message]:
        """Return what has arrived since the last call, oldest first."""
        network, arrived = self._network, []
        inbox = network.inboxes[self._name]
        # Nothing arrives at the instant that it was sent, so the robots' order does not matter.
        latest = network.t - max(network.channel.delay - _ROUNDING, _ROUNDING)
        while inbox and inbox[0].sent <= latest:
            sender, sent, content = inbox.popleft()
            arrived.append(Message(sender, sent, deepcopy(content)))
        return arrived
