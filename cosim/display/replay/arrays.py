"""Arrays inside JSON, as one compressed block that tracks.js unpacks."""

import base64
import json
import zlib

import numpy as np
from numpy.typing import ArrayLike

from cosim.base.markup import Html


class Arrays:
    def __init__(self) -> None:
        self._bytes = bytearray()

    def add(self, values: ArrayLike, kind: str = "float32") -> dict[str, object]:
        """Return what stands for these rows in the JSON."""
        rows = np.ascontiguousarray(values, dtype=np.dtype(kind).newbyteorder("<"))
        octets = rows.reshape(len(rows), -1).view(np.uint8)
        first = len(self._bytes)
        # Like bytes of neighbouring rows differ little, so together they compress well.
        self._bytes += octets.T.tobytes()
        return {"array": [kind, first, *octets.shape]}

    def track(self, values: ArrayLike, kind: str = "float32") -> dict[str, object]:
        """A row for each frame, or only one if all are the same."""
        rows = np.asarray(values).astype(kind)
        return self.add(rows[:1] if (rows == rows[0]).all() else rows, kind)

    def with_content(self, content: object) -> Html:
        """Return JSON that can stand inside a script element."""
        packed = base64.b64encode(zlib.compress(self._bytes, 1)).decode()
        text = json.dumps({"bytes": packed, "content": content}, separators=(",", ":"))
        return Html(text.replace("<", "\\u003c"))
