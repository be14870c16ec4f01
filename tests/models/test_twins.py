"""Each twin against SciPy's densities. Nothing here uses a closed form's algebra."""

import dataclasses
import inspect

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from bayestwin import analytic, models

X = np.random.default_rng(1).normal(1.5, 1, (5, 2))
Y = np.array([0.9, -0.4, 2.2, 1.3, 3.1])
MEAN, P = np.array([0.5, -1.0]), np.array([[2, 0.6], [0.6, 0.5]])
THETA, LAM = np.array([0.3, -1.7]), 1.9
# Whole numbers and short binary fractions are what PyTensor would keep at low precision.
G, H, GAMMA = 3, 5.0, 0.375
LOG_PRIOR_OF_LAM = stats.gamma.logpdf(LAM, G, scale=1 / H)


def evaluate(model, output, **point):
    """`output(model)` at a point given in the model's own variables."""
    plain = pm.model.transform.conditioning.remove_value_transforms(model)
    graph = plain.replace_rvs_by_values([output(plain)])[0]
    assert graph.dtype == "float64"
    function = plain.compile_fn(
        graph, inputs=plain.value_vars, mode="FAST_COMPILE", on_unused_input="ignore"
    )
    return function(point)


def logp(model, **point):
    return evaluate(model, pm.Model.logp, **point)


def likelihood(mean, y=Y):
    return stats.norm.logpdf(y, mean, LAM**-0.5).sum()


@pytest.mark.parametrize(
    ("counts", "rounding"),
    [([2, 0, 5], 1e-13), ([9000, 4000, 7000], 1e-9), ([4_000_000_000, 1, 5], 1e-4)],
)
def test_dice_is_the_likelihood_of_ordered_throws(counts, rounding):
    alpha, pi = [3, 0.5, 7], np.array([0.2, 0.45, 0.35])
    model = models.Dice(alpha=alpha).build(counts, faces=["a", "b", "c"])
    expected = stats.dirichlet.logpdf(pi, alpha) + np.log(pi) @ counts
    assert_allclose(logp(model, pi=pi), expected, rtol=0, atol=rounding)
    assert model.coords["face"] == ("a", "b", "c")


def test_dice_takes_new_counts():
    model, pi = models.Dice(alpha=3).build([1, 1]), np.array([0.2, 0.8])
    pm.set_data({"counts_data": [4, 9]}, model=model)
    assert_allclose(logp(model, pi=pi), stats.beta.logpdf(0.2, 3, 3) + np.log(pi) @ [4, 9], 1e-13)


def test_gaussian_takes_new_data():
    model = models.Gaussian(g=G, h=H, gamma=GAMMA).build([1, 2])
    pm.set_data({"y_data": Y}, model=model)
    prior = LOG_PRIOR_OF_LAM + stats.norm.logpdf(0.7, 0, (GAMMA * LAM) ** -0.5)
    assert_allclose(logp(model, mu=0.7, lam=LAM), prior + likelihood(0.7), rtol=1e-13)


def test_zero_mean():
    model = models.ZeroMeanGaussian(g=G, h=H).build(Y)
    assert_allclose(logp(model, lam=LAM), LOG_PRIOR_OF_LAM + likelihood(0), rtol=1e-13)


PRIORS = pytest.mark.parametrize(
    ("prior", "mean", "precision"),
    [
        ({"gamma": GAMMA}, np.zeros(2), GAMMA * np.eye(2)),
        ({"gamma": GAMMA, "prior_mean": MEAN}, MEAN, GAMMA * np.eye(2)),
        ({"prior_precision": P}, np.zeros(2), P),
        ({"prior_mean": MEAN, "prior_precision": P}, MEAN, P),
    ],
)


@PRIORS
def test_regression(prior, mean, precision):
    model = models.LinearRegression(g=G, h=H, **prior).build(X, Y)
    of_theta = stats.multivariate_normal.logpdf(THETA, mean, np.linalg.inv(LAM * precision))
    expected = LOG_PRIOR_OF_LAM + of_theta + likelihood(X @ THETA)
    assert_allclose(logp(model, theta=THETA, lam=LAM), expected, rtol=1e-13)


@PRIORS
def test_non_centred_regression_is_the_same_model(prior, mean, precision):
    model = models.LinearRegression(g=G, h=H, centred=False, **prior).build(X, Y)
    raw = np.array([0.4, -1.1])
    theta = evaluate(model, lambda m: m["theta"], theta_raw=raw, lam=LAM)
    of_theta = stats.multivariate_normal.logpdf(theta, mean, np.linalg.inv(LAM * precision))
    log_jacobian = -np.linalg.slogdet(LAM * precision)[1] / 2
    expected = LOG_PRIOR_OF_LAM + of_theta + log_jacobian + likelihood(X @ theta)
    assert_allclose(logp(model, theta_raw=raw, lam=LAM), expected, rtol=1e-13)
    assert model.deterministics == [model["theta"]]


def test_rbf_on_integers_near_4e9():
    Phi, w = np.array([[4_000_000_001, 3], [4_000_000_007, -2]]), np.array([2.0**-30, 0.3])
    model = models.RBFRegression(alpha=3, sigma=0.375).build(Phi, [4, 3])
    expected = stats.norm.logpdf(w, 0, 3**-0.5) + stats.norm.logpdf([4, 3], Phi @ w, 0.375)
    assert_allclose(logp(model, w=w), expected.sum(), rtol=1e-13)


@pytest.mark.parametrize(
    ("twin", "point"),
    [
        (models.LinearRegression(), {"theta": [[THETA]], "lam": [[1e18]]}),
        (models.RBFRegression(alpha=3, sigma=1e-9), {"w": [[THETA]]}),
    ],
)
@pytest.mark.parametrize("predictions", [False, True])
def test_prediction_at_new_rows(twin, point, predictions):
    dims = {"theta": ["term"], "w": ["basis"]}
    with twin.build(X, Y) as model:
        posterior = {name: np.array(value) for name, value in point.items()}
        coords = {dim: list(labels) for dim, labels in model.coords.items() if labels}
        draws = az.from_dict({"posterior": posterior}, dims=dims, coords=coords)
        pm.set_data({"X": X[:3] + 80})
        predicted = pm.sample_posterior_predictive(
            draws,
            predictions=predictions,
            random_seed=1,
            progressbar=False,
            compile_kwargs={"mode": "FAST_COMPILE"},
        )
    y = predicted["predictions" if predictions else "posterior_predictive"]["y"]
    assert_allclose(y[0, 0], (X[:3] + 80) @ THETA, atol=1e-7)


def test_terms_default_to_a_tables_columns():
    build = models.LinearRegression().build
    assert build(pd.DataFrame(X, columns=["a", "b"]), Y).coords["term"] == ("a", "b")
    assert build(X, Y).coords["term"] == ("0", "1")


@pytest.mark.parametrize("name", models.__all__)
def test_twins_take_the_same_arguments(name):
    twin, exact = getattr(models, name), getattr(analytic, name)
    fields = [{f.name: f.default for f in dataclasses.fields(c)} for c in (twin, exact)]
    fields[0].pop("centred", None)
    assert fields[0] == fields[1]
    build, fit = inspect.signature(twin.build), inspect.signature(exact.fit)
    assert list(build.parameters) == list(fit.parameters)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: models.Gaussian(h=-1), "h must be positive"),
        (lambda: models.RBFRegression(alpha=2, sigma=np.inf), "sigma holds"),
        (lambda: models.Gaussian().build([1, np.nan]), "missing"),
        (lambda: models.ZeroMeanGaussian().build([]), "empty"),
        (lambda: models.ZeroMeanGaussian().build(["a"]), "real numbers"),
        (lambda: models.Dice(alpha=0), "alpha must be positive"),
        (lambda: models.Dice().build([1.5, 2]), "whole numbers"),
        (lambda: models.Dice(alpha=[1, 2]).build([1, 2, 3]), "2 values for 3"),
        (lambda: models.Dice().build([1, 2], faces=["a", "a"]), "different names"),
        (lambda: models.LinearRegression().build(X, Y[1:]), "5 rows"),
        (lambda: models.LinearRegression(prior_mean=[1]).build(X, Y), "for 1 terms"),
        (lambda: models.LinearRegression(prior_precision=[[1, 2], [2, 1]]), "definite"),
        (lambda: models.LinearRegression(prior_precision=P, gamma=2), "only one"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
