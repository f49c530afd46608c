"""A log in a MATLAB file of any version: vectors and matrices, also in structs and cells."""

import io
import warnings
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cosim.base.errors import InputError
from cosim.base.extras import require
from cosim.logs.mat_check import check_mat
from cosim.logs.saved import (
    MOST_BYTES,
    MOST_COLUMNS,
    MOST_DEPTH,
    Column,
    Saved,
    check_width,
    from_numbers,
    too_large,
)

_HDF5 = b"\x89HDF"


class MatFile(Saved):
    """`Y(2)` is a matrix's second signal, `s.x` a field, and `c{3}` one piece of a cell array."""

    row = "sample"
    hint = "Tables and other objects are not read: save their columns as arrays."

    def __init__(self, raw: bytes) -> None:
        super().__init__()
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = _Hdf5().read(raw) if raw[512:516] == _HDF5 else _classic(raw)
        except InputError:
            raise
        except Exception:  # neither library has an error of its own for a bad file
            raise InputError("it is not a MAT file, or is damaged. Save it again.") from None
        found = {name.lstrip("."): pieces for name, pieces in _flattened(tree).items()}
        single = {name for name, pieces in found.items() if pieces[0].size == len(pieces) == 1}
        self.scalars = {name: found[name][0].item() for name in single}
        self.names = sorted((n for n in found if n not in single), key=lambda name: "{" in name)
        self._pieces = [found[name] for name in self.names]

    @property
    def main_names(self) -> list[str]:
        return [name for name in self.names if "{" not in name]

    def read(self, places: Collection[int], times: Collection[int]) -> dict[int, list[Column]]:
        return {p: [from_numbers(each, p in times) for each in self._pieces[p]] for p in places}


def _flattened(value: Any) -> dict[str, list[NDArray[Any]]]:
    """The pieces of every signal within a value, by what follows the value's own name."""
    found: dict[str, list[NDArray[Any]]] = {}
    if isinstance(value, dict):
        for name, item in value.items():
            found |= {f".{name}{rest}": pieces for rest, pieces in _flattened(item).items()}
    elif isinstance(value, list):
        items = [_flattened(item) for item in value]
        for item in items:
            for rest, pieces in item.items():
                found.setdefault(rest, []).extend(pieces)
        if all(piece.size == 1 for pieces in found.values() for piece in pieces):
            # Records, of which some may lack a value.
            gap = [np.array([np.nan])]
            return {rest: [np.hstack([item.get(rest, gap)[0] for item in items])] for rest in found}
        for number, item in enumerate(items if len(items) <= 100 else (), 1):
            found |= {f"{{{number}}}{rest}": pieces for rest, pieces in item.items()}
    elif isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.size:
        value = value.squeeze()
        if value.ndim < 2:
            found[""] = [value.ravel()]
        elif value.ndim == 2:
            signals = value if value.shape[0] < value.shape[1] else value.T
            found = {f"({number})": [signal] for number, signal in enumerate(signals, 1)}
    check_width(len(found))
    return found


def _classic(raw: bytes) -> dict[str, Any]:
    from scipy.io import loadmat  # slow to load

    check_mat(raw)
    found = loadmat(io.BytesIO(raw))
    return {name: _unboxed(value, 0) for name, value in found.items() if not name.startswith("__")}


def _unboxed(value: Any, depth: int) -> Any:
    """Structs as dictionaries, and arrays of cells or of structs as lists."""
    if type(value) is not np.ndarray or depth > MOST_DEPTH:
        return None
    if fields := value.dtype.names:
        items = [{f: _unboxed(each[f], depth + 1) for f in fields} for each in value.ravel("F")]
        return items[0] if len(items) == 1 else items
    if value.dtype == object:
        return [_unboxed(each, depth + 1) for each in value.ravel("F")]
    return value


class _Hdf5:
    """Version 7.3, as the same dictionaries and lists."""

    def __init__(self) -> None:
        self._h5py, self._bytes, self._nodes = require("h5py", "logs"), 0, 0

    def read(self, raw: bytes) -> Any:
        with self._h5py.File(io.BytesIO(raw), "r") as self._file:
            return self._node(self._file, 0)

    def _node(self, node: Any, depth: int) -> Any:
        self._nodes += 1
        if self._nodes > MOST_COLUMNS:
            raise InputError(f"it has over {MOST_COLUMNS} arrays. Save each signal as one vector.")
        kind = node.attrs.get("MATLAB_class", b"")
        skipped = {"MATLAB_empty", "MATLAB_object_decode", "MATLAB_sparse"} & set(node.attrs)
        if depth > MOST_DEPTH or skipped or kind in (b"char", "char"):
            return None
        if isinstance(node, self._h5py.Group):
            return self._group(node, depth)
        if node.external or node.is_virtual:  # its data is in other files
            return None
        self._bytes += 8 * node.size
        if self._bytes > MOST_BYTES:
            raise too_large()
        if self._h5py.check_ref_dtype(node.dtype):
            return [self._node(self._file[each], depth + 1) for each in node[()].ravel()]
        return np.asarray(node[()]).T

    def _group(self, group: Any, depth: int) -> Any:
        links = ((name, group.get(name, getlink=True)) for name in group if name[0] != "#")
        own = {name: group[name] for name, link in links if isinstance(link, self._h5py.HardLink)}
        fields = {name: self._node(node, depth + 1) for name, node in own.items()}
        # An array of structs keeps each field as a list with no class of its own.
        classless = all("MATLAB_class" not in node.attrs for node in own.values())
        if depth and fields and classless and all(isinstance(v, list) for v in fields.values()):
            return [dict(zip(fields, v, strict=True)) for v in zip(*fields.values(), strict=True)]
        return fields
