"""The checks of an audit on exact draws, where their error rates can be counted."""

import numpy as np
import pytest
from scipy import special, stats

from bayestwin.validation.audit.comparison import mean_probabilities
from bayestwin.validation.audit.curves import turns
from bayestwin.validation.audit.loo import leave_one_out
from bayestwin.validation.audit.predictive import posterior_checks


def is_flagged(y, rng):
    """Under y ~ Poisson(rate), with rate ~ Gamma(2, rate 0.5)."""
    rate = rng.gamma(2 + y.sum(), 1 / (0.5 + len(y)), (2000, 1))
    simulated = rng.poisson(rate, (2000, len(y))).astype(float)
    (check,) = posterior_checks({"y": y}, {"y": simulated}, 0.01)
    return any(each.flagged for each in check.statistics)


def test_the_fit_of_a_right_model_is_seldom_a_concern_and_of_a_wrong_one_mostly():
    rng = np.random.default_rng(0)
    alarms = sum(is_flagged(rng.poisson(rng.gamma(2, 2), 50), rng) for _ in range(300))
    assert stats.binomtest(alarms, 300, 0.01, "greater").pvalue > 0.001
    # The variance is three times the mean.
    assert sum(is_flagged(rng.negative_binomial(2, 1 / 3, 50), rng) for _ in range(40)) >= 36


@pytest.mark.parametrize(("trials", "flagged"), [(None, False), (5, True)])
def test_loo_pit_is_uniform_for_right_counts_and_not_for_narrow_ones(trials, flagged):
    rng = np.random.default_rng(0)
    y = rng.binomial(trials, 0.8, 400) if trials else rng.poisson(0.7, 400)
    rate = rng.gamma(2 + y.sum(), 1 / (0.5 + len(y)), (1000, 1))
    terms, simulated = stats.poisson.logpmf(y, rate), rng.poisson(rate, (1000, len(y)))
    (loo,), _ = leave_one_out({"y": terms}, {"y": y}, {"y": simulated}, 4, 0.002, rng)
    assert loo.flagged == flagged


def is_miscalibrated(rng, width, error):
    """One observation from N(0, 1) or from N(0, width²), with an error in the log Bayes factor."""
    y = rng.normal(size=(2, 50)) * [[1], [width]]
    p = special.expit(stats.norm.logpdf(y, 0, width) - stats.norm.logpdf(y) + error)
    return mean_probabilities("ab", np.stack([1 - p, p], axis=-1))[0].flagged


@pytest.mark.parametrize("width", [1.5, 5, 100, 1e4])
def test_right_bayes_factors_are_seldom_called_miscalibrated(width):
    rng = np.random.default_rng(0)
    alarms = sum(is_miscalibrated(rng, width, 0) for _ in range(1000))
    assert stats.binomtest(alarms, 1000, 0.001, "greater").pvalue > 0.001


def test_a_bayes_factor_that_is_five_times_too_large_is_found():
    rng = np.random.default_rng(0)
    assert sum(is_miscalibrated(rng, 3, np.log(5)) for _ in range(100)) >= 95


def test_a_curve_turns_at_each_crossing():
    x = np.geomspace(0.01, 100, 17)
    found = [turn.at for turn in turns(x, 1 - np.log(x) ** 2 / 4) if turn.factor == 1]
    assert found == pytest.approx(np.exp([-2, 2]))
