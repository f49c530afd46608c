"""Accelerations under constraints, as expressions."""

from collections.abc import Sequence
from functools import cached_property

import casadi as ca

from cosim.base.signals import Scalar
from cosim.plants.analytic.factoring import Eliminated, Factors
from cosim.symbolic.expressions import column, subroutine

# Redundant constraints make J M⁻¹ Jᵀ singular. This share of its diagonal is added, and one round
# of refinement then leaves a relative error of its square.
_REGULARISATION = 1e-9
_FEW_SERVOS = 8  # with limits; for more, a call costs little beside what it computes


class _Semidefinite:
    """Solves a consistent system whose matrix may be singular. `floor` is a typical diagonal."""

    def __init__(self, matrix: Scalar, floor: float) -> None:
        self._shift = _REGULARISATION * (_diagonal(matrix) + floor)
        self._factored = Eliminated(matrix + ca.diag(self._shift) if matrix.numel() else matrix)

    def solve(self, right: Scalar) -> Scalar:
        if not right.numel():
            return right
        first = self._factored.solve(right)
        return first + self._factored.solve(ca.diag(self._shift) @ first)


def _diagonal(matrix: Scalar) -> Scalar:
    return column(matrix[i, i] for i in range(matrix.size1()))


class ConstrainedSystem:
    """M a = force + Jᵀ λ with J a = target.

    The last rows of J are servos, one per entry of `limits`: each gives up its target rather than
    let its λ pass the limit.
    """

    def __init__(
        self, mass: Factors, jacobian: Scalar, limits: Sequence[Scalar], total_mass: float
    ) -> None:
        self._mass = mass
        self._latest: tuple[Scalar, Scalar] = None, None
        self._reduced = self._mass.reduce(jacobian.T)
        self._scaled = self._mass.scale(self._reduced)
        mobility = ca.triu2symm(ca.triu(self._reduced.T @ self._scaled))
        self._firm = firm = jacobian.size1() - len(limits)
        self._limits, self._floor = column(limits), 1 / total_mass
        self._firm_mobility = mobility[:firm, :firm]
        self._firm_system = _Semidefinite(self._firm_mobility, self._floor)
        self._coupling = mobility[:firm, firm:]
        self._response = self._firm_system.solve(self._coupling)
        self._servo_mobility = mobility[firm:, firm:] - self._coupling.T @ self._response

    def solve(self, force: Scalar, target: Scalar, limited: bool = True) -> tuple[Scalar, Scalar]:
        """Return the accelerations and λ."""
        free = self._free(force)
        if not target.numel():
            return self._mass.expand(free), target
        shortfall = target - self._reduced.T @ free
        multipliers = self._firm_system.solve(shortfall[: self._firm, :])
        if self._limits.numel():
            wanted = shortfall[self._firm :, :] - self._coupling.T @ multipliers
            efforts = _Semidefinite(self._servo_mobility, self._floor).solve(wanted)
            if limited:
                efforts = self._saturate(efforts, wanted)
            multipliers = ca.vertcat(multipliers - self._response @ efforts, efforts)
        return self._mass.expand(free + self._scaled @ multipliers), multipliers

    def shortfall(self, force: Scalar, target: Scalar, multipliers: Scalar) -> Scalar:
        """How far the limited rows' λ are from solving their problem, as a share of the limits."""
        free = self._free(force)
        missed = (target - self._reduced.T @ (free + self._scaled @ multipliers))[self._firm :, :]
        efforts, limits = multipliers[self._firm :, :], self._limits
        trial = efforts + missed / self._own_mobility()
        moved = ca.fmin(ca.fmax(trial, -limits), limits) - efforts
        return ca.norm_1(moved) / (ca.norm_1(limits) + 1e-300)

    def _free(self, force: Scalar) -> Scalar:
        """Kept, since one force is solved for with several targets."""
        if force is not self._latest[0]:
            self._latest = force, self._mass.scale(self._mass.reduce(force))
        return self._latest[1]

    def _own_mobility(self) -> Scalar:
        """Of each limited row with the firm ones left out, so never zero."""
        reduced, scaled = self._reduced[:, self._firm :], self._scaled[:, self._firm :]
        return ca.sum1(reduced * scaled).T

    def least(self, multipliers: Scalar) -> Scalar:
        """The smallest λ of the firm rows that has the same effect as `multipliers`.

        Among redundant rows, `solve` magnifies drift into forces that only cancel each other.
        """
        return self._firm_system.solve(self._firm_mobility @ multipliers[: self._firm, :])

    def _saturate(self, efforts: Scalar, wanted: Scalar) -> Scalar:
        """Solve the servos' box-constrained problem by a fixed number of active-set rounds."""
        mobility, limits, count = self._servo_mobility, self._limits, self._limits.numel()
        if count > _FEW_SERVOS:
            entries = column(ca.sparsify(mobility).nonzeros())
            efforts = self._rounds(efforts, wanted, entries, limits, ca.SX(self._floor))
        elif count > 1:
            for _ in range(count + 1):
                efforts = _round(efforts, wanted, mobility, limits, self._floor)
        return ca.fmin(ca.fmax(efforts, -limits), limits)

    @cached_property
    def _rounds(self) -> Scalar:
        """As calls of one subroutine: written out, they would grow as the count's fourth power."""
        pattern, count = ca.sparsify(self._servo_mobility).sparsity(), self._limits.numel()
        given = [ca.SX.sym("x", size) for size in (count, count, pattern.nnz(), count, 1)]
        efforts, wanted, entries, limits, floor = given
        once = subroutine(given, [_round(efforts, wanted, ca.SX(pattern, entries), limits, floor)])
        for _ in range(count + 1):
            efforts = once(efforts, *given[1:])
        return subroutine(given, [efforts])


def _round(
    efforts: Scalar, wanted: Scalar, mobility: Scalar, limits: Scalar, floor: Scalar
) -> Scalar:
    """Hold at their limits the efforts that would pass them, and solve for the others."""
    diagonal = _diagonal(mobility) + _REGULARISATION * floor
    trial = efforts + (wanted - mobility @ efforts) / diagonal
    free = ca.fabs(trial) < limits
    held = (1 - free) * ca.sign(trial) * limits
    masked = ca.diag(free) @ mobility @ ca.diag(free) + ca.diag(1 - free)
    return held + _Semidefinite(masked, floor).solve(free * (wanted - mobility @ held))
