"""Kinds of bug that shipped in real software, each planted from outside and caught with its blame.

PyMC's SMC layouts are in tests/engines/test_pymc_smc.py.
"""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from planted import EXACT, PRIOR, Altered, Y, checks, exact_draws, exact_sampler, shrunk, twin
from pymc.logprob.transforms import LogTransform, SimplexTransform
from scipy import special, stats

import bayestwin as bt
from bayestwin.data.bases import rbf_basis
from bayestwin.validation.references.distribution import GivenDistribution
from bayestwin.validation.twins import twin_case

RNG = np.random.default_rng(11)
X = RNG.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 25, method="cholesky")
TARGETS = X @ [0.7, -0.4] + RNG.normal(0, 0.5, 25)
COUNTS = np.array([3, 0, 2])
ZERO_MEAN = bt.analytic.ZeroMeanGaussian(g=2.2, h=0.6).fit(Y)
RIDGE = bt.analytic.RBFRegression(alpha=1.7, sigma=0.5).fit(X, TARGETS)


def zero_mean():
    return bt.models.ZeroMeanGaussian(g=2.2, h=0.6).build(Y)


def ridge():
    return bt.models.RBFRegression(alpha=1.7, sigma=0.5).build(X, TARGETS)


def outcome(check):
    return check.verdict, check.blame


def test_sds_five_percent_low_are_the_engines_fault():
    found = checks(twin(), EXACT, sampler=exact_sampler(fault=shrunk))
    assert found["identity"].verdict == found["diagnostics"].verdict == "pass"
    assert outcome(found["posterior"]) == ("fail", "engine")
    lam = next(p for p in found["posterior"].parameters if p.name == "lam")
    assert lam.scale_error == pytest.approx(-0.05, abs=4 * lam.scale_error_se)
    assert "lam: sd" in found["posterior"].message
    assert "too small" in found["posterior"].message


def test_a_variance_error_of_four_in_a_thousand_is_not_claimed_to_be_ruled_out():
    sampler = exact_sampler(RIDGE, lambda draws: shrunk(draws, np.sqrt(1.004)))
    assert checks(reference=RIDGE, sampler=sampler)["posterior"].scale_bound > 0.002


class CountedTwice(LogTransform):
    def log_jac_det(self, value, *inputs):
        return 2 * super().log_jac_det(value, *inputs)


class OffByOne(SimplexTransform):
    """The Jacobian has K times the log of the normaliser, and this has it K − 1 times."""

    def log_jac_det(self, value, *inputs):
        whole = pt.concatenate([value, -value.sum(-1, keepdims=True)], axis=-1)
        return super().log_jac_det(value, *inputs) + pt.logsumexp(whole, axis=-1)


def test_a_jacobian_counted_twice_is_in_the_model():
    with pm.Model() as model:
        lam = pm.Gamma("lam", 2.2, 0.6, default_transform=CountedTwice())
        pm.Normal("y", 0.0, tau=lam, observed=Y)
    identity = checks(model, ZERO_MEAN)["identity"]
    assert outcome(identity) == ("fail", "model-or-reference")
    assert "varies" in identity.message


@pytest.mark.parametrize(
    ("transform", "expected"),
    [(SimplexTransform(), ("pass", None)), (OffByOne(), ("fail", "model-or-reference"))],
)
def test_a_simplex_jacobian_off_by_one_is_in_the_model(transform, expected):
    with pm.Model() as model:
        pi = pm.Dirichlet("pi", np.full(3, 1.5), default_transform=transform)
        pm.Categorical("throws", pi, observed=np.repeat([0, 1, 2], COUNTS))
    assert outcome(checks(model, bt.analytic.Dice(alpha=1.5).fit(COUNTS))["identity"]) == expected


@pytest.mark.parametrize(("hastings", "expected"), [(1, ("pass", None)), (0, ("fail", "engine"))])
def test_metropolis_without_its_hastings_term(hastings, expected):
    def log_density(lam):
        return (2.2 - 1 + len(Y) / 2) * np.log(lam) - lam * (0.6 + Y @ Y / 2)

    def metropolis(model, *, draws, chains, seed):
        rng, lam, kept = np.random.default_rng(seed), np.full(chains, 0.4), []
        for _ in range(draws + 200):
            proposed = lam * np.exp(rng.normal(0, 0.9, chains))
            ratio = log_density(proposed) - log_density(lam) + hastings * np.log(proposed / lam)
            lam = np.where(np.log(rng.random(chains)) < ratio, proposed, lam)
            kept.append(lam)
        return {"lam": np.transpose(kept[200:])}

    assert outcome(checks(zero_mean(), ZERO_MEAN, sampler=metropolis)["posterior"]) == expected


@pytest.mark.parametrize("own_draws", [0, 50])
def test_chains_that_share_a_seed(own_draws):
    def copied(draws):
        for x in draws.values():
            x[1:, own_draws:] = x[0, own_draws:]
        return draws

    found = checks(reference=EXACT, sampler=exact_sampler(fault=copied), max_samples=5000)
    assert outcome(found["diagnostics"]) == ("fail", "engine")
    assert found["posterior"].verdict != "pass"


def test_a_gamma_rate_taken_as_a_scale_is_in_the_model():
    as_scale = bt.analytic.Gaussian(**PRIOR | {"h": 1 / PRIOR["h"]}).fit(Y)
    found = checks(twin(h=1 / PRIOR["h"]), EXACT, sampler=exact_sampler(as_scale))
    assert outcome(found["identity"]) == ("fail", "model-or-reference")
    assert outcome(found["posterior"]) == ("fail", "model-or-reference")
    assert found["identity"].message.endswith("most of all with lam")


def test_smc_that_starts_every_particle_at_initval():
    with pm.Model() as model:
        w = pm.Normal("w", 0.0, 1.0, shape=1, initval=np.zeros(1))
        pm.Normal("y", w[0], 0.5, observed=2.0)
    exact = bt.analytic.RBFRegression(alpha=1.0, sigma=0.5).fit([[1.0]], [2.0])
    found = checks(model, exact, evidence="pymc-imh", particles=100, runs=4, max_runs=4)
    assert outcome(found["evidence"]) == ("fail", "engine")
    assert found["evidence"].estimate == pytest.approx(stats.norm(0, 0.5).logpdf(2), abs=1e-3)
    assert found["evidence"].reference == pytest.approx(stats.norm(0, 1.25**0.5).logpdf(2))


@pytest.mark.parametrize(("dropped", "expected"), [(0, ("pass", None)), (1, ("fail", "engine"))])
def test_a_dropped_tempering_increment(dropped, expected):
    def tempering(model, *, seed):
        rng, betas, increments = np.random.default_rng(seed), np.linspace(0, 1, 11) ** 3, []
        for beta, step in zip(betas, np.diff(betas), strict=False):
            lam = rng.gamma(2.2 + beta * len(Y) / 2, 1 / (0.6 + beta * Y @ Y / 2), 500)
            log_likelihood = stats.norm.logpdf(Y[:, None], 0, lam**-0.5).sum(0)
            increments.append(special.logsumexp(step * log_likelihood, b=1 / 500))
        return sum(increments[: len(increments) - dropped])

    assert outcome(checks(zero_mean(), ZERO_MEAN, evidence=tempering)["evidence"]) == expected


def test_a_multinomial_coefficient_on_one_side_spoils_the_evidence_alone():
    with pm.Model() as model:
        pm.Multinomial("counts", 5, pm.Dirichlet("pi", np.full(3, 1.5)), observed=COUNTS)
    exact = bt.analytic.Dice(alpha=1.5).fit(COUNTS)
    found = checks(model, exact, sampler=exact_sampler(exact))
    assert outcome(found["identity"]) == ("fail", "evidence-constant")
    assert found["identity"].gap == pytest.approx(np.log(10), abs=1e-5)
    assert found["posterior"].verdict == "pass"


def test_an_observation_left_out_is_in_the_model():
    assert outcome(checks(twin(Y[1:]), EXACT)["identity"]) == ("fail", "model-or-reference")


def test_a_flipped_log_determinant_spoils_the_evidence_alone():
    log_determinant = np.linalg.slogdet(1.7 * np.eye(2) + X.T @ X / 0.25)[1]
    flipped = Altered(RIDGE, log_evidence=RIDGE.log_evidence + log_determinant)
    identity = checks(ridge(), flipped)["identity"]
    assert outcome(identity) == ("fail", "evidence-constant")
    assert identity.gap == pytest.approx(-log_determinant)


def test_a_thin_svd_that_loses_the_null_space_is_in_the_reference():
    x = np.linspace(0, 6, 10)
    Phi, y = rbf_basis(x, np.linspace(0, 6, 20), 0.5), np.sin(x)
    _, s, Vt = np.linalg.svd(Phi, full_matrices=False)
    covariance = Vt.T / (1.7 + s**2 / 0.04) @ Vt
    mean = covariance @ Phi.T @ y / 0.04
    joint = stats.multivariate_normal(mean, covariance, allow_singular=True)
    thin = SimpleNamespace(
        marginals={f"w[{i}]": stats.norm(mean[i], covariance[i, i] ** 0.5) for i in range(20)},
        logpdf=lambda values: joint.logpdf(values["w"]),
    )
    right = exact_sampler(bt.analytic.RBFRegression(alpha=1.7, sigma=0.2).fit(Phi, y))
    found = checks(bt.models.RBFRegression(alpha=1.7, sigma=0.2).build(Phi, y), thin, sampler=right)
    assert outcome(found["identity"]) == ("fail", "model-or-reference")
    assert outcome(found["posterior"]) == ("fail", "model-or-reference")


@pytest.mark.parametrize(("shift", "expected"), [(0, ("pass", None)), (90, ("fail", "predictive"))])
def test_a_predictive_sd_from_uncentred_inputs(shift, expected):
    x = np.linspace(80, 100, 12) - 90
    data = {"X": np.c_[np.ones(12), x], "y": 0.1 * x + np.sin(7 * x)}
    new_X = np.c_[np.ones(2), [-5.0, 5.0]]
    case = twin_case("line", bt.analytic.RBFRegression(alpha=1.7, sigma=0.8), data, new_X=new_X)
    centred = case.reference.predictive(new_X).marginals
    spread = case.reference.predictive(new_X + np.array([0, shift])).marginals
    marginals = {name: stats.norm(centred[name].mean(), spread[name].std()) for name in centred}
    prediction = replace(case.prediction, reference=SimpleNamespace(marginals=marginals))
    found = checks(replace(case, prediction=prediction), sampler=exact_sampler(case.reference))
    assert found["posterior"].verdict == "pass"
    assert outcome(found["predictive"]) == expected


def test_the_regression_evidence_as_the_lecture_prints_it():
    exact = bt.analytic.LinearRegression().fit(X, TARGETS)
    too_low = 2 / 2 * np.log((25 + 2 * 1.2) * np.pi / 2)
    printed = Altered(exact, log_evidence=exact.log_evidence - too_low)
    identity = checks(bt.models.LinearRegression().build(X, TARGETS), printed)["identity"]
    assert outcome(identity) == ("fail", "evidence-constant")
    assert "constant gap of +3.762" in identity.message


@pytest.mark.parametrize("name", ["mu", "lam"])
def test_far_tails_keep_their_digits(name):
    n, g, gamma = len(Y), PRIOR["g"], PRIOR["gamma"]
    shape, rate = g + n / 2, PRIOR["h"] + (Y @ Y - Y.sum() ** 2 / (n + gamma)) / 2
    truth = {
        "lam": stats.gamma(shape, scale=1 / rate),
        "mu": stats.t(2 * shape, Y.sum() / (n + gamma), np.sqrt(rate / shape / (n + gamma))),
    }[name]
    x = np.array([truth.ppf(1e-30), truth.isf(1e-30)])
    scores = GivenDistribution.of(EXACT.marginals[name]).scores(x, np.random.default_rng(0))
    assert scores == pytest.approx([stats.norm.ppf(1e-30), stats.norm.isf(1e-30)], rel=1e-9)


def test_right_draws_pass_under_many_seeds():
    # Each run fails with probability 1e-4 at most.
    found = [checks(reference=EXACT, sampler=exact_sampler(), seed=seed) for seed in range(25)]
    assert {each["posterior"].verdict for each in found} == {"pass"}


def test_right_marginals_without_their_dependence():
    def shuffled(draws):
        return {"w": np.random.default_rng(0).permuted(draws["w"], axis=1)}

    found = checks(ridge(), RIDGE, sampler=exact_sampler(RIDGE, shuffled))
    assert outcome(found["posterior"]) == ("fail", "engine")
    assert all(abs(p.scale_error) < 4 * p.scale_error_se for p in found["posterior"].parameters)


def test_a_gaussian_in_place_of_a_student_t():
    exact = bt.analytic.Gaussian(**PRIOR).fit(Y[:5])
    mu = exact.marginals["mu"]

    def light_tailed(draws):
        return draws | {"mu": stats.norm(mu.mean(), mu.std()).ppf(mu.cdf(draws["mu"]))}

    posterior = checks(twin(Y[:5]), exact, sampler=exact_sampler(exact, light_tailed))["posterior"]
    assert outcome(posterior) == ("fail", "engine")
    assert posterior.message.startswith("mu")


def test_supplied_draws_are_judged_on_one_stage():
    posterior = checks(reference=EXACT, draws=shrunk(exact_draws()))["posterior"]
    assert posterior.verdict == "fail"
    assert [stage.level for stage in posterior.stages] == [1e-3]
