"""The twins of the lectures' further results, against SciPy's densities and plain counts."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pymc.model.transform.conditioning import remove_value_transforms
from scipy import special, stats

from bayestwin import analytic, models
from bayestwin.teaching.least_squares import _find_map

X = np.random.default_rng(1).normal(1.5, 1, (5, 2))
Y, THETA, LAM = np.array([0.9, -0.4, 2.2, 1.3, 3.1]), np.array([0.3, 0.7]), 1.9
PRIOR = {"g": 3, "h": 5.0}
OF_LAM = stats.gamma.logpdf(LAM, 3, scale=1 / 5)


def logp_of(model):
    return remove_value_transforms(model).compile_logp(mode="FAST_COMPILE")


def likelihood(mean):
    return stats.norm.logpdf(Y, mean, LAM**-0.5).sum()


def test_phase():
    logp = logp_of(models.PhaseDetection(period=5, gamma=0.375, **PRIOR).build(X[:, 0], Y))
    prior = OF_LAM - np.log(np.pi) + stats.norm.logpdf(0.8, 0, (0.375 * LAM) ** -0.5)
    expected = prior + likelihood(0.8 * np.sin(2 * np.pi * X[:, 0] / 5 + 1.1))
    assert_allclose(logp({"phase": 1.1, "amplitude": 0.8, "lam": LAM}), expected, rtol=1e-13)


def test_hierarchical_rbf():
    logp = logp_of(models.HierarchicalRBFRegression(alpha_g=2, alpha_h=3, **PRIOR).build(X, Y))
    prior = stats.gamma.logpdf(0.6, 2, scale=1 / 3) + stats.norm.logpdf(THETA, 0, 0.6**-0.5).sum()
    expected = OF_LAM + prior + likelihood(X @ THETA)
    assert_allclose(logp({"w": THETA, "alpha": 0.6, "lam": LAM}), expected, rtol=1e-13)


def test_averaged_regression():
    twin = models.AveragedRegression(subsets=[[1], [0, 1]], prior_weights=[1, 3], **PRIOR)
    each = [likelihood(X[:, 1] * THETA[1]), likelihood(X @ THETA)]
    prior = OF_LAM + stats.norm.logpdf(THETA, 0, (0.1 * LAM) ** -0.5).sum()
    expected = prior + special.logsumexp(each, b=[0.25, 0.75])
    assert_allclose(logp_of(twin.build(X, Y))({"theta": THETA, "lam": LAM}), expected, rtol=1e-13)


@pytest.mark.parametrize(
    ("symbols", "errors", "evidence"),
    [([2] * 3, 0, 6 / 729), ([4, 2], 0, 1 / 63), ([8], 2, 1 / 135)],
)
def test_decoding_summed_over_every_placement(symbols, errors, evidence):
    logp = logp_of(models.Decoding(symbols=symbols, errors=errors).build("0011110011"))
    cells = product(*(np.arange(11 - length) + 0.5 for length in symbols))
    assert_allclose(sum(np.exp(logp({"offset": np.array(cell)})) for cell in cells), evidence)


@pytest.mark.compatibility
def test_find_map_is_penalised_least_squares():
    model = models.RBFRegression(alpha=3, sigma=0.4).build(X, Y)
    found = _find_map(SimpleNamespace(model=model))
    assert_allclose(found, analytic.penalised_least_squares(X, Y, 0.4**2 * 3), atol=1e-5)
