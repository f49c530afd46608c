"""The combinations of masses, centres, inertias and armatures that a mechanism's motion depends on.

Its Lagrangian is linear in each link's mass, first moments (LINK_mx: the mass times the centre's
x) and inertia about the link's origin (LINK_jxx), and in each armature. Of those, the ones whose
terms are sums of others' can be seen only together with them (Gautier, 1991).
"""

import math
from collections.abc import Collection, Mapping, Sequence
from itertools import product

import casadi as ca
import numpy as np

from cosim.base.parameters import identifier
from cosim.base.signals import Array
from cosim.mechanism.description import Mechanism
from cosim.mechanism.elements.element import Transmission
from cosim.mechanism.kinematics import Motion, State
from cosim.mechanism.tree import rigid_tree
from cosim.symbolic.expressions import column, constant, function
from cosim.workflows.fit.possible import ENTRIES, LEAST, Body, closest

PHYSICAL = ("mass", "com_x", "com_y", "com_z", *ENTRIES)
_LINEAR = ("mass", "mx", "my", "mz", *(f"j{entry[1:]}" for entry in ENTRIES))
_UNITS = ("kg", *["kg m"] * 3, *["kg m^2"] * 6)
_ROWS, _COLUMNS = np.triu_indices(3)
_ROUNDING = 1e-4  # of a term: a right angle in a URDF is often 1.5708
_FIRM = 1e5  # the weight of an equation, beside the changes that are kept small
_MET = 1e-7
# A mass is easily weighed, so a change of it counts this many times.
_MASS_TRUST = 3.0


class BaseParameters:
    """`links` has, by link, how its parameters' names begin. Other parts keep their values.

    `start` has the physical parameters in `names`, and `combined` turns such into combinations.
    """

    def __init__(
        self, mechanism: Mechanism, links: Mapping[str, str], armatures: Mapping[str, float]
    ) -> None:
        geared = {each.joint for each in mechanism.acting if isinstance(each, Transmission)}
        armatures = {joint: value for joint, value in armatures.items() if joint not in geared}
        start, sizes = [], []
        for name in links:
            inertia = mechanism.link(name).inertia
            mass, moment = inertia.mass, np.trace(inertia.about((0.0, 0.0, 0.0))) / 2
            radius = math.sqrt(max(moment / mass, 1e-6))
            start += [mass, *inertia.com, *inertia.central[_ROWS, _COLUMNS]]
            sizes += [mass * radius**power for power in (0, 1, 1, 1, 2, 2, 2, 2, 2, 2)]
        rotors = [f"{identifier(joint)}_armature" for joint in armatures]
        self._count = count = len(start)
        self.names = [f"{stem}_{key}" for stem, key in product(links.values(), PHYSICAL)] + rotors
        self.start = np.array([*start, *armatures.values()])
        terms = _lagrangian(mechanism, list(links), list(armatures))
        lengths = np.linalg.norm(terms, axis=0)
        whole = np.max(lengths[:count] * sizes, initial=0.0)
        linear_sizes = np.array([*sizes, *(0.1 * whole / lengths[count:])])
        # Inertias stand for their combinations, and masses and armatures for none if they can.
        order = sorted(range(count), key=lambda i: -(i % 10 > 0) - (i % 10 > 3))
        order += range(count, len(self.names))
        pivots, shares = _grouped(terms * linear_sizes, order)
        self._matrix = shares * linear_sizes[pivots, None] / linear_sizes
        self.sizes = np.maximum(linear_sizes[pivots], np.abs(self.combined(self.start)))
        self._labels = [f"{stem}_{key}" for stem, key in product(links.values(), _LINEAR)] + rotors
        slides = {joint.name for joint in mechanism.joints if joint.kind == "prismatic"}
        units = [*_UNITS * len(links), *("kg" if j in slides else "kg m^2" for j in armatures)]
        self.pivots, self.units = pivots, [units[index] for index in pivots]
        self._steps = linear_sizes.copy()
        for first in range(0, count, 10):
            self._steps[first + 1 : first + 4] /= sizes[first]
            self._steps[first] /= _MASS_TRUST
        # An armature grows in proportion, so none is invented where a link's inertia will do.
        for index in set(range(count, len(self.names))) - set(pivots):
            self._steps[index] = self.start[index]
        self._free = np.flatnonzero(self._steps)

    def rotor(self, row: int) -> str | None:
        """The armature that is a combination by itself, if this one is."""
        alone = self.pivots[row] >= self._count and np.count_nonzero(self._matrix[row]) == 1
        return self.names[self.pivots[row]] if alone else None

    def rank(self, row: int) -> int:
        """0 for an inertia, 1 for a first moment and 2 for a mass."""
        return ("kg m^2", "kg m", "kg").index(self.units[row])

    def terms(self, row: int) -> list[str]:
        """Such as ["upper_jxx", "+ 0.04 lower_mass"], with factors in SI units."""
        found, pivot = [self._labels[self.pivots[row]]], self.pivots[row]
        for index in np.flatnonzero(self._matrix[row]):
            if index != pivot:
                factor = self._matrix[row, index]
                times = f"{abs(factor):.4g} ".removeprefix("1 ")
                found.append(f"{'+' if factor > 0 else '-'} {times}{self._labels[index]}")
        return found

    def combined(self, physical: Array) -> Array:
        return np.asarray(self._matrix @ self._linear(physical)[0])

    def changes(self, values: Mapping[int, float]) -> dict[str, float] | None:
        """The least change, by parameter, that gives these combinations and keeps the others.

        None if no bodies have them.
        """
        wanted = self.combined(self.start)
        wanted[list(values)] = list(values.values())
        found = self._closest(wanted, np.diag(_FIRM / self.sizes))
        if found is None or (np.abs(self.combined(found) - wanted) > _MET * self.sizes).any():
            return None
        found[np.abs(found) < 1e-12 * self._steps] = 0.0
        moved = np.abs(found - self.start) > 1e-10 * self._steps
        # A tensor's entries that are not stated would scale with the mass.
        for first in range(0, self._count, 10):
            moved[first + 4 : first + 10] |= moved[first] & (
                self.start[first + 4 : first + 10] != 0
            )
        return {self.names[index]: float(found[index]) for index in np.flatnonzero(moved)}

    def nearest(self, rows: Sequence[int], wanted: Array, weight: Array) -> Array:
        """The nearest values of these combinations that bodies have, by d' `weight` d."""
        if self.changes(dict(zip(rows, wanted, strict=True))) is not None:
            return wanted
        sizes, whole = self.sizes[list(rows)], self.combined(self.start)
        scaled = weight * np.outer(sizes, sizes)
        levels, ways = np.linalg.eigh(scaled / (np.abs(scaled).max() or 1.0))
        root = np.eye(len(whole))
        root[np.ix_(rows, rows)] = 0.1 * np.sqrt(np.maximum(levels, 1e-6))[:, None] * ways.T
        whole[list(rows)] = wanted
        found = self._closest(whole, _FIRM * root / self.sizes, 1e-3)
        return self.combined(self.start if found is None else found)[list(rows)]

    def _closest(self, wanted: Array, root: Array, margin: float = 0.0) -> Array | None:
        free, steps = self._free, self._steps[self._free]
        spread = np.eye(len(self.start))[:, free]
        fixed = self.start - spread @ self.start[free]

        def misses(values: Array, anchor: Array) -> tuple[Array, Array]:
            linear, slopes = self._linear(fixed + spread @ values)
            errors = np.append(root @ (self._matrix @ linear - wanted), (values - anchor) / steps)
            return errors, np.vstack([root @ self._matrix @ slopes @ spread, np.diag(1 / steps)])

        low = np.zeros(len(fixed))
        low[: self._count] = np.tile([*[-np.inf] * 4, *LEAST], self._count // 10)
        low[: self._count : 10] = (0.05 + margin) * self.start[: self._count : 10]
        bounds = low[free], np.full(len(free), np.inf)
        parts = (slice(first + 4, first + 10) for first in range(0, self._count, 10))
        bodies = [Body(fixed[p], spread[p], margin * self._steps[p.start] / 10) for p in parts]
        first = closest(
            lambda v: misses(v, self.start[free]), self.start[free], steps, bounds, bodies
        )
        # Far from the start that may not settle, but steps with no anchor do.
        start = self.start[free] if first is None else first
        found = first if margin else closest(lambda v: misses(v, v), start, steps, bounds, bodies)
        return None if found is None else np.asarray(fixed + spread @ found)

    def _linear(self, physical: Array) -> tuple[Array, Array]:
        """The parameters in which the Lagrangian is linear, and their slopes."""
        linear, slopes, eye = np.array(physical), np.eye(len(physical)), np.eye(3)
        for first in range(0, self._count, 10):
            centre, tensor = slice(first + 1, first + 4), slice(first + 4, first + 10)
            mass, c = physical[first], physical[centre]
            shift = (c @ c * eye - np.outer(c, c))[_ROWS, _COLUMNS]
            linear[centre], linear[tensor] = mass * c, physical[tensor] + mass * shift
            slopes[centre, first], slopes[centre, centre] = c, mass * eye
            slopes[tensor, first] = shift
            turned = eye[_ROWS] * c[_COLUMNS, None] + eye[_COLUMNS] * c[_ROWS, None]
            slopes[tensor, centre] = mass * (2 * np.outer(eye[_ROWS, _COLUMNS], c) - turned)
        return linear, slopes


def _lagrangian(mechanism: Mechanism, links: Sequence[str], rotors: Collection[str]) -> Array:
    """Each linear parameter's term, in random states and less its mean, which moves nothing."""
    names = [joint.name for joint in mechanism.movable_joints]
    x = ca.SX.sym("x", 13 + 2 * len(names))
    root = State()
    if mechanism.world.floating:
        turn = x[3:7] / ca.norm_2(x[3:7])
        root = State(position=x[:3], quaternion=turn, velocity=x[7:10], angular_velocity=x[10:13])
    joints, rates = ({n: x[13 + 2 * i + k] for i, n in enumerate(names)} for k in (0, 1))
    motion, gravity = (
        Motion(rigid_tree(mechanism), root.root, joints, rates),
        mechanism.world.gravity,
    )
    terms = []
    for frame in map(motion.link, links):
        v, w, g = (
            frame.rotation.T @ each
            for each in (frame.velocity, frame.angular_velocity, constant(gravity))
        )
        terms += [ca.sumsqr(v) / 2 + ca.dot(constant(gravity), frame.position), ca.cross(v, w) + g]
        terms += [
            w[i] * w[j] / (1 + (i == j))
            for i, j in zip(_ROWS.tolist(), _COLUMNS.tolist(), strict=True)
        ]
    every = column([*terms, *(rates[joint] ** 2 / 2 for joint in rotors)])
    states = np.random.default_rng(0).normal(size=(x.numel(), 4 * every.numel() + 20))
    states[14::2] *= 5  # [rad/s] so that motion weighs as much as gravity
    found = np.array(function([x], [every])(states)).T
    return np.asarray(found - found.mean(axis=0))


def _grouped(terms: Array, order: Sequence[int]) -> tuple[list[int], Array]:
    """The first columns that are independent, and how much of each of them every column holds."""
    lengths, left = np.linalg.norm(terms, axis=0), terms.copy()
    matters, pivots = lengths > 1e-9 * lengths.max(initial=0.0), []
    for index in order:
        if (
            matters[index]
            and (length := np.linalg.norm(left[:, index])) > _ROUNDING * lengths[index]
        ):
            pivots.append(index)
            way = left[:, index] / length
            left -= np.outer(way, way @ left)
    shares = np.linalg.lstsq(terms[:, pivots], terms * matters)[0]
    return pivots, shares * (np.abs(shares) * lengths[pivots, None] > _ROUNDING * lengths) * matters
