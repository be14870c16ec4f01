"""The numbers behind the report's figures, so that reports compute no statistics."""

from dataclasses import replace

import numpy as np
from scipy import special

from bayestwin.results.records import DensityPlot, EcdfPlot, Floats, ParameterResult
from bayestwin.validation.checks.rounding import tie_breaker
from bayestwin.validation.references.distribution import GivenDistribution

# Of the band about a plot of ranks.
_COVERAGE = 0.95
# Intervals of this coverage at each probability hold together 95% of the time. It is from 20,000
# simulations by ArviZ's `simulate_confidence_bands`, and barely depends on the number of draws.
_POINTWISE = 0.9964
_PROBABILITIES = np.linspace(0, 1, 41)[1:-1]


def with_plots(
    result: ParameterResult, marginal: GivenDistribution, x: np.ndarray
) -> ParameterResult:
    with np.errstate(all="ignore"):
        uniform = special.ndtr(marginal.scores(x, tie_breaker()))
        density = None if marginal.pmf else density_plot(marginal, x)
    return replace(result, density=density, ecdf=ecdf_plot(uniform, result.ess))


def density_plot(
    marginal: GivenDistribution, x: np.ndarray | None, reach: int = 0
) -> DensityPlot | None:
    """With the draws x, if there are any. `reach` more cells on either side smooth the density."""
    ends = [] if x is None else list(np.quantile(x, [0.002, 0.998]))
    if marginal.ppf:
        ends += list(marginal.ppf(np.array([0.002, 0.998])))
    edges = np.linspace(min(ends), max(ends), 41)
    if marginal.pmf and _holds_whole_numbers(marginal):
        width = np.ceil((max(ends) - min(ends) + 1) / 40)
        edges = np.arange(round(min(ends)) - 0.5, max(ends) + width + 0.5, width)
    elif marginal.pmf:
        # An atom at the lower end must fall within the first cell.
        edges[0] -= 1e-6 * np.ptp(edges)
    if not (np.diff(edges) > 0).all():
        return None
    heights = np.empty(0) if x is None else np.histogram(x, edges)[0] / x.size / np.diff(edges)
    # From the CDF, since the density of a table is rough where a parameter nears its bound.
    if marginal.pmf:
        steps = np.diff(marginal.cdf(edges)) / np.diff(edges)
        grid, density = edges.repeat(2), np.r_[0, steps.repeat(2), 0]
    else:
        cells, at = np.linspace(edges[0], edges[-1], 81), np.arange(80)
        # The window narrows towards the ends, where a density may be at its steepest.
        own = np.minimum(reach, np.minimum(at, at[::-1]) // 2)
        low, high = cells[at - own], cells[at + 1 + own]
        grid, density = (low + high) / 2, (marginal.cdf(high) - marginal.cdf(low)) / (high - low)
    finite = np.isfinite(density)
    return DensityPlot(
        edges=tuple(edges.tolist()),
        heights=_short(heights),
        x=tuple(grid[finite].tolist()),
        density=_short(density[finite]),
    )


def _holds_whole_numbers(marginal: GivenDistribution) -> bool:
    values = marginal.quantiles(_PROBABILITIES, np.empty(0))
    return bool((values == values.round()).all())


def ecdf_plot(uniform: np.ndarray, ess: float) -> EcdfPlot:
    """The band is that of `ess` independent draws, so that no draw is thinned away."""
    size = max(round(ess), 1)
    lower, upper = (
        np.ceil(special.bdtrik((1 + side * _POINTWISE) / 2, size, _PROBABILITIES)) / size
        for side in (-1, 1)
    )
    ecdf = np.sort(uniform, None).searchsorted(_PROBABILITIES, "right") / uniform.size
    return EcdfPlot(
        probability=_short(_PROBABILITIES),
        difference=_short(ecdf - _PROBABILITIES),
        lower=_short(np.nan_to_num(lower) - _PROBABILITIES),
        upper=_short(np.nan_to_num(upper, nan=1.0) - _PROBABILITIES),
        coverage=_COVERAGE,
    )


def _short(values: np.ndarray) -> Floats:
    return tuple(float(f"{value:.4g}") for value in values)
