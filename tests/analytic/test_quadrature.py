"""Densities whose integrals and marginals are known, and some that must be declined."""

import numpy as np
import pytest
from scipy import stats

from bayestwin.analytic import QuadratureError, integrate

RIDGE = stats.multivariate_normal([1e4, -3.0], [[1e-6, 0.999e-3], [0.999e-3, 1.0]])


def starts(size, scale=10.0, centre=0.0):
    return np.random.default_rng(0).normal(centre, scale, (512, size))


def far_modes(U):
    near = np.log(0.97) + stats.norm.logpdf(U, 0, 1).sum(axis=1)
    return np.logaddexp(near, np.log(0.03) + stats.norm.logpdf(U, 40, 0.3).sum(axis=1))


def funnel(U):
    return stats.norm.logpdf(U[:, 0], 0, 1.5) + stats.norm.logpdf(U[:, 1], 0, np.exp(U[:, 0] / 2))


@pytest.mark.parametrize(
    ("log_density", "points", "x", "below"),
    [
        (RIDGE.logpdf, starts(2, 1, [1e4, 0]), 1e4 + 1e-3, stats.norm.cdf(1)),
        (far_modes, starts(2, 30), 20.0, 0.97),
        (funnel, starts(2), -1.5, stats.norm.cdf(-1)),
        (lambda U: stats.cauchy.logpdf(U[:, 0]), starts(1), 30.0, stats.cauchy.cdf(30)),
        (lambda U: stats.t.logpdf(U, 5).sum(axis=1), starts(5), 2.0, stats.t.cdf(2, 5)),
    ],
    ids=["ridge", "far-modes", "funnel", "cauchy", "five-dimensions"],
)
def test_the_stated_errors_hold(log_density, points, x, below):
    found = integrate(lambda U: log_density(U) - 123.0, points)
    assert found.log_integral == pytest.approx(-123.0, abs=found.log_integral_error + 1e-12)
    assert found.marginals["u[0]"].cdf(x) == pytest.approx(below, abs=found.cdf_error)
    assert max(found.log_integral_error, found.cdf_error) < 3e-3


@pytest.mark.parametrize(
    "log_density",
    [
        lambda U: -((U[:, 0] - U[:, 1]) ** 2),
        lambda U: -np.log1p(np.abs(U)).sum(axis=1),
        lambda U: np.full(len(U), -np.inf),
    ],
    ids=["endless-ridge", "tails-without-an-integral", "zero"],
)
def test_what_has_no_integral_is_declined(log_density):
    with pytest.raises(QuadratureError):
        integrate(log_density, starts(2), max_points=2**17)
