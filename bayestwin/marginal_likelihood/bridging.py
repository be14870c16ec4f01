"""Bridge sampling on the log scale (Meng and Wong 1996), from draws and a log density."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from bayestwin.maps.tails import pareto_k_of
from bayestwin.marginal_likelihood.proposal import FlowMixture

LogDensity = Callable[[np.ndarray], np.ndarray]

# Draws come in blocks, to bound the memory. A tail matters if one term holds this share of a sum.
_BLOCK, _NOTICED_SHARE = 4096, 0.005


@dataclass(frozen=True)
class Bridge:
    """log Z with its standard error, and what shows whether to trust them.

    `terms` are those of the two sums of each half, over their means. `importance` is the estimate
    from the proposal's draws alone, which holds even if the draws are of some other density.
    A bridge along a path has none.
    `outside` is the share of the proposal's draws at which the density is zero.
    """

    log_evidence: float
    se: float
    terms: tuple[np.ndarray, ...]
    importance: float = np.nan
    importance_se: float = np.nan
    outside: float = 0.0

    @property
    def is_consistent(self) -> bool:
        """Whether the draws pass for draws of the density."""
        noise = np.hypot(self.se, self.importance_se)
        return bool(abs(self.log_evidence - self.importance) <= 4 * noise)

    @property
    def pareto_k(self) -> float | None:
        """The largest shape of a generalised Pareto fitted to the upper tail of a sum's terms.

        Terms that are all but equal can have any shape, so a sum counts only if one of its terms
        could move the estimate. None if no sum counts.
        """
        uneven = (t for t in self.terms if not t.max() <= max(_NOTICED_SHARE * len(t), 5))
        return max(map(pareto_k_of, uneven), default=None)


def bridge_from(
    U: np.ndarray,
    log_density: LogDensity,
    rng: np.random.Generator,
    *,
    proposals: int,
    log_p: np.ndarray | None = None,
    in_chains: bool = True,
) -> Bridge:
    """Z = E_q[p/(s₁p + s₂Zq)] / E_p[q/(s₁p + s₂Zq)], from draws U of shape (chain, draw, size).

    q is fitted to one half of each chain and bridged to the other, and then the halves swap.
    `log_p` is the log density at U, if known. Draws not `in_chains` count as independent.
    """
    chains, draws, size = U.shape
    if log_p is None:
        log_p = log_density(U.reshape(-1, size)).reshape(chains, draws)
    halves = slice(0, draws // 2), slice(draws // 2, None)
    estimates, variances, terms, weights = [], [], [], []
    with np.errstate(all="ignore"):
        for fitted, held in (halves, halves[::-1]):
            q = FlowMixture(U[:, fitted].reshape(-1, size))
            own = log_p[:, held] - q.log_density(U[:, held].reshape(-1, size)).reshape(chains, -1)
            proposed = _log_weights(q, log_density, proposals // 2, rng)
            effective_size = (
                _effective_size(special.expit(np.median(own) - own)) if in_chains else own.size
            )
            log_z, above, below = _solve(own, proposed, effective_size)
            effective_size = _effective_size(below) if in_chains else effective_size
            estimates.append(log_z)
            variances.append(above.var() / above.size + below.var() / effective_size)
            terms += [above, below.ravel()]
            weights.append(proposed)
        pooled = np.concatenate(weights)
        importance = float(np.logaddexp.reduce(pooled) - np.log(len(pooled)))
        importance_se = float(np.exp(pooled - importance).std() / np.sqrt(len(pooled)))
    # The halves are not quite independent, as each shapes the other's proposal.
    se = float(np.sqrt(1.25 * sum(variances)) / 2)
    outside = float(np.isinf(pooled).mean())
    return Bridge(float(np.mean(estimates)), se, tuple(terms), importance, importance_se, outside)


def bridge_along(betas: Sequence[float], log_ratios: Sequence[np.ndarray]) -> Bridge:
    """log Z of p against a normalised q, by a bridge between each two neighbours on a path.

    `log_ratios` holds log p/q at draws of q^(1 − β)·p^β for each β, from 0 up to 1. A vector holds
    independent draws, and a matrix has a chain in each row.
    """
    influences = [np.zeros(each.shape) for each in log_ratios]
    log_evidence, terms = 0.0, []
    with np.errstate(all="ignore"):
        for at, step in enumerate(np.diff(betas)):
            lower, upper = step * log_ratios[at], step * log_ratios[at + 1]
            size = _independent_draws(special.expit(np.median(upper) - upper))
            log_z, above, below = _solve(upper, lower.ravel(), size)
            log_evidence += log_z
            influences[at] += above.reshape(lower.shape)
            influences[at + 1] -= below
            terms += [above, below.ravel()]
        se = float(np.sqrt(sum(each.var() / _independent_draws(each) for each in influences)))
    return Bridge(log_evidence, se, tuple(terms), outside=float(np.isinf(log_ratios[0]).mean()))


def added(bridges: Sequence[Bridge]) -> Bridge:
    """The sum of the evidences of separate regions, each estimated on its own."""
    parts = [bridge.log_evidence for bridge in bridges]
    return Bridge(
        log_evidence=float(special.logsumexp(parts)),
        se=float(np.linalg.norm(special.softmax(parts) * [bridge.se for bridge in bridges])),
        terms=tuple(terms for bridge in bridges for terms in bridge.terms),
        outside=max(bridge.outside for bridge in bridges),
    )


def _independent_draws(values: np.ndarray) -> float:
    return _effective_size(values) if values.ndim > 1 else len(values)


def _log_weights(
    q: FlowMixture, log_density: LogDensity, n: int, rng: np.random.Generator
) -> np.ndarray:
    blocks = (q.draw(min(_BLOCK, n - start), rng) for start in range(0, n, _BLOCK))
    log_weights = np.concatenate([log_density(block.U) - block.log_q for block in blocks])
    return np.where(np.isfinite(log_weights), log_weights, -np.inf)


def _solve(
    own: np.ndarray, proposed: np.ndarray, effective_size: float
) -> tuple[float, np.ndarray, np.ndarray]:
    """log Z, and the terms of both sums over their means. The arguments are log(p/q)."""
    if not np.isfinite(proposed).any():
        raise FloatingPointError("the model's density is zero wherever the proposal looked")
    log_odds, centre = np.log(effective_size / len(proposed)), np.median(own)
    own, proposed = own - centre + log_odds, proposed - centre + log_odds

    def terms(log_z: float) -> tuple[np.ndarray, np.ndarray]:
        return 1 / (1 + np.exp(log_z - proposed)) + 1e-300, 1 / (1 + np.exp(own - log_z)) + 1e-300

    def imbalance(log_z: float) -> float:
        above, below = terms(log_z)
        return float(np.log(above.mean() / below.mean()) - log_odds)

    width = 1.0
    while imbalance(-width) * imbalance(width) > 0 and width < 1e300:
        width *= 8
    log_z = optimize.brentq(imbalance, -width, width, xtol=1e-7, maxiter=2000)
    above, below = terms(log_z)
    return float(log_z + centre), above / above.mean(), below / below.mean()


def _effective_size(values: np.ndarray) -> float:
    """The effective sample size for the mean of (chain, draw) values, and at most their number."""
    from arviz_stats.base import array_stats

    return float(np.fmin(array_stats.ess(values, method="mean"), values.size))


def worst_pareto_k(bridges: Iterable[Bridge]) -> float | None:
    return max((k for bridge in bridges if (k := bridge.pareto_k) is not None), default=None)
