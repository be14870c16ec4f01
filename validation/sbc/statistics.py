"""Tests of uniform ranks, and the errors in mean and scale that would explain the ranks.

Let z be the truth's normal score under the sampler's posterior, so z ~ N(0, 1) if that is right.
Its rank among L draws is Binomial(L, Φ(z)). The tests sum E[z | rank] and E[z² − 1 | rank], which
are the most powerful against a small shift and a small change of scale.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special, stats

from bayestwin.validation.checks.statistics import CheckStatistic, Kind
from bayestwin.validation.sbc.tally import AMONG, RANK, Tally

# Where the ECDF is tested, for faults of shape that leave mean and scale alone.
QUANTILES = (1 / 32, 1 / 4, 1 / 2, 3 / 4, 31 / 32)

_Z = np.linspace(-10, 10, 501)
_RANK_GIVEN_Z = stats.binom.pmf(RANK[:, None], AMONG[:, None], special.ndtr(_Z))
# This only bounds a loop that converges long before.
_MAX_ROUNDS = 200


def statistics_of(tally: Tally, names: Sequence[str], seed: int) -> list[CheckStatistic]:
    """Errors are the draws': a mean too high by `error` sds, a scale too large by that share."""
    counts, ranked = tally.counts, tally.ranked
    first, second = (moment[0] for moment in _moments_given_rank(np.zeros(1), np.ones(1)))
    shift, shift_information = _score_test(counts, first)
    spread, spread_information = _score_test(counts, second - 1)
    mean, sd = _fit_normal(counts)
    found = []
    for at, name in enumerate(names):
        # The truth lies high among draws that are too low, and far out among narrow ones.
        scale, slack = 1 / sd[at], max(1 / sd[at], 1.0)
        mean_se, scale_se = slack / np.sqrt([shift_information, spread_information])
        found += [
            CheckStatistic("mean", name, -mean[at] * scale, mean_se, np.inf, -shift[at], ranked),
            CheckStatistic("scale", name, scale - 1, scale_se, np.inf, -spread[at], ranked),
            *_ecdf_tests(name, tally.uniforms(at, seed)),
        ]
    return found


def _moments_given_rank(mean: np.ndarray, sd: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """E[z | rank] and E[z² | rank] as (quantity, cell), for z ~ N(mean, sd²)."""
    density = np.exp(-0.5 * np.square((_Z - mean[:, None]) / sd[:, None])) + 1e-200
    mass, first, second = ((density * _Z**power) @ _RANK_GIVEN_Z.T for power in range(3))
    return first / mass, second / mass


def _score_test(counts: np.ndarray, score: np.ndarray) -> tuple[np.ndarray, float]:
    """A standard normal deviate for each quantity, and the Fisher information."""
    # Every quantity has as many fits on each rung, and each rank there is as likely as another.
    expected = np.bincount(AMONG, counts[0])[AMONG] / (AMONG + 1)
    # A rank among one draw says nothing about a scale.
    variance = max(float(expected @ score**2), 1e-6)
    standardised = counts @ score / np.sqrt(variance)
    skew = max(float(expected @ score**3) / variance**1.5, 1e-4)
    # A sum of squares is skewed like a χ², whose cube root is normal (Wilson and Hilferty).
    return 6 / skew * (np.cbrt(1 + skew * standardised / 2) - 1 + skew**2 / 36), variance


def _fit_normal(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The maximum-likelihood mean and sd of z, by EM. Ranks among few draws understate both."""
    shares = counts / counts[0].sum()
    mean, sd = np.zeros(len(counts)), np.ones(len(counts))
    moving = np.arange(len(counts))
    for _ in range(_MAX_ROUNDS):
        moments = _moments_given_rank(mean[moving], sd[moving])
        first, second = ((shares[moving] * moment).sum(axis=1) for moment in moments)
        new_sd = np.sqrt(np.maximum(second - first**2, 0.05**2))
        change = np.abs(first - mean[moving]) + np.abs(new_sd - sd[moving])
        mean[moving], sd[moving] = first, new_sd
        if not len(moving := moving[change > 1e-5]):
            break
    return mean, sd


def _ecdf_tests(name: str, uniforms: np.ndarray) -> Iterator[CheckStatistic]:
    """Exact binomial tests. `error` is the ECDF difference at the quantile that `other` names."""
    n = len(uniforms)
    for quantile in QUANTILES:
        below = int((uniforms < quantile).sum())
        tail = min(special.bdtr(below, n, quantile), special.bdtrc(below - 1, n, quantile))
        error, se = below / n - quantile, np.sqrt(quantile * (1 - quantile) / n)
        deviate = -np.sign(error) * special.ndtri(np.clip(tail, 1e-300, 0.5))
        kind: Kind = "lower tail" if quantile <= 0.5 else "upper tail"
        yield CheckStatistic(kind, name, error, se, np.inf, deviate, n, other=str(quantile))
