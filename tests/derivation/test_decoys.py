"""Models that look Gaussian and are not. Each is integrated exactly, or declined by name."""

import re

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from scipy import integrate, stats

import bayestwin as bt
from bayestwin.density.languages import density_of
from bayestwin.density.pymc.proof import operations
from bayestwin.derivation import derive, deriving

Y = np.random.default_rng(0).normal(size=20)


def through_an_op(x):
    return pytensor.wrap_py(itypes=[pt.dvector], otypes=[pt.dvector])(np.copy)(x)


def with_a_potential(x):
    pm.Potential("far", pm.math.switch(x.sum() > 500, -1.0, 0.0))
    return pm.Normal.dist(x)


@pytest.mark.parametrize(
    ("likelihood", "operation", "place"),
    [
        (lambda x: pm.Normal.dist(pt.clip(x, -1e6, 1e6)), "Clip", "y"),
        (lambda x: pm.Normal.dist(x * pm.Normal("z", shape=20).cumsum()), "product", "y"),
        (lambda x: pm.Normal.dist(0, pt.exp(x)), "Exp", "y"),
        (lambda x: pm.StudentT.dist(1e6, mu=x), "Log1p", "y"),
        (lambda x: pm.Normal.dist(through_an_op(x)), "copy", "y"),
        (with_a_potential, "GT", "far"),
    ],
)
def test_a_coupled_decoy_is_no_gaussian_block(likelihood, operation, place):
    with pm.Model() as model:
        model.register_rv(likelihood(pm.Normal("steps", shape=20).cumsum()), "y", observed=Y)
    density = density_of(model)
    reason = density.structure().why_not_quadratic(np.arange(density.size))
    assert re.search(rf"{operation}.* density of {place}", reason)


@pytest.mark.parametrize(
    ("likelihood", "by_scipy"),
    [
        (lambda x: pm.Normal.dist(0, pt.exp(x)), lambda x: stats.norm(0, np.exp(x))),
        (lambda x: pm.StudentT.dist(3, mu=x), lambda x: stats.t(3, x)),
        (lambda x: pm.Normal.dist(pt.clip(x, -5, 5)), lambda x: stats.norm(np.clip(x, -5, 5))),
    ],
)
def test_an_independent_decoy_is_integrated_group_by_group(likelihood, by_scipy):
    with pm.Model() as model:
        model.register_rv(likelihood(pm.Normal("x", shape=20)), "y", observed=Y)
    each = integrate.quad_vec(lambda x: stats.norm.pdf(x) * by_scipy(x).pdf(Y), -12, 12)[0]
    twin = derive(density_of(model))
    assert twin.steps[0].rule == "independent"
    assert abs(twin.log_evidence - np.log(each).sum()) < 4 * twin.se + 1e-7 < 1e-3


def test_a_clip_that_hides_a_far_mode_is_never_missed():
    """Beyond the clip the likelihood is flat and tiny, but the prior there is vast."""
    with pm.Model() as model:
        x = pm.Normal("x", 0, 1e4, shape=3)
        pm.Normal("y", pt.clip(x, -4.5, 4.5), observed=np.zeros(3))
    inside = stats.norm.pdf(0, 0, 1e4) * (1 - 2 * stats.norm.sf(4.5))
    exact = 3 * np.log(inside + 2 * stats.norm.sf(4.5e-4) * stats.norm.pdf(4.5))
    try:
        twin = bt.derive(model)
    except bt.NotDerivable as reason:
        # Only the true cause will do, and not a crash that is reported as a refusal.
        assert "over x" in str(reason) and "separate modes" in str(reason)
    else:
        assert abs(twin.log_evidence - exact) < 4 * twin.se < 0.01


def test_both_signs_of_a_product_are_found():
    def joint(a):
        return stats.norm.pdf(a) * stats.norm.pdf(6, 0, np.hypot(a, 0.2))

    with pm.Model() as model:
        pm.Normal("y", pm.Normal("a") * pm.Normal("b"), 0.2, observed=6.0)
    twin = bt.derive(model)
    exact = np.log(integrate.quad(joint, -12, 12, points=[-2, 2], epsabs=0)[0])
    assert abs(twin.log_evidence - exact) < 4 * twin.se < 2e-3
    assert twin.marginals["a"].cdf(0) == pytest.approx(0.5, abs=twin.cdf_error + 1e-3)


def test_the_guard_catches_a_rule_that_is_wrong_far_out(monkeypatch):
    linear = (*operations._LINEAR_IN_FIRST, pytensor.scalar.Clip)
    monkeypatch.setattr(operations, "_LINEAR_IN_FIRST", linear)
    with pm.Model() as model:
        pm.Normal("y", pt.clip(pm.Normal("x", shape=20).cumsum(), -15, 15), observed=Y)
    monkeypatch.setattr(deriving, "_MOST_PLANS", 1)
    with pytest.raises(bt.NotDerivable, match="times as far out"):
        bt.derive(model)


@pytest.mark.parametrize("seed", [1, 3])
def test_a_mode_with_a_thousandth_of_the_mass_is_found_and_weighed(seed):
    with pm.Model() as model:
        pm.NormalMixture("x", [0.999, 0.001], [0, 30], 1)
        pm.Normal("rest", pm.HalfNormal("s"), shape=3)
    twin = bt.derive(model, seed=seed)
    assert abs(twin.log_evidence) < 4 * twin.se
    assert twin.posterior["x"].sd == pytest.approx(np.sqrt(1 + 900 * 0.001 * 0.999), rel=0.01)
