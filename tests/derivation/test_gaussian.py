"""However a Gaussian block is written, its evidence is that of y ~ N(0, K + σ²I), by SciPy."""

import numpy as np
import pymc as pm
import pytensor.sparse
import pytensor.tensor as pt
import pytest
from scipy import integrate, linalg, sparse, stats

import bayestwin as bt

N, G, SD, NOISE = 24, 6, 0.7, 0.5
rng = np.random.default_rng(0)
GROUP, X, Y = np.arange(N) % G, rng.normal(size=N), rng.normal(size=N)
Z, T = np.eye(G)[GROUP], np.arange(N)
GROUPS = SD**2 * Z @ Z.T
WALK = 1 + SD**2 * np.minimum.outer(T, T)
COV = np.array([[1.0, 0.3], [0.3, 0.5]])
SLOPES = Z @ Z.T * (np.c_[np.ones(N), X] @ COV @ np.c_[np.ones(N), X].T)
KERNEL = np.exp(-np.abs(T[:, None] - T) / 3) + 1e-6 * np.eye(N)


def effects():
    return pm.Normal("a", 0, SD, shape=G)


def with_slopes(u):
    return u[GROUP, 0] + u[GROUP, 1] * X


def by_potential():
    a = pm.Normal("a", 0, 1, shape=G)
    pm.Potential(
        "narrower", pm.logp(pm.Normal.dist(0, SD), a).sum() + (a @ a + G * np.log(2 * np.pi)) / 2
    )
    return a[GROUP]


def process(**options):
    return pm.gp.Latent(cov_func=pm.gp.cov.Matern12(1, 3)).prior("f", T[:, None] * 1.0, **options)


FORMS = {
    "centred": (lambda: effects()[GROUP], GROUPS),
    "non-centred": (lambda: SD * pm.Normal("z", shape=G)[GROUP], GROUPS),
    "a precision": (lambda: pm.Normal("a", tau=SD**-2, shape=G)[GROUP], GROUPS),
    "a matrix": (lambda: Z @ effects(), GROUPS),
    "a sparse matrix": (
        lambda: pytensor.sparse.structured_dot(sparse.csr_matrix(Z), effects()[:, None])[:, 0],
        GROUPS,
    ),
    "pm.Data": (lambda: effects()[pm.Data("group", GROUP)], GROUPS),
    "tiled": (lambda: pt.tile(effects(), N // G), GROUPS),
    "a Potential": (by_potential, GROUPS),
    "a common mean": (lambda: pm.Normal("a", pm.Normal("m"), SD, shape=G)[GROUP], 1 + GROUPS),
    "ZeroSumNormal": (lambda: pm.ZeroSumNormal("a", SD, shape=G)[GROUP], GROUPS - SD**2 / G),
    "MvNormal": (lambda: with_slopes(pm.MvNormal("u", 0, COV, shape=(G, 2))), SLOPES),
    "MvNormal's precision": (
        lambda: with_slopes(pm.MvNormal("u", np.zeros(2), tau=linalg.inv(COV), shape=(G, 2))),
        SLOPES,
    ),
    "a random walk": (
        lambda: pm.GaussianRandomWalk("f", sigma=SD, init_dist=pm.Normal.dist(), shape=N),
        WALK,
    ),
    "a cumulative sum": (lambda: pm.Normal("e", 0, np.where(T, SD, 1)).cumsum(), WALK),
    "AR": (
        lambda: pm.AR("f", [0.6], 0.8, init_dist=pm.Normal.dist(), shape=N),
        0.6 ** np.abs(T[:, None] - T),
    ),
    "gp.Latent": (process, KERNEL),
    "gp.Latent, centred": (lambda: process(reparameterize=False), KERNEL),
}


@pytest.mark.compatibility
@pytest.mark.parametrize("form", FORMS)
def test_the_evidence_and_the_posterior_of_each_form(form):
    mean, K = FORMS[form]
    with pm.Model() as model:
        pm.Normal("y", pm.Deterministic("mean", mean()), NOISE, observed=Y)
    twin, total = bt.derive(model), K + NOISE**2 * np.eye(N)
    assert [step.rule for step in twin.steps] == ["gaussian"]
    # The kernel adds 1e-12 under a square root, and 0.7 is not the same number in 32 bits.
    assert twin.log_evidence == pytest.approx(
        stats.multivariate_normal(cov=total).logpdf(Y), abs=1e-4
    )
    exact = stats.norm(K @ linalg.solve(total, Y), np.diag(K - K @ linalg.solve(total, K)) ** 0.5)
    found = [twin.posterior[f"mean[{at}]"] for at in T]
    np.testing.assert_allclose([each.mean for each in found], exact.mean(), atol=1e-4)
    np.testing.assert_allclose([each.sd for each in found], exact.std(), atol=1e-4)
    np.testing.assert_allclose([each.upper for each in found], exact.ppf(0.975), atol=1e-3)


def test_imputed_values_leave_the_evidence_of_the_observed_ones():
    seen = T % 5 > 0
    with pm.Model() as model, pytest.warns(pm.ImputationWarning):
        pm.Normal("y", effects()[GROUP], NOISE, observed=np.where(seen, Y, np.nan))
    total = (GROUPS + NOISE**2 * np.eye(N))[np.ix_(seen, seen)]
    twin = bt.derive(model)
    assert twin.log_evidence == pytest.approx(stats.multivariate_normal(cov=total).logpdf(Y[seen]))
    assert (twin.result.n, twin.posterior["y[1]"].sd) == (seen.sum(), 0)


@pytest.mark.parametrize("offset", [0, 1e7])
def test_an_sd_that_may_be_zero_is_integrated_within_the_stated_error(offset):
    def joint(sd, power=0):
        K = sd**2 * Z @ Z.T + np.eye(N)
        return sd**power * stats.halfnorm.pdf(sd) * stats.multivariate_normal(cov=K).pdf(Y)

    total, first = (integrate.quad(joint, 0, 9, (power,), epsabs=0)[0] for power in (0, 1))
    with pm.Model() as model:
        a = pm.Normal("a", offset, pm.HalfNormal("sd"), shape=G)
        pm.Normal("y", a[GROUP], 1, observed=Y + offset)
    twin = bt.derive(model)
    assert abs(twin.log_evidence - np.log(total)) < 4 * twin.se < 2e-3
    assert twin.posterior["sd"].mean == pytest.approx(
        first / total, abs=0.01 * twin.posterior["sd"].sd
    )


def test_a_cholesky_prior_integrates_to_one_and_keeps_its_marginals():
    with pm.Model() as model:
        chol, *_ = pm.LKJCholeskyCov("cov", n=3, eta=2, sd_dist=pm.HalfNormal.dist(shape=3))
        pm.MvNormal("u", np.zeros(3), chol=chol)
    twin = bt.derive(model)
    assert abs(twin.log_evidence) < 4 * twin.se < 5e-3
    # A correlation is 2·Beta(η + n/2 − 1, the same) − 1.
    for name, exact in {
        "cov_corr[1,2]": stats.beta(2.5, 2.5, -1, 2),
        "cov_stds[2]": stats.halfnorm,
    }.items():
        found = twin.posterior[name]
        assert (found.mean, found.sd) == pytest.approx(
            (exact.mean(), exact.std()), abs=0.01 * exact.std()
        )


def test_a_flat_prior_gives_a_posterior_and_no_evidence():
    with pm.Model() as model:
        pm.Normal("y", pm.Flat("a", shape=G)[GROUP], NOISE, observed=Y)
    twin = bt.derive(model)
    assert (twin.log_evidence, twin.se) == (None, None)
    assert twin.posterior["a[2]"].mean == pytest.approx(Y[GROUP == 2].mean())
    assert twin.posterior["a[2]"].sd == pytest.approx(NOISE / 2)


def test_an_improper_posterior_is_declined():
    with pm.Model() as model:
        pm.Normal("y", pm.Flat("m") + pm.Flat("a", shape=G)[GROUP], pm.HalfNormal("s"), observed=Y)
    with pytest.raises(bt.NotDerivable, match="improper"):
        bt.derive(model)
