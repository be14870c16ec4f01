"""A sparse Hessian from a few differences of the gradient."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from bayestwin.sparse.cholesky import Ordering, refuse_dense
from bayestwin.sparse.colouring import colours_of, sharing_a_row

# A column with so many times the usual neighbours of its variable is differenced before the others.
_HUB = 8


class Hessian:
    """The layout of Q = −∇² log p, from the `ties` of its columns and the `variable` of each.

    Variables take turns, the smallest first. By symmetry, each need only give its entries with
    itself and with later ones. So 300 people crossed with 20 items take 21 `colours`, and not 320.
    """

    def __init__(self, ties: sparse.csr_array, variable: np.ndarray) -> None:
        size = len(variable)
        # The pattern of so large a block would itself take gigabytes.
        refuse_dense(np.diff(ties.indptr).max(initial=0))
        pattern = (sharing_a_row(ties) + sparse.eye_array(size, dtype=bool)).tocsr()
        degrees, turn = np.diff(pattern.indptr), np.empty(size)
        for each in np.unique(variable):
            own = variable == each
            is_hub = degrees[own] > _HUB * np.median(degrees[own])
            turn[own] = np.where(is_hub, 0, own.sum() + each / len(variable))
        self._colour, self.colours = np.empty(size, int), 0
        for each in np.unique(turn):
            own = colours_of(pattern[turn >= each][:, turn == each])
            self._colour[turn == each], self.colours = (
                self.colours + own,
                self.colours + own.max() + 1,
            )
        rows, columns = pattern.nonzero()
        is_read = (turn[rows] > turn[columns]) | ((turn[rows] == turn[columns]) & (rows >= columns))
        self._rows, self._columns, self.size = rows[is_read], columns[is_read], size

    @property
    def factoring_work(self) -> float:
        """A guess from the pattern, in units of `Ordering.work`."""
        return 10 * len(self._rows) + self.colours**3 / 150

    @property
    def solving_work(self) -> float:
        return 30 * self.size + len(self._rows) / 4

    @cached_property
    def ordering(self) -> Ordering:
        return Ordering(self._rows, self._columns, self.size)

    @cached_property
    def diagonal(self) -> np.ndarray:
        """The slots of the diagonal entries."""
        return self.ordering.slots(*[np.arange(self.size)] * 2)

    def entries(
        self,
        gradient: Callable[[np.ndarray], np.ndarray],
        x: np.ndarray,
        at_x: np.ndarray,
        steps: np.ndarray,
    ) -> np.ndarray:
        """Q as (slot, row) at each x, by forward differences over the `steps` (row, column).

        `gradient` takes and gives (row, colour, column), and `at_x` is its value at x.
        """
        moves = (self._colour == np.arange(self.colours)[:, None]) * steps[:, None]
        changes = (at_x[:, None] - gradient(x[:, None] + moves)).reshape(len(x), -1)
        entries = np.zeros((len(self.ordering), len(x)))
        entries[self._slots] = (changes.take(self._positions, 1) / steps.take(self._columns, 1)).T
        return entries

    @cached_property
    def _slots(self) -> np.ndarray:
        return self.ordering.slots(self._rows, self._columns)

    @cached_property
    def _positions(self) -> np.ndarray:
        return self._colour[self._columns] * self.size + self._rows
