"""Estimates and intervals, each with its numerical error."""

from __future__ import annotations

from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from arviz_stats.base import array_stats

from bayestwin.density.interface import Density
from bayestwin.results.audit import Estimate, Histogram, Posterior
from bayestwin.validation.audit.description import finite
from bayestwin.validation.audit.draws import Draws, varies

_PROB = 0.95
_ENDS = np.array([(1 - _PROB) / 2, (1 + _PROB) / 2])
_HISTOGRAMS, _BINS = 9, 40


def summarise(density: Density, draws: Draws, sampled: Draws | None, twin: Any) -> Posterior:
    """From the derived `twin` if there is one, and otherwise from the draws."""
    elements, chains = draws.elements(), sampled.elements() if sampled else {}
    estimates = []
    for name, x in elements.items():
        is_exact = twin is not None and name in twin.posterior
        estimate = _exact(name, twin) if is_exact else _estimated(name, x.astype(float))
        if name in chains and varies(chains[name]):
            own = chains[name].astype(float)
            rhat, ess = finite(array_stats.rhat(own)), finite(array_stats.ess(own))
            estimate = replace(estimate, rhat=rhat, ess=ess)
        estimates.append(estimate)
    varying = (_histogram(name, x) for name, x in elements.items() if varies(x))
    return Posterior(
        exact=twin is not None,
        draws=draws.count,
        prob=_PROB,
        estimates=tuple(estimates),
        histograms=tuple(islice(varying, _HISTOGRAMS)),
        left_out=sum(v.size for v in (*density.parameters, *density.derived)) - len(estimates),
    )


def _estimated(name: str, x: np.ndarray) -> Estimate:
    errors = [0.0] * 4
    if varies(x):
        errors = [array_stats.mcse(x, method=method) for method in ("mean", "sd")]
        errors += [array_stats.mcse(x, method="quantile", prob=end) for end in _ENDS]
    lower, upper = map(finite, np.quantile(x, _ENDS, method="inverted_cdf"))
    return Estimate(
        name=name,
        mean=finite(x.mean()),
        sd=finite(x.std(ddof=1)) if varies(x) or not np.isfinite(x).all() else 0.0,
        lower=lower,
        upper=upper,
        mean_error=finite(errors[0]),
        sd_error=finite(errors[1]),
        interval_error=finite(max(errors[2:])),
    )


def _exact(name: str, twin: Any) -> Estimate:
    errors = twin.result.errors[name]
    return Estimate(
        name=name,
        **vars(twin.result.posterior[name]),
        mean_error=errors.mean,
        sd_error=errors.sd,
        interval_error=max(errors.lower or 0.0, errors.upper or 0.0),
    )


def _histogram(name: str, x: np.ndarray) -> Histogram:
    """Of the central 99.8%, with bins that hold whole numbers whole."""
    low, high = np.quantile(x.astype(float), [0.001, 0.999], method="inverted_cdf")
    edges = np.linspace(low, high, _BINS + 1)
    if x.dtype.kind != "f" or low == high:
        width = np.ceil((high - low + 1) / _BINS)
        edges = np.arange(low - 0.5, high + width, width)
    heights = np.histogram(x.astype(float), edges)[0] / x.size / np.diff(edges)
    return Histogram(name=name, edges=tuple(edges.tolist()), heights=tuple(heights.tolist()))
