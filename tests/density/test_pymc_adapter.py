"""The batched density against PyMC's own, one point at a time, and its prior against SciPy."""

import cloudpickle
import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from pytensor.compile.ops import wrap_py
from scipy import sparse, stats

from bayestwin.density.pymc.adapter import PyMCDensity
from bayestwin.density.pymc.graph.steps import Steps, simplified
from bayestwin.density.pymc.proof.terms import Terms

Y = np.array([0.3, -1.2, 0.8, 2.1, 0.1, -0.4])


def mixture():
    weights = pm.Dirichlet("weights", [1.5, 2.5])
    means = pm.Normal("means", [-1, 1], 2)
    pm.NormalMixture("y", weights, means, pm.HalfNormal("sd", 1.5), observed=Y)


def covariance():
    chol, _, _ = pm.LKJCholeskyCov("chol", n=2, eta=2, sd_dist=pm.Exponential.dist(1.3))
    pm.MvNormal("y", pm.ZeroSumNormal("mean", shape=2), chol=chol, observed=Y.reshape(3, 2))


def indexed_counts():
    effects = pm.StudentT("effects", nu=4, sigma=pm.Uniform("scale", 0.2, 3), shape=3)
    rate = pt.exp(effects[[0, 0, 1, 2]])
    pm.NegativeBinomial("y", mu=rate, alpha=pm.Gamma("alpha", 3, 2), observed=[1, 0, 4, 2])
    pm.Potential("penalty", -pt.abs(effects).sum())


def without_a_batched_form():
    @wrap_py(itypes=[pt.dvector], otypes=[pt.dvector])
    def black_box(theta):
        return theta[0] + theta[1] * np.arange(6.0)

    pm.Normal("y", black_box(pm.Normal("theta", shape=2)), 1.5, observed=Y)


def long_sums():
    rng = np.random.default_rng(1)
    x, counts = rng.normal(size=40), rng.poisson(3, (40, 3))
    slope, scale = pm.Normal("slope"), pm.HalfNormal("scale")
    effects = pm.Normal("effects", 0.5, scale, shape=(40, 1))
    pm.Normal("shared", slope * pm.Data("x", x), scale, observed=x**2)
    pm.Normal("own_scales", slope, scale * (1 + x**2), observed=x)
    pm.Normal("table", effects, scale * np.array([1, 2, 3]), observed=counts)
    pm.StudentT("robust", nu=3, mu=slope * x, sigma=scale, observed=x**3)
    pm.Poisson("counts", pt.exp(effects), observed=counts)
    pm.Bernoulli("signs", logit_p=slope * x, observed=x > 0.3)
    pm.Exponential("waits", scale, observed=np.abs(x))
    pm.Potential("cubes", -(pt.abs(effects / scale) ** 3) + pt.switch(slope > 0, x, 2.0))


@pytest.mark.parametrize(
    "define", [mixture, covariance, indexed_counts, without_a_batched_form, long_sums]
)
def test_prior_and_likelihood_are_pymcs(define):
    with pm.Model() as model:
        define()
    density = PyMCDensity(model)
    U = np.random.default_rng(0).normal(size=(5, density.size))
    # Where PyMC's LKJ is wrong, this copy has ours, which has tests of its own.
    model = density.model
    theirs = model.compile_fn(
        [model.varlogp, model.datalogp], inputs=model.value_vars, mode="FAST_COMPILE"
    )
    expected = [
        theirs({n: u[at].reshape(density.shapes[n]) for n, at in density.columns.items()})
        for u in U
    ]
    found = density.log_prior_and_likelihood(U)
    np.testing.assert_allclose(np.transpose(found), expected, rtol=1e-7)
    assert "one point at a time" not in " ".join(density.notes)


def test_a_density_that_was_used_can_be_sent_to_a_worker():
    with pm.Model() as model:
        covariance()
    density = PyMCDensity(model)
    U = density.draw_prior(3, np.random.default_rng(0))
    found = density.log_density_and_gradient(U)
    assert density.has("simulation")
    copy = cloudpickle.loads(cloudpickle.dumps(density))
    np.testing.assert_equal(copy.log_density_and_gradient(U), found)


def test_draws_follow_the_prior_whatever_initval_says():
    with pm.Model() as model:
        lam = pm.Gamma("lam", 2.2, 0.6, initval=50.0)
        pm.Normal("mu", 1.0, tau=lam, initval=7.0)
    density = PyMCDensity(model)
    drawn = density.constrain(density.draw_prior(20_000, np.random.default_rng(0)))
    assert stats.kstest(drawn["lam"], stats.gamma(2.2, scale=1 / 0.6).cdf).pvalue > 1e-4
    assert stats.kstest((drawn["mu"] - 1) * drawn["lam"] ** 0.5, stats.norm.cdf).pvalue > 1e-4


def change_point():
    with pm.Model() as model:
        at = pm.DiscreteUniform("at", 0, 5)
        means = pm.Normal("means", 0, 2, shape=2)
        mean = pm.Deterministic("mean", pt.switch(np.arange(6) < at, means[0], means[1]))
        pm.Normal("y", mean, pm.HalfNormal("sd"), observed=Y)
    return model


def test_discrete_parameters_are_columns_of_whole_numbers_with_no_gradient():
    density = PyMCDensity(change_point())
    U = density.draw_prior(200, np.random.default_rng(0))
    assert density.discrete_columns.tolist() == [True, False, False, False]
    assert set(U[:, 0]) == set(range(6)) and density.has("constants", "gradient")
    at, means, sd = U[:, :1], U[:, 1:3], np.exp(U[:, 3:])
    mean = np.where(np.arange(6) < at, means[:, :1], means[:, 1:])
    terms = [stats.norm.logpdf(Y, mean, sd), stats.norm.logpdf(means, 0, 2)]
    expected = np.hstack([*terms, stats.halfnorm.logpdf(sd) + np.log(sd / 6)]).sum(axis=1)
    log_density, gradient = density.log_density_and_gradient(U)
    np.testing.assert_allclose(log_density, expected, rtol=1e-7)
    np.testing.assert_allclose(density.constrain(U)["mean"], mean)
    assert not gradient[:, 0].any()
    by_scale = (((Y - mean) / sd) ** 2 - 1).sum(axis=1) - sd[:, 0] ** 2 + 1
    np.testing.assert_allclose(gradient[:, 3], by_scale, rtol=1e-7)


def test_the_unsummed_factors_add_up_to_the_density():
    density = PyMCDensity(change_point())
    point, factors, values = density.graphs()
    u = np.array([2, 0.3, -0.4, 0.1])
    found = dict(zip(factors, Steps([point], simplified(factors.values()))(u), strict=True))
    assert {name: x.shape for name, x in found.items()} == {
        "at": (),
        "means": (2,),
        "sd": (),
        "y": (6,),
    }
    assert sum(x.sum() for x in found.values()) == pytest.approx(density.log_density(u[None])[0])
    assert list(values) == ["at", "means", "sd", "mean"]


def test_autoregressions_are_drawn_together_and_follow_their_recursion():
    with pm.Model() as model:
        rho = pt.stack([pm.Normal("c"), pm.Uniform("first", 0, 0.6), -0.3])
        start = pm.Normal.dist([5, -5], 2)
        pm.AR("x", rho, pm.HalfNormal("sd"), constant=True, init_dist=start, shape=(3, 6))
    density = PyMCDensity(model)
    drawn = density.constrain(density.draw_prior(2000, np.random.default_rng(0)))
    assert density.prior.variables[-1].is_vectorised
    x, (c, first, sd) = drawn["x"], (drawn[name][:, None, None] for name in ("c", "first", "sd"))
    later = (x[..., 2:] - c - first * x[..., 1:-1] + 0.3 * x[..., :-2]) / sd
    scores = np.concatenate([(x[..., :2] - [5, -5]) / 2, later], axis=-1).reshape(2000, -1)
    assert stats.kstest(scores.ravel(), stats.norm.cdf).pvalue > 1e-4
    np.testing.assert_allclose(np.cov(scores.T), np.eye(18), atol=5 * np.sqrt(2 / 2000))


@pytest.mark.parametrize(
    ("dist", "by_scipy"),
    [
        (lambda a: pm.Gamma.dist(a, 1.0), stats.gamma),
        (lambda a: pm.StudentT.dist(a, mu=0.0, sigma=1.0), stats.t),
    ],
)
def test_the_series_in_the_gradient_of_a_censored_likelihood(dist, by_scipy):
    upper, u = np.array([0.3, 2.0, 9.0, 25.0]), np.linspace(-1, 2.5, 8)[:, None]
    with pm.Model() as model:
        pm.Censored("y", dist(pm.HalfFlat("a")), None, upper, observed=upper)
    density = PyMCDensity(model)
    above, below = (by_scipy(np.exp(u + h)).logsf(upper).sum(axis=1) for h in (1e-5, -1e-5))
    slopes = density.log_prior_and_likelihood_with_gradients(u)[3][:, 0]
    np.testing.assert_allclose(slopes, (above - below) / 2e-5, rtol=1e-4)
    assert density._with_gradients.program


@pytest.mark.parametrize("matrix", [np.asarray, sparse.csr_matrix])
def test_a_conditional_autoregression_has_terms_and_needs_no_compiler(matrix):
    W = np.eye(4, k=1) + np.eye(4, k=-1)
    with pm.Model() as model:
        pm.CAR("x", np.zeros(4), matrix(W), alpha=0.6, tau=pm.HalfFlat("tau"))
    density, U = PyMCDensity(model), np.random.default_rng(0).normal(size=(3, 5))
    Q, x = np.diag(W.sum(axis=0)) - 0.6 * W, U[:, 1:]
    expected = 3 * U[:, 0] - np.exp(U[:, 0]) * (x @ Q * x).sum(axis=1) / 2
    np.testing.assert_allclose(np.diff(density.log_density_and_gradient(U)[0]), np.diff(expected))
    assert density._with_gradient.program and Terms(density).has_fixed_shapes
