import pickle
import tracemalloc

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from bayestwin.analytic import LinearRegression

MODEL = LinearRegression(g=2.3, h=0.6, gamma=0.17)
FLAT = LinearRegression(g=2e-30, h=3e-30, gamma=1e-40)


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, d = draw(st.integers(1, 12)), draw(st.integers(1, 6))
    g, h, gamma = draw(st.floats(1.1, 9)), draw(st.floats(0.3, 0.9)), draw(st.floats(0.01, 0.25))
    mean, P = np.zeros(d), gamma * np.eye(d)
    model = LinearRegression(g=g, h=h, gamma=gamma)
    if draw(st.booleans()):
        root = rng.normal(size=(d, d))
        mean, P = rng.normal(size=d), P + root @ root.T
        model = LinearRegression(g=g, h=h, prior_mean=mean, prior_precision=P)
    return model, mean, P, rng.normal(0.5, 2, (n, d)), rng.normal(1, 3, n), rng


def prior_t(model, mean, P, rows, noisy):
    """The prior law of rows·θ, with noise on the first `noisy` of them: a multivariate t."""
    shape = rows @ np.linalg.solve(P, rows.T) + np.diag(np.arange(len(rows)) < noisy)
    return stats.multivariate_t(rows @ mean, model.h / model.g * shape, df=2 * model.g)


@given(problems())
def test_evidence_is_a_multivariate_t_density(problem):
    model, mean, P, X, y, _ = problem
    expected = prior_t(model, mean, P, X, len(y)).logpdf(y)
    assert_allclose(model.fit(X, y).log_evidence, expected, rtol=1e-10)


@given(problems())
def test_density_follows_from_bayes_rule(problem):
    model, mean, P, X, y, rng = problem
    theta, lam = rng.normal(0, 3, len(mean)), rng.gamma(2)
    expected = (
        stats.gamma.logpdf(lam, model.g, scale=1 / model.h)
        + stats.multivariate_normal.logpdf(theta, mean, np.linalg.inv(lam * P))
        + stats.norm.logpdf(y, X @ theta, lam**-0.5).sum()
        - prior_t(model, mean, P, X, len(y)).logpdf(y)
    )
    assert_allclose(model.fit(X, y).logpdf({"theta": theta, "lam": lam}), expected, rtol=1e-9)


@given(problems())
def test_marginals_and_predictive_are_ratios_of_prior_densities(problem):
    model, mean, P, X, y, rng = problem
    exact, n, new = model.fit(X, y), len(y), rng.normal(80, 5, (2, len(mean)))
    cases = [(exact.marginals[f"theta[{i}]"], row, n) for i, row in enumerate(np.eye(len(mean)))]
    cases.append((exact.predictive(new).marginals["y[1]"], new[1], n + 1))
    for marginal, row, noisy in cases:
        at = marginal.ppf(0.13)
        joint = prior_t(model, mean, P, np.vstack([X, row]), noisy).logpdf([*y, at])
        expected = np.exp(joint - prior_t(model, mean, P, X, n).logpdf(y))
        assert_allclose(marginal.pdf(at), expected, rtol=1e-7)


@given(problems())
def test_precision_marginal_follows_from_bayes_rule(problem):
    model, mean, P, X, y, _ = problem
    lam = model.fit(X, y).marginals["lam"]
    at, shape = lam.ppf(0.8), np.eye(len(y)) + X @ np.linalg.solve(P, X.T)
    expected = (
        stats.gamma.logpdf(at, model.g, scale=1 / model.h)
        + stats.multivariate_normal.logpdf(y, X @ mean, shape / at)
        - prior_t(model, mean, P, X, len(y)).logpdf(y)
    )
    assert_allclose(lam.pdf(at), np.exp(expected), rtol=1e-9)


def test_the_lectures_printed_evidence_is_too_low_by_the_erratum():
    rng, n, d = np.random.default_rng(1), 100, 10
    X, y, (g, h, gamma) = rng.normal(size=(n, d)), rng.normal(size=n), (1.2, 0.9, 0.1)
    A = gamma * np.eye(d) + X.T @ X
    b = h + (y @ y - y @ X @ np.linalg.solve(A, X.T @ y)) / 2
    printed = (
        -(n + d) / 2 * np.log(2 * np.pi)
        + d / 2 * np.log(gamma)
        + g * np.log(h)
        + float(mp.loggamma(n / 2 + g) - mp.loggamma(g))
        - ((n + d) / 2 + g) * np.log(b)
        - np.linalg.slogdet((n + 2 * g) / (4 * b) * A)[1] / 2
    )
    gap = LinearRegression().fit(X, y).log_evidence - printed
    assert_allclose(gap, d / 2 * np.log((n + 2 * g) * np.pi / 2), rtol=1e-11)


@pytest.mark.parametrize(("name", "digits"), [("Longley", 10), ("Filip", 7)])
def test_nist_certified_values(reference_data, name, digits):
    table = pd.read_csv(reference_data / f"nist_{name.lower()}.csv")
    certified = pd.read_csv(reference_data / "nist_regression_certified_parameters.csv")
    certified = certified[certified.dataset == name]
    if name == "Filip":
        X = table.x.to_numpy()[:, None] ** np.arange(11)
    else:
        X = np.column_stack([np.ones(len(table)), table.drop(columns="y")])
    summary = FLAT.fit(X, table.y).summary().isel(parameter=slice(-1))
    assert_allclose(summary["mean"], certified.estimate, rtol=10.0**-digits)
    # The posterior variance divides the squared residuals by n − 2, and least squares by n − d.
    n, d = X.shape
    assert_allclose(summary["sd"] * np.sqrt((n - 2) / (n - d)), certified.sd, rtol=10.0**-digits)


@pytest.mark.parametrize(("column", "expected"), [("x", -310.507266), ("z", -301.650158)])
def test_radiata_pine_evidence(reference_data, column, expected):
    pine = pd.read_csv(reference_data / "radiata_pine.csv")
    X = np.column_stack([np.ones(len(pine)), pine[column] - pine[column].mean()])
    model = LinearRegression(
        g=3, h=180000, prior_mean=[3000, 185], prior_precision=np.diag([0.06, 6])
    )
    assert model.fit(X, pine.y).log_evidence == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("gamma", [0.17, 1e-18])
def test_more_columns_than_rows_keeps_the_prior_in_the_null_space(gamma):
    rng = np.random.default_rng(2)
    X, y = rng.normal(size=(3, 8)), rng.normal(size=3)
    exact = LinearRegression(g=2.3, h=0.6, gamma=gamma).fit(X, y)
    unseen = exact.predictive(np.linalg.svd(X)[2][3:]).summary()
    assert_allclose(unseen["parameter_sd"] / unseen["noise_sd"], gamma**-0.5, rtol=1e-9)
    assert_allclose(unseen["mean"], 0, atol=1e-9)


def test_integer_columns_near_4e9():
    rng = np.random.default_rng(3)
    X = np.column_stack([np.ones(9, int), 4_000_000_000 + rng.integers(0, 10**6, (9, 2))])
    y = 4_000_000_000 + rng.integers(0, 10**6, 9)
    with mp.workdps(60):
        rows, column = mp.matrix(X.tolist()), mp.matrix(y.tolist())
        shape = mp.eye(9) + rows * rows.T / MODEL.gamma
        weights, a = mp.lu_solve(shape, column), mp.mpf(MODEL.g) + 4.5
        mean = [float(v) for v in rows.T * weights / MODEL.gamma]
        evidence = (
            mp.loggamma(a)
            - mp.loggamma(MODEL.g)
            - 4.5 * mp.log(2 * mp.pi * MODEL.h)
            - mp.log(mp.det(shape)) / 2
            - a * mp.log(1 + (column.T * weights)[0] / (2 * MODEL.h))
        )
    exact = MODEL.fit(pd.DataFrame(X), y)
    assert_allclose(exact.log_evidence, float(evidence), rtol=1e-10)
    assert_allclose(exact.summary()["mean"][:3], mean, rtol=1e-8)


def test_a_tight_prior_on_the_precision_tends_to_known_noise():
    X, y = np.array([[1.0, 0.3], [1, -2], [1, 0.9]]), np.array([0.4, -1.1, 2.0])
    expected = stats.multivariate_normal.logpdf(y, cov=(np.eye(3) + X @ X.T / 0.17) / 4)
    exact = LinearRegression(g=4e14, h=1e14, gamma=0.17).fit(X, y)
    assert_allclose(exact.log_evidence, expected, rtol=1e-11)


@pytest.mark.parametrize("wrap", [np.asarray, lambda X: pd.DataFrame(X).astype({0: float})])
def test_tall_data_are_read_in_blocks_and_not_kept(wrap):
    rng = np.random.default_rng(4)
    X, y = rng.integers(-9, 9, (100_003, 20)), rng.normal(size=100_003)
    table = wrap(X)
    tracemalloc.start()
    exact = MODEL.fit(table, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4
    assert len(pickle.dumps(exact)) < 20_000
    expected = np.linalg.solve(X.T @ X + MODEL.gamma * np.eye(20), X.T @ y)
    assert_allclose(exact.summary()["mean"][:20], expected, rtol=1e-9)
    assert_allclose(exact.predictive(table).summary()["mean"], X @ expected, atol=1e-12)


def test_columns_are_named_and_keep_their_order():
    table, y = pd.DataFrame({"a": [1.0, 2, 4], "b": [True, False, True]}), [0.3, 0.1, 2]
    for exact in (MODEL.fit(table, y), MODEL.fit(table.to_numpy(), y, terms=["a", "b"])):
        assert list(exact.marginals) == ["theta[a]", "theta[b]", "lam"]
        with pytest.raises(ValueError, match="was fitted to"):
            exact.predictive(table[["b", "a"]])
        with pytest.raises(ValueError, match="was fitted to"):
            exact.update(table[["b", "a"]], y)
        with pytest.raises(ValueError, match="was fitted to"):
            exact.update(table, y, terms=["b", "a"])
