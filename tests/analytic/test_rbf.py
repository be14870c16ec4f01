import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from bayestwin.analytic import RBFRegression

inputs = st.lists(st.floats(-4, 4), min_size=1, max_size=10)


def bases(x, centres):
    return np.exp(-(np.subtract.outer(x, centres) ** 2) / 1.7)


@given(st.floats(1.1, 30), st.floats(0.05, 0.9), inputs, inputs)
@example(2.5, 0.2, [0.1, 0.1, 0.1, 2.0], [0.1, 0.1, 0.1, 2.0]).via("repeated centres")
@example(2.5, 0.2, np.linspace(-3, 3, 10), np.linspace(-4, 4, 20)).via("more bases than rows")
@example(2.5, 0.2, [0.3], [0.3]).via("one observation")
def test_against_conditioning_the_joint_gaussian(alpha, sigma, x, centres):
    Phi, y, new = bases(x, centres), np.sin(x) + 0.1, bases([-1.3, 0.4, 9], centres)
    marginal = sigma**2 * np.eye(len(x)) + Phi @ Phi.T / alpha
    gain = np.linalg.solve(marginal, Phi).T / alpha
    mean, covariance = gain @ y, (np.eye(len(centres)) - gain @ Phi) / alpha

    exact = RBFRegression(alpha=alpha, sigma=sigma).fit(Phi, y)
    assert_allclose(exact.log_evidence, stats.multivariate_normal.logpdf(y, cov=marginal), 0, 1e-9)
    assert_allclose(exact.summary()["mean"], mean, atol=1e-10)
    assert_allclose(exact.summary()["sd"] ** 2, np.diag(covariance), rtol=1e-9)
    w = np.cos(centres)
    expected = stats.multivariate_normal.logpdf(w, mean, covariance)
    assert_allclose(exact.logpdf({"w": w}), expected, rtol=1e-9, atol=1e-9)

    predicted, variance = exact.predictive(new).summary(0.8), np.diag(new @ covariance @ new.T)
    interval = stats.norm.interval(0.8, new @ mean, np.sqrt(variance + sigma**2))
    assert_allclose([predicted["lower"], predicted["upper"]], interval, atol=1e-9)
    assert_allclose(predicted["parameter_sd"] ** 2, variance, rtol=1e-8)
    assert_allclose(predicted["noise_sd"], sigma)
