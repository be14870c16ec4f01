"""Test statistics on normal scores, each with its own Monte Carlo error.

Scores come as arrays (parameter, chain, draw). If the draws are right, they are standard normal.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import comb
from typing import Any, Literal

import numpy as np
from scipy import special

from bayestwin.validation.checks.mixing import ess_of_mean

# The share of the draws that is expected beyond each tested quantile.
TAIL = 0.01
# Of thousands of cross-products, only this many of the most suspect get an ESS.
_CROSS_PRODUCTS_EXAMINED = 24
_SCREENING_BLOCKS = 32
# Pairs are screened this many rows at a time, so that memory grows linearly with the parameters.
_SCREENING_ROWS = 256

Kind = Literal["mean", "scale", "lower tail", "upper tail", "dependence", "outlier", "evidence"]


@dataclass(frozen=True)
class CheckStatistic:
    """An estimated error that should be zero, with `deviate` on Student's t at `df` if it is.

    `weight` counts the statistics that this one stands for. A `conditional` one concerns the
    parameter given some others; a dependence names the `other` parameter too. In a
    difference of two estimates, `own_ess` is the ESS of the judged one. `finding` words an outlier.
    A mean or scale that `is_quantile` is the median, or the width of the central 68% interval.
    """

    kind: Kind
    parameter: str
    error: float
    se: float
    df: float
    deviate: float
    ess: float = np.inf
    conditional: bool = False
    other: str = ""
    weight: float = 1.0
    reference_error: float = 0.0
    own_ess: float | None = None
    finding: str = ""
    is_quantile: bool = False

    @property
    def p_value(self) -> float:
        return float(2 * special.stdtr(self.df, -abs(self.deviate)))

    @property
    def key(self) -> tuple[object, ...]:
        """What a confirmation must find again."""
        return self.kind, self.parameter, self.other, self.conditional, self.error > 0

    def margin(self, miss: float) -> float:
        """Half the width of an interval that misses on a given side with probability `miss`."""
        return float(-special.stdtrit(self.df, miss) * self.se) + self.reference_error

    def bound(self, miss: float) -> float:
        """The largest error that is not ruled out."""
        return abs(self.error) + self.margin(miss)

    def widened(self, factor: float) -> CheckStatistic:
        return replace(self, se=self.se * factor, deviate=self.deviate / factor)

    def against_table(self, size: float) -> CheckStatistic:
        """With the error of a reference that is worth `size` independent draws."""
        factor = float(np.sqrt(1 + self.ess / size))
        found = replace(self.widened(factor), ess=self.ess / factor**2, own_ess=self.ess)
        if not self.kind.endswith("tail"):
            return found
        counts = (self.error + TAIL) * self.ess, TAIL * size
        return replace(found, deviate=tail_deviate(counts, (self.ess, size)))

    def allowing(self, reference_error: float, *, bias: float = 0.0) -> CheckStatistic:
        """Neither error counts towards a rejection; the reference's counts against a pass."""
        if not reference_error + bias:
            return self
        if not self.error:
            return replace(self, reference_error=reference_error)
        beyond = max(1 - (reference_error + bias) / abs(self.error), 0.0)
        return replace(self, deviate=self.deviate * beyond, reference_error=reference_error)


@dataclass(frozen=True)
class SeriesPrecision:
    """The mean of each series is as precise as one over `ess` independent draws."""

    ess: np.ndarray
    df: np.ndarray


# It takes any number of series, as an array (..., chain, draw).
Measure = Callable[[np.ndarray], SeriesPrecision]


def chain_precision(series: np.ndarray) -> SeriesPrecision:
    """The ESS is capped at the number of draws: above it, the estimate is too noisy."""
    ess = ess_of_mean(series)
    ess = np.where(np.isnan(ess), 1.0, np.minimum(ess, series.shape[-2] * series.shape[-1]))
    return SeriesPrecision(ess, degrees_of_freedom(ess))


def degrees_of_freedom(ess: Any) -> Any:
    """For a t whose tails allow for the error of an estimated ESS.

    The noise of that estimate alone is worth ESS/6. But a chain that lingers in its tails nears
    the normal limit slowly, and would then be rejected at 0.1% more than twice as often.
    """
    return np.maximum(np.minimum(ess / 6, 2 * np.cbrt(ess)), 1.0)


def run_precision(series: np.ndarray) -> SeriesPrecision:
    """From the spread between independent runs, as particles are no Markov chain."""
    runs, particles = series.shape[-2:]
    between = series.mean(axis=-1).var(axis=-1, ddof=1) / runs
    with np.errstate(all="ignore"):
        ess = np.fmin(series.var(axis=(-2, -1)) / between, runs * particles)
    return SeriesPrecision(ess, np.full(ess.shape, runs - 1.0))


def location_and_scale(
    names: Sequence[str], z: np.ndarray, measure: Measure, *, conditional: bool = False
) -> list[tuple[CheckStatistic, CheckStatistic]]:
    mean = z.mean(axis=(1, 2))
    squares = np.square(z - mean[:, None, None])
    variance = squares.mean(axis=(1, 2))
    of_mean, of_squares = measure(z), measure(squares)
    # A chain that has yet to meet its slow tail overstates its precision, so no variance is
    # taken below its value under the null, and an antithetic mean is trusted no more than squares.
    df, spread = np.minimum(of_mean.df, of_squares.df), np.maximum(variance, 1.0)
    mean_se = np.sqrt(spread / of_mean.ess)
    relative_se = np.sqrt(np.maximum(squares.var(axis=(1, 2)) / spread**2, 2.0) / of_squares.ess)
    # A variance is skewed like a χ²; its cube root is close to normal (Wilson and Hilferty).
    deviate = (np.cbrt(variance) - 1 + relative_se**2 / 9) * 3 / relative_se
    error, se = np.sqrt(variance) - 1, relative_se * np.sqrt(spread) / 2
    locations = _each("mean", names, (mean, mean_se, df, mean / mean_se, of_mean.ess), conditional)
    scales = _each("scale", names, (error, se, df, deviate, of_squares.ess), conditional)
    return list(zip(locations, scales, strict=True))


def tails(
    names: Sequence[str],
    z: np.ndarray,
    measure: Measure,
    bulk: Sequence[tuple[CheckStatistic, CheckStatistic]],
) -> list[tuple[CheckStatistic, CheckStatistic]]:
    """The share of draws beyond each 1% quantile, by a binomial test on their ESS."""
    bulk_ess, bulk_df = np.array([[(s.ess, s.df) for s in pair] for pair in bulk]).min(axis=1).T

    def of_tail(kind: Kind, beyond: np.ndarray) -> list[CheckStatistic]:
        own = measure(beyond)
        # Few visits to a tail say little of how long they last, so the bulk bounds the ESS too.
        ess, df = np.minimum(own.ess, bulk_ess), np.minimum(own.df, bulk_df)
        share = beyond.mean(axis=(1, 2))
        count = share * ess
        at_most = special.betaincc(count + 1, np.maximum(ess - count, 1e-9), TAIL)
        at_least = np.where(count > 0, special.betainc(count, ess - count + 1, TAIL), 1.0)
        deviate = -special.ndtri(np.clip(np.minimum(at_most, at_least), 1e-300, 0.5))
        se = np.sqrt(np.maximum(share, TAIL) * (1 - TAIL) / ess)
        return _each(kind, names, (share - TAIL, se, df, np.sign(share - TAIL) * deviate, ess))

    edge = special.ndtri(TAIL)
    return list(zip(of_tail("lower tail", z < edge), of_tail("upper tail", z > -edge), strict=True))


def _each(
    kind: Kind, names: Sequence[str], figures: Sequence[np.ndarray], conditional: bool = False
) -> list[CheckStatistic]:
    """`figures` are the error, se, df, deviate and ESS of each name."""
    rows = zip(names, *(each.tolist() for each in figures), strict=True)
    return [
        CheckStatistic(kind, name, error, se, df, deviate, ess, conditional)
        for name, error, se, df, deviate, ess in rows
    ]


def tail_deviate(counts: tuple[float, float], sizes: tuple[float, float]) -> float:
    """Of two samples' counts in one tail. Given their sum, they split as the sizes do."""
    a, b = (max(count, 1e-9) for count in counts)
    share = sizes[0] / sum(sizes)
    p = min(special.betainc(a, b + 1, share), special.betainc(b, a + 1, 1 - share))
    return float(-np.sign(a / sizes[0] - b / sizes[1]) * special.ndtri(np.clip(p, 1e-300, 0.5)))


def dependence(names: Sequence[str], z: np.ndarray, measure: Measure) -> Iterator[CheckStatistic]:
    """Cross-products of scores (parameter, chain, draw) that must be independent.

    They are centred in place, as they may be large.
    """
    z -= z.mean(axis=(1, 2), keepdims=True, dtype=float)
    return cross_products(names, z, suspect_pairs(z), measure)


def suspect_pairs(centred: np.ndarray, others: np.ndarray | None = None) -> list[tuple[int, int]]:
    """The pairs whose cross-products may differ most from zero, or from those of `others`."""
    if comb(len(centred), 2) <= _CROSS_PRODUCTS_EXAMINED:
        return list(combinations(range(len(centred)), 2))
    half = _CROSS_PRODUCTS_EXAMINED // 2
    # Those likeliest to reject, and those likeliest to stand in the way of a pass.
    rankings: tuple[list[tuple[float, int, int]], ...] = [], []
    for start in range(0, len(centred) - 1, _SCREENING_ROWS):
        blocks = _block_products(centred[start:])
        if others is not None:
            blocks = map(np.subtract, blocks, _block_products(others[start:]))
        total: Any = 0.0
        squares: Any = 0.0
        for block in blocks:
            total += block
            squares += np.square(block)
        first, second = np.triu_indices(total.shape[0], 1, total.shape[1])
        size, squares = (x[first, second] / _SCREENING_BLOCKS for x in (np.abs(total), squares))
        se = np.sqrt(np.maximum(squares - size**2, 0) / _SCREENING_BLOCKS)
        suspicions = size / (se + se.mean() + 1e-30), size + 2 * se
        for ranking, suspicion in zip(rankings, suspicions, strict=True):
            worst = suspicion.argpartition(-min(half, len(size)))[-half:]
            ranking += zip(
                suspicion[worst], start + first[worst], start + second[worst], strict=True
            )
    return sorted({(i, j) for ranking in rankings for _, i, j in sorted(ranking)[-half:]})


def _block_products(z: np.ndarray) -> Iterator[np.ndarray]:
    """The mean products of the first rows with all rows, in each block of the draws."""
    for block in np.array_split(z.reshape(len(z), -1), _SCREENING_BLOCKS, axis=1):
        yield block[:_SCREENING_ROWS] @ block.T / max(block.shape[1], 1)


def cross_products(
    names: Sequence[str], centred: np.ndarray, pairs: Sequence[tuple[int, int]], measure: Measure
) -> Iterator[CheckStatistic]:
    for i, j in pairs:
        products = centred[i].astype(float) * centred[j]
        precision = measure(products)
        error = float(products.mean())
        error_se = float(np.sqrt(max(float(products.var()), 1.0) / precision.ess))
        yield CheckStatistic(
            "dependence",
            names[i],
            error,
            error_se,
            float(precision.df),
            error / error_se,
            float(precision.ess),
            other=names[j],
            weight=comb(len(names), 2) / len(pairs),
        )
