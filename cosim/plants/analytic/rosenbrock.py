"""One step of Rodas5P (Steinebach, 2023), an L-stable Rosenbrock method of order 5(4).

It solves linear systems only, so a step is one expression: it compiles, and is smooth to fit.
"""

import math
from typing import NamedTuple

import casadi as ca

from cosim.base.signals import Scalar
from cosim.plants.analytic.model import Model
from cosim.symbolic.expressions import column, entries, subroutine

_GAMMA = 0.21193756319429014
_SIXTH = (
    -7.502846399306121,
    2.561846144803919,
    -11.627539656261098,
    -0.18268767659942256,
    0.030198172008377946,
)
# For each stage, the weights of the earlier ones in its state, and in its right-hand side.
_IN_STATE = (
    (),
    (3.0,),
    (2.849394379747939, 0.45842242204463923),
    (-6.954028509809101, 2.489845061869568, -10.358996098473584),
    (2.8029986275628964, 0.5072464736228206, -0.3988312541770524, -0.04721187230404641),
    _SIXTH,
    (*_SIXTH, 1.0),
    (*_SIXTH, 1.0, 1.0),
)
_IN_RIGHT = (
    (),
    (-14.155112264123755,),
    (-17.97296035885952, -2.859693295451294),
    (147.12150275711716, -1.41221402718213, 71.68940251302358),
    (165.43517024871676, -0.4592823456491126, 42.90938336958603, -5.961986721573306),
    (
        *(24.854864614690072, -3.0009227002832186, 47.4931110020768, 5.5814197821558125),
        -0.6610691825249471,
    ),
    (
        *(30.91273214028599, -3.1208243349937974, 77.79954646070892, 34.28646028294783),
        *(-19.097331116725623, -28.087943162872662),
    ),
    (
        *(37.80277123390563, -3.2571969029072276, 112.26918849496327, 66.9347231244047),
        *(-40.06618937091002, -54.66780262877968, -9.48861652309627),
    ),
)

_Rows = list[dict[int, Scalar]]  # a sparse matrix: each row's entries by column


class Step(NamedTuple):
    end: Scalar
    errors: list[Scalar]  # estimates of the error in `end`, all of which must be small


def rosenbrock_step(model: Model, begin: Scalar) -> Step:
    """From the state `begin`, by the length `model.symbols.step`."""
    state, inputs, step = model.state, model.inputs, model.symbols.step
    slope = subroutine([state, inputs, step], [model.derivative])
    rows = _factored(jacobian(model), 1 / (_GAMMA * step))
    factor = subroutine([state, inputs, step], [column(v for row in rows for v in row.values())])
    stored = [{k: ca.SX.sym("lu") for k in row} for row in rows]
    given = ca.SX.sym("b", state.numel())
    solve = subroutine(
        [column(v for row in stored for v in row.values()), given], [_solved(stored, given)]
    )
    factors = factor(begin, inputs, step)
    stages: list[Scalar] = []
    for in_state, in_right in zip(_IN_STATE, _IN_RIGHT, strict=True):
        at = begin + sum(w * k for w, k in zip(in_state, stages, strict=True))
        earlier = sum(w * k for w, k in zip(in_right, stages, strict=True))
        right = slope(at, inputs, step) + earlier / step
        stages.append(solve(factors, right))
    end = at + stages[-1]
    # A stiffness that ends within the step, as when a cable goes slack, holds back both the
    # motion and the usual estimate. The Jacobian at the end does not hide that error.
    return Step(end, [stages[-1], solve(factor(end, inputs, step), right)])


def jacobian(model: Model) -> Scalar:
    """Of the derivative. It is zero where it has no value, as for a speed's size at rest."""
    matrix = ca.jacobian(model.derivative, model.state)
    finite = [ca.if_else(ca.fabs(value) < math.inf, value, 0) for value in matrix.nonzeros()]
    return ca.SX(matrix.sparsity(), column(finite))


def _factored(matrix: Scalar, shift: Scalar) -> _Rows:
    """L and U of `shift` I - `matrix`, with the pivots inverted.

    An expression cannot exchange rows. A poor pivot shows as error, and so shortens the step,
    which makes the diagonal dominate.
    """
    rows: _Rows = [{i: shift} for i in range(matrix.size1())]
    for i, k, value in zip(*matrix.sparsity().get_triplet(), matrix.nonzeros(), strict=True):
        rows[i][k] = rows[i].get(k, 0) - value
    for k, pivot in enumerate(rows):
        pivot[k] = 1 / pivot[k]
        beyond = [(j, value) for j, value in pivot.items() if j > k]
        for row in rows[k + 1 :]:
            if k in row:
                row[k] = row[k] * pivot[k]
                for j, value in beyond:
                    row[j] = row.get(j, 0) - row[k] * value
    return rows


def _solved(rows: _Rows, right: Scalar) -> Scalar:
    x = entries(right)
    for i, row in enumerate(rows):
        x[i] = x[i] - sum(value * x[k] for k, value in row.items() if k < i)
    for i, row in reversed(list(enumerate(rows))):
        x[i] = (x[i] - sum(value * x[k] for k, value in row.items() if k > i)) * row[i]
    return column(x)
