"""A ROS 1 or ROS 2 bag, read by rosbags."""

from array import array
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cosim.base.errors import InputError
from cosim.base.extras import require
from cosim.logs.saved import MOST_DEPTH, Column, Saved, check_width, from_numbers
from cosim.logs.wording import clipped, listed

_SAMPLED = 50  # messages of each topic that show its fields
_LONGEST_ARRAY = 100  # a longer one is a picture or a scan
_LATEST = 10**9  # [ns] from a header's stamp to its recording, if both are of one clock


class _Named(NamedTuple):
    """An item of an array, by its entry in the message's `name`, as in a JointState."""

    field: str
    name: str


_Route: TypeAlias = tuple[str | int | _Named, ...]


class BagFile(Saved):
    """`/topic.field.x`, `/topic.data[0]`, or `/joint_states.position[elbow]`."""

    row, stamped = "message", True

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._fields: dict[str, tuple[str, _Route]] = {}
        unknown = []
        with self._opened() as reader:
            for connection in reader.connections:
                if connection.msgtype not in reader.typestore.fielddefs:
                    unknown.append(connection.topic)
                    continue
                for _, _, raw in islice(reader.messages([connection]), _SAMPLED):
                    for name, route in _leaves(reader.deserialize(raw, connection.msgtype), ()):
                        self._fields[connection.topic + name] = connection.topic, route
                check_width(len(self._fields))
        self.names = list(self._fields)
        if unknown:
            self.hint = f"The bag does not define the messages of {listed(unknown, 3)}."

    def read(self, places: Collection[int], times: Collection[int]) -> dict[int, list[Column]]:
        routes: dict[str, dict[int, _Route]] = {}
        for place in places:
            topic, route = self._fields[self.names[place]]
            routes.setdefault(topic, {})[place] = route
        values = {place: array("d") for place in places}
        recorded, stated = ({topic: array("q") for topic in routes} for _ in range(2))
        with self._opened() as reader:
            wanted = [each for each in reader.connections if each.topic in routes]
            for connection, time, raw in reader.messages(wanted):
                message = reader.deserialize(raw, connection.msgtype)
                stamp = getattr(getattr(message, "header", None), "stamp", None)
                recorded[connection.topic].append(time)
                stated[connection.topic].append(stamp.sec * 10**9 + stamp.nanosec if stamp else 0)
                for place, route in routes[connection.topic].items():
                    values[place].append(_followed(message, route))
        found: dict[int, list[Column]] = {}
        for topic, own in routes.items():
            clock = self._clock(topic, np.array(recorded[topic]), np.array(stated[topic]))
            found |= {place: [Column(np.array(values[place]), clock=clock)] for place in own}
        return found

    def _clock(self, topic: str, recorded: Any, stated: Any) -> Column:
        """A header's stamp is free of the network's delay, but may be of another clock."""
        usable = (np.abs(stated - recorded) < _LATEST).all() and (np.diff(stated) >= 0).all()
        if stated.any() and not usable:
            self.notes.append(
                f"The stamps of {clipped(topic)} are out of order or of another clock, so it is "
                "timed as it was recorded."
            )
        return from_numbers(stated if usable and stated.any() else recorded, True, "ns")

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        library, types = require("rosbags.highlevel", "logs"), require("rosbags.typesys", "logs")
        # Early ROS 2 bags do not define their messages.
        usual = types.get_typestore(types.Stores.LATEST)
        try:
            with library.AnyReader([self._path], default_typestore=usual) as reader:
                yield reader
        except InputError:
            raise
        except Exception as error:  # its storages each raise their own
            raise InputError(
                f"it is not a bag that can be read ({clipped(error, 120)}). If its recording was "
                "cut short, reindex it."
            ) from None


def _leaves(value: Any, route: _Route) -> Iterator[tuple[str, _Route]]:
    if isinstance(value, int | float | np.number | np.bool_):
        yield "", route
    elif len(route) > MOST_DEPTH:
        return
    elif isinstance(value, list | np.ndarray) and len(value) <= _LONGEST_ARRAY:
        for index, item in enumerate(value):
            yield from ((f"[{index}]{rest}", r) for rest, r in _leaves(item, (*route, index)))
    elif is_dataclass(value):
        names = getattr(value, "name", None)
        for key in (each.name for each in fields(value)):
            item = getattr(value, key)
            if key == "header" or key.isupper():
                continue
            if isinstance(names, list) and isinstance(item, np.ndarray) and len(item) == len(names):
                yield from ((f".{key}[{name}]", (*route, _Named(key, name))) for name in names)
            else:
                yield from ((f".{key}{rest}", r) for rest, r in _leaves(item, (*route, key)))


def _followed(value: Any, route: _Route) -> float:
    try:
        for step in route:
            if isinstance(step, _Named):
                value = getattr(value, step.field)[value.name.index(step.name)]
            else:
                value = getattr(value, step) if isinstance(step, str) else value[step]
    except (IndexError, ValueError):
        return np.nan
    return float(value)
