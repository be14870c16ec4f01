"""The numbers behind the report's figures, so that reports compute no statistics."""

from dataclasses import replace

import numpy as np
from scipy import special

from bayestwin.results.records import DensityPlot, EcdfPlot, Floats, ParameterResult
from bayestwin.validation.checks.rounding import tie_breaker
from bayestwin.validation.references.distribution import Distribution

_COVERAGE = 0.95
# Intervals of this coverage at each probability hold together 95% of the time. It is from 20,000
# simulations by ArviZ's `simulate_confidence_bands`, and barely depends on the number of draws.
_POINTWISE = 0.9964
_PROBABILITIES = np.linspace(0, 1, 41)[1:-1]


def with_plots(result: ParameterResult, marginal: Distribution, x: np.ndarray) -> ParameterResult:
    with np.errstate(all="ignore"):
        uniform = special.ndtr(marginal.scores(x, tie_breaker()))
        density = None if marginal.pmf else _density_plot(marginal, x)
    return replace(result, density=density, ecdf=ecdf_plot(uniform, result.ess))


def _density_plot(marginal: Distribution, x: np.ndarray) -> DensityPlot | None:
    ends = list(np.quantile(x, [0.002, 0.998]))
    if marginal.ppf:
        ends += list(marginal.ppf(np.array([0.002, 0.998])))
    edges = np.linspace(min(ends), max(ends), 41)
    if not (np.diff(edges) > 0).all():
        return None
    heights = np.histogram(x, edges)[0] / x.size / np.diff(edges)
    # From the CDF, since the density of a table is rough where a parameter nears its bound.
    cells = np.linspace(edges[0], edges[-1], 81)
    grid, density = (cells[1:] + cells[:-1]) / 2, np.diff(marginal.cdf(cells)) / np.diff(cells)
    finite = np.isfinite(density)
    return DensityPlot(
        edges=tuple(edges.tolist()),
        heights=_short(heights),
        x=tuple(grid[finite].tolist()),
        density=_short(density[finite]),
    )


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
