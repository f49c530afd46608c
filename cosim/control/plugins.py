"""The classes, instances and functions that a scenario uses, and the options it passes them."""

import inspect
import sys
import traceback
from collections.abc import Callable, Collection, Container, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from types import NoneType, SimpleNamespace, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import numpy as np

from cosim.base.errors import InputError, suggest
from cosim.base.linear_systems import is_system
from cosim.base.parameters import scale_of
from cosim.base.python_objects import fresh_copy, is_object, label, shown
from cosim.base.registry import Kind, registered
from cosim.base.section import Section
from cosim.base.similarity import scaled_unit, similar
from cosim.base.text import read_bytes
from cosim.control.user_code import run_file

# Arguments that cosim passes to a constructor which names them. They are not options.
_SUPPLIED = ("setup", "start", "robot")
# The same where the scenario has them. Elsewhere these names are free for options.
_OFFERED = ("radio", "camera")


@dataclass(frozen=True, eq=False)
class Plugin:
    """What makes a new controller, estimator, path or model for each run, with its options."""

    name: str
    factory: Any
    options: Mapping[str, Any]
    # Runs a user's file again for a new `factory`, so that no state passes from run to run.
    renewed: Callable[[], Any] | None = None
    offered: Mapping[str, object] = field(default_factory=dict)  # such as this run's radio

    def build(self, **supplied: object) -> Any:
        factory = self.renewed() if self.renewed else self.factory
        named = _parameters(factory)
        supplied = {
            n: value for n, value in self.offered.items() if n not in self.options
        } | supplied
        wanted = {name: value for name, value in supplied.items() if name in named}
        robot = supplied.get("robot") or getattr(supplied.get("setup"), "robot", None)
        options = {**_scaled_defaults(named, robot), **self.options}
        try:
            return factory(**wanted, **{k: fresh_copy(v) for k, v in options.items()})
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise InputError(f"{self.name} could not be built: {blame(error)}.") from error


@dataclass(frozen=True, eq=False)
class _Copies:
    """A factory for an instance that is already built. It takes no options."""

    instance: object

    def __call__(self) -> object:
        return fresh_copy(self.instance)


class _FunctionController:
    """A factory for a function `(t, y)`. Its further arguments are options, or `setup`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self.__signature__ = inspect.Signature(list(_parameters(function).values())[2:])

    def __call__(self, **options: object) -> object:
        return SimpleNamespace(command=partial(fresh_copy(self._function), **options))


def blame(error: BaseException) -> str:
    """An exception in one line, with the innermost place that is not in cosim or a library."""
    frames = traceback.extract_tb(error.__traceback__)
    ours = (str(Path(__file__).parent.parent), sys.prefix, sys.base_prefix, "<")
    theirs = [frame for frame in frames if not frame.filename.startswith(ours)]
    place = f" at {Path(theirs[-1].filename).name}, line {theirs[-1].lineno}" if theirs else ""
    return f"{type(error).__name__}{place}: {' '.join(str(error).split())[:300]}".rstrip(": .")


def read_plugin(
    section: Section, key: str, kind: Kind | None, reserved: Collection[str] = (), robot: str = ""
) -> Plugin:
    """Read `key` as "file.py:Class", a registered name or a Python object.

    The table's other keys, but for those in `reserved`, are its options.
    """
    if section.holds_object(key):
        given = section.raw(key)
        with section.at(key):
            is_controller = kind == "controllers"
            factory = (
                _controller_factory(given) if is_controller else _factory(given, list(section))
            )
        return plugin_of(section, key, label(given), factory, reserved)
    typed = section.text(key).strip()
    if names_code(typed) or kind is None:
        name, factory = read_code(section, key)
    else:
        known = registered(kind)
        name = next((n for n in (f"{robot}/{typed}", typed) if n in known), "")
        usable = [n.removeprefix(f"{robot}/") for n in known]
        if not name or name.rpartition("/")[0] not in ("", robot):
            hint = suggest(typed, (n for n in usable if "/" not in n))
            raise section.error(
                key, f"unknown {kind[:-1]} {typed!r}{robot and f' for {robot}'}. {hint}"
            )
        factory = known[name].load()
    return plugin_of(section, key, name, factory, reserved)


def _factory(given: Any, options: Container[str] = ()) -> Any:
    """A function is a factory, as a class is, if `options` hold the arguments that it needs."""
    if inspect.isclass(given):
        return given
    if inspect.isroutine(given):
        needed = (name for name, p in _parameters(given).items() if p.default is p.empty)
        if all(name in options or name in _SUPPLIED for name in needed):
            return given
    elif is_object(given):
        return _Copies(given)
    raise InputError(f'give a name, "file.py:Class", a class or an instance, not {shown(given)}.')


def _controller_factory(given: Any) -> Any:
    if inspect.isclass(given) or hasattr(given, "command"):
        return _factory(given)
    first = list(_parameters(given).values())[:2] if callable(given) else []
    if first and first[0].name in (*_SUPPLIED, *_OFFERED):
        return given
    if sum(p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) for p in first) < 2:
        raise InputError(
            "a controller is a function (t, y), a class or an instance with command(t, y), a "
            f'linear system, a built-in name or "file.py:Class", not {shown(given)}.'
        )
    return _FunctionController(given)


def plugin_of(
    section: Section, key: str, name: str, factory: Any, reserved: Collection[str]
) -> Plugin:
    options, renewed = _options(section, key, factory, {key, *reserved}), None
    if names_code(name):
        path = section.document.files[(*section.key, key)]
        renewed = partial(_class_in, _source(path), path, name.rpartition(":")[2])
    return Plugin(name, factory, options, renewed)


def names_code(typed: str) -> bool:
    return ".py:" in typed.lower() or typed.strip().lower().endswith(".py")


def read_code(section: Section, key: str) -> tuple[str, Any]:
    """Run the file of "file.py:Name", and return a short name with what it defines."""
    typed = section.text(key).strip()
    _, colon, attribute = typed.rpartition(":")
    if not colon or not attribute.isidentifier():
        raise section.error(key, 'name a file and a class, such as "my_code.py:MyClass".')
    section.values[key] = typed
    path = section.file(key, f":{attribute}")
    with section.at(key):
        return f"{path.name}:{attribute}", _class_in(_source(path), path, attribute)


def with_options(plugin: Plugin, section: Section) -> Plugin:
    """The plugin with this table's keys in place of some of its options."""
    parameters = _parameters(plugin.factory)
    named = {name: p.annotation for name, p in parameters.items() if name not in _SUPPLIED}
    if not any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
        section.only(named, "option")
    changed = {name: _converted(section, name, named.get(name)) for name in section}
    return replace(plugin, options={**plugin.options, **changed})


def takes(plugin: Plugin, offers: Collection[str]) -> bool:
    """Whether its constructor names any of these, and not as an option."""
    return any(n in offers and n not in plugin.options for n in _parameters(plugin.factory))


def option_values(plugin: Plugin, robot: object = None) -> dict[str, tuple[Any, Any]]:
    """Each option's value, given or by default, and its annotation."""
    named = _parameters(plugin.factory)
    options = {**_scaled_defaults(named, robot), **plugin.options}
    return {
        name: (options.get(name, p.default), p.annotation)
        for name, p in named.items()
        if name not in _SUPPLIED and (name not in plugin.offered or name in plugin.options)
    }


def _scaled_defaults(named: Mapping[str, inspect.Parameter], robot: object) -> dict[str, float]:
    """The defaults that follow the robot's size, if it is not full size."""
    scale = scale_of(getattr(robot, "parameters", None))
    return {
        name: similar(p.default, unit, scale)
        for name, p in named.items()
        if scale != 1 and isinstance(p.default, float) and (unit := scaled_unit(p.annotation))
    }


def _source(path: Path) -> bytes:
    return read_bytes(path, 10_000_000)


def _class_in(source: bytes, path: Path, attribute: str) -> Any:
    try:
        module = run_file(source, path)
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} failed to load: {blame(error)}. Fix that file.") from error
    found = getattr(module, attribute, None)
    if not callable(found) and not is_system(found):
        classes = [name for name, value in vars(module).items() if inspect.isclass(value)]
        raise InputError(f"{path} has no class {attribute!r}. {suggest(attribute, classes)}")
    # Any other function in a file is a factory, called as a class would be.
    if inspect.isfunction(found) and list(_parameters(found))[:2] == ["t", "y"]:
        return _FunctionController(found)
    return found


def _parameters(factory: Any) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(factory, eval_str=True).parameters
    except (NameError, AttributeError, SyntaxError):
        return inspect.signature(factory).parameters
    except (TypeError, ValueError):
        return {}


def _options(section: Section, key: str, factory: Any, reserved: set[str]) -> dict[str, Any]:
    parameters = _parameters(factory).values()
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)
    variable = (inspect.Parameter.VAR_KEYWORD, inspect.Parameter.VAR_POSITIONAL)
    named = {p.name: p for p in parameters if p.kind not in variable and p.name not in _SUPPLIED}
    overridden = section.document.is_overridden
    if not takes_any:
        for name in section:
            inherited = overridden((*section.key, key)) and not overridden((*section.key, name))
            if inherited and name not in named and name not in reserved:
                section.warn(name, f"dropped, since the new {key!r} has no such option.")
                del section.values[name]
            elif name not in reserved and isinstance(factory, _Copies):
                raise section.error(
                    name, "an instance is already built, so takes no options. Give its class."
                )
        section.only([*reserved, *named], "option")
    required = [name for name, p in named.items() if p.default is p.empty and name not in _OFFERED]
    return {
        name: _converted(section, name, named[name].annotation if name in named else None)
        for name in dict.fromkeys([*required, *section])
        if name not in reserved
    }


def _converted(section: Section, name: str, kind: Any) -> Any:
    if get_origin(kind) in (Union, UnionType):
        members = [member for member in get_args(kind) if member is not NoneType]
        kind = members[0] if len(members) == 1 else None
    if get_origin(kind) is Annotated:
        kind, unit, *_ = get_args(kind)
        if isinstance(unit, str) and get_origin(kind) is tuple and ... not in get_args(kind):
            return section.numbers(name, unit, len(get_args(kind)))
        if isinstance(unit, str) and kind in (float, float | None):
            return section.number(name, unit)
    if get_origin(kind) is Literal:
        return section.choice(name, get_args(kind))
    if kind is float:
        return section.number(name, "1")
    if np.ndarray in (kind, get_origin(kind)):
        try:
            return np.array(section.raw(name))
        except ValueError:
            raise section.error(name, "this array's rows differ in length. Correct it.") from None
    if kind is int:
        return section.integer(name, least=-(2**63))
    readers: dict[type, Any] = {bool: section.flag, str: section.text, Path: section.file}
    return next((read for k, read in readers.items() if k is kind), section.raw)(name)
