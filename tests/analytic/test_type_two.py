import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import BayesianRidge

from bayestwin import examples
from bayestwin.analytic import maximise_evidence
from bayestwin.data.bases import rbf_basis

x, Y = examples.noisy_sine().to_numpy().T
PHI = rbf_basis(x, x, 1.2)


def bayesian_ridge(X, y, **start):
    flat = dict.fromkeys(("alpha_1", "alpha_2", "lambda_1", "lambda_2"), 0)
    fit = BayesianRidge(fit_intercept=False, tol=1e-13, max_iter=5000, **flat, **start).fit(X, y)
    return fit.lambda_, fit.alpha_**-0.5


def log_evidence(X, y, alpha, sigma):
    return stats.multivariate_normal(cov=sigma**2 * np.eye(len(y)) + X @ X.T / alpha).logpdf(y)


@pytest.mark.parametrize("X", [PHI, PHI[:, ::3], rbf_basis(x, np.linspace(0, 6, 25), 1.5)])
def test_agrees_with_scikit_learn(X):
    found = maximise_evidence(X, Y)
    assert_allclose([found.alpha, found.sigma], bayesian_ridge(X, Y), rtol=1e-6)
    assert_allclose(found.log_evidence, log_evidence(X, Y, found.alpha, found.sigma))
    assert found.boundary is None
    # MacKay's condition for a maximum.
    assert_allclose(
        found.effective_parameters, found.alpha * np.sum(found.model.fit(X, Y).mode ** 2), 1e-6
    )


def test_of_two_maxima_it_finds_the_one_that_iteration_misses():
    X = np.vstack([np.diag([100.0, 0.01, 0.01, 0.01]), np.zeros((8, 4))])
    y = np.array([50, 3, -3, 3, *[0.1, -0.1] * 4])
    local, other = bayesian_ridge(X, y), bayesian_ridge(X, y, lambda_init=1e-5, alpha_init=100)
    found = maximise_evidence(X, y)
    assert found.log_evidence > log_evidence(X, y, *local) + 1
    assert_allclose([found.alpha, found.sigma], other, rtol=1e-6)


@given(st.integers(0, 10_000), st.sampled_from([{}, {"alpha": 0.3}, {"sigma": 0.4}]))
def test_no_point_of_a_grid_is_higher(seed, fixed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(6, 4)) * 10 ** rng.uniform(-2, 2, 4), rng.standard_t(2, 6)
    alpha, sigma = np.meshgrid(
        fixed.get("alpha", np.geomspace(1e-4, 1e6, 60)),
        fixed.get("sigma", np.geomspace(0.01, 50, 60)),
    )
    covariance = sigma[..., None, None] ** 2 * np.eye(6) + X @ X.T / alpha[..., None, None]
    grid = -(np.linalg.slogdet(2 * np.pi * covariance)[1] + np.linalg.inv(covariance) @ y @ y) / 2
    found = maximise_evidence(X, y, **fixed)
    assert found.log_evidence >= grid.max() - 1e-6
    assert_allclose(found.model.fit(X, y).log_evidence, found.log_evidence, atol=1e-6)
    assert all(getattr(found, name) == value for name, value in fixed.items())


@pytest.mark.parametrize(
    ("X", "y", "boundary"),
    [
        (rbf_basis(x, x, 3), (-1.0) ** np.arange(15), "no-signal"),
        (rbf_basis(x, x, 0.5), np.sin(x), "no-noise"),
        (PHI[:, ::3], PHI[:, 3], "no-noise"),
        (rbf_basis(x, x, 0.01), Y, "flat"),
    ],
)
def test_a_boundary_is_named_and_its_stand_in_can_be_fitted(X, y, boundary):
    found = maximise_evidence(X, y)
    assert found.boundary == boundary
    assert_allclose(found.model.fit(X, y).log_evidence, found.log_evidence, atol=1e-3)


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_any_unit_of_y(unit):
    assert_allclose(maximise_evidence(PHI, unit * Y).sigma, unit * bayesian_ridge(PHI, Y)[1], 1e-5)


def test_bad_input():
    with pytest.raises(ValueError, match="all zero"):
        maximise_evidence(PHI, 0 * Y)
    with pytest.raises(ValueError, match="nothing to maximise"):
        maximise_evidence(PHI, Y, alpha=1, sigma=1)
    with pytest.raises(ValueError, match="sigma must be a positive"):
        maximise_evidence(PHI, Y, sigma=0)
