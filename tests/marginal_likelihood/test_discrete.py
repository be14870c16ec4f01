"""Discrete parameters and label switching, against sums done here."""

from itertools import product

import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

import bayestwin as bt
from bayestwin.density.languages import density_of
from bayestwin.marginal_likelihood.dequantised import dequantised
from bayestwin.marginal_likelihood.label_switching import ordered
from bayestwin.marginal_likelihood.marginalised import Marginalised, for_smc
from bayestwin.marginal_likelihood.tempering import run_smc
from bayestwin.validation.suites import case_named

COUNTS = np.array([5, 4, 6, 3, 1, 0, 2, 1])


def assert_right(model, expected):
    (found,) = bt.evidence(model, method="smc", progress=False).models
    assert (found.method, found.warnings) == ("smc", ())
    assert found.log_evidence == pytest.approx(expected, abs=0.02)
    return found


def change_point():
    def log_z(y):
        by_total = special.gammaln(y.sum() + 1) - (y.sum() + 1) * np.log(len(y) + 1)
        return by_total - special.gammaln(y + 1).sum()

    with pm.Model() as model:
        k, rates = pm.DiscreteUniform("k", 1, 7), pm.Exponential("rates", 1, shape=2)
        pm.Poisson("y", pm.math.switch(np.arange(8) < k, rates[0], rates[1]), observed=COUNTS)
    terms = [log_z(COUNTS[:k]) + log_z(COUNTS[k:]) for k in range(1, 8)]
    return model, special.logsumexp(terms) - np.log(7)


def test_a_change_point_is_summed_out():
    model, expected = change_point()
    assert isinstance(for_smc(density_of(model)), Marginalised)
    assert_right(model, expected)


def test_the_gradient_of_a_sum():
    summed, u = for_smc(density_of(change_point()[0])), np.array([[1.0, 0.2]])
    step = 1e-6 * np.eye(2)
    differences = (summed.log_density(u + step) - summed.log_density(u - step)) / 2e-6
    assert summed.log_density_and_gradient(u)[1][0] == pytest.approx(differences, rel=1e-5)


def test_a_count_without_a_bound_is_moved():
    with pm.Model() as model:
        pm.Binomial("y", pm.Poisson("n", 30), pm.Beta("p", 2, 3), observed=7)
    n = np.arange(7, 200)
    assert_right(model, np.log(stats.poisson.pmf(n, 30) @ stats.betabinom.pmf(7, n, 2, 3)))


def test_indicators_that_are_tied_together_are_moved():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(15, 6))
    y = X[:, 0] + X[:, 1] + rng.normal(size=15)
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("b") * (X @ pm.Bernoulli("g", 0.3, shape=6)), 1, observed=y)
    terms = [
        stats.bernoulli.logpmf(g, 0.3).sum()
        + stats.multivariate_normal.logpdf(y, cov=np.eye(15) + np.outer(X @ g, X @ g))
        for g in product([0, 1], repeat=6)
    ]
    run = run_smc(dequantised(density_of(model)), 2000, rng)
    assert run.settled
    assert run.bridge.log_evidence == pytest.approx(special.logsumexp(terms), abs=4 * run.bridge.se)


def test_three_gaussians_that_swap_labels():
    case = case_named("three-gaussians")
    found = assert_right(case.model, case.reference.log_evidence)
    assert "log 3! = 1.792" in found.notes[-1]


def test_the_labels_of_a_mixture_are_summed_one_by_one():
    written = density_of(case_named("three-gaussians").model())
    (y,) = written.observed().values()
    with pm.Model() as model:
        w, mu = pm.Dirichlet("w", np.ones(3)), pm.Normal("mu", 0, 5, shape=3)
        pm.Normal("y", mu[pm.Categorical("z", w, shape=len(y))], 0.5, observed=y)
    U = written.draw_prior(20, np.random.default_rng(0))
    found = for_smc(density_of(model)).log_prior_and_likelihood(U)
    assert np.array(found) == pytest.approx(np.array(written.log_prior_and_likelihood(U)))


@pytest.mark.parametrize(("means", "swaps"), [([0, 0], True), ([0, 0.01], False)])
def test_labels_swap_only_under_an_exchangeable_prior(means, swaps):
    with pm.Model() as model:
        mu = pm.Normal("mu", means, 5)
        pm.NormalMixture("y", [0.5, 0.5], mu, 0.5, observed=[-3, -3.2, 3, 3.1])
    rng = np.random.default_rng(0)
    assert bool(ordered(density_of(model), rng.normal([-3, 3], 0.3, (500, 2)), rng)) == swaps


def test_the_engine_and_the_kernel_give_draws_of_a_discrete_parameter():
    with pm.Model() as model:
        pm.Normal("y", pm.Poisson("k", 2) + pm.Normal("m"), observed=4.0)
    k = np.arange(30)
    joint = stats.poisson.pmf(k, 2) * stats.norm.pdf(4, k, 2**0.5)
    exact = bt.Reference(
        log_evidence=np.log(joint.sum()),
        marginals={"k": stats.rv_discrete(values=(k, joint / joint.sum()))},
    )
    (case,) = bt.validate(
        model, exact, sampler="none", evidence="smc", var_names="k", progress=False
    ).cases
    assert {c.kind: c.verdict for c in case.checks} == {"evidence": "pass", "posterior": "pass"}
    fit = pm.sample_smc(kernel=bt.SMC, model=model, chains=2, cores=1, random_seed=0)
    assert fit["posterior"]["k"].mean() == pytest.approx(k @ joint / joint.sum(), abs=0.1)
    found = fit["sample_stats"]["log_marginal_likelihood"].values
    assert found.ravel() == pytest.approx(exact.log_evidence, abs=0.05)
