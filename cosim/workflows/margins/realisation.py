"""The modes in a pulse response, by the eigensystem realisation algorithm of Juang and Pappa.

python-control's takes consecutive samples only. A sampled loop's modes span five decades, so this
one's Hankel matrix takes its rows and columns at times that spread out logarithmically.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cosim.analysis.loop_response import Complex
from cosim.base.signals import Array

_DENSE, _SPREAD = 40, 70  # how many consecutive times, and how many later ones
_MOST_MODES = 120


@dataclass(frozen=True, eq=False)
class Modes:
    """Sample k + 1 of the response is the sum of `residues` times `multipliers` to the power k."""

    multipliers: Complex  # the poles in z
    residues: Complex  # by mode, output and input

    def at(self, sample: int) -> Complex:
        """Each mode's part of that sample."""
        with np.errstate(all="ignore"):
            parts: Complex = self.residues * self.multipliers[:, None, None] ** (sample - 1)
        return parts

    def only(self, chosen: NDArray[np.bool_]) -> "Modes":
        return Modes(self.multipliers[chosen], self.residues[chosen])


def realise(response: Array, noise: float) -> Modes:
    """`response` is by sample, output and input. `noise` is its error as a share of its size."""
    _, outputs, inputs = response.shape
    last = (len(response) - 3) // 2
    spread = np.geomspace(min(_DENSE, last), last, _SPREAD).round().astype(int)
    times = np.union1d(np.arange(min(_DENSE, last)), spread)

    def hankel(first: int) -> Array:
        blocks = response[first + times[:, None] + times]
        return np.asarray(blocks.transpose(0, 2, 1, 3).reshape(len(times) * outputs, -1))

    left, sizes, right = np.linalg.svd(hankel(1), full_matrices=False)
    order = min(int(np.sum(sizes > noise * sizes[0])), _MOST_MODES)
    left, root, right = left[:, :order], np.sqrt(sizes[:order]), right[:order]
    multipliers, vectors = np.linalg.eig((left / root).T @ hankel(2) @ (right.T / root))
    seen = (left[:outputs] * root) @ vectors
    excited = np.linalg.solve(vectors, root[:, None] * right[:, :inputs])
    residues = seen.T[:, :, None] * excited[:, None, :]
    return Modes(multipliers.astype(complex), residues.astype(complex))
