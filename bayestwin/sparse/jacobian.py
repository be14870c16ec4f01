"""Sparse Jacobians in compressed form, and the products JᵀWK that make a precision matrix."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from bayestwin.errors import NotDerivable
from bayestwin.sparse.cholesky import Ordering, pairs_within_rows, summing
from bayestwin.sparse.colouring import colours_of

# So many entries take 400 MB.
_MOST_ENTRIES = 50_000_000
# So many columns, each filled to this share, are multiplied faster as a dense matrix.
_LEAST_DENSE, _DENSE_SHARE = 8, 1 / 16


class Jacobian:
    """The layout of J, whose columns share a colour if no row holds two of them.

    J times the indicator of each colour, an array (batch, colour, row), holds all of J.
    """

    def __init__(self, pattern: sparse.csr_array) -> None:
        self.height, self.width = pattern.shape
        self.rows, self.columns = pattern.nonzero()
        self.colours = colours_of(pattern)
        self.count = int(self.colours.max(initial=0)) + 1
        if self.count * self.height > _MOST_ENTRIES:
            raise NotDerivable(f"its Jacobian has more than {_MOST_ENTRIES:,} entries")
        self.positions = self.colours[self.columns] * self.height + self.rows
        self.into_columns = summing(self.columns, self.width)
        self.into_rows = summing(self.rows, self.height)
        filled = np.bincount(self.columns, minlength=self.width) > _DENSE_SHARE * self.height
        self.dense = np.flatnonzero(filled & (filled.sum() >= _LEAST_DENSE))
        self.is_dense = np.isin(self.columns, self.dense)
        self._dense_mask = pattern[:, self.dense].T.toarray()

    @property
    def indicators(self) -> np.ndarray:
        return (self.colours == np.arange(self.count)[:, None]).astype(float)

    def entries(self, compressed: np.ndarray) -> np.ndarray:
        """The entries of the pattern, as an array (entry, batch)."""
        return _at(compressed, self.positions)

    def dense_columns(self, compressed: np.ndarray) -> np.ndarray:
        return np.where(self._dense_mask, compressed[:, self.colours[self.dense]], 0.0)


def _at(compressed: np.ndarray, positions: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(compressed.reshape(len(compressed), -1).T).take(positions, axis=0)


class Product:
    """The entries of JᵀWK + KᵀWJ for a diagonal W, each pair of columns once."""

    def __init__(self, left: Jacobian, right: Jacobian) -> None:
        self._left, self._right = left, right
        ps, qs = [], []
        everything = np.full(len(right.rows), True)
        for these, those in ((~left.is_dense, everything), (left.is_dense, ~right.is_dense)):
            first, second = np.flatnonzero(these), np.flatnonzero(those)
            counts = np.bincount(right.rows[second], minlength=right.height)
            if counts[left.rows[first]].sum() > _MOST_ENTRIES:
                raise NotDerivable(f"its precision has more than {_MOST_ENTRIES:,} terms")
            p, q = pairs_within_rows(left.rows[first], right.rows[second])
            ps.append(first[p])
            qs.append(second[q])
        p, q = np.concatenate(ps), np.concatenate(qs)
        kept = p >= q if left is right else np.full(len(p), True)
        self._p, self._q = p[kept], q[kept]
        self._in_left, self._in_right = left.positions[self._p], right.positions[self._q]
        dense = np.meshgrid(left.dense, right.dense, indexing="ij")
        self.rows = np.r_[left.columns[self._p], dense[0].ravel()]
        self.columns = np.r_[right.columns[self._q], dense[1].ravel()]
        # A diagonal entry comes from both products, and so does a pair that stands for two.
        self._counts = 1.0 + (self.rows == self.columns)
        self._counts[: len(self._p)] += (left is right) & (self._p != self._q)
        self.work = 4 * len(self.rows) + dense[0].size * left.height / 40

    def locate(self, ordering: Ordering) -> None:
        self._slots = ordering.slots(self.rows, self.columns)
        self._into_slots = summing(self._slots, len(ordering)) @ sparse.diags_array(self._counts)
        self._into_rows = summing(self._left.rows[self._p], self._left.height)

    def entries(self, J: np.ndarray, weights: np.ndarray, K: np.ndarray) -> np.ndarray:
        """(slot, batch), from the compressed Jacobians and weights (batch, row)."""
        weighted, left, right = J * weights[:, None], self._left, self._right
        products = _at(weighted, self._in_left) * _at(K, self._in_right)
        if len(self.rows) > len(products):
            block = left.dense_columns(weighted) @ right.dense_columns(K).mT
            products = np.concatenate([products, block.reshape(len(J), -1).T])
        return self._into_slots @ products

    def variances(self, J: np.ndarray, covariances: np.ndarray) -> np.ndarray:
        """The diagonal (row, batch) of JΣJᵀ, for the product of J with itself."""
        own, count = self._left, len(self._p)
        entries, between = own.entries(J), covariances[self._slots]
        twice = np.where(self._p == self._q, 1, 2)[:, None]
        found = self._into_rows @ (twice * entries[self._p] * entries[self._q] * between[:count])
        if len(own.dense):
            columns = own.dense_columns(J)
            block = between[count:].T.reshape(len(J), len(own.dense), len(own.dense))
            found += np.einsum("bcr,bcr->rb", block @ columns, columns)
        return found
