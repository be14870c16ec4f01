"""Maxima and quantiles along one axis. Importing scipy.optimize would slow every fit."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._input import Array
from .marginals import Marginal

# Only the highest peaks of a scan are refined, as rounding can make many.
_MOST_PEAKS = 16


def peaks(function: Callable[[Array], Array], grid: Array) -> Array:
    """The highest local maxima that `grid` brackets, its ends among them, each refined."""
    values = function(grid)
    padded = np.r_[-np.inf, values, -np.inf]
    at = np.flatnonzero((values >= padded[:-2]) & (values >= padded[2:]))
    at = at[np.argsort(-values[at], kind="stable")[:_MOST_PEAKS]]
    points, each = np.broadcast_to(grid, (len(at), len(grid))), np.arange(len(at))
    for _ in range(16):
        low, high = (points[each, np.clip(at + side, 0, points.shape[1] - 1)] for side in (-1, 1))
        points = np.linspace(low, high, 17, axis=-1)
        at = function(points).argmax(axis=-1)
    return points[each, at]


def quantile(distribution: Marginal, q: Array, low: Array, high: Array, start: Array) -> Any:
    """F⁻¹(q) between `low` and `high`: Newton's method, and bisection where that strays."""
    x, tail, settled = start, np.minimum(q, 1 - q), ~(low < high)
    only_value = low
    with np.errstate(all="ignore"):
        for _ in range(300):
            gap = _excess(distribution, x, q)
            low, high = np.where(gap < 0, x, low), np.where(gap < 0, high, x)
            done = settled | (np.abs(gap) <= 1e-11 * tail) | (high - low <= 4 * np.spacing(abs(x)))
            if done.all():
                break
            newton = x - gap / distribution.pdf(x)
            step = np.where((low < newton) & (newton < high), newton, (low + high) / 2)
            x = np.where(done, x, step)
    return np.where(settled, only_value, x)[()]


def _excess(distribution: Marginal, x: Array, q: Array) -> Array:
    """F(x) − q, from the tail that keeps its digits."""
    lower = q <= 0.5
    below = distribution.cdf(x) - q if lower.any() else 0.0
    return np.where(lower, below, 0.0 if lower.all() else 1 - q - distribution.sf(x))
