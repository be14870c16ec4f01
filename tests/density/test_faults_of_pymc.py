"""What PyMC 6.3 gets wrong is right or refused, on every PyMC that we allow."""

import numpy as np
import pymc as pm
import pytest
from scipy import integrate, stats

import bayestwin as bt
from bayestwin.density.pymc.adapter import PyMCDensity
from bayestwin.density.pymc.graph.steps import Steps, simplified

pytestmark = pytest.mark.compatibility
N, ETA, DRAWS = 4, 1.5, 4000
# Each correlation of an LKJ matrix has this distribution (Lewandowski, Kurowicka and Joe, 2009).
CORRELATION = stats.beta(ETA - 1 + N / 2, ETA - 1 + N / 2, loc=-1, scale=2)


def correlation(n=N, eta=ETA):
    L = pm.LKJCorr("x", n=n, eta=eta)
    return pm.Deterministic("R", L @ L.T)


def covariance(n=N, eta=ETA):
    _, R, _ = pm.LKJCholeskyCov("x", n=n, eta=eta, sd_dist=pm.Gamma.dist(4, 3))
    return pm.Deterministic("R", R)


@pytest.mark.parametrize("prior", [correlation, covariance])
def test_every_correlation_is_drawn_from_its_beta_distribution(prior):
    with pm.Model() as model:
        pm.Normal("y", prior()[2, 1], observed=0.0)
    density = PyMCDensity(model)
    R = density.constrain(density.draw_prior(DRAWS, np.random.default_rng(0)))["R"]
    for drawn in R[:, *np.tril_indices(N, -1)].T:
        assert stats.kstest(drawn, CORRELATION.cdf).pvalue > 1e-5


def test_simulated_data_follow_the_lkj_prior():
    with pm.Model() as model:
        pm.Normal("y", covariance(3, 0.5)[2, :2], 1e-6, observed=np.zeros(2))
    density = PyMCDensity(model)
    y = np.array([density.simulate(seed)[1]["y"] for seed in range(600)])
    # The correlations are uniform, with an sd of 0.577. PyMC 6.3 draws these two with 0.5.
    assert y.std() == pytest.approx(3**-0.5, abs=4 * 0.26 / np.sqrt(y.size))


def test_the_density_with_eta_one_is_uniform_over_the_correlation_matrices():
    with pm.Model() as model:
        correlation(3, 1)
    density, U = PyMCDensity(model), np.random.default_rng(0).normal(size=(4, 3))
    below = np.ravel_multi_index(np.tril_indices(3, -1), (3, 3))
    volumes = [abs(np.linalg.det(density.constrain_jacobian(u, "R")[below])) for u in U]
    # The matrices fill a volume of π²/2 (Rousseeuw and Molenberghs, 1994).
    np.testing.assert_allclose(np.exp(density.log_density(U)) / volumes, 2 / np.pi**2, rtol=1e-6)


def test_the_evidence_and_the_posterior_of_a_correlation():
    with pm.Model() as model:
        pm.Normal("y", covariance(2, 2)[1, 0], 0.3, observed=0.9)
    marginal = stats.beta(2, 2, loc=-1, scale=2)
    total, first = integrate.quad_vec(
        lambda r: marginal.pdf(r) * stats.norm.pdf(0.9, r, 0.3) * np.array([1, r]), -1, 1
    )[0]
    twin = bt.derive(model)
    assert twin.log_evidence == pytest.approx(np.log(total), abs=4 * twin.se + 1e-4)
    assert twin.posterior["R[1,0]"].mean == pytest.approx(first / total, abs=0.002)


def test_the_users_model_stays_as_it_is_and_a_wrong_shape_is_noted():
    with pm.Model() as model:
        correlation()
    op, density = model["x"].owner.op, PyMCDensity(model)
    assert model["x"].owner.op is op
    U = np.random.default_rng(0).normal(size=(3, density.size))
    theirs = Steps(model.value_vars, simplified([model.logp()]))
    gaps = density.log_density(U) - [theirs(u)[0] for u in U]
    assert ("is not the LKJ distribution" in " ".join(density.notes)) == (np.ptp(gaps) > 1e-6)


def test_a_verdict_carries_the_note_on_what_samplers_see(monkeypatch):
    monkeypatch.setattr(PyMCDensity, "sampler_notes", ["Samplers see another density."])
    with pm.Model() as model:
        pm.Normal("x")
    draws = {"x": np.random.default_rng(0).normal(size=(4, 1000))}
    (case,) = bt.validate(model, draws=draws, progress=False).cases
    assert "Samplers see another density." in case.notes


def truncated_wald():
    pm.Truncated("x", pm.Wald.dist(1.5, 3.0), lower=2, upper=4, default_transform=None)
    return lambda p: integrate.quad(p, 2, 4)[0]


def censored_die():
    pm.Censored("x", pm.DiscreteUniform.dist(1, 6), lower=1, upper=4)
    return lambda p: sum(map(p, (1, 2, 3, 4)))


@pytest.mark.parametrize("prior", [truncated_wald, censored_die])
def test_a_prior_that_needs_a_cdf_has_an_evidence_only_if_it_is_normalised(prior):
    with pm.Model() as model:
        total = prior()
    density = PyMCDensity(model)
    mass = total(lambda x: np.exp(density.log_density(np.array([[x]]))[0]))
    assert density.has("constants") == (abs(mass - 1) < 1e-5)
