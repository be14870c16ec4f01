"""Weighted sums of distributions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from .._input import Array
from .marginals import Marginal, normal_score
from .solvers import quantile

# The table's error is measured between its knots, and the tails that it leaves out are added.
_KNOTS, _TABLE_TAIL = 129, 1e-9
# Intervals of the spline are halved, this many times at most, until its CDF is this accurate.
_HALVINGS, _SPLINE_ERROR = 12, 1e-6


@dataclass(frozen=True, eq=False)
class Stack:
    """Unlike distributions side by side on the last axis, as a mixture's components."""

    parts: Sequence[Marginal]

    def pdf(self, x: Any) -> Array:
        return self._joined([part.pdf(x[..., 0]) for part in self.parts])

    def cdf(self, x: Any) -> Array:
        return self._joined([part.cdf(x[..., 0]) for part in self.parts])

    def sf(self, x: Any) -> Array:
        return self._joined([part.sf(x[..., 0]) for part in self.parts])

    def ppf(self, q: Any) -> Array:
        return self._joined([part.ppf(q[..., 0]) for part in self.parts])

    def mean(self) -> Array:
        return self._joined([part.mean() for part in self.parts])

    def std(self) -> Array:
        return self._joined([part.std() for part in self.parts])

    def support(self) -> tuple[float, float]:
        lows, highs = zip(*(part.support() for part in self.parts), strict=True)
        return min(lows), max(highs)

    @staticmethod
    def _joined(values: list[Any]) -> Array:
        return np.stack(np.broadcast_arrays(*values), axis=-1)


@dataclass(frozen=True, eq=False)
class Mixture:
    """p(x) = Σₖ weights[k] · pₖ(x), where k runs over the last axis of `components`."""

    components: Marginal
    weights: Array

    def pdf(self, x: ArrayLike) -> Any:
        return self.components.pdf(_against_each(x)) @ self.weights

    def cdf(self, x: ArrayLike) -> Any:
        return np.minimum(self.components.cdf(_against_each(x)) @ self.weights, 1)

    def sf(self, x: ArrayLike) -> Any:
        return np.minimum(self.components.sf(_against_each(x)) @ self.weights, 1)

    def ppf(self, q: ArrayLike) -> Any:
        each = self.components.ppf(_against_each(q))
        low, high, start = each.min(axis=-1), each.max(axis=-1), each[..., self.weights.argmax()]
        return quantile(self, np.asarray(q, dtype=np.float64), low, high, start)

    def mean(self) -> Any:
        # BLAS rounds a column of a matrix and its copy, which a worker gets, differently.
        return np.ascontiguousarray(self.components.mean()) @ self.weights

    def std(self) -> Any:
        between = self.components.mean() - np.asarray(self.mean())[..., None]
        return np.sqrt((self.components.std() ** 2 + between**2) @ self.weights)

    def support(self) -> tuple[float, float]:
        return self.components.support()


def _against_each(x: ArrayLike) -> Array:
    return np.asarray(x, dtype=np.float64)[..., None]


@dataclass(frozen=True, eq=False)
class SplineMixture:
    """A mixture of many components, with a spline for its CDF so that many draws cost little.

    `error` is the spline's largest distance from `finer`, the same mixture on twice the nodes.
    """

    mixture: Mixture
    finer: Mixture

    def pdf(self, x: ArrayLike) -> Any:
        return self.mixture.pdf(x)

    def cdf(self, x: ArrayLike) -> Any:
        return special.ndtr(self._score(x))

    def sf(self, x: ArrayLike) -> Any:
        return special.ndtr(-self._score(x))

    def ppf(self, q: ArrayLike) -> Any:
        return self.mixture.ppf(q)

    def mean(self) -> Any:
        return self.mixture.mean()

    def std(self) -> Any:
        return self.mixture.std()

    def support(self) -> tuple[float, float]:
        return self.mixture.support()

    @cached_property
    def error(self) -> float:
        knots = self._spline.x
        between = self._unstretched((knots[1:] + knots[:-1]) / 2)
        return float(np.abs(self.cdf(between) - self.finer.cdf(between)).max() + _TABLE_TAIL)

    def _score(self, x: ArrayLike) -> Any:
        x = np.asarray(x, dtype=np.float64)
        with np.errstate(all="ignore"):
            score = np.asarray(self._spline(self._stretched(x)))
        beyond = np.isnan(score)
        score[beyond] = self._exact_score(x[beyond])
        return score[()]

    def _exact_score(self, x: Array) -> Array:
        blocks = np.array_split(x, len(x) // 1024 + 1)
        return np.concatenate(
            [normal_score(self.mixture.cdf(block), self.mixture.sf(block)) for block in blocks]
        )

    @cached_property
    def _spline(self) -> Any:
        from scipy.interpolate import CubicSpline

        ends = self._stretched(self.mixture.ppf([_TABLE_TAIL, 1 - _TABLE_TAIL]))
        knots = np.linspace(ends[0], ends[1], _KNOTS)
        scores = self._exact_score(self._unstretched(knots))
        for _ in range(_HALVINGS):
            spline = CubicSpline(knots, scores, extrapolate=False)
            middles = (knots[1:] + knots[:-1]) / 2
            exact = self._exact_score(self._unstretched(middles))
            off = np.abs(special.ndtr(spline(middles)) - special.ndtr(exact)) > _SPLINE_ERROR
            if not off.any():
                break
            knots, order = np.unique(np.r_[knots, middles[off]], return_index=True)
            scores = np.r_[scores, exact[off]][order]
        return spline

    @cached_property
    def _centre_and_scale(self) -> tuple[float, float]:
        low, high = self.mixture.ppf([0.25, 0.75])
        return (low + high) / 2, high - low

    def _stretched(self, x: Array) -> Array:
        """An axis on which power-law tails are short."""
        if self.support()[0] == 0:
            return np.log(x)
        centre, scale = self._centre_and_scale
        return np.arcsinh((x - centre) / scale)

    def _unstretched(self, u: Array) -> Array:
        if self.support()[0] == 0:
            return np.exp(u)
        centre, scale = self._centre_and_scale
        return centre + scale * np.sinh(u)
