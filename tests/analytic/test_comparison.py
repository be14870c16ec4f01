import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from bayestwin import analytic
from bayestwin.analytic import log_model_probabilities, model_probabilities

X = np.vander(np.array([-1.0, -0.4, 0.1, 0.8, 1.3, 2.0]), 3, increasing=True)
Y = np.array([0.1, -0.3, 0.5, 0.9, 0.7, 2.2])
NEW = np.vander(np.array([0.3, 4.0]), 3, increasing=True)
SUBSETS, WEIGHTS = [[0], [0, 1], [0, 2]], np.array([0.2, 0.3, 0.5])
AVERAGE = analytic.AveragedRegression(subsets=SUBSETS, prior_weights=10 * WEIGHTS, gamma=0.4)


def joint_densities(X, y):
    scales = [0.75 * (np.eye(len(y)) + X[:, s] @ X[:, s].T / 0.4) for s in SUBSETS]
    return WEIGHTS * [stats.multivariate_t(shape=scale, df=2.4).pdf(y) for scale in scales]


def test_probabilities_follow_bayes_rule():
    assert_allclose(model_probabilities(np.log([0.1, 0.3]), [2, 1]), [0.4, 0.6])


def test_evidences_far_apart_or_far_from_zero():
    assert_allclose(log_model_probabilities([-1e4, 0, -2e4]), [-1e4, 0, -2e4])
    assert_allclose(model_probabilities([-1e17, -1e17], [1, 3]), [0.25, 0.75])
    assert_allclose(model_probabilities([1e4, 0, -np.inf], [0, 1, 1]), [0, 1, 0])


@pytest.mark.parametrize(
    ("evidences", "weights", "cause"),
    [
        ([0, np.nan], None, "missing"),
        ([0, np.inf], None, "infinite"),
        ([0, 1], [1], "1 values for 2"),
        ([0, 1], [2, -1], "negative"),
        ([0, -np.inf], [0, 1], "no model"),
    ],
)
def test_bad_input(evidences, weights, cause):
    with pytest.raises(ValueError, match=cause):
        model_probabilities(evidences, weights)


def test_an_averaged_coefficient_against_importance_sampling_from_the_prior():
    rng, n = np.random.default_rng(0), 400_000
    lam = rng.gamma(1.2, 1 / 0.9, (n, 1))
    theta = rng.normal(size=(n, 3)) / np.sqrt(0.4 * lam)
    weights = sum(
        w * stats.norm.pdf(Y, theta[:, s] @ X[:, s].T, lam**-0.5).prod(axis=1)
        for w, s in zip(WEIGHTS, SUBSETS, strict=True)
    )
    weights /= weights.sum()
    for j, x in enumerate(theta.T):
        found = AVERAGE.fit(X, Y).marginals[f"theta[{j}]"].cdf(np.array([-0.5, 0.4]))
        # A probability has a standard error of at most half the root of Σw².
        assert_allclose(
            found, weights @ (x[:, None] < [-0.5, 0.4]), atol=2 * np.linalg.norm(weights)
        )


def test_average_against_multivariate_t_densities():
    exact, joint = AVERAGE.fit(X[:2], Y[:2]).update(X[2:], Y[2:]), joint_densities(X, Y)
    assert_allclose(exact.probabilities, joint / joint.sum())
    assert_allclose(exact.log_evidence, np.log(joint.sum()))
    for row, marginal in zip(NEW, exact.predictive(NEW).marginals.values(), strict=True):
        extended = joint_densities(np.vstack([X, row]), np.append(Y, 1.7))
        assert_allclose(marginal.pdf(1.7), extended.sum() / joint.sum())


def test_averaged_summary_is_that_of_the_mixture():
    exact = AVERAGE.fit(X, Y)
    parts = [
        p.predictive(NEW[:, s]).summary() for p, s in zip(exact.posteriors, SUBSETS, strict=True)
    ]
    summary, df = exact.predictive(NEW).summary(0.9), 2.4 + len(Y)
    for sd, low, high in (("sd", "lower", "upper"), ("parameter_sd", "curve_lower", "curve_upper")):
        each = [stats.t(df, part["mean"], part[sd] * np.sqrt(1 - 2 / df)) for part in parts]
        assert_allclose(exact.probabilities @ [t.cdf(summary[low]) for t in each], 0.05)
        assert_allclose(exact.probabilities @ [t.sf(summary[high]) for t in each], 0.05)
        second_moment = exact.probabilities @ [t.var() + t.mean() ** 2 for t in each]
        assert_allclose(summary[sd] ** 2 + summary["mean"] ** 2, second_moment)
    assert_allclose(summary["sd"], np.hypot(summary["parameter_sd"], summary["noise_sd"]))


def test_only_like_rows_are_averaged():
    fit = analytic.LinearRegression().fit(X, Y)
    with pytest.raises(ValueError, match="same rows"):
        analytic.averaged_predictive([fit.predictive(X), fit.predictive(NEW)], [0.5, 0.5])
    with pytest.raises(ValueError, match="sum to 1"):
        analytic.averaged_predictive([fit.predictive(X)] * 2, [0.5, 0.6])
    with pytest.raises(ValueError, match="from 0 to 1"):
        AVERAGE.fit(X[:, :2], Y)
