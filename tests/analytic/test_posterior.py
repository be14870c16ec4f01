"""What all five posteriors promise."""

import dataclasses
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from latex2mathml.converter import convert
from numpy.testing import assert_allclose
from scipy import stats
from scipy.integrate import quad

from bayestwin.analytic import Dice, Gaussian, LinearRegression, RBFRegression, ZeroMeanGaussian

X = np.random.default_rng(1).normal(1.5, 1, (5, 3))
Y = np.array([0.9, -0.4, 2.2, 1.3, 3.1])
THROWS = np.array([0, 3, 3, 1, 3])
ALPHA = np.array([0.4, 1.7, 0.6, 2.5])
G, H, GAMMA, SIGMA = 2.3, 0.6, 0.17, 0.45
MEAN, P = np.array([0.5, -1, 2]), np.array([[2, 0.6, 0], [0.6, 0.5, 0.1], [0, 0.1, 3]])
MODELS = {
    "dice": Dice(alpha=ALPHA),
    "gaussian": Gaussian(g=G, h=H, gamma=GAMMA),
    "zero-mean": ZeroMeanGaussian(g=G, h=H),
    "regression": LinearRegression(g=G, h=H, prior_mean=MEAN, prior_precision=P),
    "rbf": RBFRegression(alpha=G, sigma=SIGMA),
}
NAMES = {
    "dice": ["pi[1]", "pi[2]", "pi[3]", "pi[4]"],
    "gaussian": ["mu", "lam"],
    "zero-mean": ["lam"],
    "regression": ["theta[0]", "theta[1]", "theta[2]", "lam"],
    "rbf": ["w[0]", "w[1]", "w[2]"],
}
# The chance that one seeded statistical test here rejects a right answer.
FALSE_ALARM = 1e-4
every_kind = pytest.mark.parametrize("kind", MODELS)


def data(kind, rows=slice(None)):
    if kind == "dice":
        return (np.bincount(THROWS[rows], minlength=4),)
    return (X[rows], Y[rows]) if kind in ("regression", "rbf") else (Y[rows],)


def fit(kind):
    return MODELS[kind].fit(*data(kind))


def arrays(tree):
    return {name: array.to_numpy() for name, array in tree.posterior.items()}


def independent_draws(kind, size=20_000):
    """Exact draws that use no posterior formula for θ: prior draws, moved by the residual."""
    rng = np.random.default_rng(2)
    if kind == "dice":
        weights = rng.gamma(ALPHA, size=(size, 4))
        for face in THROWS:
            weights[:, face] += rng.exponential(size=size)
        return {"pi": weights / weights.sum(axis=1, keepdims=True)}
    name, rows, mean, covariance = {
        "gaussian": ("mu", np.ones((5, 1)), np.zeros(1), np.eye(1) / GAMMA),
        "zero-mean": (None, np.zeros((5, 1)), np.zeros(1), np.eye(1)),
        "regression": ("theta", X, MEAN, np.linalg.inv(P)),
        "rbf": ("w", X, np.zeros(3), np.eye(3) / G / SIGMA**2),
    }[kind]
    inverse, residual = np.linalg.inv(np.eye(5) + rows @ covariance @ rows.T), Y - rows @ mean
    lam = rng.gamma(G + 2.5, 1 / (H + residual @ inverse @ residual / 2), size)
    sd = SIGMA if kind == "rbf" else lam[:, None] ** -0.5
    prior = mean + sd * rng.multivariate_normal(0 * mean, covariance, size)
    simulated = prior @ rows.T + sd * rng.normal(size=(size, 5))
    theta = prior + (Y - simulated) @ inverse @ rows @ covariance
    return {name: theta[:, 0] if name == "mu" else theta, "lam": lam}


def assert_independent_standard_normals(scores):
    z = np.array([score.ravel() for score in scores.values()])
    p = [stats.kstest(row, "norm").pvalue for row in z]
    for i in range(len(z)):
        for j in range(i):
            p += [stats.pearsonr(z[i] ** k, z[j] ** k).pvalue for k in (1, 2)]
    assert min(p) > FALSE_ALARM / len(p)


@every_kind
def test_scores_of_independently_made_draws_are_independent_normals(kind):
    exact = fit(kind)
    scores = exact.normal_scores(independent_draws(kind))
    assert set(scores) == set(NAMES[kind]) - set(exact.redundant)
    assert_independent_standard_normals(scores)


@pytest.mark.parametrize("kind", ["dice", "gaussian", "regression", "rbf"])
def test_scores_expose_draws_with_the_right_marginals_but_no_dependence(kind):
    rng = np.random.default_rng(3)
    shuffled = {name: rng.permuted(x, axis=0) for name, x in independent_draws(kind).items()}
    if kind == "dice":
        shuffled["pi"] /= shuffled["pi"].sum(axis=1, keepdims=True)
    scores = fit(kind).normal_scores(shuffled)
    with pytest.raises(AssertionError):
        assert_independent_standard_normals(scores)


@every_kind
def test_own_draws_are_exact_seeded_and_open_in_arviz(kind):
    import arviz as az

    exact = fit(kind)
    tree = exact.sample(5000, seed=4)
    assert tree.identical(exact.sample(5000, seed=4))
    assert list(az.summary(tree, kind="stats").index) == list(exact.marginals) == NAMES[kind]
    scores = exact.normal_scores(arrays(tree))
    assert {x.shape for x in (*scores.values(), exact.logpdf(arrays(tree)))} == {(4, 5000)}
    assert_independent_standard_normals(scores)


@every_kind
@given(st.permutations(range(5)), st.sets(st.integers(1, 4), min_size=1))
def test_any_split_gives_the_pooled_posterior(kind, order, cuts):
    first, *later = np.split(np.array(order), sorted(cuts))
    start = exact = MODELS[kind].fit(*data(kind, first))
    for rows in later:
        exact = exact.update(*data(kind, rows))
    pooled, points = fit(kind), independent_draws(kind, 5)
    assert (start.n, exact.n) == (len(first), 5)
    assert_allclose(exact.log_evidence, pooled.log_evidence, rtol=1e-12)
    assert_allclose(exact.logpdf(points), pooled.logpdf(points), atol=1e-11)


@every_kind
def test_is_immutable_and_survives_pickling(kind):
    exact = fit(kind)
    exact.marginals.clear()
    for name in ("n", "log_evidence", "model"):
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(exact, name, 0)
    copy = pickle.loads(pickle.dumps(exact))
    assert copy.summary().identical(fit(kind).summary())
    assert {copy.model} == {MODELS[kind]}


@every_kind
def test_intervals_hold_the_stated_probability(kind):
    exact = fit(kind)
    for name, marginal in exact.marginals.items():
        row = exact.summary(0.8).sel(parameter=name)
        assert_allclose([marginal.cdf(row["lower"]), marginal.sf(row["upper"])], 0.1)


@pytest.mark.parametrize("kind", ["gaussian", "zero-mean", "regression", "rbf"])
def test_predictive_variance_is_that_of_the_parameters_plus_the_noise(kind):
    exact = fit(kind)
    predictive = exact.predictive(*data(kind)[:-1])
    summary = predictive.summary()
    assert_allclose(summary["sd"], np.hypot(summary["parameter_sd"], summary["noise_sd"]))
    assert_allclose(summary["sd"], [one.std() for one in predictive.marginals.values()])
    if kind != "rbf":
        variance, _ = quad(lambda x: exact.marginals["lam"].pdf(x) / x, 0, np.inf)
        assert_allclose(summary["noise_sd"] ** 2, variance)


@pytest.mark.parametrize("kind", ["gaussian", "zero-mean", "regression"])
def test_precisions_outside_the_support(kind):
    points = independent_draws(kind, 4) | {"lam": np.array([-1, np.inf, 0, np.nan])}
    assert_allclose(fit(kind).logpdf(points), [-np.inf, -np.inf, -np.inf, np.nan])
    assert np.isnan(fit(kind).normal_scores(points)["lam"][[0, 1, 3]]).all()


@every_kind
def test_math_renders_with_the_real_hyperparameters(kind):
    rendered = "".join(convert(line) for line in fit(kind).math)
    assert "\\" not in rendered
    for field in dataclasses.fields(MODELS[kind]):
        if (kind, field.name) != ("regression", "gamma"):
            for value in np.ravel(getattr(MODELS[kind], field.name)):
                assert f"{abs(value):g}</mn>" in rendered


def test_fitting_imports_nothing_slow():
    script = (
        "import sys; from bayestwin.analytic import Gaussian\n"
        "Gaussian().fit([1, 2]).marginals['mu'].ppf(0.1)\n"
        "print([name for name in ('scipy.stats', 'xarray', 'arviz') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Gaussian(g=0), "g must be a positive"),
        (lambda: Gaussian(gamma=np.inf), "gamma must be a positive"),
        (lambda: ZeroMeanGaussian(h=np.nan), "h must be a positive"),
        (lambda: RBFRegression(alpha="2", sigma=2), "alpha must be a positive"),
        (lambda: Gaussian().fit([]), "y has no rows"),
        (lambda: Gaussian().fit([1, np.inf]), "missing or infinite"),
        (lambda: Gaussian().fit(np.ma.array([1, 2], mask=[0, 1])), "missing"),
        (lambda: Gaussian().fit([1, "a"]), "real numbers"),
        (lambda: Gaussian().fit([1j]), "real numbers"),
        (lambda: Gaussian().fit(X), "one-dimensional"),
        (lambda: Gaussian().fit([1e200, -1e200]), "too large"),
        (lambda: ZeroMeanGaussian().fit([1e200]), "too large"),
        (lambda: Dice(alpha=[1, 0]), "alpha must be"),
        (lambda: Dice(alpha=[1, 2]).fit([1, 2, 3]), "2 values for 3 faces"),
        (lambda: Dice().fit([4]), "two faces"),
        (lambda: Dice().fit([0, 0]), "no throws"),
        (lambda: Dice().fit([1.5, 2]), "whole numbers"),
        (lambda: Dice().fit([-1, 2]), "whole numbers"),
        (lambda: Dice().fit([1, 2], faces=[1, "1"]), "repeats '1'"),
        (lambda: fit("dice").update([1, 2]), "2 faces"),
        (lambda: fit("dice").update([1, 2, 3, 4], faces=[4, 3, 2, 1]), "the die has"),
        (lambda: LinearRegression().fit(Y, Y), "two-dimensional"),
        (lambda: LinearRegression().fit(X[:, :0], Y), "no columns"),
        (lambda: LinearRegression().fit(X, Y[1:]), "5 rows, but y has 4"),
        (lambda: LinearRegression().fit(X * np.nan, Y), "X holds a missing"),
        (lambda: LinearRegression().fit(X, Y, terms=["a"]), "1 names"),
        (lambda: LinearRegression(gamma=1e-40).fit(X[:, [0, 0]], Y), "collinear"),
        (lambda: LinearRegression(prior_mean=[1]).fit(X, Y), "prior_mean is for 1"),
        (lambda: LinearRegression(prior_precision=[[1]]).fit(X, Y), "prior_precision is for 1"),
        (lambda: LinearRegression(prior_precision=[1, 2]), "square"),
        (lambda: LinearRegression(prior_precision=np.triu(P)), "symmetric"),
        (lambda: LinearRegression(prior_precision=-P), "positive definite"),
        (lambda: LinearRegression(prior_precision=P, gamma=2), "only one"),
        (lambda: fit("rbf").predictive(X[:, :2]), "2 columns"),
        (lambda: fit("rbf").logpdf({"w": [0.0]}), "3 entries"),
        (lambda: fit("rbf").logpdf({}), "no values for 'w'"),
        (lambda: fit("rbf").summary(95), "prob must"),
        (lambda: fit("rbf").sample(0), "at least 1"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
