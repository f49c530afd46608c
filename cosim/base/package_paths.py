"""Paths that start from an installed Python package, and so are the same on every machine."""

from importlib.util import find_spec
from pathlib import Path

from cosim.base.errors import InputError

_SCHEME = "package://"


def located(typed: str) -> str:
    """Put the package's folder in place of a leading `package://NAME`."""
    if not typed.startswith(_SCHEME):
        return typed
    name, _, rest = typed.removeprefix(_SCHEME).partition("/")
    # A name without dots is found without running any of the package's code.
    spec = find_spec(name) if name.isidentifier() and not name.startswith("__") else None
    if not spec or not spec.submodule_search_locations:
        raise InputError(
            f"no Python package {name!r} is installed. Install it, or give the file's own path."
        )
    return str(Path(next(iter(spec.submodule_search_locations)), rest))
