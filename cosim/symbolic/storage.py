"""Keeps derivations between commands, for the very code and libraries that made them."""

import hashlib
import io
import pickle
import platform
import sys
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache, reduce
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

from cosim.base.cache import read_entry, size_limit, write_entry
from cosim.base.file_tracking import stamp
from cosim.base.own_code import pristine_files
from cosim.symbolic.expressions import Buffered
from cosim.symbolic.llvm import working_llvm
from cosim.symbolic.machine_code import MachineCode, restored
from cosim.symbolic.structure import NotReusable, is_own_code

_KIND = "derivation"
_LIBRARIES = ("casadi", "fcl", "llvmlite", "numpy", "scipy", "trimesh")


class Stored(NamedTuple):
    """Two pickles, since the result is needed only once the steps have been replayed."""

    steps: bytes
    result: bytes


def key_of(derive: Callable[..., Any], structure: Hashable) -> bytes | None:
    """None if the work cannot be kept: the code is a user's, is patched, or has no name."""
    if not (size_limit() and is_own_code(derive) and pristine_files()):
        return None
    with suppress(Exception, NotReusable):
        return hashlib.sha256(_pickled((_maker(), derive, structure), True)).digest()
    return None


def fetch(key: bytes) -> list[Stored]:
    """Latest first."""
    content = read_entry(_KIND, key)
    return [] if content is None else [Stored(*each) for each in pickle.loads(content)]


def store(key: bytes, steps: object, result: object, most: int) -> None:
    """Add to those of one structure. If two processes do so at once, one addition is lost."""
    # The derivation may have imported more of cosim.
    if not pristine_files():
        return
    try:
        new = Stored(_pickled(steps), _pickled(result))
    except (Exception, NotReusable):
        return  # It holds something that lasts only as long as this process.
    kept = [new, *(each for each in fetch(key) if each.steps != new.steps)][:most]
    write_entry(_KIND, key, pickle.dumps([tuple(each) for each in kept]))


@cache
def _maker() -> bytes:
    """A hash of all else that can change a derivation, if only in the last bit of a constant."""
    specs = filter(None, map(find_spec, _LIBRARIES))
    libraries = [(spec.origin, stamp(Path(spec.origin or ""))) for spec in specs]
    llvm, system = working_llvm(), platform.uname()
    cpu = llvm and llvm.get_host_cpu_name()
    facts = pristine_files(), libraries, sys.version, system.release, system.machine, cpu
    return hashlib.sha256(ascii(facts).encode()).digest()


def _pickled(value: object, as_key: bool = False) -> bytes:
    pickler = _Pickler(file := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
    pickler.fast = as_key  # Equal values then give equal bytes, whichever parts they share.
    pickler.dump(value)
    return file.getvalue()


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if kind is Buffered:
            return Buffered.from_parts, (value.parts(),)
        if kind is MachineCode:
            return restored, (value.entry.object_code, *value[1:])
        if kind is FunctionType and "<" not in value.__qualname__:
            # A decorated function's name leads to its wrapper.
            home = sys.modules[value.__module__]
            named = reduce(getattr, value.__qualname__.split("."), home)
            if getattr(named, "__wrapped__", None) is value:
                return getattr, (named, "__wrapped__")
        return NotImplemented
