"""Against a plain grid over (log α, log σ), with dense covariances and no conjugacy in σ."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from bayestwin.analytic import HierarchicalRBFRegression

MODEL = HierarchicalRBFRegression(g=1.5, h=0.07, alpha_g=1.3, alpha_h=0.4)
ALPHA, SIGMA = (
    a.ravel() for a in np.exp(np.meshgrid(np.arange(-12, 5, 0.1), np.arange(-4, 4, 0.05)))
)
CELL = 0.1 * 0.05


def log_hyperprior(alpha, sigma):
    of_sigma = stats.invgamma.logpdf(sigma**2, 1.5, scale=0.07) + np.log(2 * sigma)
    return stats.gamma.logpdf(alpha, 1.3, scale=1 / 0.4) + of_sigma


class Grid:
    def __init__(self, rows, columns):
        rng = np.random.default_rng(rows)
        self.X, self.y = X, y = rng.normal(size=(rows, columns)), rng.normal(size=rows)
        covariance = SIGMA[:, None, None] ** 2 * np.eye(rows) + X @ X.T / ALPHA[:, None, None]
        self.inverse = np.linalg.inv(covariance)
        log_joint = -(np.linalg.slogdet(2 * np.pi * covariance)[1] + self.inverse @ y @ y) / 2
        log_joint += log_hyperprior(ALPHA, SIGMA) + np.log(ALPHA * SIGMA * CELL)
        self.log_evidence, self.weights = special.logsumexp(log_joint), special.softmax(log_joint)
        self.exact = MODEL.fit(X[:3], y[:3]).update(X[3:], y[3:])

    def along(self, row, noise):
        """row · w given each (α, σ)."""
        k = self.X @ row
        precision = self.X.T @ self.X / SIGMA[:, None, None] ** 2
        precision += ALPHA[:, None, None] * np.eye(len(row))
        variance = np.linalg.inv(precision) @ row @ row + noise * SIGMA**2
        return stats.norm(self.inverse @ self.y @ k / ALPHA, np.sqrt(variance))


@pytest.fixture(scope="module", params=[(8, 3), (5, 7)], ids=["tall", "wide"])
def grid(request):
    return Grid(*request.param)


def test_evidence_within_its_stated_error(grid):
    assert abs(grid.exact.log_evidence - grid.log_evidence) <= grid.exact.log_evidence_error < 1e-7


def test_marginals_within_their_stated_error(grid):
    exact, given = grid.exact, grid.along(np.eye(grid.X.shape[1])[1], noise=0)
    w = exact.marginals["w[1]"]
    for q in (1e-4, 0.3, 0.99):
        x = w.ppf(q)
        assert_allclose(given.cdf(x) @ grid.weights, q, rtol=1e-5)
        assert abs(w.cdf(x) - q) <= exact.cdf_error < 1e-4
    for name, values in (("alpha", ALPHA), ("sigma", SIGMA)):
        marginal, mean = exact.marginals[name], values @ grid.weights
        assert_allclose(marginal.mean(), mean, rtol=1e-6)
        assert_allclose(marginal.std() ** 2, (values - mean) ** 2 @ grid.weights, rtol=1e-4)
        x = np.exp(np.linspace(*np.log(marginal.ppf([1e-12, 0.6])), 2001))
        assert_allclose(np.trapezoid(marginal.pdf(x), x), [0.6, marginal.cdf(x[-1])], rtol=1e-4)


def test_predictive(grid):
    row = np.linspace(-1, 2, grid.X.shape[1])
    summary = grid.exact.predictive([row, 0 * row]).summary(0.9)
    assert_allclose(summary["sd"], np.hypot(summary["parameter_sd"], summary["noise_sd"]))
    assert summary["curve_upper"][1] == 0
    for end, noise in (("upper", 1), ("curve_upper", 0)):
        assert_allclose(
            grid.along(row, noise).sf(summary[end][0].item()) @ grid.weights, 0.05, 1e-6
        )


def test_density_is_the_joint_over_the_evidence(grid):
    w, alpha, sigma = np.linspace(-1, 1, grid.X.shape[1]), 0.7, 1.9
    joint = stats.norm.logpdf(grid.y, grid.X @ w, sigma).sum() + log_hyperprior(alpha, sigma)
    joint += stats.norm.logpdf(w, 0, alpha**-0.5).sum()
    found = grid.exact.logpdf({"w": w, "alpha": [alpha, -1], "sigma": sigma})
    assert_allclose(found, [joint - grid.log_evidence, -np.inf])


def test_draws_follow_the_marginals_and_score_as_independent_normals(grid):
    draws = grid.exact.sample(4000, chains=1, seed=1).posterior
    scores = np.array([z[0] for z in grid.exact.normal_scores(draws).values()])
    columns = [*draws["w"].values[0].T, draws["alpha"].values[0], draws["sigma"].values[0]]
    p = [stats.kstest(z, "norm").pvalue for z in scores]
    p += [
        stats.kstest(x, m.cdf).pvalue
        for x, m in zip(columns, grid.exact.marginals.values(), strict=True)
    ]
    assert min(p) > 1e-4 / len(p)
    assert_allclose(np.corrcoef(scores), np.eye(len(scores)), atol=5 / 4000**0.5)


def test_many_rows_keep_a_small_error():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2))
    exact = MODEL.fit(X, X @ [1, 2] + rng.normal(0, 0.5, 3000))
    # The weights are as good as known, and then α is conjugate.
    limit = stats.gamma(1.3 + 1, scale=1 / (0.4 + 5 / 2))
    assert exact.marginals["alpha"].cdf(0.6) == pytest.approx(limit.cdf(0.6), abs=0.02)
    assert exact.cdf_error < 1e-4
