"""Turns `[robots.NAME]`, with the keys at the top as its defaults, into a scenario of one robot."""

import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from typing import Any

from cosim.base.document import Document, Key, as_toml, join_key
from cosim.base.errors import unknown
from cosim.base.python_objects import leaves
from cosim.base.section import Section
from cosim.base.spec import keys_of
from cosim.scenario.spec import Scenario

MOST_ROBOTS = 100
# The team's alone: no robot has these, or takes them as a default.
TEAM_KEYS = ("robots", "messages", "fit", "log")
TIE_KEYS = ("springs", "cables")
# What all robots share, each with those keys of its table that one robot may have for itself.
SHARED: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("format", "duration", "world", "gravity", "obstacles", "ground"), ()),
    **dict.fromkeys(("ink", "field", "steered"), ()),
    "wind": ("drag", "link", "point"),
    "engine": ("parameters",),
    "record": ("loads",),
}
_BY_PLANT = ("tolerance", "expect")
# A table that names one of these anew is another thing, and takes none of the default's options.
_KINDS = ("use", "shape")
_NAME = re.compile(r"[^\W\d]\w*(-\w+)*")


def robot_names(top: Section) -> list[str]:
    if isinstance(top.raw("robots"), list):
        raise top.error("robots", "this is a list. Give each robot a table, as [robots.NAME].")
    robots = top.table("robots")
    if not 1 <= len(names := list(robots)) <= MOST_ROBOTS:
        raise robots.error(
            None, f"this has {len(names)} robots. Give 1 to {MOST_ROBOTS}, each as [robots.NAME]."
        )
    seen: dict[str, str] = {}
    for name in names:
        if not _NAME.fullmatch(name) or len(name) > 40:
            raise robots.error(
                name, "name a robot with up to 40 letters, digits, _ and -, and a letter first."
            )
        if (twin := seen.setdefault(name.casefold(), name)) != name:
            raise robots.error(name, f"another robot is named {twin!r}. Rename one.")
        if not isinstance(robots.raw(name), dict):
            raise robots.error(
                name, f'give this robot a table, [robots.{name}], with keys such as robot = "…".'
            )
        _check_keys(robots.table(name))
    return names


def _check_keys(own: Section) -> None:
    for key in own:
        if key in TEAM_KEYS or SHARED.get(key) == ():
            raise own.error(key, "all robots share this. Move it to the top of the scenario.")
        for inner in own.table(key) if key in SHARED else ():
            if inner not in SHARED[key]:
                raise own.table(key).error(inner, f"all robots share this. Move it to [{key}].")
    own.only([*keys_of(Scenario), "like"])


def member_document(top: Section, name: str, team_metrics: Collection[str]) -> Document:
    """Its errors name the place in the team's file, wherever the key came from."""
    whole, robots = top.document, top.table("robots")
    line = _lineage(robots, name)
    data, moved = _defaults(top, team_metrics), dict(_addressed(top, name))
    for each in reversed(line):
        for (key, plant, entry), source in moved.items() if each == name else ():
            data = _merged(data, {str(key): {plant: {entry: as_toml(_value(whole, source))}}})
        data = _merged(data, as_toml(robots.table(each).values))
    data.pop("like", None)
    tables: tuple[Key, ...] = (*(("robots", each) for each in line), ())
    member = Document(
        f"{whole.name}, robot {name}", data, whole.folder, whole=whole, tables=tables, moved=moved
    )
    _check_metrics(Section(member).table("expect"), team_metrics)
    return member


def _check_metrics(expect: Section, team_metrics: Collection[str]) -> None:
    """What a robot is left with should not be one of the team's own metrics, or a slip for one."""
    for plant in expect:
        for entry in (table := expect.table(plant)):
            if meant := get_close_matches(entry, team_metrics, 1, 0.9):
                raise table.error(
                    entry, f"the team's own metric is {meant[0]}. Put that in [expect] at the top."
                )


def note_files(member: Document) -> None:
    """Give the team's document the absolute paths that reading a member has found."""
    assert member.whole is not None
    for key, path in member.files.items():
        source = member.source(key)
        member.whole.files[source] = path
        if member.whole.holds(source):
            _value(member.whole, source[:-1])[source[-1]] = _value(member, key)


def warn_of_shadowed(top: Section, member: Document) -> None:
    """A default that `--set` changes does nothing to a robot that states its own value."""
    for changed in top.document.overridden:
        if changed[0] != "robots" and top.document.holds(changed):
            for key, _ in leaves(_value(top.document, changed), changed):
                if (source := member.source(key)) != key and top.document.holds(source):
                    top.document.warnings.append(
                        f"{top.document.place(key)}: this is only a default, and "
                        f"{join_key(source)} holds instead."
                    )


def _value(document: Document, key: Key) -> Any:
    node: Any = document.data
    for part in key:
        node = node[part]
    return node


def _lineage(robots: Section, name: str) -> list[str]:
    """The robot, the one that it is `like`, and so on."""
    line = [name]
    while "like" in (own := robots.table(line[-1])):
        if (other := own.choice("like", robots)) in line:
            raise own.error("like", f"this leads back to {other!r}. Give one of them its own keys.")
        line.append(other)
    return line


def _defaults(top: Section, team_metrics: Collection[str]) -> dict[str, Any]:
    left_out = (*TEAM_KEYS, *TIE_KEYS, "description", "seed")
    data = as_toml({key: value for key, value in top.values.items() if key not in left_out})
    if "use" in (controller := top.table("controller")):
        data["controller"] = {"rate": controller.raw("rate")} if "rate" in controller else {}
    names = list(top.table("robots"))
    for key in _BY_PLANT:
        for plant in top.table(key):
            table = top.table(key).table(plant)
            data[key][plant] = {
                entry: value
                for entry, value in data[key][plant].items()
                if _addressee(table, entry, names) is None and entry not in team_metrics
            }
    return dict(data)


def _addressed(top: Section, name: str) -> Iterator[tuple[Key, Key]]:
    """What the tables at the top ask of one robot, as NAME.metric: its own key, and theirs."""
    for key in _BY_PLANT:
        for plant in top.table(key):
            table = top.table(key).table(plant)
            for entry in table:
                if _addressee(table, entry, list(top.table("robots"))) != name:
                    continue
                if inner := entry.partition(".")[2]:
                    yield (key, plant, inner), (key, plant, entry)
                else:
                    for inner in table.table(entry):
                        yield (key, plant, inner), (key, plant, entry, inner)


def _addressee(table: Section, entry: str, names: Collection[str]) -> str | None:
    """TOML reads a.x as the key x of a table a, and "a.x" as one key."""
    robot, dot, _ = entry.partition(".")
    value = table.values[entry]
    if not dot and not (isinstance(value, dict) and set(value) - {"min", "max"}):
        return None
    if robot not in names and dot:
        raise table.error(entry, str(unknown("robot", robot, names)))
    return robot if robot in names else None


def _merged(default: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """Tables merge key by key. Any other value replaces the default, a list too."""
    if any(kind in default and own.get(kind, default[kind]) != default[kind] for kind in _KINDS):
        default = {key: default[key] for key in ("rate", "settle") if key in default}
    merged = dict(default)
    for key, value in own.items():
        both = isinstance(value, dict) and isinstance(default.get(key), dict)
        merged[key] = _merged(default[key], value) if both else value
    return merged
