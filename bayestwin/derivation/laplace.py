"""Laplace's approximation to some variables x of a density, at each of many values of the rest."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayestwin.derivation.remainder import Remainder
from bayestwin.derivation.rules.gaussian import GaussianConditional
from bayestwin.derivation.rules.rule import rules_of
from bayestwin.integration.ascent import ascend
from bayestwin.sparse.cholesky import Factor
from bayestwin.sparse.hessian import Hessian

# In sds. A mode that is off by so much moves the log determinant by about 0.02 nats.
_CLOSE = 0.01
# Between two Hessians a climb takes at least so many steps, and more if a Hessian costs more.
_STEPS, _MOST_HESSIANS = 8, 12
# The step of a difference, in conditional sds. A gradient that is rounded to 32 bits, or that a
# rule estimates, needs the longer one.
_DIFFERENCE, _COARSE_DIFFERENCE = 1e-5, 0.02
# An sd of this share of a value still spans some thousand floating-point numbers.
_RESOLUTION = 1e-12
# Where Q is not positive definite, its diagonal is raised by these shares of itself in turn.
_DAMPINGS = 10.0 ** np.arange(-6, 5)


@dataclass(frozen=True, eq=False)
class Peaks:
    """For each row, where a climb ended, the `height` there, and the `entries` (slot, row) of Q."""

    x: np.ndarray
    height: np.ndarray
    entries: np.ndarray
    settled: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence[Peaks]) -> Peaks:
        x, height, entries, settled = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(np.vstack(x), np.hstack(height), np.hstack(entries), np.hstack(settled))

    def __getitem__(self, rows: np.ndarray | slice) -> Peaks:
        return Peaks(self.x[rows], self.height[rows], self.entries[:, rows], self.settled[rows])


class Laplace:
    """Newton's method, with L-BFGS between the Hessians."""

    def __init__(self, density: Remainder, names: Sequence[str]) -> None:
        self.density, self.columns = density, density.columns_of(names)
        variable = np.empty(density.whole.size, int)
        for at, name in enumerate(names):
            variable[density.columns_of([name])] = at
        self.hessian = Hessian(density.structure().ties(self.columns), variable[self.columns])

    def peaks(self, points: np.ndarray, entries: np.ndarray | None = None) -> Peaks:
        """From the points' own x. The `entries` (slot, 1) of a Q nearby spare the first Hessian."""
        x, count = points[:, self.columns], len(points)
        rows, height, settled = np.arange(count), np.empty(count), np.zeros(count, bool)
        found = np.zeros((len(self.hessian.ordering), count))
        found[self.hessian.diagonal] = 1
        factor = self.factor(found[:, :1] if entries is None else entries)
        steps = max(_STEPS, min(self.hessian.colours, 8 * _STEPS))
        found[:] = found if entries is None else entries
        for turn in range(_MOST_HESSIANS):
            here = points[rows]
            x[rows], height[rows], gradient = ascend(
                lambda at, y, here=here: self.slopes(here[at], y[:, None]),  # type: ignore[misc]
                x[rows],
                factor.solve_rows,
                steps if turn or entries is not None or self.hessian.colours > _STEPS else 0,
                _CLOSE / 2,
            )
            sds = np.abs(found[self.hessian.diagonal][:, rows].T) ** -0.5
            found[:, rows], factor, is_concave = self._curvature(here, x[rows], gradient, sds)
            left = np.einsum("ij,ij->i", gradient, step := factor.solve_rows(gradient))
            settled[rows] = is_concave & (left < _CLOSE**2)
            x[rows] += np.where(settled[rows, None], step, 0)
            if not len(rows := rows[~settled[rows] & np.isfinite(height[rows] + left)]):
                break
            factor = self.factor(found[:, rows])
        return Peaks(x, height, found, settled)

    def conditional(self, peaks: Peaks) -> GaussianConditional:
        conditional = GaussianConditional(self.factor(peaks.entries), peaks.x)
        # Only a proposal rests on the factor, so its own rounding does not matter.
        conditional.rounding = np.where(peaks.settled & self.is_resolved(peaks), 0.0, np.inf)
        return conditional

    def is_resolved(self, peaks: Peaks) -> np.ndarray:
        """Deep in a funnel, draws round to the mode itself, where the density is far too high."""
        sds = np.abs(peaks.entries[self.hessian.diagonal].T) ** -0.5
        return ~(sds < _RESOLUTION * np.abs(peaks.x)).any(axis=1)

    def batches(self, rows: int) -> Iterator[np.ndarray]:
        return self.density.batches(rows, 4 * self.hessian.colours * self.density.whole.size)

    def factor(self, entries: np.ndarray) -> Factor:
        return Factor(self.hessian.ordering, entries.copy())

    def heights(self, points: np.ndarray, x: np.ndarray) -> np.ndarray:
        """The log density, as one row for each draw of x (row, draw, column). It may be nan."""
        return self.density.where_known(self._own(points, x))

    def slopes(self, points: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log density and its gradient in x, as one row for each draw."""
        heights, gradients = self.density.log_density_and_gradient(self._own(points, x))
        return heights, gradients.take(self._among_own, axis=1)

    def gradients(self, points: np.ndarray, x: np.ndarray) -> np.ndarray:
        return self.density.gradient(self._own(points, x)).take(self._among_own, axis=1)

    def _own(self, points: np.ndarray, x: np.ndarray) -> np.ndarray:
        U = points[:, self.density.columns].repeat(x.shape[1], axis=0)
        U[:, self._among_own] = x.reshape(len(U), -1)
        return U

    def _curvature(
        self, points: np.ndarray, x: np.ndarray, gradient: np.ndarray, sds: np.ndarray
    ) -> tuple[np.ndarray, Factor, np.ndarray]:
        """The entries and the factor of a positive definite Q, and where that is the true one."""
        is_coarse = rules_of(self.density) or self.density.whole.single_precision
        steps = np.fmax(sds * (_COARSE_DIFFERENCE if is_coarse else _DIFFERENCE), 1e-9 * np.abs(x))
        entries = self.hessian.entries(
            lambda moved: self.gradients(points, moved).reshape(moved.shape), x, gradient, steps
        )
        entries[:, ~np.isfinite(entries).all(axis=0)] = 0
        factor, diagonal = self.factor(entries), np.abs(entries[self.hessian.diagonal]) + 1e-12
        is_concave = is_definite = np.isfinite(factor.log_det)
        for damping in _DAMPINGS if not is_concave.all() else ():
            entries[self.hessian.diagonal] += damping * diagonal * ~is_definite
            factor = self.factor(entries)
            if (is_definite := np.isfinite(factor.log_det)).all():
                break
        return entries, factor, is_concave

    @cached_property
    def _among_own(self) -> np.ndarray:
        return self.density.columns.searchsorted(self.columns)
