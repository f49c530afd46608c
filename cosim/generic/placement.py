"""A starting state that meets a mechanism's constraints and keeps what the user set."""

import math
from collections.abc import Mapping, Sequence

import casadi as ca
import numpy as np

from cosim.dynamics.clearance import lowest
from cosim.dynamics.constraints import Constraint, constraints
from cosim.errors import InputError
from cosim.mechanism.description import Mechanism
from cosim.mechanism.motion import Motion
from cosim.mechanism.touching import supporting_links
from cosim.signals import Array, Scalar
from cosim.symbolic import Buffered, column
from cosim.units import show

_MET = 1e-9  # [m, rad or per second]
_STRIDE = 0.3  # [rad or m] per Newton step, so that it finds the nearest assembly


def place(
    mechanism: Mechanism,
    motion: Motion,
    poses: Mapping[str, Scalar],
    rates: Mapping[str, Scalar],
    initial: Mapping[str, float],
    asked: Sequence[Scalar],
    still: Sequence[Scalar],
) -> dict[str, float]:
    """Return a value for each of the symbols `poses` and `rates`, in which `motion` is written.

    The velocities `asked` must be zero. Those in `still` are made zero in turn, where they can be.
    """
    rows = constraints(mechanism, motion)
    pose = _assemble(mechanism, motion, poses, [r for r in rows if r.position is not None], initial)
    q, v = column(poses.values()), column(rates.values())
    wanted = column([*(row.velocity for row in rows), *asked, *still])
    offsets, slopes = Buffered([q, v], [wanted, ca.jacobian(wanted, v)])(pose, 0.0)
    slopes, firm = slopes.reshape(len(offsets), -1), len(rows) + len(asked)
    velocity: Array = np.zeros(len(rates))
    freedom = np.eye(len(rates))
    if firm:
        velocity[:] = np.linalg.lstsq(slopes[:firm], -offsets[:firm], rcond=_MET)[0]
        freedom = _null_space(slopes[:firm])
        misses = np.abs(slopes[:firm] @ velocity + offsets[:firm])
        if not misses.max() <= _MET * (1 + np.abs(velocity).max()):
            broken = rows[int(misses[: len(rows)].argmax())].name if rows else "`speed`"
            raise _impossible(broken, initial, [*rates, "speed"])
    for slope in slopes[firm:]:
        reach = slope @ freedom
        if np.linalg.norm(reach) > 1e-6:
            velocity = velocity - freedom @ reach * (slope @ velocity) / (reach @ reach)
            freedom = freedom @ _null_space(reach[None])
    solved = dict(zip([*poses, *rates], [*pose.tolist(), *velocity.tolist()], strict=True))
    return {name: initial.get(name, value) for name, value in solved.items()}


def _assemble(
    mechanism: Mechanism,
    motion: Motion,
    poses: Mapping[str, Scalar],
    rows: Sequence[Constraint],
    initial: Mapping[str, float],
) -> Array:
    names, q = list(poses), column(poses.values())
    stops = {joint.name: joint.limits for joint in mechanism.movable_joints if joint.limits}
    start = np.array([initial.get(n, np.clip(0.0, *stops.get(n, (0, 0)))) for n in names], float)
    pose = start
    if rows:
        gaps = column(row.position for row in rows)
        expand = Buffered([q], [gaps, ca.jacobian(gaps, q)])
        # Move as few things as will do: each group is freed only if those before it fall short.
        followers = [joint.name for joint in mechanism.movable_joints if joint.mimic]
        groups = [followers, list(motion.joints)]
        if mechanism.wheels or mechanism.skids:
            groups = [["z", *followers], ["pitch"], ["roll"], groups[1]]
        tilts = [names.index(name) for name in ("roll", "pitch") if mechanism.world.floating]
        loose: set[str] = set()
        for group in groups:
            loose |= set(group) - set(initial)
            pose, misses = _newton(expand, start, [i for i, n in enumerate(names) if n in loose])
            if misses.max() <= _MET and np.all(np.abs(pose - start)[tilts] < math.pi / 2):
                break
        else:
            raise _impossible(rows[int(misses.argmax())].name, initial, names)
    for name, (lower, upper) in stops.items():
        position, unit = pose[names.index(name)], mechanism.joint(name).unit
        if not lower - _MET <= position <= upper + _MET:
            raise InputError(
                f"joint {name!r} would start at {show(position, unit)}, past its stop. "
                f"Start it between {show(lower, unit)} and {show(upper, unit)}."
            )
    if mechanism.world.has_surface:
        _rest_on_surface(mechanism, motion, q, pose, names.index("z"), "z" in initial)
    return pose


def _rest_on_surface(
    mechanism: Mechanism, motion: Motion, q: Scalar, pose: Array, z: int, z_is_set: bool
) -> None:
    """Stand a robot without wheels or skids on its lowest point, and let none start buried."""
    touching = supporting_links(mechanism)
    shapes = [(k.name, s) for k in mechanism.links if k.name not in touching for s in k.collisions]
    if not shapes:
        return
    lows = column(lowest(s.geometry, motion.link(link).moved(s.pose)) for link, s in shapes)
    heights = Buffered([q], [lows])(pose)[0]
    if not touching and not z_is_set:
        pose[z] -= heights.min()
    elif heights.min() < -_MET:
        raise InputError(
            f"link {shapes[int(heights.argmin())][0]!r} would start {show(-heights.min(), 'm')} "
            f"inside the {mechanism.world.kind}. Start it higher or more upright."
        )


def _newton(expand: Buffered, start: Array, free: list[int]) -> tuple[Array, Array]:
    pose = start.copy()
    for _ in range(100):
        gaps, slopes = expand(pose)
        if not free or not np.isfinite(slopes).all() or np.abs(gaps).max() < 1e-14:
            break
        step = np.linalg.lstsq(slopes.reshape(len(gaps), -1)[:, free], gaps, rcond=_MET)[0]
        pose[free] -= step / max(1.0, np.abs(step).max() / _STRIDE)
    return pose, np.abs(expand(pose)[0])


def _null_space(matrix: Array) -> Array:
    """An orthonormal basis, in columns. SciPy's would make every run wait for it to load."""
    _, sizes, directions = np.linalg.svd(matrix)
    return directions[np.count_nonzero(sizes > _MET * sizes.max(initial=0.0)) :].T


def _impossible(broken: str, initial: Mapping[str, float], among: Sequence[str]) -> InputError:
    given = ", ".join(f"{name} = {initial[name]:.6g}" for name in among if name in initial)
    if not given:
        return InputError(f"{broken} cannot hold with the other constraints. Check the geometry.")
    return InputError(f"{broken} cannot hold with {given}. Set fewer of these, or other values.")
