"""Distributions held as tables, from weighted points or from a CDF that is slow to evaluate."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special


@dataclass(frozen=True, eq=False)
class Tabulated:
    """F(x) = Φ(z(x)), with z linear between the knots (`x`, `z`). A missing moment is nan.

    The density is the slope of F over `stride` knots, which smooths a table made from points.
    """

    x: np.ndarray = field(repr=False)
    z: np.ndarray = field(repr=False)
    moments: tuple[float, float] = (np.nan, np.nan)
    bounds: tuple[float, float] = (-np.inf, np.inf)
    stride: int = 1

    @classmethod
    def of_points(
        cls, x: np.ndarray, weights: np.ndarray, *, cells: int, slopes: int = 64
    ) -> Tabulated:
        """No cell holds over 1/`cells` of the weight, which sums to 1, unless one point does."""
        order = np.argsort(x)
        x, weights = x[order], weights[order]
        firsts = np.flatnonzero(np.r_[True, x[1:] > x[:-1]])
        values, mass = x[firsts], np.add.reduceat(weights, firsts)
        below = np.cumsum(mass) - mass / 2
        levels = np.r_[np.arange(1, cells) / cells, special.ndtr(np.linspace(-5.5, 5.5, 111))]
        at = np.unique(np.searchsorted(below, levels).clip(max=len(below) - 1))
        z, distinct = np.unique(special.ndtri(below[at].clip(1e-9, 1 - 1e-9)), return_index=True)
        if len(z) < 2:
            raise ValueError("the quantity is constant, so it has no distribution to tabulate")
        knots = values[at[distinct]]
        return cls(knots, z, _moments(x, weights), stride=max(len(z) // slopes, 1))

    def score(self, x: ArrayLike) -> Any:
        """Beyond the table z grows like a logarithm, so that no tail is taken to be light."""
        x = np.asarray(x, float)
        inside = np.clip(x, self.x[0], self.x[-1])
        spread = np.abs(inside - np.interp(0, self.z, self.x)) + 1e-300
        with np.errstate(over="ignore"):
            return np.interp(x, self.x, self.z) + np.arcsinh((x - inside) / spread)

    def cdf(self, x: ArrayLike) -> Any:
        return self._within_bounds(x, special.ndtr(self.score(x)), 0.0)

    def sf(self, x: ArrayLike) -> Any:
        return self._within_bounds(x, special.ndtr(-self.score(x)), 1.0)

    def ppf(self, q: ArrayLike) -> Any:
        return np.interp(special.ndtri(np.asarray(q, float)), self.z, self.x)

    def pdf(self, x: ArrayLike) -> Any:
        x = np.asarray(x, float)
        knots, z = self.x[:: self.stride], self.z[:: self.stride]
        # A gap between two modes falls within one stride, and must not be drawn as a ramp.
        slope = (np.diff(z) / np.diff(knots))[np.searchsorted(knots[1:-1], x)]
        height = np.exp(-np.square(self.score(x)) / 2) / np.sqrt(2 * np.pi)
        return np.where((x < self.x[0]) | (x > self.x[-1]), 0.0, height * slope)[()]

    def mean(self) -> float:
        return self.moments[0]

    def std(self) -> float:
        return self.moments[1]

    def support(self) -> tuple[float, float]:
        return self.bounds

    def _within_bounds(self, x: ArrayLike, inside: Any, at_start: float) -> Any:
        x = np.asarray(x, float)
        beyond = [x <= self.bounds[0], x >= self.bounds[1]]
        return np.select(beyond, [at_start, 1 - at_start], inside)[()]


def _moments(ordered: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The mean and sd, unless they hang on the outermost points and so may not exist."""
    below = np.cumsum(weights)
    edge = max(1e-4, 2 / len(ordered))
    outer = (below < edge) | (below - weights > 1 - edge)
    with np.errstate(all="ignore"):
        mean = float(weights @ ordered)
        distance = np.abs(ordered - mean)
        first, second = weights * distance, weights * distance**2
        has_mean, has_sd = (bool(m[outer].sum() < 0.1 * m.sum()) for m in (first, second))
    return mean if has_mean else np.nan, float(np.sqrt(second.sum())) if has_sd else np.nan
