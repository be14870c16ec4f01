"""Models that once gave a wrong value, a traceback or a needless refusal."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import special, stats

import bayestwin as bt

COUNTS = np.array([5, 3, 6, 4, 1, 0, 2, 1])


def log_evidence(model, **options):
    return bt.evidence(model, progress=False, **{"method": "derived"} | options).log_evidence


def of_squares(y, noise, mean, sd):
    """log Πᵢ ∫ N(x | mean, sd)·N(yᵢ | x², noise) dx on a grid, for each of the sds."""
    x = np.linspace(-6, 6, 24_001)
    likelihoods = stats.norm.pdf(np.array(y)[:, None], x**2, noise)
    return np.log(stats.norm.pdf(x, mean, np.c_[sd]) @ likelihoods.T * (x[1] - x[0])).sum(axis=1)


def test_both_modes_of_each_group_count_without_a_hyperparameter():
    y = [4, 3, 5]
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("x", 0.5, 2, shape=3) ** 2, 0.1, observed=y)
    assert log_evidence(model) == pytest.approx(of_squares(y, 0.1, 0.5, [2])[0], abs=0.005)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_mode_of_one_group_in_the_tail_of_its_prior_counts(seed):
    y, (z, weights) = [0.25, 16, 14, 15, 18], special.roots_hermitenorm(30)
    with pm.Model() as model:
        x = pm.Normal("x", 3, pm.LogNormal("s", 0, 0.1), shape=5)
        pm.Normal("y", x**2, 0.01, observed=y)
    exact = special.logsumexp(of_squares(y, 0.01, 3, np.exp(0.1 * z)), b=weights / weights.sum())
    assert log_evidence(model, seed=seed) == pytest.approx(exact, abs=0.005)


def test_a_deterministic_that_is_undefined_on_part_of_the_posterior_is_named():
    with pm.Model() as model:
        mu = pm.Normal("mu")
        pm.Deterministic("logged", pt.log(mu))
        pm.Normal("y", mu, observed=0.5)
    # The posterior is N(0.25, 0.5), of which 36% is negative.
    with pytest.raises(bt.NotDerivable, match="logged is not a number on 36% of the posterior"):
        bt.derive(model)


def test_a_beta_binomial_with_a_heavy_tailed_concentration():
    hits = np.array([9, 5, 12, 8, 14, 7, 10, 6, 11, 9, 4, 13])
    with pm.Model() as model:
        kappa, phi = pm.HalfCauchy("kappa", 10), pm.Uniform("phi")
        pm.BetaBinomial("y", n=30, alpha=phi * kappa, beta=(1 - phi) * kappa, observed=hits)
    # The midpoint rule over the quantiles of both priors.
    u = (np.arange(400) + 0.5) / 400
    kappa = stats.halfcauchy.ppf(u, scale=10)[:, None]
    terms = sum(stats.betabinom.logpmf(k, 30, u * kappa, (1 - u) * kappa) for k in hits)
    assert log_evidence(model) == pytest.approx(np.log(np.exp(terms).mean()), abs=0.005)


def of_rate(y):
    """The evidence of Poisson counts whose rate is Exponential(1), with the missing left out."""
    y = y[~np.isnan(y)]
    total = y.sum() + 1
    return special.gammaln(total) - total * np.log(len(y) + 1) - special.gammaln(y + 1).sum()


def of_change(y, first=1, last=7, prior=lambda k: 1.0):
    at = np.arange(first, last + 1)
    weights = np.array([prior(k) for k in at])
    terms = [of_rate(y[:k]) + of_rate(y[k:]) for k in at]
    return special.logsumexp(terms, b=weights / weights.sum())


def changing(rates, y=COUNTS, change=lambda: pm.DiscreteUniform("k", 1, 7)):
    with pm.Model() as model:
        early, late = pm.Exponential("early", 1), pm.Exponential("late", 1)
        pm.Poisson("y", rates(change(), early, late), observed=y)
    return model


def switched(k, early, late):
    return pt.switch(np.arange(8) < k, early, late)


def test_a_change_point_in_years_may_index_a_table():
    before = pt.as_tensor(np.tri(8, k=-1, dtype=bool))
    model = changing(
        lambda year, early, late: pt.switch(before[year - 1900], early, late),
        change=lambda: pm.DiscreteUniform("year", 1901, 1907),
    )
    assert log_evidence(model) == pytest.approx(of_change(COUNTS * 1.0), abs=0.005)


def test_a_change_point_may_set_the_lengths_of_arrays():
    model = changing(lambda k, early, late: pt.join(0, pt.ones(k) * early, pt.ones(8 - k) * late))
    assert log_evidence(model) == pytest.approx(of_change(COUNTS * 1.0), abs=0.005)


def test_a_change_point_may_have_a_truncated_prior():
    model = changing(switched, change=lambda: pm.Truncated("k", pm.Poisson.dist(3), 1, 7))
    exact = of_change(COUNTS * 1.0, prior=stats.poisson(3).pmf)
    assert log_evidence(model) == pytest.approx(exact, abs=0.005)


@pytest.mark.filterwarnings("ignore:Data in y contains missing", "ignore:invalid value")
def test_missing_counts_sum_out_and_are_still_drawn():
    y = np.where(np.isin(np.arange(8), [0, 7]), np.nan, COUNTS)
    model = changing(switched, y)
    twin = bt.derive(model)
    assert twin.log_evidence == pytest.approx(of_change(y), abs=0.005)
    assert log_evidence(model, method="smc") == pytest.approx(of_change(y), abs=0.02)
    draws = twin.sample(2000, seed=0)["posterior"]
    # The first year is always early and the last late, so their counts have those rates as means.
    rates = [twin.posterior[name].mean for name in ("early", "late")]
    assert draws["y_unobserved"].mean(("chain", "draw")).values == pytest.approx(rates, abs=0.12)
    assert twin.posterior["y_unobserved[0]"].mean == pytest.approx(rates[0], abs=0.03)
    assert bt.validate(model, twin, draws=draws.to_dataset(), progress=False).verdict == "pass"
