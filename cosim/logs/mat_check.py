"""Checks a MAT file of version 5 to 7 before SciPy reads it, which crashes on some damage."""

import math
import struct
import zlib
from collections.abc import Iterator

from cosim.logs.saved import MOST_BYTES, too_large

_ARRAY, _COMPRESSED = 14, 15  # types of element
_DATA = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
# For each class of array that holds data, its elements: flags, shape, name, then the data.
_ELEMENTS = {4: 4, 5: 6} | dict.fromkeys(range(6, 16), 4)
_COMPLEX = 0x800
_SPARSE, _OPAQUE = 5, 17  # classes whose shape says nothing of their size
_FEW = 10_000  # structs with no fields take no bytes


def check_mat(raw: bytes) -> None:
    """Raise InputError for a file that unpacks to too much, and another error for damage."""
    if not (order := {b"IM": "<", b"MI": ">"}.get(raw[126:128])):
        return
    variables, left = list(_elements(memoryview(raw)[128:], order)), MOST_BYTES
    for kind, content in variables:
        if kind == _COMPRESSED:
            tag = zlib.decompressobj().decompress(content[:4096], 8)
            size = 8 + struct.unpack(f"{order}II", tag)[1]
            if (left := left - size) < 0:
                raise too_large()
            # Asking for more than there is makes it verify the checksum.
            unpacked = zlib.decompressobj().decompress(content, size + 8)
            content = memoryview(unpacked)[8:size]
        _check_array(content, order)


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    start = 0
    while start + 8 <= len(data):
        kind, size = struct.unpack_from(f"{order}II", data, start)
        if kind >> 16:  # a small one, within its tag
            yield kind & 0xFFFF, data[start + 4 : start + 8]
            start += 8
        else:
            yield kind, data[start + 8 : start + 8 + size]
            start += 8 + size + (kind != _COMPRESSED) * (-size % 8)


def _check_array(content: memoryview, order: str) -> None:
    if not content:
        return
    elements = list(_elements(content, order))
    kinds = [kind for kind, _ in elements]
    for kind, inner in elements:
        if kind == _ARRAY:
            _check_array(inner, order)
    (flags,) = struct.unpack_from(f"{order}I", content, 8)
    count = _ELEMENTS.get(flags & 0xFF, 0)
    if count and (len(kinds) < count + bool(flags & _COMPLEX) or not set(kinds) <= _DATA):
        raise ValueError("an array lacks its data")
    if flags & 0xFF not in (_SPARSE, _OPAQUE):
        # SciPy makes room for the stated shape before it finds that the items are missing.
        shape = (length for (length,) in struct.iter_unpack(f"{order}I", elements[1][1]))
        if math.prod(shape) > max(len(content), _FEW):
            raise ValueError("an array is smaller than its shape")
