"""A PX4 ULog, read by pyulog."""

import io
from collections.abc import Collection
from contextlib import redirect_stdout
from dataclasses import replace

from cosim.base.errors import InputError
from cosim.base.extras import require
from cosim.logs.saved import Column, Saved, from_numbers


class _Stream(io.BytesIO):
    """After damage, pyulog may read to the end, go back too far, and repeat that for ever."""

    def __init__(self, raw: bytes) -> None:
        super().__init__(raw)
        self._size, self._returns = len(raw), 0

    def seek(self, offset: int, whence: int = 0, /) -> int:
        self._returns += self.tell() == self._size
        if self._returns > 1000:
            raise EOFError
        return super().seek(offset, whence)


class UlogFile(Saved):
    """`topic.field`, or `topic_1.field` for a second instance. Parameters are its scalars."""

    row, stamped = "message", True

    def __init__(self, raw: bytes) -> None:
        super().__init__()
        library = require("pyulog", "logs")
        try:
            with redirect_stdout(io.StringIO()):  # it prints what it dislikes
                log = library.ULog(_Stream(raw))
        except Exception:  # it has no error of its own
            raise InputError("it is not a ULog, or is damaged. Download it again.") from None
        if log.file_corruption:
            self.notes.append("Parts of the file are damaged, and were skipped.")
        if log.dropouts:
            lost = sum(dropout.duration for dropout in log.dropouts) / 1000
            self.notes.append(f"The logger lost {lost:g} s of messages.")
        self._fields = {
            f"{topic.name}{f'_{topic.multi_id}' if topic.multi_id else ''}.{name}": (topic, name)
            for topic in log.data_list
            if "timestamp" in topic.data
            for name in topic.data
            if not name.startswith("_padding") and name != "timestamp"
        }
        self.names, self.scalars = list(self._fields), log.initial_parameters

    def read(self, places: Collection[int], times: Collection[int]) -> dict[int, list[Column]]:
        found, clocks = {}, {}
        for place in places:
            topic, name = self._fields[self.names[place]]
            if id(topic) not in clocks:
                clocks[id(topic)] = from_numbers(topic.data["timestamp"], True, "us")
            column = from_numbers(topic.data[name], place in times, "us" * (place in times))
            found[place] = [replace(column, clock=clocks[id(topic)])]
        return found
