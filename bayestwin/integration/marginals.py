"""One quantity's distribution and its error, from weighted values or weighted normals."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special
from scipy.interpolate import PchipInterpolator

from bayestwin.integration.integral import margin
from bayestwin.integration.nodes import Weighted, standard_error
from bayestwin.integration.tables import Tabulated

# With so many cells, reading between the knots is good to `INTERPOLATION`.
_CELLS = 1024
# The probabilities at which the replicates are compared.
_LEVELS = np.r_[0.005, 0.025, np.arange(1, 16) / 16, 0.975, 0.995]
# The share of a quantity's size within which its values differ by rounding alone.
_ROUNDING = 1e-13
# A value that no node took is rare, but not impossible.
_UNSEEN = 1e-7
# A mixture of normals is evaluated at these quantiles, and a cubic fills in 16 knots for each.
_KNOT_LEVELS = special.ndtr(np.linspace(-2.4, 2.4, 17))
_FINE_KNOTS = 16
# What reading a probability off a table adds to its error.
INTERPOLATION = 1e-4
# The draws of fewer points than this leave gaps between the knots.
_FEW_POINTS = 256


@dataclass(frozen=True, eq=False)
class WithAtoms:
    """A distribution with `masses` at some `values`, and the `rest`, if any, continuous."""

    values: np.ndarray = field(repr=False)
    masses: np.ndarray = field(repr=False)
    rest: Tabulated | None
    moments: tuple[float, float]

    def cdf(self, x: ArrayLike) -> Any:
        below = np.r_[0, self.masses.cumsum()][self.values.searchsorted(self._nudged(x), "right")]
        if self.rest is not None:
            below = below + (1 - self.masses.sum()) * self.rest.cdf(x)
        return _UNSEEN + (1 - 2 * _UNSEEN) * below

    def pmf(self, x: ArrayLike) -> Any:
        total = np.r_[0, self.masses.cumsum()]
        ends = (self.values.searchsorted(self._nudged(x, sign), "right") for sign in (1, -1))
        return (1 - 2 * _UNSEEN) * np.subtract(*(total[end] for end in ends))

    def ppf(self, q: ArrayLike) -> Any:
        grid = self.values if self.rest is None else np.union1d(self.values, self.rest.x)
        return grid[self.cdf(grid).searchsorted(q).clip(max=len(grid) - 1)]

    def mean(self) -> float:
        return self.moments[0]

    def std(self) -> float:
        return self.moments[1]

    @staticmethod
    def _nudged(x: ArrayLike, sign: int = 1) -> np.ndarray:
        """A sampler's value of an atom may differ from ours in its last digits."""
        x = np.asarray(x, float)
        return x + sign * (_ROUNDING * np.abs(x) + 1e-300)


@dataclass(frozen=True, eq=False)
class MarginalTable:
    """`cdf_error` bounds the error of a probability. The standard errors come from the replicates.

    `cdf_ses` holds some probabilities in its first row, and their standard errors in its second.
    """

    distribution: Tabulated | WithAtoms
    cdf_error: float
    mean_se: float = 0.0
    sd_se: float = 0.0
    cdf_ses: np.ndarray = field(default_factory=lambda: np.array([[0.5], [0.0]]), repr=False)


def of_values(x: np.ndarray, points: Weighted) -> MarginalTable:
    """The distribution of x, which has one value for each of the points."""
    order = np.argsort(x := np.nan_to_num(x).clip(-1e150, 1e150))
    x, signed, labels = x[order], points.weights[order], points.replicate[order]
    if x[-1] - x[0] <= _ROUNDING * abs(x[0]):
        value = float(np.median(x))
        return MarginalTable(WithAtoms(np.array([value]), np.ones(1), None, (value, 0.0)), 0.0)
    below = signed.cumsum()
    if signed.min() < 0:
        below = optimize.isotonic_regression(below).x.clip(0, 1)
    weights = np.diff(below, prepend=0) / below[-1]
    edges = x[below.searchsorted(_LEVELS).clip(max=len(x) - 1)]
    cells = labels * (len(edges) + 1) + edges.searchsorted(x)
    count = points.replicates
    masses = np.bincount(cells, signed, count * (len(edges) + 1)).reshape(count, -1)
    totals = masses.sum(axis=1)
    cdf_ses = standard_error(masses.cumsum(axis=1)[:, :-1] / totals[:, None])
    squares = np.square(x - signed @ x)
    return MarginalTable(
        _distribution(x, weights, labels),
        margin(cdf_ses.max(), count) + INTERPOLATION,
        *_moment_ses(
            *(np.bincount(labels, signed * each, count) / totals for each in (x, squares))
        ),
        np.array([_LEVELS, cdf_ses]),
    )


def _moment_ses(means: np.ndarray, variances: np.ndarray) -> tuple[float, float]:
    """Of the mean and the sd, from each replicate's own moments."""
    sd = np.sqrt(np.abs(variances.mean())) + 1e-300
    return float(standard_error(means)), float(standard_error(variances / (2 * sd)))


def _distribution(x: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> Tabulated | WithAtoms:
    """Independent replicates give the very same value only where it is an atom."""
    firsts = np.flatnonzero(np.r_[True, x[1:] > x[:-1]])
    masses = np.add.reduceat(weights, firsts)
    # A draw without weight may be a copy of another.
    least = np.minimum.reduceat(np.where(weights > 0, labels, labels.max()), firsts)
    is_atom = least < np.maximum.reduceat(np.where(weights > 0, labels, 0), firsts)
    if masses[is_atom].sum() < 1 / _CELLS:
        held = weights > 0
        return Tabulated.of_points(x[held], weights[held], cells=_CELLS)
    mean = float(weights @ x)
    moments = mean, float(np.sqrt(weights @ np.square(x - mean)))
    if (left := masses[~is_atom].sum()) < 1 / _CELLS:
        return WithAtoms(x[firsts], masses, None, moments)
    held = ~is_atom & (masses > 0)
    rest = Tabulated.of_points(x[firsts][held], masses[held] / left, cells=_CELLS)
    return WithAtoms(x[firsts][is_atom], masses[is_atom], rest, moments)


def of_normals(
    means: np.ndarray, sds: np.ndarray, points: Weighted, scores: np.ndarray
) -> MarginalTable:
    """Σ w·N(mean, sd²) over the points. One standard normal score for each places the knots."""
    weights = points.weights
    least = _ROUNDING * np.abs(means) + 1e-150
    if weights @ ~(sds > least) > 1 / _CELLS:
        return of_values(means + sds * scores, points)
    sds = np.fmax(sds, least)
    mean = float(weights @ means)
    squares = np.square(means - mean) + np.square(sds)
    draws = means + sds * scores
    sampled = np.quantile(draws, _KNOT_LEVELS, weights=weights, method="inverted_cdf")
    median = sampled[len(sampled) // 2]
    scale = np.sqrt(np.quantile(squares, 0.5, weights=weights, method="inverted_cdf"))
    # Between the quantiles and the widest normal, the knots spread out geometrically.
    ends = (np.array([(means - 7 * sds).min(), (means + 7 * sds).max()]) - median) / scale
    far = [np.geomspace(2.5, min(max(abs(end), 7), 1e4), 8) * np.sign(end) for end in ends]
    near = (-1, 1) if len(weights) > _FEW_POINTS else np.linspace(-2.25, 2.25, 19)
    knots = np.unique(np.r_[sampled, median + scale * np.r_[far[0], near, far[1]]])
    shares = points.by_replicate
    # Each tail is summed from its own side, where it keeps its digits.
    signs = np.where(knots <= median, 1, -1)
    tails = shares @ special.ndtr(signs * (knots - means[:, None]) / sds[:, None])
    totals = shares.sum(axis=1)
    z = signs * special.ndtri(tails.sum(axis=0).clip(1e-300, 1 - 1e-16))
    kept = (np.abs(z) < 9) & (z > np.maximum.accumulate(np.r_[-np.inf, z[:-1]]) + 1e-6)
    stretched, z = np.arcsinh((knots[kept] - median) / scale / 3), z[kept]
    places = np.arange((len(z) - 1) * _FINE_KNOTS + 1) / _FINE_KNOTS
    fine = np.interp(places, np.arange(len(z)), stretched)
    table = Tabulated(median + 3 * scale * np.sinh(fine), PchipInterpolator(stretched, z)(fine))
    cdf_ses = standard_error(tails / totals[:, None])
    return MarginalTable(
        replace(table, moments=_moments_that_exist(mean, squares, weights)),
        margin(cdf_ses.max(), len(totals)) + INTERPOLATION,
        *_moment_ses(shares @ means / totals, shares @ squares / totals),
        np.array([special.ndtr(z), cdf_ses[kept]]),
    )


def _moments_that_exist(
    mean: float, squares: np.ndarray, weights: np.ndarray
) -> tuple[float, float]:
    """A moment is nan if a tenth of it comes from the widest 0.01% of the mixture."""
    order = np.argsort(-squares)
    widest = order[weights[order].cumsum() < 1e-4]
    first, second = weights * np.sqrt(squares), weights * squares
    has_mean, has_sd = (bool(each[widest].sum() < 0.1 * each.sum()) for each in (first, second))
    return mean if has_mean else np.nan, float(np.sqrt(second.sum())) if has_sd else np.nan
