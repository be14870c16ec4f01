"""`evidence` and `bridge`, against integrals that SciPy or the literature gives."""

import json
from pathlib import Path

import numpy as np
import published
import pymc as pm
import pytest
import xarray as xr
from planted import EXACT, Y, twin
from scipy import integrate, special, stats

import bayestwin as bt

ordered = pm.distributions.transforms.ordered
FILE = """
import pymc as pm

with pm.Model() as model:
    pm.Normal("y", pm.Normal("m", 0, {sd}), 0.5, observed={y})
"""


def normal_mean(sd=1.0, y=2.0):
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("m", 0, sd), 0.5, observed=y)
    return model


def log_z(sd, y=2.0):
    return stats.norm.logpdf(y, 0, np.hypot(sd, 0.5))


def fit_of(**draws):
    return xr.Dataset({name: (("chain", "draw"), x) for name, x in draws.items()})


def exact_fit(chains=4, draws=1000, shift=0.0):
    return fit_of(m=np.random.default_rng(0).normal(1.6 + shift, 0.2**0.5, (chains, draws)))


def smc(models):
    return bt.evidence(models, method="smc")


def assert_right(found, expected, within=0.02):
    assert found.reliable, found.warnings
    assert found.log_evidence == pytest.approx(expected, abs=within)


def test_pine(reference_data):
    twins = bt.models.SemiConjugateRegression(**published.SEMI_CONJUGATE_PRIOR)
    found = smc([twins.build(*published.pine(reference_data, x)) for x in "xz"])
    for model, expected in zip(found.models, published.PINE_SEMI_CONJUGATE.values(), strict=True):
        assert_right(model, expected)


def test_pima(reference_data):
    covariates, expected = next(iter(published.PIMA.items()))
    model = bt.models.LogisticRegression().build(*published.pima(reference_data, covariates))
    assert_right(smc(model), expected)


def test_files_give_bayes_factors_and_probabilities(command):
    for name, sd in (("wide.py", 3.0), ("narrow.py", 1.0)):
        Path(name).write_text(FILE.format(sd=sd, y=2.0))
    ran = command("evidence wide.py narrow.py --prior-weights 1,3 --method smc --json")
    wide, narrow = json.loads(ran.out)["models"]
    assert (ran.code, wide["reliable"], wide["warnings"]) == (0, True, [])
    assert narrow["log_bayes_factor"] == pytest.approx(log_z(1) - log_z(3), abs=0.02)
    expected = special.expit(log_z(1) - log_z(3) + np.log(3))
    assert narrow["probability"] == pytest.approx(expected, abs=0.005)
    assert 0 < narrow["probability_se"] < narrow["log_bayes_factor_se"] < 0.01
    assert not Path("bayestwin-report").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (FILE.format(sd=1, y=2.5), "observe different data"),
        (FILE.replace('Normal("m", 0, {sd})', 'Flat("m")').format(y=2), "prior of m is improper"),
        (FILE.format(sd="1 / 0", y=2), "line 5, `pm.Normal("),
    ],
    ids=["other-data", "improper", "raises"],
)
def test_refusals_name_the_cause(command, text, cause):
    Path("a.py").write_text(FILE.format(sd=1, y=2))
    Path("b.py").write_text(text)
    ran = command("evidence a.py b.py")
    assert (ran.code, ran.out) == (2, "")
    assert cause in ran.err


def test_a_prior_that_is_not_normalised_is_unreliable(command):
    prior = (
        'CustomDist("m", logp=lambda m: -m**2 / 2, random=lambda rng, size: rng.normal(size=size))'
    )
    Path("a.py").write_text(FILE.replace('Normal("m", 0, {sd})', prior).format(y=2))
    ran = command("evidence a.py --json")
    (found,) = json.loads(ran.out)["models"]
    assert (ran.code, found["reliable"]) == (3, False)
    assert any("integrates to 2.5" in warning for warning in found["warnings"])


def test_a_potential_counts_as_likelihood():
    with pm.Model() as model:
        pm.Potential("data", pm.logp(pm.Normal.dist(pm.Normal("m"), 0.5), 2.0))
    found = bt.evidence(model, fit=exact_fit())
    assert_right(found, log_z(1))
    assert "Potentials count as likelihood" in found.models[0].notes[0]
    assert "Potentials count as likelihood" in found._repr_html_()


@pytest.mark.parametrize("means", [(0.0, 0.0), (0.5, -0.5)], ids=["alike", "unlike"])
def test_an_ordered_prior_is_normalised(means):
    y, means = np.array([-0.5, 1.0]), np.array(means)
    with pm.Model() as model:
        m = pm.Normal("m", means, 1, transform=ordered, initval=np.array([-1.0, 1.0]))
        pm.Normal("y", m, 0.5, observed=y)
    before = stats.norm.cdf(np.diff(means)[0] / 2**0.5)
    after = stats.norm.cdf(np.diff(0.8 * y + 0.2 * means)[0] / 0.4**0.5)
    assert_right(smc(model), log_z(1, y - means).sum() + np.log(after / before))


def test_a_prior_cut_by_an_interval_transform_is_normalised():
    with pm.Model() as model:
        cut = pm.distributions.transforms.Interval(1.0, 3.0)
        pm.Normal("y", pm.Normal("m", transform=cut, initval=2.0), 0.5, observed=2.0)
    prior = stats.truncnorm(1, 3)
    total = integrate.quad(lambda m: prior.pdf(m) * stats.norm.pdf(2, m, 0.5), 1, 3)[0]
    assert_right(smc(model), np.log(total))


def two_modes():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("m", 0.5, 3) ** 2, 0.3, observed=9.0)

    def joint(m):
        return stats.norm.pdf(m, 0.5, 3) * stats.norm.pdf(9, m**2, 0.3)

    return model, np.log(sum(integrate.quad(joint, a, a + 2)[0] for a in (-4, 2)))


def test_separate_modes_are_added():
    model, expected = two_modes()
    assert_right(smc(model), expected)


def test_chains_that_missed_a_mode_confirm_nothing():
    model, expected = two_modes()
    one_mode = fit_of(m=np.random.default_rng(0).normal(3, 0.05, (4, 1000)))
    found = bt.evidence(model, fit=one_mode)
    assert found.log_evidence == pytest.approx(expected, abs=0.02)
    assert not found.reliable
    assert any("missed a mode" in warning for warning in found.warnings)


def test_a_bridge_from_a_fit_that_exists():
    found = bt.bridge(twin(), EXACT.sample(2000, seed=1))
    n, g, h, gamma = len(Y), 2.2, 0.6, 0.3
    expected = stats.multivariate_t(shape=h / g * (np.eye(n) + 1 / gamma), df=2 * g).logpdf(Y)
    assert found.log_evidence == pytest.approx(expected, abs=4 * found.se)
    assert (found.se < 0.005, found.warnings) == (True, ())


def test_draws_of_another_posterior_are_warned_of():
    assert "do not follow" in " ".join(bt.bridge(normal_mean(), exact_fit(shift=0.5)).warnings)


@pytest.mark.parametrize(
    ("fit", "cause"),
    [(fit_of(other=np.zeros((2, 200))), "no draws of m"), (exact_fit(draws=20), "100 draws")],
)
def test_a_fit_that_cannot_serve_is_refused(fit, cause):
    with pytest.raises(bt.InputError, match=cause):
        bt.bridge(normal_mean(), fit)


def coin(p=None):
    with pm.Model() as model:
        pm.Binomial("k", 40, pm.Beta("p", 1, 1) if p is None else p, observed=27)
    return model


def test_a_model_without_parameters_has_its_exact_evidence():
    # PyTensor 3.3 would hold a plain 0.5, and take its log, in single precision.
    null = bt.evidence(coin(np.float64(0.5)), coin()).models[0]
    assert null.log_evidence == pytest.approx(stats.binom.logpmf(27, 40, 0.5), abs=1e-9)
    assert (round(null.log_evidence, 4), null.se, null.reliable) == (-4.5149, 0, True)
    # Under a uniform prior each of the 41 counts is equally likely.
    assert null.log_bayes_factor == pytest.approx(null.log_evidence + np.log(41), abs=0.01)


def test_chains_may_wind_round_an_angle():
    with pm.Model() as model:
        pm.Normal("y", pm.VonMises("a", 0, 1), 1, observed=0.5)
    assert_right(smc(model), -1.4394, within=0.01)
