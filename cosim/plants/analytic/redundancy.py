"""Which loads rigid bodies leave undetermined.

Multipliers in the null space of the constraints' transposed Jacobian move nothing: they are a
preload, such as a linkage has that was forced together. Any load that a preload changes depends on
fits and stiffnesses, which the mechanism does not state.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import casadi as ca
import numpy as np

from cosim.base.signals import Array, Reading, Signal
from cosim.mechanism.constraints import constraints, supporting_rows
from cosim.mechanism.description import Mechanism
from cosim.mechanism.reaction_loads import reaction_vectors, signals_of, sites
from cosim.plants.analytic.dynamics import Coordinates
from cosim.plants.analytic.joint_loads import loop_forces, support_wrenches
from cosim.robot.interface import Robot
from cosim.symbolic.expressions import Buffered, column, entries
from cosim.symbolic.reuse import per_structure

# Lengths are in units of the mechanism's size. An export's rounded angles tilt a plane by 1e-5.
_REDUNDANT = 1e-4  # a singular value that counts as zero
_FELT = 3e-3  # the share of a preload from which a load counts as changed by it
_POSES, _STRIDE = 3, 0.15  # beyond the start, and how far apart [rad]


class Undetermined(NamedTuple):
    loads: frozenset[Signal]
    holds: tuple[str, ...]  # the joints whose holding efforts can work against each other


class _Functions(NamedTuple):
    start: Buffered  # measurements → positions
    rows: Buffered  # positions → the Jacobian, the gaps, the velocities' effect, and the size
    preload: Buffered  # positions, multipliers → every site's vectors
    signals: tuple[Signal, ...]  # of each entry of those
    points: int  # how many rows are velocities of points; the rest are rates of joints
    with_gap: tuple[int, ...]  # the rows that hold a position
    held: tuple[str, ...]  # the joints of the last rows
    sliding: tuple[bool, ...]  # whether each velocity is a linear one


def undetermined(robot: Robot, start: Reading, held: Sequence[str]) -> Undetermined:
    """At the start or at poses near it, with the rates of the `held` joints prescribed.

    A load that is determined only at one pose, because its axis happens to lie well, is not.
    """
    mechanism = robot.mechanism
    if not (mechanism.wheels or mechanism.skids or mechanism.loops or _is_geared(mechanism)):
        return Undetermined(frozenset(), ())
    functions = _functions(robot, tuple(held))
    (first,) = functions.start(list(start))
    if not len(_null_space(_scaled(functions, first)[0].T)):
        # Constraints that are independent at one pose are so at almost every other.
        return Undetermined(frozenset(), ())
    loads: set[Signal] = set()
    fighting = np.array(_locking(functions, first), bool)
    fighting &= fighting.sum() > 1
    for positions in _poses(functions, first):
        jacobian, _, _, weights, size = _scaled(functions, positions)
        # Nothing need ever steer a car into a pose that locks it.
        is_usual = len(_freedoms(functions, positions)) >= len(_freedoms(functions, first))
        levers = np.array([size if s.unit == "N m" else 1.0 for s in functions.signals])
        for preload in _null_space(jacobian.T):
            (changes,) = functions.preload(positions, preload * weights * size)
            loads.update(np.array(functions.signals)[np.abs(changes) > _FELT * levers])
            fighting |= is_usual & (np.abs(preload[len(preload) - len(fighting) :]) > _FELT)
    holds = (name for name, fights in zip(functions.held, fighting, strict=True) if fights)
    return Undetermined(frozenset(loads), tuple(dict.fromkeys(holds)))


def _is_geared(mechanism: Mechanism) -> bool:
    return any(joint.mimic for joint in mechanism.joints)


def _poses(functions: _Functions, positions: Array) -> Iterator[Array]:
    """The start, and where a few random strides that keep to the constraints lead from it."""
    yield positions
    random = np.random.default_rng(0)
    for _ in range(_POSES):
        if len(free := _freedoms(functions, positions)):
            positions = _stride(functions, positions, random.normal(size=len(free)) @ free)
            yield positions


def _locking(functions: _Functions, positions: Array) -> list[bool]:
    """Whether each held joint, by moving alone, takes a freedom away however the free ones follow.

    One of a car's two steered wheels does. Their motors then fight unless they move in step.
    """
    jacobian, _, effect, _, _ = _scaled(functions, positions)
    firm = len(jacobian) - len(functions.held)
    preloads, freedoms = _null_space(jacobian[:firm].T), _null_space(jacobian[:firm])

    def conflict(way: Array) -> Array:
        """How fast the redundant constraints come to disagree, going this way."""
        ahead, behind = (_scaled(functions, positions + effect @ way * h)[0] for h in (1e-5, -1e-5))
        return np.ravel(preloads @ (ahead - behind)[:firm] @ freedoms.T / 2e-5)

    mended = [conflict(way) for way in _null_space(jacobian)]
    lasting = _null_space(np.reshape(mended, (len(mended), len(preloads) * len(freedoms))))
    ways = np.linalg.pinv(jacobian, _REDUNDANT).T[firm:]
    return [bool(np.linalg.norm(lasting @ conflict(way)) > _FELT) for way in ways]


def _freedoms(functions: _Functions, positions: Array) -> Array:
    """The velocities that the constraints allow, if no joint is held."""
    jacobian = _scaled(functions, positions)[0]
    return _null_space(jacobian[: len(jacobian) - len(functions.held)])


def _stride(functions: _Functions, positions: Array, way: Array) -> Array:
    """A pose further along these velocities, or the same one if its gaps cannot be closed there."""
    with_gap, effect = list(functions.with_gap), _scaled(functions, positions)[2]
    moved: Array = positions + effect @ way * (_STRIDE / (np.abs(way).max() or 1.0))
    for _ in range(20):
        jacobian, gaps, effect, weights, _ = _scaled(functions, moved)
        gaps = gaps * weights[with_gap]
        correction = np.linalg.pinv(jacobian[with_gap], _REDUNDANT) @ gaps
        if np.abs(correction).max() < 1e-9:
            break
        moved = moved - effect @ correction
    return moved if np.abs(gaps).max(initial=0.0) < _REDUNDANT else positions


def _scaled(functions: _Functions, positions: Array) -> tuple[Array, Array, Array, Array, float]:
    """`rows` with a Jacobian of pure numbers, then the factor on each row, and the size."""
    jacobian, gaps, effect, (size,) = functions.rows(positions)
    size, points = size or 1.0, functions.points
    units = np.where(functions.sliding, size, 1.0)
    jacobian = jacobian.reshape(-1, len(units)) * units
    weights = np.full(len(jacobian), 1 / size)
    weights[points:] = 1 / np.linalg.norm(jacobian[points:], axis=1)
    return jacobian * weights[:, None], gaps, effect.reshape(-1, len(units)) * units, weights, size


def _null_space(matrix: Array) -> Array:
    """As orthonormal rows."""
    _, values, vectors = np.linalg.svd(matrix)
    return np.asarray(vectors[np.count_nonzero(values > _REDUNDANT) :])


@per_structure
def _functions(robot: Robot, servos: tuple[str, ...]) -> _Functions:
    mechanism = robot.mechanism
    at = Coordinates(mechanism)
    motion, rows = at.motion, constraints(mechanism, at.motion)
    steady = [joint.name for joint in mechanism.movable_joints if joint.held_rate is not None]
    points = 3 * len(mechanism.wheels) + len(mechanism.skids) + 3 * len(mechanism.loops)
    rows = rows[:points] + [row for row in rows[points:] if row.position is not None]
    held = (*steady, *servos)
    slips = column([*(row.velocity for row in rows), *(motion.rates[name] for name in held)])
    multipliers = ca.SX.sym("lambda", slips.numel())
    wrenches = support_wrenches(mechanism, motion, multipliers)
    pins = loop_forces(mechanism, entries(multipliers)[supporting_rows(mechanism) :])
    vectors = reaction_vectors(mechanism, motion, wrenches, pins)
    signals = [signal for site in sites(mechanism) for signal in signals_of(site)]
    places = [wrench.point for wrench in wrenches] + [body.position for body in motion.bodies[1:]]
    places += [motion.link(loop.link).point(loop.point) for loop in mechanism.loops]
    size = ca.mmax(column(ca.norm_2(place - places[0]) for place in places))
    measured = ca.SX.sym("y", len(robot.measurements))
    state = at.of(robot.configure(robot.reading(ca.vertsplit(measured))))
    root = (True, True, True, False, False, False) if at.floating else ()
    return _Functions(
        start=Buffered([measured], [state[: at.positions.numel()]]),
        rows=Buffered(
            [at.positions],
            [
                ca.jacobian(slips, at.velocities),
                column(row.position for row in rows if row.position is not None),
                ca.jacobian(at.position_rates, at.velocities),
                size,
            ],
        ),
        preload=Buffered([at.positions, multipliers], [column(vectors[s] for s in signals)]),
        signals=tuple(signal for signal in signals for _ in range(vectors[signal].numel())),
        points=points,
        with_gap=tuple(i for i, row in enumerate(rows) if row.position is not None),
        held=held,
        sliding=(*root, *(joint.kind == "prismatic" for joint in at.tree.joints)),
    )
