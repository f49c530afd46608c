"""A tree's mass matrix in factors, by Featherstone's articulated-body recursion.

They are the factors that elimination gives, at a cost in proportion to the number of bodies and
not to its cube. Spatial vectors are as in `rigid_body.py`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import casadi as ca

from cosim.base.signals import Scalar
from cosim.plants.analytic.factoring import Eliminated, Factors
from cosim.symbolic.expressions import column
from cosim.symbolic.inlining import inlined


class Hinge(NamedTuple):
    """A joint of either kind. A motion vector of the parent is shifted, then turned."""

    parent: int
    axis: Scalar
    shift: Scalar
    turn: Scalar
    transform: Scalar  # both at once


class Articulated(Factors):
    """Hinge i carries body i + 1. `armatures` has a row for each velocity."""

    def __init__(
        self, hinges: Sequence[Hinge], inertias: Sequence[Scalar], armatures: Scalar, base: int
    ) -> None:
        self._hinges, self._base = hinges, base
        felt, pivots = list(inertias), []
        self._gains: dict[int, Scalar] = {}
        for i, (parent, axis, shift, turn, _) in reversed(list(enumerate(hinges))):
            pivot, self._gains[i], felt[parent] = _freed(
                felt[i + 1], felt[parent], axis, shift, turn, armatures[base + i]
            )
            pivots.append(pivot)
        self._root = Eliminated(felt[0] if base else ca.SX(0, 0))
        self.inverse_pivots = column([self._root.inverse_pivots, *reversed(pivots)])

    def reduce(self, right: Scalar) -> Scalar:
        if not right.numel():
            return right
        base, rows = self._base, []
        forces = [ca.SX.zeros(6, right.size2())] * (len(self._hinges) + 1)
        for i, gain in self._gains.items():
            parent, axis, shift, turn, _ = self._hinges[i]
            row, forces[parent] = _inward(
                forces[i + 1], forces[parent], right[base + i, :], axis, gain, shift, turn
            )
            rows.append(row)
        if base:
            rows.append(self._root.reduce(right[:base, :] - forces[0]))
        return ca.vertcat(*reversed(rows))

    def expand(self, scaled: Scalar) -> Scalar:
        if not scaled.numel():
            return scaled
        base = self._base
        rows = [self._root.expand(scaled[:base, :])] if base else []
        motions = [rows[0] if base else ca.SX.zeros(6, scaled.size2())]
        for i, (parent, axis, shift, turn, _) in enumerate(self._hinges):
            row, motion = _outward(
                motions[parent], scaled[base + i, :], axis, self._gains[i], shift, turn
            )
            rows.append(row)
            motions.append(motion)
        return ca.vertcat(*rows)


def symmetric(matrix: Scalar) -> Scalar:
    """From the upper triangle, so that the lower is not computed."""
    return ca.triu2symm(ca.triu(matrix))


@inlined
def _freed(
    inertia: Scalar, parents: Scalar, axis: Scalar, shift: Scalar, turn: Scalar, armature: Scalar
) -> tuple[Scalar, Scalar, Scalar]:
    """The inverse pivot; the wrench per effort; and the parent's inertia with this joint free."""
    wrench = inertia @ axis
    pivot = 1 / (ca.dot(axis, wrench) + armature)
    gain = wrench * pivot
    turned = symmetric(turn.T @ symmetric(inertia - gain @ wrench.T) @ turn)
    return pivot, gain, parents + symmetric(shift.T @ turned @ shift)


@inlined
def _inward(
    force: Scalar,
    parents: Scalar,
    effort: Scalar,
    axis: Scalar,
    gain: Scalar,
    shift: Scalar,
    turn: Scalar,
) -> tuple[Scalar, Scalar]:
    spare = effort - axis.T @ force
    return spare, parents + shift.T @ (turn.T @ (force + gain @ spare))


@inlined
def _outward(
    parents: Scalar, own: Scalar, axis: Scalar, gain: Scalar, shift: Scalar, turn: Scalar
) -> tuple[Scalar, Scalar]:
    carried = turn @ (shift @ parents)
    acceleration = own - gain.T @ carried
    return acceleration, carried + axis @ acceleration
