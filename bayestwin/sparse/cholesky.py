"""Sparse Cholesky factors of many matrices that share one pattern.

Variables that are not neighbours form a diagonal block, which is eliminated for the whole batch in
a few array operations. That is repeated until what remains is dense, and LAPACK takes it. Arrays
have the batch on their second axis.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from bayestwin.errors import NotDerivable

# A dense factor of this order takes 200 MB, and about a second.
MOST_DENSE = 5000
# A remainder this small is eliminated in levels too, which spares a Python loop over the batch.
_SMALL = 12
# A variable is cheaper to eliminate sparsely if it neighbours less than this share of the others.
_SPARSE_SHARE = 1 / 7
_LEAST_LEVEL_SHARE = 0.02


def refuse_dense(size: int) -> None:
    if size > MOST_DENSE:
        raise NotDerivable(
            f"{size:,} of its variables are coupled densely, and the limit is {MOST_DENSE:,}"
        )


def summing(targets: np.ndarray, size: int) -> sparse.csr_array:
    """The matrix that adds each entry of a vector into its target."""
    entries = np.arange(len(targets))
    return sparse.csr_array((np.ones(len(targets)), (targets, entries)), shape=(size, len(targets)))


def pairs_within_rows(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All (p, q) with left[p] == right[q], for sorted arrays of row numbers."""
    starts = right.searchsorted(left)
    counts = right.searchsorted(left, "right") - starts
    p = np.repeat(np.arange(len(left)), counts)
    return p, np.arange(len(p)) - np.repeat(counts.cumsum() - counts - starts, counts)


class _Level:
    """`pivots` that are eliminated together. Edge e joins pivot `own[e]` to `neighbour[e]`."""

    def __init__(self, pivots: np.ndarray, own: np.ndarray, neighbour: np.ndarray) -> None:
        self.pivots, self.own, self.neighbour = pivots, own, neighbour
        p, q = pairs_within_rows(own, own)
        self.p, self.q = p[p >= q], q[p >= q]

    def locate(self, ordering: Ordering) -> None:
        self.diagonal = ordering.slots(self.pivots, self.pivots)
        self.edges = ordering.slots(self.pivots[self.own], self.neighbour)
        self.pairs = ordering.slots(self.neighbour[self.p], self.neighbour[self.q])
        self.updated, which = np.unique(self.pairs, return_inverse=True)
        self.into_updated = summing(which, len(self.updated))
        self.into_pivots = summing(self.own, len(self.pivots))
        self.neighbours, which = np.unique(self.neighbour, return_inverse=True)
        self.into_neighbours = summing(which, len(self.neighbours))


class Ordering:
    """The order of elimination for a symmetric pattern, and a slot for each entry and its fill."""

    def __init__(self, rows: np.ndarray, columns: np.ndarray, size: int) -> None:
        self.size = size
        graph = sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=(size, size))
        graph = graph + graph.T + sparse.eye_array(size, dtype=bool, format="csr")
        self.levels: list[_Level] = []
        self.rest = np.arange(size)
        keys = [self._keys(self.rest, self.rest)]
        while len(chosen := _independent_set(graph)):
            others = np.setdiff1d(np.arange(len(self.rest)), chosen)
            edges = graph[chosen][:, others]
            own, neighbour = edges.nonzero()
            self.levels.append(_Level(self.rest[chosen], own, self.rest[others][neighbour]))
            keys.append(self._keys(self.rest[chosen][own], self.rest[others][neighbour]))
            graph, self.rest = graph[others][:, others] + edges.T @ edges, self.rest[others]
        refuse_dense(len(self.rest))
        self.dense_rows, self.dense_columns = sparse.tril(graph).nonzero()
        keys.append(self._keys(self.rest[self.dense_rows], self.rest[self.dense_columns]))
        self._known = np.unique(np.concatenate(keys))
        self.dense_slots = self._known.searchsorted(keys[-1])
        for level in self.levels:
            level.locate(self)

    def __len__(self) -> int:
        return len(self._known)

    @property
    def work(self) -> float:
        """About how many elementwise operations take as long as one factorisation."""
        sparse_part = sum(4 * len(level.p) + 4 * len(level.own) for level in self.levels)
        return sparse_part + len(self.rest) ** 3 / 150 + 3 * len(self.rest) ** 2

    def slots(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self._known.searchsorted(self._keys(rows, columns))

    def _keys(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.maximum(rows, columns).astype(np.int64) * self.size + np.minimum(rows, columns)


def _independent_set(graph: sparse.csr_array) -> np.ndarray:
    """Variables of low degree of which no two are neighbours, or none if too few are worth it."""
    size, degrees = graph.shape[0], np.diff(graph.indptr)
    eligible = np.full(size, True) if size <= _SMALL else degrees <= max(_SPARSE_SHARE * size, 3)

    def greedy(order: np.ndarray) -> list[int]:
        free, chosen = eligible.copy(), []
        for at in order.tolist():
            if free[at]:
                chosen.append(at)
                free[graph.indices[graph.indptr[at] : graph.indptr[at + 1]]] = False
        return chosen

    # With crossed effects, the best set is all of one variable, whatever its degrees.
    orders = np.argsort(degrees, kind="stable"), np.arange(size), np.arange(size)[::-1]
    chosen = max(map(greedy, orders), key=len)
    return np.sort(chosen) if len(chosen) >= _LEAST_LEVEL_SHARE * size else np.empty(0, int)


@dataclass(frozen=True)
class _Eliminated:
    level: _Level
    pivots: np.ndarray
    multipliers: np.ndarray


class Factor:
    """Q = LLᵀ, from the entries (slot, batch) of Q, which are overwritten.

    `log_det` is nan where Q is not positive definite. `cancellation` is the largest ratio of a
    diagonal entry to its pivot, by which rounding errors are magnified.
    """

    def __init__(self, ordering: Ordering, entries: np.ndarray) -> None:
        self._ordering, self._levels = ordering, []
        everything = np.arange(ordering.size)
        diagonal = entries[ordering.slots(everything, everything)]
        self._pivots = np.empty_like(diagonal)
        for level in ordering.levels:
            pivots, edges = entries[level.diagonal], entries[level.edges]
            multipliers = edges / pivots[level.own]
            entries[level.updated] -= level.into_updated @ (multipliers[level.p] * edges[level.q])
            self._levels.append(_Eliminated(level, pivots, multipliers))
            self._pivots[level.pivots] = pivots
        self._dense = []
        for at, column in enumerate(entries[ordering.dense_slots].T if len(ordering.rest) else ()):
            matrix = np.zeros((len(ordering.rest),) * 2, order="F")
            matrix[ordering.dense_rows, ordering.dense_columns] = column
            root, failed = lapack.dpotrf(matrix, lower=True, overwrite_a=True, clean=False)
            self._dense.append(root)
            self._pivots[ordering.rest, at] = np.nan if failed else root.diagonal() ** 2
        self.log_det = np.log(self._pivots).sum(axis=0)
        self.cancellation = (diagonal / self._pivots).max(axis=0)

    def solve(self, b: np.ndarray) -> np.ndarray:
        """Q⁻¹b, for b of shape (variable, batch)."""
        return self.from_scores(self.whitened(b[..., None]))[..., 0]

    def solve_rows(self, b: np.ndarray) -> np.ndarray:
        """Q⁻¹b for each row of b. A batch of one matrix serves all the rows."""
        columns = b.T.reshape(b.shape[1], len(self.log_det), -1)
        return self.from_scores(self.whitened(columns)).reshape(b.T.shape).T

    def whitened(self, gradients: np.ndarray) -> np.ndarray:
        """L⁻¹·gradients, for an array (variable, batch, draw): a gradient in the scores."""
        y, rest = gradients.copy(), self._ordering.rest
        for each in self._levels:
            level = each.level
            products = each.multipliers[..., None] * y[level.pivots[level.own]]
            y[level.neighbours] -= _summed(level.into_neighbours, products)
            y[level.pivots] /= np.sqrt(each.pivots)[..., None]
        for at, root in enumerate(self._dense):
            y[rest, at] = lapack.dtrtrs(root, y[rest, at], lower=True)[0]
        return y

    def from_scores(self, scores: np.ndarray) -> np.ndarray:
        """L⁻ᵀ·scores, for an array (variable, batch, draw). It has the covariance Q⁻¹."""
        x, rest = scores.copy(), self._ordering.rest
        for at, root in enumerate(self._dense):
            x[rest, at] = lapack.dtrtrs(root, x[rest, at], lower=True, trans=1)[0]
        for each in reversed(self._levels):
            pivots = each.level.pivots
            x[pivots] = x[pivots] / np.sqrt(each.pivots)[..., None] - _explained(each, x)
        return x

    def to_scores(self, x: np.ndarray) -> np.ndarray:
        """Lᵀx, the inverse of `from_scores`."""
        scores, rest = np.empty_like(x), self._ordering.rest
        for each in self._levels:
            pivots = each.level.pivots
            scores[pivots] = (x[pivots] + _explained(each, x)) * np.sqrt(each.pivots)[..., None]
        for at, root in enumerate(self._dense):
            scores[rest, at] = root.T @ x[rest, at]
        return scores

    def covariances(self) -> np.ndarray:
        """The entries (slot, batch) of Q⁻¹ that have a slot, by Takahashi's recursion."""
        ordering = self._ordering
        found = np.zeros((len(ordering), self._pivots.shape[1]))
        for at, root in enumerate(self._dense):
            inverse = lapack.dpotri(root, lower=True)[0]
            found[ordering.dense_slots, at] = inverse[ordering.dense_rows, ordering.dense_columns]
        for each in reversed(self._levels):
            level, multipliers = each.level, each.multipliers
            between, count = found[level.pairs], len(level.own)
            mirrored = (level.p != level.q)[:, None] * between * multipliers[level.p]
            with_pivot = -(summing(level.p, count) @ (between * multipliers[level.q]))
            with_pivot -= summing(level.q, count) @ mirrored
            found[level.edges] = with_pivot
            found[level.diagonal] = 1 / each.pivots - level.into_pivots @ (multipliers * with_pivot)
        return found


def _explained(each: _Eliminated, x: np.ndarray) -> np.ndarray:
    return _summed(each.level.into_pivots, each.multipliers[..., None] * x[each.level.neighbour])


def _summed(into: sparse.csr_array, products: np.ndarray) -> np.ndarray:
    flat = products.reshape(len(products), products.shape[1] * products.shape[2])
    return (into @ flat).reshape(-1, *products.shape[1:])
