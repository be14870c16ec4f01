"""One marginal of a reference, whichever of SciPy's methods it has."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from bayestwin.errors import InputError

type _Function = Callable[[np.ndarray], np.ndarray]

# Φ⁻¹ of the smallest probability that a float holds.
LARGEST_SCORE = 38.0
# The error of moments that are integrated from a CDF, in sds: half of the grid's relative step.
INTEGRATION_ERROR = 0.003
_GRID = np.sinh(np.linspace(-24, 24, 8001))
# A CDF near 1 keeps no smaller probability than the first. Moments that still grow at the second
# are taken not to exist.
_SMALLEST, _OUTERMOST = 1e-13, 1e-10


@dataclass(frozen=True)
class GivenDistribution:
    """A moment that does not exist, or is not given, is nan. A discrete one has a `pmf`."""

    cdf: _Function
    sf: _Function | None
    pmf: _Function | None
    ppf: _Function | None
    support: tuple[float, float]
    mean: float
    sd: float

    @classmethod
    def of(cls, marginal: Any) -> GivenDistribution:
        sf, pmf, ppf, support, *moments = (
            getattr(marginal, name, None) for name in ("sf", "pmf", "ppf", "support", "mean", "std")
        )
        mean, sd = (float(moment()) if callable(moment) else np.nan for moment in moments)
        ends = support() if callable(support) else (-np.inf, np.inf)
        return cls(marginal.cdf, sf, pmf, ppf, ends, mean, sd)

    def scores(
        self, x: np.ndarray, rng: np.random.Generator, step: np.ndarray | None = None
    ) -> np.ndarray:
        """Φ⁻¹(F(x)), which is N(0, 1) for right draws whatever the tails of F.

        A discrete value, or one that was rounded to `step`, gets a random place within its mass.
        """
        if self.pmf:
            below = np.asarray(self.cdf(x), float) - rng.random(x.shape) * self.pmf(x)
        elif step is not None:
            low, high = self.around(x, step)
            below = low + rng.random(x.shape) * (high - low)
        else:
            below = np.asarray(self.cdf(x), float)
        if np.isnan(below).any():
            raise InputError(f"the reference's cdf is not a number at {x[np.isnan(below)][0]:g}")
        z = special.ndtri(np.clip(below, 0, 1))
        # Near 1, a CDF has lost the digits that the survival function keeps.
        if self.sf and not self.pmf and (far := z > (4 if step is None else 7)).any():
            z[far] = -special.ndtri(self.sf(x[far]))
        return np.clip(z, -LARGEST_SCORE, LARGEST_SCORE)

    def quantiles(self, levels: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """Without a `ppf`, they are sought from those of the `draws`."""
        if self.ppf:
            return np.asarray(self.ppf(levels), float)
        from scipy.optimize import elementwise

        def excess(x: np.ndarray, level: np.ndarray) -> np.ndarray:
            return np.nan_to_num(self.cdf(np.clip(x, *self.support))) - level

        near = np.quantile(draws, levels, method="nearest")
        bracket = elementwise.bracket_root(excess, near, args=(levels,)).bracket
        return elementwise.find_root(excess, bracket, args=(levels,)).x

    def around(self, x: np.ndarray, step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """F at the two ends of what rounds to x. A CDF may be undefined outside its support."""
        low, high = (self.cdf(np.clip(x + side * step / 2, *self.support)) for side in (-1, 1))
        return np.nan_to_num(low, nan=0.0), np.nan_to_num(high, nan=1.0)

    def integrated_moments(self, centre: float, spread: float) -> tuple[float, float]:
        """The mean and sd from the CDF alone, on a grid that widens away from `centre`."""
        below = np.asarray(self.cdf(centre + spread * _GRID), float)
        below = np.where(np.isnan(below), _GRID > 0, below).clip(_SMALLEST, 1 - _SMALLEST)
        mass, at = np.diff(np.maximum.accumulate(below)), (_GRID[1:] + _GRID[:-1]) / 2
        mean = float(mass @ at)
        squares = mass * np.square(at - mean)
        outermost = (below[1:] < _OUTERMOST) | (below[:-1] > 1 - _OUTERMOST)
        if not squares[outermost].sum() < INTEGRATION_ERROR * squares.sum():
            return np.nan, np.nan
        return centre + spread * mean, spread * float(np.sqrt(squares.sum()))
