"""Structure from probes of the gradient: what no graph proves, and programs that have no graph."""

import numpy as np
import pymc as pm
import pytensor
import pytest
from scipy import special, stats

import bayestwin as bt
from bayestwin.density.languages import density_of
from bayestwin.density.probing import ProbedStructure
from bayestwin.derivation.deriving import plans_for
from bayestwin.derivation.guard import guarded
from bayestwin.derivation.outer import Outer
from bayestwin.integration.nodes import Weighted

GROUP = np.arange(60) % 20
Y = np.random.default_rng(0).normal(np.random.default_rng(1).normal(size=20)[GROUP], 0.7)
HITS = (Y > 0).astype(int)
CUT = Y[GROUP == 0].mean() + 0.95
NODES, WEIGHTS = special.roots_hermitenorm(120)
SDS, WEIGHTS = np.exp(0.5 * NODES[np.abs(NODES) < 14]), WEIGHTS / WEIGHTS.sum()


def over_sd(log_likelihood):
    """The log evidence and the mean of a LogNormal(0, 0.5) sd."""
    terms = np.log(WEIGHTS[np.abs(NODES) < 14]) + [log_likelihood(sd) for sd in SDS]
    return special.logsumexp(terms), special.softmax(terms) @ SDS


def of_normal_groups(sd):
    covariance = sd**2 * np.equal.outer(GROUP, GROUP) + 0.49 * np.eye(60)
    return stats.multivariate_normal(cov=covariance).logpdf(Y)


def of_logistic_groups(sd):
    p, hits = special.expit(sd * NODES[:, None]), np.bincount(GROUP, HITS)
    return np.log(WEIGHTS @ (p**hits * (1 - p) ** (3 - hits))).sum()


def assert_right(twin, rule, log_likelihood):
    log_evidence, mean = over_sd(log_likelihood)
    assert [step.rule for step in twin.steps] == [rule, "quadrature"]
    assert not twin.result.proved
    assert twin.result.effective_size > 4000
    assert abs(twin.log_evidence - log_evidence) < min(4 * twin.se + 1e-5, 0.005)
    assert twin.posterior["sd"].mean == pytest.approx(mean, abs=0.01 * twin.posterior["sd"].sd)


def test_a_scaled_design_matrix_hides_no_groups():
    with pm.Model() as model:
        Z = pm.LogNormal("sd", 0, 0.5) * np.eye(20)[GROUP]
        pm.Bernoulli("y", logit_p=Z @ pm.Normal("z", shape=20), observed=HITS)
    assert_right(bt.derive(model), "independent", of_logistic_groups)


def test_a_linear_scan_is_a_gaussian_block():
    with pm.Model() as model:
        shocks = pm.LogNormal("sd", 0, 0.5) * pm.Normal("z", shape=20)
        level = pytensor.scan(
            lambda shock, last: 0.5 * last + shock, shocks, np.float64(0), return_updates=False
        )
        pm.Normal("y", level, 0.7, observed=Y[:20])
    A = np.tril(0.5 ** np.subtract.outer(np.arange(20.0), np.arange(20)))
    assert_right(
        bt.derive(model),
        "gaussian",
        lambda sd: stats.multivariate_normal(cov=sd**2 * A @ A.T + 0.49 * np.eye(20)).logpdf(
            Y[:20]
        ),
    )


class Groups(bt.Density):
    """Centred group effects, whose means in the likelihood are clipped at ±`limit`."""

    parameters = (bt.Parameter("log_sd"), bt.Parameter("a", (20,)))
    derived = (bt.Parameter("sd"),)
    keeps_constants = True

    def __init__(self, limit=np.inf, prior_scale=1.0):
        self.limit, self.scale = limit, prior_scale

    def constrain(self, U):
        return super().constrain(U) | {"sd": np.exp(U[:, 0])}

    def log_density(self, U):
        return self.log_density_and_gradient(U)[0]

    def log_density_and_gradient(self, U):
        a, sd = U[:, 1:], self.scale * np.exp(U[:, :1])
        residuals = (Y - a.clip(-self.limit, self.limit)[:, GROUP]) / 0.7
        log_p = stats.norm(0, 0.5).logpdf(U[:, 0]) - 40 * np.log(2 * np.pi) - 60 * np.log(0.7)
        log_p -= (residuals**2).sum(axis=1) / 2 + ((a / sd) ** 2 / 2 + np.log(sd)).sum(axis=1)
        of_a = residuals @ np.eye(20)[GROUP] / 0.7 * (abs(a) < self.limit) - a / sd**2
        of_sd = ((a / sd) ** 2 - 1).sum(axis=1) - 4 * U[:, 0]
        return np.fmax(log_p, -np.inf), np.c_[of_sd, of_a]


def test_any_density_with_a_gradient_has_its_block_found():
    assert_right(bt.derive(Groups()), "gaussian", of_normal_groups)


def test_a_mean_that_is_clipped_far_from_the_mode_is_right_or_declined():
    """Beyond the clip the likelihood is flat and small, but the prior there is vast."""
    x = np.linspace(-3.5, 3.5, 1401)
    table = np.exp(stats.norm(x[:, None], 0.7).logpdf(Y) @ np.eye(20)[GROUP])

    def log_likelihood(sd):
        prior = stats.norm(0, 1e5 * sd)
        inside = np.trapezoid(prior.pdf(x)[:, None] * table, x, axis=0)
        return np.log(inside + prior.sf(3.5) * (table[0] + table[-1])).sum()

    try:
        twin = bt.derive(Groups(limit=3.5, prior_scale=1e5))
    except bt.NotDerivable as reason:
        assert any(cause in str(reason) for cause in ("heavy tail", "modes", "settle"))
    else:
        assert abs(twin.log_evidence - over_sd(log_likelihood)[0]) < 4 * twin.se


def test_a_numpyro_program():
    numpyro, dist = pytest.importorskip("numpyro"), pytest.importorskip("numpyro.distributions")

    def model(hits):
        sd = numpyro.sample("sd", dist.LogNormal(0, 0.5))
        z = numpyro.sample("z", dist.Normal().expand([20]))
        numpyro.sample("y", dist.Bernoulli(logits=sd * z[GROUP]), obs=hits)

    assert_right(bt.derive(model, data={"hits": HITS}), "independent", of_logistic_groups)


class Branching(Groups):
    """Beyond a value of the first effect, the program takes a branch that adds to the density."""

    def __init__(self, added):
        super().__init__()
        self.added = added

    def log_density_and_gradient(self, U):
        log_p, gradient = super().log_density_and_gradient(U)
        return log_p + np.where(U[:, 1] > 0.8, self.added, 0), gradient


@pytest.mark.parametrize("added", [1.0, -np.inf], ids=["a branch", "a reject"])
def test_a_jump_that_no_gradient_shows_is_right_or_declined(added):
    def log_likelihood(sd):
        precision = 1 / sd**2 + 3 / 0.49
        beyond = stats.norm(Y[GROUP == 0].sum() / 0.49 / precision, precision**-0.5).sf(0.8)
        return of_normal_groups(sd) + np.log1p(beyond * np.expm1(added))

    log_evidence = over_sd(log_likelihood)[0]
    assert abs(log_evidence - over_sd(of_normal_groups)[0]) > 0.005
    try:
        twin = bt.derive(Branching(added))
    except bt.NotDerivable as reason:
        assert any(cause in str(reason) for cause in ("differs from", "not at scattered points"))
    else:
        assert abs(twin.log_evidence - log_evidence) < 4 * twin.se


def test_poisson_groups_have_steep_walls():
    counts = np.random.default_rng(2).poisson(3 * np.exp(Y))

    def log_likelihood(sd):
        x = np.linspace(-7, 7, 701)
        rates = 3 * np.exp((sd * x[:, None]).clip(-50, 50))
        table = stats.poisson(rates).logpmf(counts) @ np.eye(20)[GROUP]
        return special.logsumexp(table + stats.norm.logpdf(x)[:, None], 0, x[1] - x[0]).sum()

    with pm.Model() as model:
        Z = pm.LogNormal("sd", 0, 0.5) * np.eye(20)[GROUP]
        pm.Poisson("y", 3 * pm.math.exp(Z @ pm.Normal("z", shape=20)), observed=counts)
    assert_right(bt.derive(model), "independent", log_likelihood)


class Rippled(Groups):
    """A ripple that the gradient lacks, whose sd is `height`/√2."""

    def __init__(self, height):
        super().__init__()
        self.height = height

    def log_density_and_gradient(self, U):
        log_p, gradient = super().log_density_and_gradient(U)
        return log_p + self.height * np.sin(20 * U[:, 1]), gradient


@np.errstate(all="ignore")
def test_the_guard_limits_the_spread_of_weights_that_are_each_small():
    def guard(height):
        plans, rng = plans_for(Rippled(height)), np.random.default_rng(0)
        plan = next(each for each in plans if getattr(each, "name", "") == "independent")
        return guarded(plan, Weighted.equal(plan.filled(rng.normal(0, 0.2, (256, 1)))), 0.002, rng)

    assert 0.001 < guard(0.004).probability < 0.004
    with pytest.raises(bt.NotDerivable, match=r"differs from the model's own by [12]\.\d%"):
        guard(0.02)


def test_ties_that_vanish_at_the_initial_point_are_found():
    """At a length scale of 1, the kernel between distant points underflows."""
    x = 4.0 * np.arange(12)
    with pm.Model() as model:
        length = pm.math.exp(pm.Normal("log_length", 3, 0.2, initval=0))
        kernel = pm.math.exp(-((x[:, None] - x) ** 2) / (2 * length**2))
        pm.Normal("y", kernel @ pm.Normal("w", shape=12), observed=np.sin(x / 20))
    structure = ProbedStructure(density_of(model))
    assert not structure.are_apart(np.array([1]), np.array([12]))


@np.errstate(all="ignore")
def test_profiles_from_slopes_do_not_rise_past_a_steep_wall():
    """At a huge sd a group of hits alone is a half-normal, and the grid is only rough there."""
    with pm.Model() as model:
        Z = pm.LogNormal("sd", 0, 0.5) * np.eye(20)[GROUP]
        pm.Bernoulli("y", logit_p=Z @ pm.Normal("z", shape=20), observed=HITS)
    plan, log_sds = plans_for(density_of(model))[0], np.arange(9.0)
    plan.start_near(plan.filled(np.zeros((1, 1)))[0])
    # No likelihood of yes-or-no answers is above 1.
    assert (plan.log_density(log_sds[:, None]) < stats.norm(0, 0.5).logpdf(log_sds)).all()


def test_a_large_dense_block_is_declined_before_its_pattern_is_made():
    class Dense(bt.Density):
        parameters = (bt.Parameter("x", (30_000,)),)

        def log_density(self, U):
            return self.log_density_and_gradient(U)[0]

        def log_density_and_gradient(self, U):
            length = np.linalg.norm(U, axis=1, keepdims=True)
            return -(length[:, 0] ** 4) / 4, -U * length**2

    with pytest.raises(bt.NotDerivable, match="30,000 dimensions are left"):
        bt.derive(Dense())


class WithQuantities(Groups):
    derived = (*Groups.derived, bt.Parameter("seldom"))
    work = 1e5

    def constrain(self, U):
        return super().constrain(U) | {"seldom": np.where(U[:, 1] > CUT, 100, U[:, 0])}


def test_a_function_of_the_hyperparameters_alone_gets_a_fine_table():
    """It is no worse than that of 4,096 independent draws, by Kolmogorov's bound at 95%."""
    twin = bt.derive(WithQuantities(), precision=0.01)
    x, error = np.linspace(-1, 0.5, 16), twin.cdf_error_of("sd")
    assert error < 1.36 / 4096**0.5
    found = twin.marginals["sd"].cdf(np.exp(x))
    assert found == pytest.approx(twin.marginals["log_sd"].cdf(x), abs=error)


def test_a_quantity_that_a_group_effect_seldom_moves_keeps_that_chance():
    twin = bt.derive(WithQuantities())
    weights = np.log(WEIGHTS[np.abs(NODES) < 14]) + [of_normal_groups(sd) for sd in SDS]
    precision = 3 / 0.49 + SDS**-2
    beyond = stats.norm(Y[GROUP == 0].sum() / 0.49 / precision, precision**-0.5).sf(CUT)
    expected = special.softmax(weights) @ beyond
    assert 0.001 < expected < 0.01
    assert 1 - twin.marginals["seldom"].cdf(50) == pytest.approx(expected, rel=0.2)


class TwoSigns(bt.Density):
    """Each of eight means is seen through its square or its exponential, at a declared high cost.

    Like a Stan program, it has no prior to draw from.
    """

    parameters = (bt.Parameter("x", (8,)),)
    keeps_constants = True
    work = 1e5

    def log_density(self, U):
        return self.log_density_and_gradient(U)[0]

    def log_density_and_gradient(self, U):
        signal = np.c_[U[:, :1] ** 2, np.exp(U[:, 1:])]
        slopes = np.c_[2 * U[:, :1], signal[:, 1:]]
        log_p = stats.norm.logpdf(U, 0.5, 2) + stats.norm.logpdf(9, signal, 0.2)
        return np.fmax(log_p.sum(axis=1), -np.inf), (0.5 - U) / 4 + (9 - signal) / 0.04 * slopes


def test_climbs_with_a_head_start_find_a_second_mode(monkeypatch):
    ascents, ascended = [], Outer._ascended
    monkeypatch.setattr(Outer, "_ascended", lambda *given: ascents.append(1) or ascended(*given))
    x = np.linspace(-4, 4, 8001)
    first, other = (
        stats.norm.pdf(x, 0.5, 2) * stats.norm.pdf(9, signal, 0.2) for signal in (x**2, np.exp(x))
    )
    twin = bt.derive(TwoSigns())
    assert ascents
    expected = np.log(np.trapezoid(first, x)) + 7 * np.log(np.trapezoid(other, x))
    assert twin.log_evidence == pytest.approx(expected, abs=4 * twin.se)
    share = first[x < 0].sum() / first.sum()
    assert twin.marginals["x[0]"].cdf(0) == pytest.approx(share, abs=0.02)
