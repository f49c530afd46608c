"""Operating points, and linear models in minimal coordinates that are named measurements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import casadi as ca
import numpy as np

from cosim.base.errors import InputError, unknown
from cosim.base.signals import Array, Reading, reading_type
from cosim.base.summaries import brief, some
from cosim.plants.analytic.model import Model
from cosim.plants.analytic.slopes import Slopes
from cosim.robot.coverage import missing_from
from cosim.symbolic.expressions import Buffered, column

_RANK = 1e-8  # singular values below this share of the largest count as zero


@dataclass(frozen=True, eq=False)
class OperatingPoint:
    """Measurements, their rates of change and inputs, by name; and the model's own state."""

    measurements: Reading
    rates: Reading
    inputs: Reading
    state: Array


@dataclass(frozen=True, eq=False)
class LinearModel:
    """δẋ = A δx + B δu and δy = C δx + D δu, about an operating point."""

    states: tuple[str, ...]  # the names of the entries of x
    inputs: tuple[str, ...]  # the names of the entries of u
    outputs: tuple[str, ...]  # the names of the entries of y
    A: Array  # the state matrix
    B: Array  # the input matrix
    C: Array  # the output matrix
    D: Array  # the feedthrough matrix
    point: OperatingPoint  # the operating point

    def __repr__(self) -> str:
        return brief(
            "LinearModel", [f"states: {some(self.states)}", f"inputs: {some(self.inputs)}"]
        )

    def block(self, states: Sequence[str], inputs: Sequence[str]) -> tuple[Array, Array]:
        """The parts of A and B that belong to these states and inputs."""
        rows, columns = (
            _indices("state", states, self.states),
            _indices("input", inputs, self.inputs),
        )
        return self.A[np.ix_(rows, rows)], self.B[np.ix_(rows, columns)]


def _indices(kind: str, names: Sequence[str], among: Sequence[str]) -> list[int]:
    for name in names:
        if name not in among:
            raise unknown(kind, name, among)
    return [among.index(name) for name in names]


class Singular(InputError):
    """No linear model in the robot's signals exists at this point."""


class DesignModel:
    """Trims and linearises a model, with exact derivatives and without torque limits."""

    def __init__(self, model: Model) -> None:
        if model.sampled:
            raise InputError("a model in discrete time cannot be trimmed or linearised. Use exact.")
        self.robot, self.source = model.robot, model.source
        self.missing = missing_from(model.source)  # measurements that only keep their start
        self._names = tuple(signal.name for signal in model.robot.measurements)
        self._inputs = tuple(signal.name for signal in model.robot.inputs)
        self._size = model.state.numel()
        point = column([model.state, model.symbols.inputs])
        rates = ca.jtimes(model.measurements, model.state, model.unsaturated)
        values = column([model.measurements, rates, model.residuals])
        self._evaluate = Slopes(point, values)
        self._start = Buffered([model.symbols.measured], [model.start])

    def expand(self, point: Array) -> tuple[list[Array], list[Array]]:
        """Measurements, their rates and the residuals; then the Jacobian of each."""
        values, jacobian = self._evaluate(point)
        cuts = [len(self._names), 2 * len(self._names)]
        return np.split(values, cuts), np.split(jacobian, cuts)

    def state_at(self, measurements: Array) -> Array:
        return self._start(measurements)[0]

    def named(self, point: Array) -> OperatingPoint:
        """`point` is the model's state followed by the inputs."""
        (y, rates, _), _ = self.expand(point)
        inputs = reading_type(self._inputs)(point[self._size :].tolist())
        named = self.robot.reading
        return OperatingPoint(named(y.tolist()), named(rates.tolist()), inputs, point[: self._size])

    def balance(self, at: Reading) -> OperatingPoint:
        """Return this state, with the inputs that come nearest to holding it steady."""
        point = np.concatenate([self._start(list(at))[0], np.zeros(len(self._inputs))])
        for _ in range(5 if self._inputs else 0):
            (_, rates, residuals), (_, drates, dresiduals) = self.expand(point)
            slopes = np.vstack([drates, dresiduals])[:, self._size :]
            error = np.concatenate([rates, residuals])
            point[self._size :] -= np.linalg.lstsq(slopes, error, rcond=1e-12)[0]
        return self.named(point)

    def trim(
        self, near: Reading, fixed: Mapping[str, float], steady: Sequence[str]
    ) -> OperatingPoint:
        """Find a state and inputs at which the `steady` measurements do not change.

        `fixed` gives measurements or inputs their values. The rest stay as `near` as they can.
        """
        known = self._names + self._inputs
        held = _indices("signal", list(fixed), known)
        still = _indices("signal", steady, self._names)
        point = np.concatenate([self._start(list(near))[0], np.zeros(len(self._inputs))])
        picks_inputs = np.eye(len(point))[self._size :]
        for _ in range(50):
            (y, rates, residuals), (dy, drates, dresiduals) = self.expand(point)
            offsets = np.concatenate([y, point[self._size :]])[held] - list(fixed.values())
            error = np.concatenate([offsets, rates[still], residuals])
            if not np.isfinite(error).all():
                break
            if np.abs(error).max(initial=0) < 1e-10:
                return self.named(point)
            slopes = np.vstack([np.vstack([dy, picks_inputs])[held], drates[still], dresiduals])
            point = point - np.linalg.lstsq(slopes, error, rcond=1e-12)[0]
        asked = ", ".join(f"{name} = {value:.4g}" for name, value in fixed.items())
        raise InputError(f"the model has no steady motion with {asked}. Ask for a gentler one.")

    def linearize(self, point: OperatingPoint, prefer: Sequence[str] = ()) -> LinearModel:
        """Linearise. The states are the first independent measurements, `prefer` taken first."""
        size = self._size
        _, (dy, drates, dresiduals) = self.expand(np.concatenate([point.state, point.inputs]))
        tangent = _null_space(dresiduals[:, :size])
        order = [*_indices("signal", prefer, self._names), *range(len(self._names))]
        chosen = _independent_rows(dy[:, :size] @ tangent, order)
        if len(chosen) != tangent.shape[1]:
            raise Singular(
                "the signals cannot describe small motions about this point, as at gimbal lock. "
                "Move [trim] or [initial] off it."
            )
        # How the model's state moves with each chosen measurement, staying on the constraints.
        lift = tangent @ np.linalg.inv(dy[chosen, :size] @ tangent)
        # An unlagged servo's input moves the state at once; the chosen measurements stay put.
        forced = -np.linalg.pinv(dresiduals[:, :size], rcond=_RANK) @ dresiduals[:, size:]
        forced -= lift @ (dy[chosen, :size] @ forced + dy[chosen, size:])
        return LinearModel(
            states=tuple(self._names[index] for index in chosen),
            inputs=self._inputs,
            outputs=self._names,
            A=drates[chosen, :size] @ lift,
            B=drates[chosen, :size] @ forced + drates[chosen, size:],
            C=dy[:, :size] @ lift,
            D=dy[:, :size] @ forced + dy[:, size:],
            point=point,
        )


def _null_space(matrix: Array) -> Array:
    if not matrix.size:
        return np.eye(matrix.shape[1])
    _, singular, right = np.linalg.svd(matrix)
    return right[int(np.sum(singular > _RANK * singular[0])) :].T


def _independent_rows(matrix: Array, order: Sequence[int]) -> list[int]:
    chosen: list[int] = []
    basis = np.zeros((0, matrix.shape[1]))
    # A signal that barely moves, as with an axle typed as 1.5708, is a last resort.
    for least, index in product((1e-3, 1e-6), order):
        new = matrix[index] - basis.T @ (basis @ matrix[index])
        if np.linalg.norm(new) > least:
            chosen.append(index)
            basis = np.vstack([basis, new / np.linalg.norm(new)])
    return chosen
