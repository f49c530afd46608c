"""Writes docs/api.md and docs/commands.md from the code. `make reference` runs it."""

import argparse
import ast
import dataclasses
import inspect
import textwrap
import typing
from collections import Counter
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import cosim
from cosim import kit
from cosim.base.spec import Spec
from cosim.cli import COMMANDS, parser_of
from cosim.workflows.schema.documents import write_schemas

# Of these classes, only what is named here is public; the rest is for cosim's own use.
_MEMBERS = {
    "Robot": ("parameters", "mechanism", "inputs", "measurements", "upright", "published", "decor"),
    "NewRobot": ("assemble",),
    "Element": ("act", "check", "input", "bounds", "lag", "states"),
    "Motion": ("joints", "rates", "link"),
    "Result": (
        *("scenario", "description", "verdict", "status", "passed", "runs", "gaps", "checks"),
        *("warnings", "parameters", "explanation", "horizons", "resolved_scenario", "folder"),
        *("to_pandas", "plot"),
    ),
    "Recording": (
        "plant",
        "signals",
        "data",
        "t",
        "duration",
        "stop",
        "events",
        "metrics",
        "cpu_seconds",
        "to_pandas",
        "plot",
    ),
    "StudyResult": (
        *("study", "description", "scenario", "plant", "kind", "criteria", "sentences"),
        *("variables", "units", "rows", "answers", "yields", "sensitivities", "reused"),
        *("warnings", "versions", "resolved_study", "folder", "counts", "passed", "outputs"),
        *("header", "to_pandas", "plot"),
    ),
    "Setup": ("robot", "period", "duration", "start", "reference", "model"),
    "OpenPlant": (
        "inputs",
        "outputs",
        "period",
        "warnings",
        "t",
        "read",
        "step",
        "reset",
        "close",
        "controller",
    ),
    "PlantStopped": ("reason", "detail", "time"),
    "Pose": ("from_rpy", "along"),
    "Inertia": ("diagonal",),
}
_API_INTRO = """# Python API

These names are public and stay compatible: those in `cosim`, those in `cosim.kit`, and the members
listed here. Any other module or member is internal. A `scenario` is a built-in name or a path,
`overrides` maps dotted keys to values, and `progress` is called with a task's name and the share
done. Bad input raises `cosim.InputError`.

`make reference` writes this page from the code.
"""
_COMMANDS_INTRO = """# Commands

The exit status is 0 when every check holds, 1 when one does not, 2 for bad input and 130 after
Ctrl-C. With `--json`, standard output holds only the result as JSON. Each command is also a [Python
function](api.md).

`make reference` writes this page from the code.
"""


def signature(name: str, function: Any) -> str:
    found = inspect.signature(function)
    kept = [p.replace(annotation=p.empty) for p in found.parameters.values() if p.name != "self"]
    return f"{name}{found.replace(parameters=kept, return_annotation=found.empty)}".replace(
        "<factory>", "…"
    )


@cache
def _field_comments(kind: type) -> dict[str, str]:
    """The comment beside or above each attribute that a class or its constructor assigns."""
    source = textwrap.dedent(inspect.getsource(kind))
    lines, body = source.splitlines(), typing.cast(ast.ClassDef, ast.parse(source).body[0]).body
    constructors = (s for s in body if isinstance(s, ast.FunctionDef) and s.name == "__init__")
    comments = {}
    for statement in [*(s for each in constructors for s in each.body), *body]:
        if isinstance(statement, ast.AnnAssign | ast.Assign):
            target = getattr(statement, "targets", None) or [statement.target]
            beside = lines[statement.end_lineno - 1].partition("  # ")[2]
            above = lines[statement.lineno - 2].strip()
            if text := beside or (above[2:] if above.startswith("# ") else ""):
                comments[ast.unparse(target[0]).removeprefix("self.")] = text
    return comments


def _about_member(kind: type, name: str) -> str:
    member = getattr(kind, name, None)
    if inspect.isroutine(member) or isinstance(member, property | cached_property):
        return " ".join((inspect.getdoc(member) or "").split())
    own = (base for base in kind.__mro__ if base.__module__.startswith("cosim"))
    return next(filter(None, (_field_comments(base).get(name) for base in own)), "")


def members(kind: type) -> dict[str, str]:
    """Each public member, with its arguments if it has any, and its description."""
    own = [*vars(kind), *(vars(Spec) if issubclass(kind, Spec) else ())]
    fields = [f.name for f in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    public = [name for name in dict.fromkeys([*fields, *own]) if not name.startswith("_")]
    found = {}
    for name in _MEMBERS.get(kind.__name__, public):
        member = getattr(kind, name, None)
        is_called = inspect.isfunction(member) or inspect.ismethod(member)
        found[signature(name, member) if is_called else name] = _about_member(kind, name)
    return found


def _summary(thing: Any) -> str:
    text = inspect.getdoc(thing) or ""
    made_up = text.startswith((f"{thing.__name__}(", "Helper class", "Base class", "Common base"))
    return "" if made_up else " ".join(text.split())


def api_entries() -> Iterator[tuple[str, str, dict[str, str]]]:
    """Each public name with its arguments, what it is, and its public members."""
    returned: dict[type, None] = {}
    for name in sorted(cosim.__all__, key=lambda name: (name[0].isupper(), name)):
        thing = getattr(cosim, name)
        if inspect.isclass(thing):
            yield f"cosim.{name}", _summary(thing), members(thing)
            continue
        kind = typing.get_type_hints(thing)["return"]
        is_own = inspect.isclass(kind) and kind.__module__.startswith("cosim")
        gives = f" Returns `{kind.__name__}`." if is_own else ""
        yield f"cosim.{signature(name, thing)}", _summary(thing) + gives, {}
        if is_own and kind.__name__ not in cosim.__all__:
            returned[kind] = None
    for kind in returned:
        yield kind.__name__, _summary(kind), members(kind)
    for name in kit.__all__:
        thing = getattr(kit, name)
        listed = members(thing) if name in _MEMBERS else {}
        yield f"cosim.kit.{signature(name, thing)}", _summary(thing), listed


def command_options(command: str) -> list[tuple[str, str]]:
    def spelt(action: argparse.Action) -> str:
        value = str(action.metavar or action.dest.upper())
        if not action.option_strings:
            return value
        return action.option_strings[-1] + ("" if action.nargs == 0 else f" {value}")

    actions = (action for action in parser_of(command)._actions if action.dest != "help")
    return [(spelt(action), (action.help or "") % vars(action)) for action in actions]


def _table(options: list[tuple[str, str]]) -> str:
    rows = (f"| `{option}` | {text} |".replace("1|2", "1 or 2") for option, text in options)
    return "\n".join(["| Argument | Meaning |", "| --- | --- |", *rows]) + "\n"


def _commands_page() -> str:
    """Options that three or more commands share are described once."""
    options = {command: command_options(command) for command in COMMANDS}
    uses = Counter(option for each in options.values() for option in each)
    shared = [option for option, count in uses.items() if count >= 3]
    parts = [_COMMANDS_INTRO, f"## Shared arguments\n\n{_table(shared)}"]
    for command, about in COMMANDS.items():
        own = [option for option in options[command] if option not in shared]
        names = [f"`{option[0].split()[0]}`" for option in options[command] if option in shared]
        takes = f" Shared arguments: {', '.join(names)}." if names else ""
        parts.append(f"## cosim {command}\n\n{about[0].upper()}{about[1:]}.{takes}\n")
        parts += [_table(own)] if own else []
    return "\n".join(parts)


def pages() -> dict[str, str]:
    api = [_API_INTRO]
    for name, about, listed in api_entries():
        inside = "".join(f"  - `{member}`: {text}\n" for member, text in listed.items())
        api.append(f"- **`{name}`**  \n  {about}\n{inside}")
    return {"api.md": "\n".join(api), "commands.md": _commands_page()}


if __name__ == "__main__":
    write_schemas()
    for page, content in pages().items():
        Path(__file__).with_name(page).write_text(content, encoding="utf-8")
