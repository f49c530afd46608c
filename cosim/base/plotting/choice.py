"""The arguments of a `plot` method. This loads no matplotlib."""

from collections.abc import Collection, Sequence

from cosim.base.errors import InputError, unknown

MOST_BY_DEFAULT = 6  # panels


def chosen(asked: Sequence[object], known: Collection[str], kind: str = "signal") -> list[str]:
    """The names asked for, given one by one or as one list."""
    names = asked[0] if len(asked) == 1 and isinstance(asked[0], list | tuple) else asked
    for name in names:
        if not isinstance(name, str):
            raise InputError(f"plot takes each {kind}'s name as text, not {name!r:.60}.")
        if name not in known:
            raise unknown(kind, name, known)
    return [str(name) for name in names]
