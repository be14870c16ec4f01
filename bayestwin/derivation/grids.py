"""Small distributions held as tables of log masses on a grid, and their maps to uniforms.

A table is an array (distribution, node, node, ...). Positions are counted in nodes along each axis.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse, special

# Nodes are evenly spaced within this many sds of the mode, and spread out geometrically beyond.
_EVEN = 3.0
# With so many, a CDF that is linear in each cell is off by under 5e-4.
_CELLS_PER_NODE = 8
# Below so many nodes, BLAS interpolates faster than a sparse product does.
_MOST_DENSE = 64
# Lower log masses are raised to this, so that a steep wall cannot bend an interpolation.
_FLOOR = -60.0


@dataclass(frozen=True)
class Axis:
    """The trapezoid rule in t, where z = a·sinh(t/a). It converges geometrically if p is smooth.

    Its nodes lie `spacing` apart in t, and go about as far as `reach` on each side.
    """

    spacing: float
    reach: float

    @property
    def size(self) -> int:
        return 2 * round(self.reach / self.spacing) + 1

    def z_of(self, positions: np.ndarray) -> np.ndarray:
        return _EVEN * np.sinh((positions - self.size // 2) * self.spacing / _EVEN)

    def position_of(self, z: np.ndarray) -> np.ndarray:
        return _EVEN * np.arcsinh(z / _EVEN) / self.spacing + self.size // 2

    def width_at(self, z: np.ndarray) -> np.ndarray:
        """The distance between the nodes near z."""
        return self.spacing * np.hypot(1, z / _EVEN)

    def positions_of(self, table: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        """Rosenblatt's inverse map, from uniforms (distribution, draw, axis) to positions."""
        cdf, first = self._cdf(table), uniforms[..., 0]
        cell = cell_of(cdf, first)
        low, high = (np.take_along_axis(cdf, cell + end, axis=1) for end in (0, 1))
        within = ((first - low) / np.maximum(high - low, 1e-30)).clip(1e-9, 1 - 1e-9)
        position = (cell + within) / _CELLS_PER_NODE
        if table.ndim == 2:
            return position[..., None]
        rest = self.positions_of(*self._given_first(table, position, uniforms))
        return np.concatenate([position[..., None], rest.reshape(*position.shape, -1)], axis=-1)

    def uniforms_of(self, table: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Rosenblatt's map: each axis's CDF given the axes before it."""
        cdf = self._cdf(table)
        place = (positions[..., 0] * _CELLS_PER_NODE).clip(0, cdf.shape[1] - 1)
        cell = place.astype(int).clip(0, cdf.shape[1] - 2)
        low, high = (np.take_along_axis(cdf, cell + end, axis=1) for end in (0, 1))
        first = low + (place - cell) * (high - low)
        if table.ndim == 2:
            return first[..., None]
        rest = self.uniforms_of(*self._given_first(table, positions[..., 0], positions))
        return np.concatenate([first[..., None], rest.reshape(*first.shape, -1)], axis=-1)

    def _given_first(
        self, table: np.ndarray, first: np.ndarray, draws: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each draw as a distribution of its own over the later axes, with that one draw."""
        nodes, weights = self._cubic(first)
        near = _floored(table)[np.arange(len(table))[:, None, None], nodes]
        sliced = np.einsum("dmk,dmk...->dm...", weights, near)
        return sliced.reshape(first.size, *table.shape[2:]), draws[..., 1:].reshape(
            first.size, 1, -1
        )

    def _cdf(self, table: np.ndarray) -> np.ndarray:
        """At the edges of the cells of the first axis."""
        later = tuple(range(2, table.ndim))
        cells = _floored(special.logsumexp(table, axis=later) if later else table) @ self._to_cells
        cdf = np.zeros((len(cells), cells.shape[1] + 1))
        np.cumsum(np.exp(cells, out=cells), axis=1, out=cdf[:, 1:])
        cdf /= cdf[:, -1:].copy()
        return cdf

    @cached_property
    def _to_cells(self) -> np.ndarray | sparse.csr_array:
        cells = np.arange((self.size - 1) * _CELLS_PER_NODE)
        nodes, weights = self._cubic((cells + 0.5) / _CELLS_PER_NODE)
        matrix = sparse.csr_array((weights.ravel(), (nodes.ravel(), cells.repeat(4))))
        return matrix.toarray() if self.size < _MOST_DENSE else matrix

    def _cubic(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The four nearest nodes, and Lagrange's weights on them."""
        positions = positions.clip(0, self.size - 1)
        first = (positions.astype(int) - 1).clip(0, self.size - 4)
        a, b, c, d = (positions - first - k for k in range(4))
        weights = [-b * c * d / 6, a * c * d / 2, -a * b * d / 2, a * b * c / 6]
        return first[..., None] + np.arange(4), np.stack(weights, axis=-1)


def cell_of(cdf: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    """The cell of each uniform (distribution, draw), from each CDF at the edges of its cells."""
    rows, cells = np.arange(len(cdf))[:, None], cdf.shape[1] - 1
    # With each row's number added, one sorted search serves all the rows.
    found = (cdf + 2 * rows).ravel().searchsorted(uniforms + 2 * rows, "right")
    return (found - 1 - rows * (cells + 1)).clip(0, cells - 1)


def _floored(table: np.ndarray) -> np.ndarray:
    peak = table.max(axis=tuple(range(1, table.ndim)), keepdims=True)
    return np.fmax(table - peak, _FLOOR)
