import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn.linear_model import LogisticRegression

from bayestwin.analytic import laplace_logistic


def test_mode_is_the_penalised_fit_even_if_the_classes_separate():
    X = np.random.default_rng(0).normal(0, 20, (30, 3))
    y = X[:, 0] > 0
    fit = LogisticRegression(alpha=1 / 25, fit_intercept=False, solver="newton-cholesky", tol=1e-12)
    assert_allclose(laplace_logistic(X, y, prior_sd=5).mode, fit.fit(X, y).coef_[0], rtol=1e-5)


def test_the_error_shrinks_as_one_over_the_rows():
    theta, errors = np.linspace(-6, 6, 4001), []
    for ones, zeros in ((15, 5), (150, 50), (1500, 500)):
        joint = ones * special.log_expit(theta) + zeros * special.log_expit(-theta)
        true = special.logsumexp(joint + stats.norm.logpdf(theta, 0, 2)) + np.log(0.003)
        y = np.repeat([1, 0], [ones, zeros])
        found = laplace_logistic(np.ones((len(y), 1)), y, prior_sd=2)
        errors.append(len(y) * (found.approximate_log_evidence - true))
    assert_allclose(errors, errors[-1], rtol=0.5)
    assert_allclose(found.covariance, 1 / (2000 * 0.75 * 0.25), rtol=0.01)


def test_bad_input():
    with pytest.raises(ValueError, match="only 0 and 1"):
        laplace_logistic([[1], [2]], [1, 2], prior_sd=1)
    with pytest.raises(ValueError, match="prior_sd"):
        laplace_logistic([[1], [2]], [1, 0], prior_sd=0)
