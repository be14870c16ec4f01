import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from bayestwin.analytic import Gaussian

models = st.builds(Gaussian, g=st.floats(2, 9), h=st.floats(0.3, 0.9), gamma=st.floats(0.01, 0.25))
samples = st.lists(st.floats(-20, 20), min_size=1, max_size=10)


def log_prior_predictive(model, y):
    shape = model.h / model.g * (np.eye(len(y)) + 1 / model.gamma)
    return stats.multivariate_t.logpdf(y, np.zeros(len(y)), shape, df=2 * model.g)


@given(models, samples, st.floats(-9, 9))
def test_evidence_and_predictive_against_the_multivariate_t(model, y, new):
    exact, evidence = model.fit(y), log_prior_predictive(model, y)
    assert_allclose(exact.log_evidence, evidence, atol=1e-9)
    expected = np.exp(log_prior_predictive(model, [*y, new]) - evidence)
    assert_allclose(exact.predictive().marginals["y[0]"].pdf(new), expected, rtol=1e-9)


@given(models, samples)
def test_density_and_moments_against_quadrature(model, y):
    # The trapezoid rule in log λ and in √λ·(μ − ȳ), where the integrand is smooth and dies fast.
    lam = np.exp(np.arange(-30, 7, 0.1))[:, None]
    mu = np.mean(y) + np.arange(-25, 25, 0.1) / np.sqrt(lam)
    log_joint = (
        stats.gamma.logpdf(lam, model.g, scale=1 / model.h)
        + stats.norm.logpdf(mu, 0, (model.gamma * lam) ** -0.5)
        + sum(stats.norm.logpdf(value, mu, lam**-0.5) for value in y)
    )
    mass = np.exp(log_joint) * np.sqrt(lam) * 0.1**2
    exact, evidence = model.fit(y), mass.sum()
    density = exact.logpdf({"mu": mu, "lam": lam})
    assert_allclose(density, log_joint - np.log(evidence), rtol=1e-9, atol=1e-8)
    for name, grid in {"mu": mu, "lam": lam}.items():
        mean = (mass * grid).sum() / evidence
        sd = np.sqrt((mass * (grid - mean) ** 2).sum() / evidence)
        marginal = exact.marginals[name]
        assert_allclose([marginal.mean(), marginal.std()], [mean, sd], rtol=1e-8, atol=1e-9)


def test_precision_on_nist_numacc4(reference_data):
    y = pd.read_csv(reference_data / "nist_numacc4.csv").y
    certified = pd.read_csv(reference_data / "nist_univariate_certified.csv", index_col=0)
    n, mean, sd = certified.loc["NumAcc4", ["n", "mean", "sd"]]
    marginals = Gaussian(g=2e-30, h=3e-30, gamma=1e-40).fit(y).marginals
    assert_allclose(marginals["mu"].mean(), mean, rtol=1e-14)
    # Storing values near 1e7 as float64 moves each deviation of 0.1 by up to 1e-8 of itself.
    assert_allclose(marginals["lam"].mean(), n / (n - 1) / sd**2, rtol=1e-7)


def test_one_observation_under_a_heavy_prior_has_intervals_but_no_sd():
    exact = Gaussian(g=0.3, h=0.6, gamma=0.25).fit([2.0])
    mu, new = exact.summary().sel(parameter="mu"), exact.predictive().summary()
    assert_allclose(mu["mean"], 1.6)
    assert np.isnan([mu["sd"], *new["sd"], *new["noise_sd"], *new["parameter_sd"]]).all()
    assert -np.inf < new["lower"] < mu["lower"] < 1.6 < mu["upper"] < new["upper"] < np.inf
