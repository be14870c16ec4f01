"""The evidence as one prior is widened, by reweighting the posterior draws.

A prior p that is widened c times about its centre m has the density q(x) = p(m + (x − m)/c) / cᵈ,
and multiplies the evidence by the posterior mean of q(x) / p(x).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from arviz_stats.base import array_stats

from bayestwin.density.inspection import Inspection
from bayestwin.validation.audit.draws import AuditDraws, untied, varies

FACTORS = 2 ** np.linspace(-2, 2, 17)
_MOST_PRIORS = 9
# Beyond this Pareto k the weights have no variance, and the standard error would mean nothing.
_MOST_K = 0.5
_FEWEST_EFFECTIVE, _FAR = 200, 1e6


@dataclass(frozen=True, eq=False)
class Widened:
    """The change in the log evidence at each of `FACTORS`: nan where the draws cannot tell."""

    change: np.ndarray
    se: np.ndarray


def widen(inspection: Inspection, draws: AuditDraws) -> dict[str, Widened]:
    """For each top-level prior that is proper, and unbounded or positive."""
    values = inspection.as_in_priors(draws.values())
    found: dict[str, Widened] = {}
    for name in inspection.top_level():
        centre, x = inspection.centre(name), values[name]
        if centre is None or len(found) == _MOST_PRIORS:
            continue
        written = inspection.log_prior(name, x)
        is_unbounded = np.isfinite(inspection.log_prior(name, centre + _FAR * (x - centre))).all()
        if not (is_unbounded and varies(written)):
            continue
        estimates = []
        for factor in FACTORS:
            wide = inspection.log_prior(name, centre + (x - centre) / factor)
            log_weights = wide - x[0].size * np.log(factor) - written
            estimates.append(_log_mean(log_weights, draws.chains) if factor != 1 else (0.0, 0.0))
        found[name] = Widened(*_unbroken(np.array(estimates)).T)
    return found


def _log_mean(log_weights: np.ndarray, chains: int) -> tuple[float, float]:
    top = log_weights.max()
    weights = np.exp(untied(log_weights - top)).reshape(chains, -1)
    effective_size = weights.sum() ** 2 / np.sum(weights**2)
    if not effective_size >= _FEWEST_EFFECTIVE:
        return np.nan, np.nan
    if not array_stats.pareto_khat(weights, tail="right") <= _MOST_K:
        return np.nan, np.nan
    return top + np.log(weights.mean()), array_stats.mcse(weights) / weights.mean()


def _unbroken(estimates: np.ndarray) -> np.ndarray:
    """Beyond the first factor that fails, on either side of 1, a success is luck."""
    middle, failed = len(FACTORS) // 2, np.isnan(estimates).any(axis=1)
    failed[middle:] = np.maximum.accumulate(failed[middle:])
    failed[middle::-1] = np.maximum.accumulate(failed[middle::-1])
    return np.where(failed[:, None], np.nan, estimates)
