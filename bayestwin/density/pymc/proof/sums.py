"""The terms of a log density, summed apart for each of some sets of columns."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from bayestwin.density.pymc.graph.batching import Batched
from bayestwin.density.pymc.proof.dependence import pattern_of
from bayestwin.density.pymc.proof.terms import Terms
from bayestwin.density.structure import Sums
from bayestwin.integration.newton import on_grid

# The work of one block of points, whose arrays then stay in the processor's cache.
_BLOCK_WORK = 2**20


class GraphSums:
    """Each element of each term goes to the last of the `sets` that holds all its columns.

    `ties` is the pattern of those elements over the sets' columns, in ascending order.
    """

    def __init__(self, terms: Terms, sets: np.ndarray, ties: sparse.csr_array) -> None:
        self._columns, members = np.unique(sets, return_inverse=True)
        shape = len(self._columns), len(sets)
        in_sets = pattern_of(members.reshape(sets.shape), np.c_[: len(sets)], shape)
        shared = (ties.astype(int) @ in_sets.astype(int)).tocoo()
        holds = shared.data == np.diff(ties.indptr)[shared.row]
        owner = np.full(ties.shape[0], -1)
        np.maximum.at(owner, shared.row[holds], shared.col[holds])
        ends = np.cumsum([terms.values[term.graph].size for term in terms.terms])
        graphs, self._sums = [], []
        for term, owners in zip(terms.terms, np.split(owner, ends[:-1]), strict=True):
            if len(rows := np.flatnonzero(owners >= 0)):
                graphs.append(term.graph)
                self._sums.append(pattern_of(owners[rows], rows, (len(sets), len(owners))) * 1.0)
        self._terms = Batched(terms.point, [graph.ravel() for graph in graphs])
        self._count, self.work = len(sets), terms.work_of(graphs) + len(terms.example)

    def __call__(self, points: np.ndarray, x: np.ndarray) -> np.ndarray:
        rows, draws = x.shape[:2]
        x, found = x.reshape(rows * draws, -1), np.empty((rows * draws, self._count))
        step = max(int(_BLOCK_WORK / self.work), 8)
        for start in range(0, len(x), step):
            block = np.arange(start, min(start + step, len(x)))
            filled = points[block // draws]
            filled[:, self._columns] = x[block]
            parts = zip(self._sums, self._terms(filled), strict=True)
            found[block] = np.transpose(sum(matrix @ values.T for matrix, values in parts))
        return np.where(found < np.inf, found, -np.inf).reshape(rows, draws, -1)


class GraphProfiles:
    def __init__(self, sums: Sums, groups: np.ndarray) -> None:
        self._sums, self._order, self.work = sums, np.argsort(groups, axis=None), sums.work

    def __call__(
        self, points: np.ndarray, centre: np.ndarray, root: np.ndarray, z: np.ndarray
    ) -> np.ndarray:
        x = on_grid(centre, root, z).reshape(len(points), len(z), -1)
        return self._sums(points, x.take(self._order, axis=-1))
