"""The numbers to be found, and the scenario with other values for them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from cosim.base.document import join_key
from cosim.base.errors import InputError, unknown
from cosim.base.parameters import Sign, describe
from cosim.base.section import Section, bounded
from cosim.base.signals import Array
from cosim.base.spec import to_document
from cosim.mechanism.elements.actuators import Switch
from cosim.robot.body_parameters import all_parameters
from cosim.scenario.scenario import BuiltScenario
from cosim.scenario.toml.reader import build, with_robot
from cosim.workflows.fit.base_parameters import BaseParameters
from cosim.workflows.fit.fittable import OPTION, Fittable, fittable
from cosim.workflows.fit.possible import ENTRIES, LEAST, Body, closest
from cosim.workflows.measured import measurable

__all__ = [
    "AUTO",
    "OPTION",
    "Kind",
    "Unknown",
    "every_unknown",
    "for_each_log",
    "nearest_allowed",
    "overrides",
    "read_unknowns",
    "rebuilt",
    "robot_changes",
    "scenario_key",
    "starting",
    "tied",
]

AUTO, _EACH = "auto", "@each"
Kind: TypeAlias = Literal["parameter", "delay", "offset"]
_MARGIN = 1e-4  # of an inertia's size: room to find its slopes in, at the edge of the possible


@dataclass(frozen=True)
class Unknown:
    """One number that a fit looks for, in SI units.

    A `parameter` is applied by `rebuilt`. The other two kinds act on the data: a `delay` is the
    whole delay of each input in `targets`, in place of the scenario's, and an `offset` is what the
    log reads above the true value of each signal in `targets`.
    """

    name: str
    unit: str
    start: float
    size: float  # typical and positive, also where the start is zero: the scale of steps
    low: float = -math.inf
    high: float = math.inf
    kind: Kind = "parameter"
    targets: tuple[str, ...] = ()  # the parameters, inputs or signals that all take this value
    log: int | None = None  # the one training log, counted from 0, that an offset holds for
    sign: Sign = "any"  # a positive one never reaches a `low` of zero
    opposed: tuple[str, ...] = ()  # the targets that take its negative
    seeded: bool = False  # the scenario lacks it, and must be given its start: see `starting`
    # In place of targets: it is this one of these combinations of inertial parameters.
    base: tuple[BaseParameters, int] | None = field(default=None, repr=False)

    @property
    def value(self) -> float:
        return self.start


def read_unknowns(scenario: BuiltScenario, names: Sequence[str], logs: int = 1) -> list[Unknown]:
    """What `--parameter` names, apart from `auto`. `logs` counts the training logs."""
    known = every_unknown(scenario)
    listed = [p.name for p in describe(scenario.robot.parameters)]
    listed += [name for name in known if name.startswith(OPTION)]
    if not names and not listed:
        raise InputError(f"{scenario.name} has no parameters to fit. Declare some on its robot.")
    if not names:
        choices = ", ".join([*listed, AUTO])
        raise InputError(f"name what to fit with --parameter. Choose from: {choices}.")
    found: list[Unknown] = []
    for text in dict.fromkeys(names):
        if text != AUTO:
            found += [each for each in _read(text, known, logs) if each not in found]
    seen: dict[tuple[str, str], Unknown] = {}
    for each in found:
        for target in each.targets:
            other = seen.setdefault((each.kind, target), each)
            if other is not each and (each.log is None or other.log in (None, each.log)):
                raise InputError(f"--parameter names {target} twice, in different ways. Keep one.")
    start = np.array([each.start for each in found])
    if found and _bodies(scenario, found, start):
        weight = np.diag([each.size**-2.0 for each in found])
        start = nearest_allowed(scenario, found, start, weight)
    return [replace(each, start=float(value)) for each, value in zip(found, start, strict=True)]


def every_unknown(scenario: BuiltScenario) -> dict[str, Unknown]:
    """All that can be named, within the bounds of `[fit.bounds]`."""
    robot = scenario.robot
    found = {name: _of_robot(each) for name, each in fittable(scenario).items()}
    drives = dict(zip(robot.inputs, robot.mechanism.actuators, strict=True))
    for index, (signal, drive) in enumerate(drives.items()):
        if not isinstance(drive, Switch):
            late = scenario.imperfections[index].delay if index in scenario.imperfections else 0.0
            inputs = tuple(s.name for s, other in drives.items() if other.label == drive.label)
            name, most = f"{signal.name}_delay", scenario.setup.duration
            delay = Unknown(name, "s", late, 0.01, 0.0, most, "delay", inputs, sign="non-negative")
            found.setdefault(name, delay)
    for measured, unit in measurable(scenario).items():
        name = f"{measured}_offset"
        found.setdefault(name, Unknown(name, unit, 0.0, 0.01, kind="offset", targets=(measured,)))
    table = Section(to_document(scenario.spec)).table("fit").table("bounds")
    table.only(found, "parameter")
    for name in table:
        if not isinstance(ends := table.raw(name), list) or len(ends) != 2:
            raise table.error(name, "give the least and the greatest value, such as [0, inf].")
        with table.at(name):
            found[name] = _within(found[name], *ends)
    return found


def _of_robot(number: Fittable) -> Unknown:
    p, low = number.parameter, -math.inf if number.parameter.sign == "any" else 0.0
    found = Unknown(p.name, p.unit, p.value, number.size, low, number.high, sign=p.sign)
    if number.seed:
        found = replace(found, start=number.seed, low=number.seed / 20, sign="positive")
    is_absent = bool(number.seed) or not math.isfinite(p.value)
    return replace(found, targets=(number.target,), seeded=is_absent)


def _read(text: str, known: Mapping[str, Unknown], logs: int) -> list[Unknown]:
    """NAME, with * for any letters; NAME=NAME to tie; then =LOW:HIGH, or @each for each log."""
    parts = [part.strip() for part in text.replace(_EACH, "").split("=")]
    ends = parts.pop().split(":") if len(parts) > 1 and ":" in parts[-1] else None
    parts = [part.removeprefix("parameters.") for part in parts]
    matched: dict[str, Unknown] = {}
    for part in parts:
        if not (names := [n for n in known if n == part or fnmatchcase(n, part)]):
            if part[:1] in tuple("-.0123456789") and len(parts) > 1:
                raise InputError(
                    f"--parameter {text}: write bounds as NAME=LOW:HIGH, such as mass=1:2. "
                    f"For a starting value, use --set parameters.{parts[0]}={part}."
                )
            raise unknown("parameter", part, known)
        matched |= {name: known[name] for name in names}
    found = list(matched.values())
    try:
        found = [tied("=".join(parts), found)] if len(parts) > 1 else found
        if ends and len(ends) != 2:
            raise InputError("write bounds as LOW:HIGH, such as 0:2. Either may be left out.")
        found = [_within(each, *ends) for each in found] if ends else found
        for each in found:
            if not math.isfinite(each.start):
                raise InputError(
                    f"the scenario has no {each.name} to start from. Give it a value under "
                    f"[parameters], or give both bounds, as {each.name}=LOW:HIGH."
                )
            if _EACH in text and each.kind != "offset":
                raise InputError(f"only an offset can differ between logs. Remove {_EACH}.")
    except InputError as error:
        raise InputError(f"--parameter {text}: {error}") from None
    if _EACH in text and logs > 1:
        return [each for offset in found for each in for_each_log(offset, logs)]
    return found


def for_each_log(offset: Unknown, logs: int) -> list[Unknown]:
    return [replace(offset, name=f"{offset.name}@{log + 1}", log=log) for log in range(logs)]


def tied(name: str, members: Sequence[Unknown]) -> Unknown:
    """One size for all. Each keeps its sign, as the torques of opposite rotors must."""
    first = members[0]
    for other in members:
        if (other.unit, other.kind) != (first.unit, first.kind):
            raise InputError(f"{first.name} and {other.name} are unlike, so cannot be tied.")
    sense = next((each.start for each in members if each.start), 0.0)
    signs = [-1.0 if each.start * sense < 0 else 1.0 for each in members]
    pairs = list(zip(signs, members, strict=True))
    ends = np.array([sorted((sign * each.low, sign * each.high)) for sign, each in pairs])
    one = replace(
        first,
        name=name,
        start=float(np.mean([sign * each.start for sign, each in pairs])),
        size=max(each.size for each in members),
        targets=tuple(target for each in members for target in each.targets),
        opposed=tuple(target for sign, each in pairs if sign < 0 for target in each.targets),
        seeded=any(each.seeded for each in members),
    )
    return _within(one, float(ends[:, 0].max()), float(ends[:, 1].min()))


def _within(old: Unknown, *typed: object) -> Unknown:
    """With these bounds as well as its own. A start outside them moves to the nearer."""
    low, high = (
        own if end in ("", math.inf, -math.inf, "inf", "-inf") else bounded(end, old.unit or "1")
        for end, own in zip(typed, (old.low, old.high), strict=True)
    )
    # A seed's floor only keeps the model from growing stiff, so the user's may be lower.
    low, high = low if old.seeded and low > 0 else max(low, old.low), min(high, old.high)
    if not low < high:
        raise InputError(
            f"no value of {old.name} is within these bounds and can be. Give the lower one "
            f"first, and keep between {old.low:g} and {old.high:g}."
        )
    if not math.isfinite(old.start):
        middle = (low + high) / 2
        return replace(old, low=low, high=high, start=middle, size=abs(middle) or old.size)
    start = min(max(old.start, low), high)
    return replace(old, low=low, high=high, start=start, size=max(old.size, abs(start)))


def scenario_key(name: str) -> str:
    return name if "." in name else join_key(("parameters", name))


def starting(scenario: BuiltScenario, unknowns: Sequence[Unknown]) -> BuiltScenario:
    """The scenario with what it lacks so far, such as a lag, since that adds signals and states."""
    if not (absent := [each for each in unknowns if each.seeded]):
        return scenario
    changes = robot_changes(scenario, absent, np.array([each.start for each in absent]))
    return build(scenario.spec.changed(changes))


def robot_changes(
    scenario: BuiltScenario, unknowns: Sequence[Unknown], values: Array
) -> dict[str, float]:
    """The scenario keys that apply the unknowns of kind `parameter`.

    Where an inertia would be impossible, its entries that are not fitted change as little as
    makes it possible.
    """
    changes = _stated(unknowns, values)
    for base, places in _bases(unknowns).items():
        found = base.changes({row: float(values[index]) for index, row in places.items()})
        if found is None:
            raise InputError("no bodies have these masses, centres and inertias.")
        changes = found | changes
    for stem, (body, others) in _bodies(scenario, unknowns, values).items():
        if others and body.cuts(values):
            entries = body.fixed + body.by @ values
            changes |= zip(
                (f"{stem}_{e}" for e in ENTRIES), _completed(entries, others), strict=True
            )
    return {scenario_key(name): value for name, value in changes.items()}


def overrides(
    scenario: BuiltScenario, unknowns: Sequence[Unknown], values: Array, sources: Sequence[str] = ()
) -> dict[str, float]:
    """The scenario keys that apply every value, delays and offsets too: `Fit.overrides`.

    `sources` names each training log. An offset of one piece of a file has no key.
    """
    robot, found = scenario.robot, robot_changes(scenario, unknowns, values)
    drives = {s.name: a for s, a in zip(robot.inputs, robot.mechanism.actuators, strict=True)}
    for each, value in zip(unknowns, np.asarray(values).tolist(), strict=True):
        for target in each.targets:
            if each.kind == "delay":
                found[join_key(("actuators", drives[target].label, "delay"))] = value
            elif each.kind == "offset":
                table = Section(to_document(scenario.spec)).table("log")
                if each.log is not None:
                    if each.log >= len(sources) or not (path := Path(sources[each.log])).is_file():
                        continue
                    table = table.table("files").table(path.absolute().as_posix())
                # The log was read less the offset that the scenario has already.
                table = table.table("offsets")
                found[join_key((*table.key, target))] = table.number(target, each.unit, 0.0) + value
    return found


def rebuilt(scenario: BuiltScenario, unknowns: Sequence[Unknown], values: Array) -> BuiltScenario:
    """Only the robot changes: the controller and the path are not designed again."""
    return with_robot(scenario, robot_changes(scenario, unknowns, values))


def nearest_allowed(
    scenario: BuiltScenario, unknowns: Sequence[Unknown], wanted: Array, weight: Array
) -> Array:
    """The values within bounds, and with possible inertias, that are nearest to `wanted`.

    The distance of a change d is d' `weight` d. With a Gauss-Newton step's end and its information
    matrix J'J, in SI units, this is the constrained step: it slides along a boundary.
    """
    low, high, sizes = np.reshape([(u.low, u.high, u.size) for u in unknowns], (-1, 3)).T
    scaled = weight * np.outer(sizes, sizes)
    lengths = np.sqrt(np.diag(scaled))
    lengths = np.maximum(lengths, 1e-4 * lengths.max(initial=0.0) or 1.0)
    # So that what the data cannot see is near too.
    root = np.linalg.cholesky(scaled / np.outer(lengths, lengths) + 1e-8 * np.eye(len(sizes))).T
    root = root * lengths / sizes
    found = _within_bodies(scenario, unknowns, wanted, root, (low, high))
    for base, places in _bases(unknowns).items():
        own = list(places)
        spread = np.linalg.inv(root.T @ root * np.outer(sizes, sizes)) * np.outer(sizes, sizes)
        alone = np.linalg.inv(spread[np.ix_(own, own)])
        possible = base.nearest(list(places.values()), found[own], alone)
        if (possible != found[own]).any():
            # The other unknowns make up for what these cannot do.
            moved = found + spread[:, own] @ alone @ (possible - found[own])
            found = _within_bodies(scenario, unknowns, moved, np.diag(1 / sizes), (low, high))
            found[own] = possible
    return found


def _within_bodies(
    scenario: BuiltScenario,
    unknowns: Sequence[Unknown],
    wanted: Array,
    root: Array,
    bounds: tuple[Array, Array],
) -> Array:
    """Only a tensor whose three moments are all fitted has nothing to give way in their place."""
    sizes, clipped = np.array([each.size for each in unknowns]), np.clip(wanted, *bounds)
    bodies = [
        body._replace(margin=_MARGIN * (np.abs(body.by) @ sizes).max())
        for body, others in _bodies(scenario, unknowns, clipped).values()
        if not {0, 3, 5} & set(others)
    ]
    if (clipped == wanted).all() and not any(body.cuts(clipped) for body in bodies):
        return clipped
    found = closest(lambda v: (root @ (v - wanted), root), clipped, sizes, bounds, bodies)
    if found is None:
        raise InputError("no body has an inertia within these bounds. Widen them.")
    # What has come to a bound is exactly on it.
    for bound in bounds:
        found = np.where(np.abs(found - bound) < 1e-10 * sizes, bound, found)
    return found


def _stated(unknowns: Sequence[Unknown], values: Array) -> dict[str, float]:
    return {
        target: -float(value) if target in each.opposed else float(value)
        for each, value in zip(unknowns, values, strict=True)
        if each.kind == "parameter"
        for target in each.targets
    }


def _bases(unknowns: Sequence[Unknown]) -> dict[BaseParameters, dict[int, int]]:
    """Each one's combinations, by their places among the unknowns."""
    found: dict[BaseParameters, dict[int, int]] = {}
    for index, each in enumerate(unknowns):
        if each.base:
            found.setdefault(each.base[0], {})[index] = each.base[1]
    return found


def _bodies(
    scenario: BuiltScenario, unknowns: Sequence[Unknown], values: Array
) -> dict[str, tuple[Body, list[int]]]:
    """By link, each tensor that the unknowns change, and which of its entries they do not name."""
    named, stated = _stated(unknowns, values), scenario.spec.parameters or {}
    ends = tuple(f"_{entry}" for entry in ENTRIES)
    stems = {name[:-4] for name in (*named, *stated) if name.endswith(ends)}
    stems = {s for s in stems if any(s + end in named for end in (*ends, "_mass"))}
    now = {p.name: p.value for p in all_parameters(scenario.robot)} if stems else {}
    found = {}
    for stem in sorted(stems):
        names, mass = [stem + end for end in ends], f"{stem}_mass"
        if all(name in now for name in names):
            heavier = named[mass] / now[mass] if mass in named else 1.0
            fixed = [0 if n in named else now[n] * (1 if n in stated else heavier) for n in names]
            by = [[(n in u.targets) - 2.0 * (n in u.opposed) for u in unknowns] for n in names]
            others = [index for index, name in enumerate(names) if name not in named]
            found[stem] = Body(np.array(fixed, float), np.array(by)), others
    return found


def _completed(entries: Array, others: Sequence[int]) -> list[float]:
    """The nearest possible tensor that differs only in the `others`, if there is one."""
    by, start = np.eye(6)[:, others], entries[list(others)]
    body, sizes = Body(entries - by @ start, by), np.full(len(start), np.abs(entries).max())
    bounds = LEAST[list(others)], np.full(len(start), np.inf)
    found = closest(lambda v: (v - start, np.eye(len(v))), start, sizes, bounds, [body])
    return list(map(float, entries if found is None else body.fixed + by @ found))
