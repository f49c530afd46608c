"""The built-in kinds of element. Adding a file to this package adds its kinds."""

import pkgutil
from functools import cache
from importlib import import_module
from pathlib import Path

from cosim.mechanism.elements.element import Element


@cache
def kinds() -> tuple[type[Element], ...]:
    modules = (
        f"{__package__}.{each.name}" for each in pkgutil.iter_modules([str(Path(__file__).parent)])
    )
    members = (member for name in modules for member in vars(import_module(name)).values())
    return tuple({m: None for m in members if isinstance(m, type) and issubclass(m, Element)})


def tables() -> dict[str, type[Element]]:
    """By the scenario's key, the kinds that have an array of tables to themselves."""
    return {kind.table: kind for kind in kinds() if vars(kind).get("table")}
