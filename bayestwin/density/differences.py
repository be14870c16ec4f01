"""The volume change of a map between two spaces, by finite differences.

Columns of the Jacobian that share no row are differenced together, so a map that acts element by
element costs the same in any dimension.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from bayestwin.sparse.colouring import colours_of

type Map = Callable[[np.ndarray], np.ndarray]

# As a share of each coordinate's scale. The errors of truncation and of rounding are then alike.
_STEP = 2.0**-9
_MULTIPLES = np.array([1.0, 2.0, 4.0])
_BLOCK_NUMBERS, _LARGEST_DENSE = 2**20, 50


class VolumeChange:
    """log |det ∂f/∂u| for a map f of rows to rows of the same length.

    The Jacobian's zeros are found at the `typical` points. `scale` is the distance in each
    coordinate over which f may bend.
    """

    def __init__(self, f: Map, typical: np.ndarray, scale: np.ndarray) -> None:
        self._f = f
        # A power of two is added to a point without rounding.
        self._steps = _STEP * 2 ** np.round(np.log2(scale))
        pattern = sparse.csc_array(sum(map(self._dependence, typical)))
        self._rows, self._columns = pattern.nonzero()
        self._groups = colours_of(pattern.tocsr()).clip(0)

    def __call__(self, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The value at each row, and a bound on its error. Neither is finite where f is flat."""
        size = U.shape[1]
        directions = np.equal.outer(np.arange(self._groups.max() + 1), self._groups) * self._steps
        offsets = np.multiply.outer(np.outer([1, -1], _MULTIPLES), directions)
        found = []
        for block in np.array_split(U, min(-(-len(U) * offsets.size // _BLOCK_NUMBERS), len(U))):
            points = block[:, None, None, None] + offsets
            values = self._f(points.reshape(-1, size)).reshape(points.shape)
            slopes = (values[:, 0] - values[:, 1])[..., self._groups[self._columns], self._rows]
            slopes /= 2 * np.outer(_MULTIPLES, self._steps[self._columns])
            # Richardson's extrapolation, from the two shorter steps and from the two longer ones.
            found.append(self._log_determinants((4 * slopes[:, :2] - slopes[:, 1:]) / 3))
        fine, coarse = np.concatenate(found).T
        return fine, np.abs(fine - coarse)

    def _dependence(self, u: np.ndarray) -> sparse.csc_array:
        size, at_u = len(u), self._f(u[None])
        moves = sparse.diags_array(self._steps).tocsr()
        rows = max(_BLOCK_NUMBERS // size, 1)
        blocks = (self._f(u + moves[at : at + rows].toarray()) for at in range(0, size, rows))
        return sparse.vstack([sparse.csr_array(block != at_u) for block in blocks]).T

    def _log_determinants(self, entries: np.ndarray) -> np.ndarray:
        if (size := len(self._steps)) > _LARGEST_DENSE:
            return np.apply_along_axis(self._sparse_log_determinant, -1, entries)
        matrices = np.zeros((*entries.shape[:-1], size, size))
        matrices[..., self._rows, self._columns] = entries
        return np.linalg.slogdet(matrices).logabsdet

    def _sparse_log_determinant(self, entries: np.ndarray) -> float:
        if not np.isfinite(entries).all():
            return np.nan
        shape = (len(self._steps),) * 2
        try:
            factors = splu(sparse.csc_array((entries, (self._rows, self._columns)), shape))
        except RuntimeError:
            return -np.inf
        return float(np.log(np.abs(factors.U.diagonal())).sum())
