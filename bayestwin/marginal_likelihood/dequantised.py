"""Discrete parameters spread over intervals of the real line, where they cannot be summed out."""

from __future__ import annotations

from contextlib import suppress

import numpy as np
from scipy import special

from bayestwin.density.interface import Density
from bayestwin.density.stand_in import with_a_prior
from bayestwin.density.structure import Structure
from bayestwin.errors import NotDerivable
from bayestwin.marginal_likelihood.wrapped import Wrapped

_LOG_ROOT_2PI = np.log(2 * np.pi) / 2


class Dequantised(Wrapped):
    """Each value k of a discrete column becomes an interval of v that holds k's probability.

    A column with `counts` values from `low` on has k = low + ⌊count·Φ(v)⌋, so that it has no
    bounds in v. One with an infinite count has k = round(v).
    """

    def __init__(self, base: Density, low: np.ndarray, counts: np.ndarray) -> None:
        super().__init__(base)
        self.columns, self.low, self.counts = np.flatnonzero(base.discrete_columns), low, counts
        is_finite = np.isfinite(counts)
        self._finite, self._low, self._counts = (x[is_finite] for x in (self.columns, low, counts))

    def to_base(self, U: np.ndarray) -> np.ndarray:
        points = U.copy()
        points[:, self.columns] = np.round(U[:, self.columns])
        cells = np.floor(self._counts * special.ndtr(U[:, self._finite]))
        points[:, self._finite] = self._low + np.minimum(cells, self._counts - 1)
        return points

    def from_base(self, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        U = points.astype(float)
        U[:, self.columns] += rng.uniform(-0.5, 0.5, (len(U), len(self.columns)))
        U[:, self._finite] = special.ndtri((U[:, self._finite] + 0.5 - self._low) / self._counts)
        return U

    def draw_prior(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return self.from_base(self.base.draw_prior(n, rng), rng)

    def log_prior_and_likelihood(self, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        prior, likelihood = self.base.log_prior_and_likelihood(self.to_base(U))
        log_slopes = np.log(self._counts) - U[:, self._finite] ** 2 / 2 - _LOG_ROOT_2PI
        return np.fmax(prior + log_slopes.sum(axis=1), -np.inf), likelihood


def dequantised(density: Density) -> Dequantised:
    low, high = np.full((2, density.size), [[0.0], [np.inf]])
    structure = density.structure() or Structure(density)
    for name in density.discrete:
        with suppress(NotDerivable):
            at = density.spans[name]
            low[at], high[at] = structure.ranges(at)
    columns = density.discrete_columns
    return Dequantised(with_a_prior(density), low[columns], (high - low + 1)[columns])
