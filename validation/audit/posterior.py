"""The fit's estimates and intervals, and the twin's, each with its numerical error."""

from __future__ import annotations

from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from arviz_stats.base import array_stats

from bayestwin.density.interface import Density
from bayestwin.density.selection import latent_names
from bayestwin.derivation.twin.derived import DerivedTwin
from bayestwin.results.audit import Estimate, Histogram, PosteriorSummary
from bayestwin.validation.audit.description import finite
from bayestwin.validation.audit.draws import AuditDraws, varies

_PROB = 0.95
_ENDS = np.array([(1 - _PROB) / 2, (1 + _PROB) / 2])
_HISTOGRAMS, _BINS = 9, 30


def summarise(density: Density, draws: AuditDraws, twin: DerivedTwin | None) -> PosteriorSummary:
    """The estimates are those of `arviz.summary` with `ci_prob=0.95`."""
    elements, marginals = draws.elements(), twin.marginals if twin else {}
    derived = twin.result.posterior if twin and twin.result.prob == _PROB else {}
    varying = ((name, x) for name, x in elements.items() if varies(x))
    hidden = {each.name for each in draws.shown} | latent_names(density).keys()
    others = [each for each in (*density.parameters, *density.derived) if each.name not in hidden]
    return PosteriorSummary(
        exact=False,
        draws=draws.count,
        chains=draws.chains,
        prob=_PROB,
        estimates=tuple(_estimated(name, x.astype(float)) for name, x in elements.items()),
        twin=tuple(_of_twin(name, twin) for name in elements if twin and name in derived),
        histograms=tuple(
            _histogram(name, x, marginals.get(name)) for name, x in islice(varying, _HISTOGRAMS)
        ),
        left_out=sum(each.size for each in others),
        not_shown=tuple(each.name for each in others),
    )


def _estimated(name: str, x: np.ndarray) -> Estimate:
    errors = [0.0] * 4
    if varies(x):
        errors = [array_stats.mcse(x, method=method) for method in ("mean", "sd")]
        errors += [array_stats.mcse(x, method="quantile", prob=end) for end in _ENDS]
    lower, upper = map(finite, np.quantile(x, _ENDS))
    estimate = Estimate(
        name=name,
        mean=finite(x.mean()),
        sd=finite(x.std(ddof=1)) if varies(x) or not np.isfinite(x).all() else 0.0,
        lower=lower,
        upper=upper,
        mean_error=finite(errors[0]),
        sd_error=finite(errors[1]),
        interval_error=finite(max(errors[2:])),
        end_errors=(finite(errors[2]), finite(errors[3])),
    )
    if not varies(x):
        return estimate
    return replace(estimate, rhat=finite(array_stats.rhat(x)), ess=finite(array_stats.ess(x)))


def _of_twin(name: str, twin: DerivedTwin) -> Estimate:
    errors = twin.result.errors[name]
    return Estimate(
        name=name,
        **vars(twin.result.posterior[name]),
        mean_error=errors.mean,
        sd_error=errors.sd,
        interval_error=max(errors.lower or 0.0, errors.upper or 0.0),
        end_errors=(errors.lower, errors.upper),
    )


def _histogram(name: str, x: np.ndarray, marginal: Any) -> Histogram:
    """Of the central 99.8%, and the twin's 99%. Bins hold whole numbers whole."""
    ends = np.quantile(x.astype(float), [0.001, 0.999], method="inverted_cdf")
    ends = np.append(ends, marginal.ppf([0.005, 0.995]) if marginal else [])
    low, high = ends.min(), ends.max()
    edges = np.linspace(low, high, _BINS + 1)
    if (x == x.astype(int)).all() or low == high:
        width = np.ceil((high - low + 1) / _BINS)
        edges = np.arange(np.round(low) - 0.5, high + width, width)
    heights = np.histogram(x.astype(float), edges)[0] / x.size / np.diff(edges)
    expected = np.diff(marginal.cdf(edges)) / np.diff(edges) if marginal else np.empty(0)
    return Histogram(
        name=name,
        edges=tuple(edges.tolist()),
        heights=tuple(heights.tolist()),
        twin=tuple(expected.tolist()),
    )
