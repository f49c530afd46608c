"""The starting state that meets a mechanism's constraints and is nearest to what the user set."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import casadi as ca
import numpy as np

from cosim.base.errors import InputError
from cosim.base.signals import Array, Scalar
from cosim.base.units import show
from cosim.mechanism.collisions import supporting_links
from cosim.mechanism.constraints import Constraint, constraints
from cosim.mechanism.description import Mechanism
from cosim.mechanism.kinematics import Motion
from cosim.robot.generic.footing import heights, resting_normal
from cosim.robot.generic.newton import MET, STRIDE, Gaps
from cosim.symbolic.expressions import Buffered, column, constant

# [m or rad, or of a rate] How far a typed value may give way, as 1.57 does to a right angle.
_ROUNDING = 2e-3
# Of its range: how far inside its stops a joint starts if they exclude zero. On one it may jam.
_INSIDE = 0.01
_STANCE = {"z", "roll", "pitch"}


def place(
    mechanism: Mechanism,
    motion: Motion,
    poses: Mapping[str, Scalar],
    rates: Mapping[str, Scalar],
    initial: Mapping[str, float],
    asked: Sequence[Scalar],
    still: Sequence[Scalar],
    still_if_slipping: Sequence[Scalar],
) -> dict[str, float]:
    """Return a value for each of the symbols `poses` and `rates`, in which `motion` is written.

    The velocities `asked` must be zero, but for rounding. Those in `still` are made zero in turn,
    where they can be. Wheels and skids leave the surface, or slip, only if what is asked rules
    out all else.
    """
    bare = replace(mechanism, wheels=(), skids=())
    supported = bool(supporting_links(mechanism))
    try:
        pose = _assemble(mechanism, motion, poses, initial, held=mechanism)
    except InputError:
        if not (supported and mechanism.world.floating and _STANCE & set(initial)):
            raise
        pose = _assemble(mechanism, motion, poses, initial, held=bare)
        return _moving(bare, motion, poses, rates, pose, initial, asked, still_if_slipping)
    try:
        return _moving(mechanism, motion, poses, rates, pose, initial, asked, still)
    except InputError:
        if not (supported and asked):
            raise
        return _moving(bare, motion, poses, rates, pose, initial, asked, still_if_slipping)


def _moving(
    mechanism: Mechanism,
    motion: Motion,
    poses: Mapping[str, Scalar],
    rates: Mapping[str, Scalar],
    pose: Array,
    initial: Mapping[str, float],
    asked: Sequence[Scalar],
    still: Sequence[Scalar],
) -> dict[str, float]:
    rows = constraints(mechanism, motion)
    q, v = column(poses.values()), column(rates.values())
    firm = [*(row.velocity for row in rows), *asked]
    wanted = column([*firm, *still])
    expand = Buffered([q, v], [wanted, ca.jacobian(wanted, v)])

    def system(pose: Array) -> tuple[Array, Array]:
        offsets, slopes = expand(pose, 0.0)
        return offsets, slopes.reshape(len(offsets), -1)

    offsets, slopes = system(pose)
    velocity = _velocity(offsets, slopes, len(rows), len(firm))
    if velocity is None:
        offsets, slopes = offsets[: len(firm)], slopes[: len(firm)]
        compromise = np.linalg.lstsq(slopes, -offsets, rcond=MET)[0].astype(float)
        misses = np.abs(slopes @ compromise + offsets)[: len(rows)]
        if mechanism.wheels:
            held = [row.position for row in rows if row.position is not None]
            gaps = Gaps(column([*held, *firm]), column([q, v]), damping=1.0)
            pose = _steered(mechanism, list(poses), gaps, pose, compromise, initial)
            velocity = _velocity(*system(pose), len(rows), len(firm))
        if velocity is None:
            broken = rows[int(misses.argmax())].name if rows else "`speed`"
            raise _impossible(broken, initial, [*rates, "speed"])
    solved = dict(zip([*poses, *rates], [*pose.tolist(), *velocity.tolist()], strict=True))
    typed = {n: x for n, x in initial.items() if abs(solved.get(n, math.inf) - x) < 1e-11}
    return solved | typed


def _velocity(offsets: Array, slopes: Array, constrained: int, firm: int) -> Array | None:
    """Zero the constraints' rows, then the others up to `firm`, then each of the rest if it can."""
    velocity: Array = np.zeros(slopes.shape[1])
    freedom = np.eye(len(velocity))
    for part, slack in ((slice(constrained), MET), (slice(constrained, firm), _ROUNDING)):
        if not len(slopes[part]):
            continue
        inverse, left = _inverse(slopes[part] @ freedom)
        velocity = velocity - freedom @ inverse @ (slopes[part] @ velocity + offsets[part])
        freedom = freedom @ left
        misses = np.abs(slopes[part] @ velocity + offsets[part])
        if not np.all(misses <= slack * np.abs(offsets[part]) + MET * (1 + abs(velocity).max())):
            return None
    for slope in slopes[firm:]:
        reach = slope @ freedom
        if np.linalg.norm(reach) > 1e-6:
            velocity = velocity - freedom @ reach * (slope @ velocity) / (reach @ reach)
            freedom = freedom @ _inverse(reach[None])[1]
    return velocity


def _assemble(
    mechanism: Mechanism,
    motion: Motion,
    poses: Mapping[str, Scalar],
    initial: Mapping[str, float],
    held: Mechanism,
) -> Array:
    """The pose that meets the constraints of `held`, with no part of `mechanism` buried."""
    names, q = list(poses), column(poses.values())
    rows = [row for row in constraints(held, motion) if row.position is not None]
    stops = {joint.name: joint.limits for joint in mechanism.movable_joints if joint.limits}
    wanted = np.array([initial.get(n, _neutral(*stops.get(n, (0, 0)))) for n in names], float)
    pose: Array = np.clip(wanted, *_bounds(mechanism, names))
    _check_stops(mechanism, names, wanted, _ROUNDING)
    if rows:
        pose = _nearest(held, names, rows, q, pose, initial)
    if mechanism.world.has_surface and mechanism.world.floating:
        lowers = not supporting_links(held)
        if not _STANCE & set(initial) and _may_tip(mechanism):
            tipped = _tipped(mechanism, motion, names, q, pose)
            pose, lowers = tipped, lowers or not np.array_equal(tipped, pose)
        _rest_on_surface(mechanism, motion, q, pose, names.index("z"), "z" in initial, lowers)
    return pose


def _bounds(mechanism: Mechanism, names: Sequence[str]) -> Array:
    """A row of lower stops, and one of upper."""
    stops = {joint.name: joint.limits for joint in mechanism.movable_joints}
    return np.array([stops.get(name) or (-math.inf, math.inf) for name in names]).T


def _neutral(lower: float, upper: float) -> float:
    """Where a joint starts unless it is told."""
    if lower <= MET and upper >= -MET:
        return 0.0
    margin = _INSIDE * min(upper - lower, math.tau)
    return lower + margin if lower > 0 else upper - margin


def _check_stops(mechanism: Mechanism, names: Sequence[str], pose: Array, slack: float) -> None:
    for joint in mechanism.movable_joints:
        position, unit = pose[names.index(joint.name)], joint.unit
        lower, upper = joint.limits or (-math.inf, math.inf)
        if not lower - slack <= position <= upper + slack:
            raise InputError(
                f"joint {joint.name!r} would start at {show(position, unit)}, past its stop. "
                f"Start it between {show(lower, unit)} and {show(upper, unit)}."
            )


def _nearest(
    mechanism: Mechanism,
    names: Sequence[str],
    rows: Sequence[Constraint],
    q: Scalar,
    start: Array,
    initial: Mapping[str, float],
) -> Array:
    """Move as few things as will do: each group is freed only if those before it fall short."""
    gaps, bounds = Gaps(column(row.position for row in rows), q), _bounds(mechanism, names)
    joints = [joint.name for joint in mechanism.movable_joints]
    followers = [joint.name for joint in mechanism.movable_joints if joint.mimic]
    leaders = [joint.mimic.joint for joint in mechanism.movable_joints if joint.mimic]
    groups = [followers, leaders, joints]
    if mechanism.wheels or mechanism.skids:
        groups = [["z", *followers], leaders, ["pitch"], ["roll"], joints]
    tilts = np.isin(names, ("roll", "pitch") if mechanism.world.floating else ())
    typed = np.isin(names, list(initial))
    stages = np.logical_or.accumulate([np.isin(names, group) for group in groups])
    # Typed values give way, by no more than rounding, only if the rest cannot make up for them.
    # The root's do so before the joints are freed, which might turn far to gain very little.
    attempts = [(loose, False) for loose in stages]
    attempts.insert(-1, (stages[-1] & ~np.isin(names, joints) | stages[0] & ~typed, True))
    for loose, yielding in [*attempts, (stages[-1], True)]:
        pose = gaps.closed_within(start, loose & ~typed, bounds)
        if yielding:
            pose = gaps.closed_within(pose, loose, bounds)
        moved = np.abs(pose - start)
        upright, kept = np.all(moved[tilts] < math.pi / 2), np.all(moved[typed] <= _ROUNDING)
        if gaps.at(pose).max() <= MET and upright and kept:
            return pose
    pose = gaps.closed(start, stages[-1] & ~typed)
    if gaps.at(pose).max() <= MET:
        _check_stops(mechanism, names, pose, MET)
    raise _impossible(rows[int(gaps.at(pose).argmax())].name, initial, names)


def _steered(
    mechanism: Mechanism,
    names: Sequence[str],
    gaps: Gaps,
    pose: Array,
    velocity: Array,
    initial: Mapping[str, float],
) -> Array:
    """A pose nearby in which the wheels can roll as asked, or else `pose`.

    A car rolls only if its axles meet in one point. `gaps` takes the pose and then the velocity.
    """
    typed = np.isin(names, list(initial))
    joints = np.isin(names, [joint.name for joint in mechanism.movable_joints])
    unset = ~typed & ~np.isin(names, ("x", "y", "heading"))
    start, moving = np.concatenate([pose, velocity]), np.ones(len(velocity), bool)
    bounds = _bounds(mechanism, [*names, *[""] * len(velocity)])
    for free in (unset, unset | joints):
        found = gaps.closed_within(start, np.concatenate([free, moving]), bounds)
        moved = np.abs(found[: len(pose)] - pose)
        near = np.all(moved <= np.where(typed, _ROUNDING, np.where(joints, math.pi / 2, STRIDE)))
        if gaps.at(found).max() <= MET and near:
            return found[: len(pose)]
    return pose


def _may_tip(mechanism: Mechanism) -> bool:
    """Whether it might stand on feet or casters, other than by a full set of wheels and skids."""
    supports, world = supporting_links(mechanism), mechanism.world
    others = any(link.collisions for link in mechanism.links if link.name not in supports)
    pressed = world.kind == "floor" and world.gravity[2] < 0 and mechanism.mass > 0
    return others and pressed and len(supports) < 3 and bool(mechanism.movable_joints)


def _tipped(
    mechanism: Mechanism, motion: Motion, names: Sequence[str], q: Scalar, pose: Array
) -> Array:
    root = motion.link(mechanism.root).rotation
    rotation = Buffered([q], [root])(pose)[0].reshape(3, 3)
    joints = {j.name: float(pose[names.index(j.name)]) for j in mechanism.movable_joints}
    normal = resting_normal(mechanism, rotation, joints)
    return Gaps(root[2, :].T - constant(normal), q).closed(pose, np.isin(names, ("roll", "pitch")))


def _rest_on_surface(
    mechanism: Mechanism,
    motion: Motion,
    q: Scalar,
    pose: Array,
    z: int,
    z_is_set: bool,
    lowers: bool,
) -> None:
    """Stand a robot on its lowest point if `lowers`, and let none start buried."""
    if not (shapes := heights(mechanism, motion)):
        return
    lows = Buffered([q], [column(height for _, height in shapes)])(pose)[0]
    if lowers and (not z_is_set or -_ROUNDING <= lows.min() < -MET):
        pose[z] -= lows.min()
    elif lows.min() < -MET:
        raise InputError(
            f"link {shapes[int(lows.argmin())][0]!r} would start {show(-lows.min(), 'm')} "
            f"inside the {mechanism.world.kind}. Start it higher or more upright."
        )


def _inverse(matrix: Array) -> tuple[Array, Array]:
    """The pseudo-inverse, and an orthonormal basis of the null space in columns.

    A matrix that is nothing but rounding counts as zero.
    """
    left, sizes, right = np.linalg.svd(matrix)
    rank = np.count_nonzero(sizes > MET * sizes.max(initial=1.0))
    return right[:rank].T / sizes[:rank] @ left[:, :rank].T, right[rank:].T


def _impossible(broken: str, initial: Mapping[str, float], among: Sequence[str]) -> InputError:
    given = ", ".join(f"{name} = {initial[name]:.6g}" for name in among if name in initial)
    if not given:
        return InputError(f"{broken} cannot hold with the other constraints. Check the geometry.")
    return InputError(f"{broken} cannot hold with {given}. Set fewer of these, or other values.")
