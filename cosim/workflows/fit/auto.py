"""`--parameter auto`: fits what the data determines, and leaves the rest as it is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from cosim.base.errors import InputError
from cosim.base.parameters import describe, identifier, is_scale
from cosim.base.signals import Array
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.actuators import Thruster
from cosim.mechanism.elements.rotor import Rotor
from cosim.robot.generic.parametric import ParametricRobot
from cosim.scenario.scenario import BuiltScenario
from cosim.workflows.fit.base_parameters import PHYSICAL, BaseParameters
from cosim.workflows.fit.fittable import fittable
from cosim.workflows.fit.problem import Problem
from cosim.workflows.fit.search import Solution
from cosim.workflows.fit.unknowns import OPTION, Unknown, every_unknown, for_each_log, tied

# Tried on every joint, though the scenario lacks them. The last needs an actuator.
_JOINT_LAWS = ("damping", "dry_friction", "drag", "load_friction")
# Drawn, counted or chosen, and so known better than any log could tell.
_GIVEN = (
    *("gravity", "gear", "limit", "voltage", "capacity", "energy", "diameter", "top_speed"),
    *("efficiency", "air_density", "exponent", "ambient", "temperature", "_rate", "_kp", "_kd"),
    *("_x", "_y", "_z"),
)
_DOUBT = ("assumed", "scenario", "fitted", "second-hand", "derived", "measured", "published")
_OWN_SHARE = 0.02  # of its effect, that those before it must be unable to mimic
_LEAST_EFFECT = 0.2  # in standard deviations of the data, of a change by its size
_LEAST_CHANGE = 1e-3  # of its size
_GAIN = 0.1  # of the squared errors, which only a real effect takes away
_NARROW = 0.25  # of its value: an interval within this determines it, changed or not
_LONGEST_NAME, _MOST_LISTED, _MOST_ZEROS = 3, 12, 40


@dataclass(frozen=True, eq=False)
class Choice:
    unknowns: list[Unknown]  # the named ones, then those that were found
    solution: Solution
    notes: tuple[str, ...]  # how to read the combinations, and what was left alone


def choose(problem: Problem, named: Sequence[Unknown] = ()) -> Choice:
    """Fit the `named`, and whatever else the training windows determine.

    First those are dropped that the ones before them can mimic. After a fit, so are those that
    are neither known closely nor shown to differ from the scenario: they would only fit noise.
    """
    tried = [*named, *candidates(problem.scenario, problem.model, named)]
    if not tried:
        raise InputError(f"{problem.scenario.name} has no parameters to fit. Declare some.")
    zeros = _zeros(problem, named)
    everything = [*named, *zeros, *tried[len(named) :]]
    first = solution = problem.solve(everything, rounds=0)
    unknowns = _independent(first, everything, everything, len(named))
    values = np.array([each.start for each in unknowns])
    if any(each in zeros for each in unknowns):
        solution = problem.solve(unknowns, values, near=first)
        differing = _differing(unknowns, solution)
        # What all logs share is the machine's, and so holds for the test logs too.
        wanted = [each for each in everything if each not in zeros or each.targets in differing]
        if len(wanted) == len(everything):
            kept, values = _supported(unknowns, solution, len(named))
            unknowns = [unknowns[index] for index in kept]
        else:
            found = dict(zip(unknowns, solution.values.tolist(), strict=True))
            unknowns = _independent(first, everything, wanted, len(named))
            values = np.array([found.get(each, each.start) for each in unknowns])
    while unknowns:
        solution = problem.solve(unknowns, values, near=solution)
        kept, values = _supported(unknowns, solution, len(named))
        if len(kept) == len(unknowns):
            return Choice(unknowns, solution, _notes(tried, unknowns))
        unknowns = [unknowns[index] for index in kept]
    raise InputError(
        f"{problem.source} determines none of the parameters. Record a longer or livelier motion."
    )


def candidates(scenario: BuiltScenario, model: str, named: Sequence[Unknown]) -> list[Unknown]:
    """Those to be doubted most come first: of two that act alike, the later keeps its value."""
    robot, known = scenario.robot, every_unknown(scenario)
    taken = {target for each in named for target in each.targets}
    listed = sorted(describe(robot.parameters), key=lambda p: _DOUBT.index(p.provenance))
    names = [p.name for p in listed if p.value and not p.name.endswith(_GIVEN)]
    names = [name for name in names if not is_scale(robot.parameters, name)]
    combined: list[Unknown] = []
    if model != "exact" and scenario.equations:
        names = [name for name in known if name.startswith(OPTION)]
    elif isinstance(robot, ParametricRobot):
        bounded = set((scenario.spec.fit or {}).get("bounds", ()))
        names, combined = _of_mechanism(robot, known, names, taken | bounded)
    plain = [known[name] for name in dict.fromkeys(names) if name not in taken]
    # A friction in a CAD file is often a token, far below the truth.
    numbers = fittable(scenario)
    found = combined + [
        replace(
            each, size=max(each.size, numbers[each.name].typical * each.name.endswith(_JOINT_LAWS))
        )
        for each in plain
        if not each.seeded
    ]
    found = _with_like_rotors_tied(found, robot.mechanism)
    # An effect that is absent stands in for nothing that is there. Weight is known best of all.
    return sorted(
        found, key=lambda each: (_is_absent(each), _rank(each), abs(each.start) * bool(each.base))
    )


def _of_mechanism(
    robot: ParametricRobot, known: dict[str, Unknown], names: list[str], apart: set[str]
) -> tuple[list[str], list[Unknown]]:
    """A link or an armature that is named or has bounds stays `apart` from the combinations."""
    mechanism, links, armatures = robot.mechanism, {}, {}
    driven = {getattr(actuator, "joint", None) for actuator in mechanism.actuators}
    for joint in mechanism.movable_joints:
        stem = identifier(joint.name)
        names += [f"{stem}_{key}" for key in _JOINT_LAWS[: None if joint.name in driven else -1]]
        names.append(rotor := f"{stem}_armature")
        if rotor not in apart:
            armatures[joint.name] = known[rotor].start
    # A link that an element has split, or has added mass to, no longer has its parameters' values.
    for link in (link for link in mechanism.links if (link.name, "mass") in robot.names):
        stem = robot.names[link.name, "mass"].removesuffix("_mass")
        own = [f"{stem}_{key}" for key in PHYSICAL]
        names += [name for name in own[::-1] if name in known]
        if not apart & set(own) and known[own[0]].start == link.inertia.mass:
            links[link.name] = stem
    if not links:
        return names, []
    base = BaseParameters(mechanism, links, armatures)
    starts, found = base.combined(base.start), []
    grouped = set(base.names) - {base.rotor(row) for row in range(len(starts))}
    for row, (start, size) in enumerate(zip(starts.tolist(), base.sizes.tolist(), strict=True)):
        if not base.rotor(row):
            terms = base.terms(row)
            name = " ".join(terms) if len(terms) <= _LONGEST_NAME else f"{terms[0]} + ..."
            start *= abs(start) > 1e-12 * size
            found.append(Unknown(name, base.units[row], start + 0.0, size, base=(base, row)))
    # A motor's rotor acts as an armature does.
    names = [name for name in names if not name.endswith("_rotor_inertia")]
    return [name for name in names if name not in grouped], found


def _with_like_rotors_tied(unknowns: Sequence[Unknown], mechanism: Mechanism) -> list[Unknown]:
    """In flight their commands are so alike that values of their own would only fit noise."""
    stems = [
        f"{identifier(a.name)}_" for a in mechanism.actuators if isinstance(a, Thruster | Rotor)
    ]
    groups: dict[tuple[str, float], list[Unknown]] = {}
    for each in unknowns:
        stem = max(filter(each.name.startswith, stems), key=len, default="")
        groups.setdefault((each.name.removeprefix(stem), abs(each.start)), []).append(each)
    return [
        tied("=".join(each.name for each in group), group) if group[1:] else group[0]
        for group in groups.values()
    ]


def _is_absent(each: Unknown) -> bool:
    return not each.start and each.low == 0


def _rank(each: Unknown) -> int:
    if each.base:
        return 1 + each.base[0].rank(each.base[1])
    return 3 * (each.unit in ("kg", "m"))


def _zeros(problem: Problem, named: Sequence[Unknown]) -> list[Unknown]:
    """Each log's offset of each joint. An encoder is often zeroed wherever its joint has stuck."""
    joints = {joint.name for joint in problem.scenario.robot.mechanism.movable_joints}
    joints -= {target for each in named if each.kind == "offset" for target in each.targets}
    names = [f"{signal.name}_offset" for signal in problem.signals if signal.name in joints]
    known, logs = every_unknown(problem.scenario), len(problem.sources)
    if logs < 2 or logs * len(names) > _MOST_ZEROS:
        return []
    offsets = [known[name] for name in names if known[name].kind == "offset"]
    return [each for offset in offsets for each in for_each_log(offset, logs)]


def _differing(unknowns: Sequence[Unknown], solution: Solution) -> set[tuple[str, ...]]:
    """The signals whose offsets in two logs differ by more than the interval of the difference."""
    covariance, widening, found = solution.covariance, _widening(solution), set()
    own = [index for index, each in enumerate(unknowns) if each.log is not None]
    for i, j in combinations(own, 2):
        if unknowns[i].targets == unknowns[j].targets:
            variance = covariance[i, i] + covariance[j, j] - 2 * covariance[i, j]
            width = min(widening[i], widening[j]) * math.sqrt(max(variance, 0.0))
            if abs(solution.values[i] - solution.values[j]) > width:
                found.add(unknowns[i].targets)
    return found


def _widening(solution: Solution) -> Array:
    """Errors are correlated in time, so intervals are this many standard deviations wide."""
    spread = np.sqrt(np.diag(solution.covariance))
    return np.asarray(solution.half_widths / np.where(spread > 0, spread, 1.0))


def _independent(
    solution: Solution, solved: Sequence[Unknown], wanted: Sequence[Unknown], forced: int
) -> list[Unknown]:
    """Cholesky's elimination, in order, of each that has enough effect of its own left."""
    sizes = np.array([each.size for each in solved])
    left, kept = solution.weight * np.outer(sizes, sizes), []
    for index, whole in enumerate(np.diag(left).tolist()):
        own, each = left[index, index], solved[index]
        has_effect = each in wanted and own > max(_OWN_SHARE**2 * whole, _LEAST_EFFECT**2)
        if has_effect:
            left -= np.outer(left[index], left[index]) / own
        if has_effect or index < forced:
            kept.append(each)
    return kept


def _supported(
    unknowns: Sequence[Unknown], solution: Solution, forced: int
) -> tuple[list[int], Array]:
    """Put the least supported back to its start, in a linear model, until none is left.

    Return those that stay, and their values then.
    """
    start, sizes = np.array([(each.start, each.size) for each in unknowns]).T
    change, covariance = solution.values - start, solution.covariance.copy()
    widening = _widening(solution)
    # Few windows make every interval wide. A change of this many deviations is needed all the same.
    needed = math.sqrt(_GAIN * sum(float(each @ each) for each in solution.residuals))
    narrow = _NARROW * np.maximum(np.abs(start), 0.1 * sizes)
    narrow *= [not _is_absent(each) for each in unknowns]
    kept = list(range(len(unknowns)))
    if lost := [index for index in kept[forced:] if not np.isfinite(widening[index])]:
        kept.remove(lost[-1])
        return kept, solution.values[kept]
    while kept[forced:]:
        spread = np.sqrt(np.abs(np.diag(covariance))) + 1e-150
        widths = widening * spread + 1e-150
        shown = np.maximum(np.minimum(widths, spread * needed), _LEAST_CHANGE * sizes)
        support = np.maximum(np.abs(change) / shown, narrow / widths)
        if not (weak := [index for index in kept[forced:] if support[index] < 1]):
            break
        # What the scenario lacks must prove itself beside all that it has.
        weakest = min(
            weak, key=lambda i: (bool(start[i]) or unknowns[i].log is not None, support[i])
        )
        kept.remove(weakest)
        shares = covariance[weakest] / max(covariance[weakest, weakest], 1e-300)
        change = change - shares * change[weakest]
        covariance = covariance - np.outer(shares, covariance[weakest])
    return kept, solution.values[kept]


def _notes(tried: Sequence[Unknown], chosen: Sequence[Unknown]) -> tuple[str, ...]:
    notes = []
    if combined := [(each.name, each.base) for each in chosen if each.base]:
        notes.append(
            "Motion depends on masses and inertias only in combinations. LINK_mx is a link's mass "
            "times its centre's x, and LINK_jxx its inertia about its origin. The fitted scenario "
            "has the bodies nearest to the CAD that give these; they are one choice of many."
        )
        for name, (base, row) in combined:
            if (whole := " ".join(base.terms(row))) != name:
                notes.append(f"{name} stands for {whole}.")
    if zeroed := list(dict.fromkeys(u.targets[0] for u in chosen if u.log is not None)):
        notes.append(
            f"The zero of {', '.join(zeroed)} differs from log to log. Each training log has its "
            "own offset, which no other log gets."
        )
    if left := [each.name for each in tried if each not in chosen and not _is_absent(each)]:
        more = f" and {len(left) - _MOST_LISTED} more" * (len(left) > _MOST_LISTED)
        notes.append(
            f"The data does not determine {', '.join(left[:_MOST_LISTED])}{more}. They keep the "
            "scenario's values, and the intervals hold only if those are right."
        )
    return tuple(notes)
