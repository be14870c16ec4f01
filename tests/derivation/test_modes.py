"""Modes that no climb from the prior reaches, and posteriors that do not exist."""

import numpy as np
import pymc as pm
import pytest
from scipy import integrate, special, stats

import bayestwin as bt

T = np.sort(np.random.default_rng(0).uniform(0, 300, 120))
WAVES = np.sin(2 * np.pi * T / 5) + 0.7 * np.sin(2 * np.pi * T / 70)
Y = WAVES + np.random.default_rng(1).normal(0, 0.3, len(T))
NOISE = 0.6


def cycle():
    with pm.Model() as model:
        angle = 2 * np.pi * T / pm.LogNormal("period", np.log(20), 1.0)
        b = pm.Normal("b", shape=2)
        pm.Normal("y", b[0] * pm.math.sin(angle) + b[1] * pm.math.cos(angle), NOISE, observed=Y)
    return model


def evidence_of_cycle():
    """The amplitudes in closed form, and the trapezoid rule over the frequency."""
    frequency, step = np.linspace(1e-4, 1, 40_001, retstep=True)
    angle = 2 * np.pi * frequency[:, None] * T
    X = np.stack([np.sin(angle), np.cos(angle)], axis=-1) / NOISE
    Q, b = np.eye(2) + X.mT @ X, X.mT @ Y / NOISE
    fitted = (b * np.linalg.solve(Q, b[..., None])[..., 0]).sum(-1) - np.linalg.slogdet(Q)[1]
    prior = stats.lognorm(1.0, scale=1 / 20).logpdf(frequency)
    return stats.norm(0, NOISE).logpdf(Y).sum() + special.logsumexp(fitted / 2 + prior, b=step)


def test_a_short_period_is_found_beside_a_long_one():
    twin = bt.derive(cycle())
    assert abs(twin.log_evidence - evidence_of_cycle()) < 4 * twin.se + 1e-4
    assert twin.posterior["period"].mean == pytest.approx(5, abs=0.02)


def test_smc_is_right_about_a_short_period_or_says_that_it_is_not():
    (found,) = bt.evidence(cycle(), method="smc", particles=200, runs=4, progress=False).models
    is_right = abs(found.log_evidence - evidence_of_cycle()) < 0.1
    assert is_right or "missed_mode" in [reason.code for reason in found.reasons]


def test_a_period_whose_prior_cannot_be_scanned_is_declined_by_name():
    with pm.Model() as model:
        angle = 2 * np.pi * T[:40] / pm.LogNormal("period", 0, 8)
        pm.Normal("y", pm.math.sin(angle), NOISE, observed=Y[:40])
    with pytest.raises(bt.NotDerivable, match="many local maxima along period"):
        bt.derive(model)


def narrow_or_broad(size):
    y = np.random.default_rng(2).normal(size=size)
    with pm.Model() as model:
        x = pm.Normal("x", shape=size)
        narrow = pm.logp(pm.Normal.dist(x, 0.02), y).sum()
        pm.Potential("either", pm.math.logaddexp(narrow, pm.logp(pm.Normal.dist(-x, 1), y).sum()))
    parts = [stats.norm(0, np.hypot(1, sd)).logpdf(y).sum() for sd in (0.02, 1)]
    return model, special.logsumexp(parts)


@pytest.mark.parametrize("size", [6, 20])
def test_the_narrow_component_of_a_mixture_is_found(size):
    model, exact = narrow_or_broad(size)
    twin = bt.derive(model)
    assert abs(twin.log_evidence - exact) < 4 * twin.se < 0.05


def test_smc_that_misses_a_narrow_component_is_not_reliable():
    model, exact = narrow_or_broad(20)
    (found,) = bt.evidence(model, method="smc", particles=400, runs=4, progress=False).models
    assert abs(found.log_evidence - exact) > 0.5
    assert "missed_mode" in [reason.code for reason in found.reasons]


@pytest.mark.parametrize("noise", [2.0, 12.0])
@pytest.mark.parametrize("is_centred", [False, True])
def test_an_improper_posterior_is_named_with_its_direction(noise, is_centred):
    with pm.Model() as model:
        tau = pm.HalfFlat("tau")
        pm.Potential("scale_free", -pm.math.log(tau))
        effect = pm.Normal("a", 0, tau, shape=6) if is_centred else tau * pm.Normal("z", shape=6)
        pm.Normal("y", pm.Flat("mu") + effect, noise, observed=[20, 3, -6, 11, 0, 14])
    with pytest.raises(bt.NotDerivable, match=r"improper.* tau falls"):
        bt.derive(model)


@pytest.mark.parametrize("size", [2, 14])
def test_separated_data_under_a_flat_prior_have_no_posterior(size):
    X = np.random.default_rng(0).normal(size=(80, size))
    X[:, 0] = np.arange(80) < 10
    y = np.where(X[:, 0], 1, np.arange(80) % 2)
    with pm.Model() as model:
        pm.Bernoulli("y", logit_p=X @ pm.Flat("b", shape=size), observed=y)
    with pytest.raises(bt.NotDerivable, match=r"improper.* b\[0\] grows"):
        bt.derive(model)


@pytest.mark.parametrize("seed", range(3))
def test_an_outlying_group_under_a_heavy_tail_is_within_the_stated_error(seed):
    y = np.r_[12, np.random.default_rng(1).normal(0, 2.5, 9)]
    z, weights = special.roots_hermitenorm(40)
    scales = 0.3 * np.exp(0.5 * z[:, None])

    def joint(a):
        return stats.t(4, 0, scales).pdf(a) * stats.norm(a, 2.3).pdf(y)

    each = integrate.quad_vec(joint, -40, 40, points=[-1, 0, 1, 12], epsabs=0)[0]
    exact = special.logsumexp(np.log(each).sum(axis=1), b=weights / weights.sum())
    with pm.Model() as model:
        a = pm.StudentT("a", nu=4, sigma=0.3 * pm.LogNormal("tau", 0, 0.5), shape=10)
        pm.Normal("y", a, 2.3, observed=y)
    twin = bt.derive(model, seed=seed, var_names="tau")
    assert abs(twin.log_evidence - exact) < 4 * twin.se
