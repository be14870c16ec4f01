"""Latent fields and many coefficients, against filters on a grid and products of one dimension."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import sparse, special, stats

import bayestwin as bt
from bayestwin.density.languages import density_of
from bayestwin.derivation import derive, planner, preparing, rules
from bayestwin.derivation.annealing import Schedule, Target
from bayestwin.derivation.deriving import plans_for
from bayestwin.derivation.marginals import _is_worth
from bayestwin.derivation.rules.latent import Latent
from bayestwin.derivation.weighing import UnderLayout
from bayestwin.integration.marginals import of_values
from bayestwin.integration.nodes import Weighted
from bayestwin.sparse.hessian import Hessian

STEPS, GRID = 30, np.linspace(-6, 6, 241)
LEVEL = np.random.default_rng(0).normal(0, 0.3, STEPS).cumsum()
NOISE = np.random.default_rng(1).normal(size=STEPS)
COUNTS = np.random.default_rng(2).poisson(np.exp(1 + LEVEL)) * (np.arange(STEPS) % 7 > 0)
GRADES, LIMITED = np.digitize(LEVEL + NOISE, [-1, 0.5]), np.minimum(LEVEL + NOISE, 0.3)
CUTS = np.array([-np.inf, -1, 0.5, np.inf])
# Each likelihood in PyMC, and in SciPy as a function of the levels (level, 1).
LIKELIHOODS = {
    "zero-inflated": (
        lambda h: pm.ZeroInflatedPoisson("y", 0.85, pt.exp(1 + h), observed=COUNTS),
        lambda h: 0.15 * (COUNTS == 0) + 0.85 * stats.poisson(np.exp(1 + h)).pmf(COUNTS),
    ),
    "ordinal": (
        lambda h: pm.OrderedLogistic("y", h, CUTS[1:3], observed=GRADES, compute_p=False),
        lambda h: special.expit(CUTS[GRADES + 1] - h) - special.expit(CUTS[GRADES] - h),
    ),
    "student-t": (
        lambda h: pm.StudentT("y", nu=5, mu=h, observed=LEVEL + NOISE),
        lambda h: stats.t(5, h).pdf(LEVEL + NOISE),
    ),
    "censored": (
        lambda h: pm.Censored("y", pm.Normal.dist(h), None, 0.3, observed=LIMITED),
        lambda h: np.where(LIMITED < 0.3, stats.norm(h).pdf(LIMITED), stats.norm(h).sf(0.3)),
    ),
}


def walk(likelihood, is_centred=True):
    with pm.Model() as model:
        sd = pm.LogNormal("sd", np.log(0.3), 0.3)
        if is_centred:
            h = pm.GaussianRandomWalk("h", sigma=sd, init_dist=pm.Normal.dist(0, sd), shape=STEPS)
        else:
            h = pm.Deterministic("h", sd * pm.Normal("z", shape=STEPS).cumsum())
        likelihood(h)
    return model


def filtered(likelihood):
    """The log evidence, and the mean and sd of the last level and of the steps' sd."""
    z, weights = special.roots_hermitenorm(15)
    sds, table, step = 0.3 * np.exp(0.3 * z), likelihood(GRID[:, None]), GRID[1] - GRID[0]
    last = []
    for sd in sds:
        mass, moves = 1.0 * (abs(GRID) < step / 2), stats.norm(GRID[:, None], sd).pdf(GRID) * step
        for t in range(STEPS):
            mass = (mass @ moves) * table[:, t]
        last.append(mass)
    joint = np.array(last) * weights[:, None] / weights.sum()

    def moments(x, p):
        return (mean := p @ x), np.sqrt(p @ (x - mean) ** 2)

    total = joint.sum()
    return np.log(total), {
        f"h[{STEPS - 1}]": moments(GRID, joint.sum(axis=0) / total),
        "sd": moments(sds, joint.sum(axis=1) / total),
    }


def assert_right(twin, log_evidence, moments):
    assert abs(twin.log_evidence - log_evidence) < 4 * twin.se < 0.08
    for name, (mean, sd) in moments.items():
        found = twin.posterior[name]
        assert (found.mean, found.sd) == pytest.approx((mean, sd), abs=0.06 * sd)


@pytest.mark.parametrize("name", LIKELIHOODS)
def test_a_random_walk_under_each_likelihood(name, monkeypatch):
    # A walk this short could as well go under a map.
    monkeypatch.setattr(planner, "MOST_MAPPED", 0)
    in_pymc, in_scipy = LIKELIHOODS[name]
    twin = bt.derive(walk(in_pymc, is_centred=name != "ordinal"), var_names=["sd", "h"])
    assert [step.rule for step in twin.steps] == ["latent", "importance"]
    assert not twin.result.proved
    assert twin.result.effective_size > 5000
    assert_right(twin, *filtered(in_scipy))


def test_on_a_gaussian_model_the_weights_are_constant_and_the_value_is_the_proved_one(monkeypatch):
    model = walk(lambda h: pm.Normal("y", h, observed=LEVEL + NOISE))
    proved = derive(density_of(model))
    monkeypatch.setattr(rules.RULES[0], "matches", classmethod(lambda cls, base: iter(())))
    monkeypatch.setattr(planner, "MOST_MAPPED", 0)
    forced = derive(density_of(model))
    assert [proved.steps[0].rule, forced.steps[0].rule] == ["gaussian", "latent"]
    assert abs(forced.log_evidence - proved.log_evidence) < 4 * np.hypot(forced.se, proved.se)
    latent = Latent(forced.solution.remainder, ["h"])
    point, rng = latent.filled(np.array([[-1.0]])), np.random.default_rng(0)
    x, log_ratios = (conditional := latent.given(point)).probes(rng.normal(size=(1, 50, STEPS)))
    log_weights = latent.base.log_density(latent.completed(point, x)) - log_ratios[0]
    exact = proved.solution.remainder.log_density(np.array([[-1.0]]))
    np.testing.assert_allclose(log_weights + conditional.log_volume, exact[0], atol=1e-5)


SIZE = 16
TURN = stats.ortho_group(SIZE, seed=0).rvs()
HITS = np.arange(SIZE) % 5


@pytest.fixture(scope="module")
def turned():
    """A logistic regression whose design is orthogonal, so its posterior is a turned product."""
    with pm.Model() as model:
        pm.Binomial("y", 4, logit_p=TURN @ pm.Normal("b", 0, 2, shape=SIZE), observed=HITS)
    x = np.linspace(-12, 12, 4001)
    joint = stats.norm(0, 2).pdf(x) * stats.binom(4, special.expit(x)).pmf(HITS[:, None])
    return model, bt.derive(model), x, joint * (x[1] - x[0])


def test_many_coefficients(turned):
    _, twin, x, joint = turned
    p = joint / joint.sum(axis=1, keepdims=True)
    means, sds = p @ x @ TURN, np.sqrt((p @ x**2 - (p @ x) ** 2) @ TURN**2)
    assert [step.rule for step in twin.steps] == ["importance"]
    moments = {f"b[{at}]": (means[at], sds[at]) for at in range(SIZE)}
    assert_right(twin, np.log(joint.sum(axis=1)).sum(), moments)
    assert "weighted" in twin.description
    # Its own draws, turned back, have each factor's distribution.
    back = twin.sample(500, seed=0).posterior["b"].values.reshape(-1, SIZE) @ TURN.T
    uniforms = [np.interp(back[:, at], x, p[at].cumsum()) for at in range(SIZE)]
    assert stats.kstest(np.ravel(uniforms), "uniform").pvalue > 1e-4


@pytest.mark.parametrize("fault", ["none", "shifted", "shuffled"])
def test_a_weighted_twin_judges_draws(turned, fault):
    model, twin, x, joint = turned
    rng = np.random.default_rng(0)
    cdfs = joint.cumsum(axis=1) / joint.sum(axis=1, keepdims=True)
    b = np.stack([np.interp(rng.random((4, 1000)), cdf, x) for cdf in cdfs], axis=-1) @ TURN
    b[..., 3] += 0.5 * b[..., 3].std() * (fault == "shifted")
    b = rng.permuted(b, axis=1) if fault == "shuffled" else b
    (case,) = bt.validate(model, twin, draws={"b": b}, progress=False).cases
    assert case.verdict == ("pass" if fault == "none" else "fail")
    assert fault != "shifted" or "b[3]" in case.checks[-1].message


@pytest.mark.parametrize("schedule", [Schedule(), Schedule(1, 9), Schedule(2, 14)])
def test_annealing_keeps_the_mean_of_the_weights(schedule):
    """Each of the factors exp(kx − eˣ) has the integral Γ(k)."""
    k, size, rng = 6.0, 40, np.random.default_rng(0)

    def slopes(x):
        return (k * x - np.exp(x)).sum(axis=1), k - np.exp(x)

    def push(z):
        return np.log(k) + z / k**0.5, -size * np.log(k) / 2, lambda g: g / k**0.5

    target = Target(lambda x: slopes(x)[0], lambda x: slopes(x)[1], push)
    log_weights = target.draws(rng.normal(size=(20_000, size)), schedule, rng)[1]
    weights = np.exp(log_weights - size * special.gammaln(k))
    assert abs(weights.mean() - 1) < 4 * stats.sem(weights)
    assert (np.median(abs(np.log(weights))) < 0.3) == bool(schedule.turns)


def test_a_crossed_hessian_takes_few_colours():
    rng = np.random.default_rng(0)
    design = np.c_[np.eye(30).repeat(4, axis=0), np.tile(np.eye(4), (30, 1)), np.ones(120)]
    Q = design.T * rng.random(120) @ design + np.eye(35)
    hessian = Hessian(sparse.csr_array(design != 0), np.repeat([0, 1, 2], [30, 4, 1]))
    x = rng.normal(size=(1, 35))
    entries = hessian.entries(lambda moved: -moved @ Q, x, -x @ Q, np.ones((1, 35)))
    rows, columns = Q.nonzero()
    assert hessian.colours == 6
    np.testing.assert_allclose(entries[hessian.ordering.slots(rows, columns), 0], Q[rows, columns])


def test_a_field_whose_elements_have_two_modes_is_declined():
    with pm.Model() as model:
        h = pm.GaussianRandomWalk("h", sigma=2.0, init_dist=pm.Normal.dist(0.5, 2), shape=STEPS)
        pm.Normal("y", h**2, 0.3, observed=np.full(STEPS, 2.0))
    with pytest.raises(bt.NotDerivable, match="several modes"):
        bt.derive(model)


def test_a_factor_that_can_flip_its_sign_has_both_modes():
    rng = np.random.default_rng(0)
    y = np.outer(rng.normal(size=30), [1.5, 1.0]) + rng.normal(0, 0.5, (30, 2))
    with pm.Model() as model:
        loading = pm.Normal("loading", shape=2)
        pm.Normal("y", pm.Normal("f", shape=(30, 1)) * loading, 0.5, observed=y)
    a, step = np.linspace(-4, 4, 401, retstep=True)
    L = np.stack(np.meshgrid(a, a), axis=-1).reshape(-1, 2)
    total = 0.25 + (L**2).sum(axis=1)
    squares = ((y**2).sum() - ((L @ y.T) ** 2).sum(axis=1) / total) / 0.25
    log_p = -squares / 2 - 15 * np.log(4 * np.pi**2 * 0.25 * total) + stats.norm.logpdf(L).sum(1)
    twin = bt.derive(model, var_names="loading")
    assert abs(twin.log_evidence - special.logsumexp(log_p, b=step**2)) < 4 * twin.se
    assert twin.marginals["loading[0]"].cdf(0) == pytest.approx(0.5, abs=0.01)


def test_a_far_plateau_that_no_draw_reaches_is_declined():
    with pm.Model() as model:
        b = pm.Normal("b", 0, 1e5, shape=SIZE)
        pm.Normal("y", pt.clip(b, -4.5, 4.5) + 0.1 * pt.tanh(b).mean(), observed=np.zeros(SIZE))
    with pytest.raises(bt.NotDerivable, match=r"heavy tail or a far mode|several modes"):
        bt.derive(model)


def test_a_neck_that_the_pilot_misses_is_covered_by_a_refit(monkeypatch):
    monkeypatch.setattr(planner, "RULES", ())
    y = np.random.default_rng(0).normal(0, 1.25, 16)
    with pm.Model() as model:
        effects = pm.HalfNormal("sd") * pm.Normal("z", shape=len(y))
        pm.Normal("y", effects, observed=y)
    sds = stats.halfnorm.ppf((np.arange(4000) + 0.5) / 4000)
    terms = stats.norm(0, np.hypot(sds, 1)[:, None]).logpdf(y).sum(axis=1)
    twin = bt.derive(model, var_names="sd")
    assert [step.rule for step in twin.steps] == ["importance"]
    assert abs(twin.log_evidence - special.logsumexp(terms, b=1 / 4000)) < 4 * twin.se
    in_neck = special.softmax(terms)[sds < 0.1].sum()
    error = np.sqrt(in_neck / twin.effective_size)
    assert twin.marginals["sd"].cdf(0.1) == pytest.approx(in_neck, abs=4 * error)


def cauchy_outliers():
    y = np.where(np.arange(STEPS) % 10 == 5, 4.0, LEVEL + 0.3 * NOISE)
    model = walk(lambda h: pm.Cauchy("y", h, 0.3, observed=y))
    return model, filtered(lambda h: stats.cauchy(h, 0.3).pdf(y))[0]


def horseshoe():
    y, levels = np.r_[NOISE[:12], 4.0, -5.0], (np.arange(600) + 0.5) / 600
    with pm.Model() as model:
        scales = pm.LogNormal("tau", -1, 0.5) * pm.HalfCauchy("lam", 1, shape=len(y))
        pm.Normal("y", scales * pm.Normal("z", shape=len(y)), observed=y)
    scales = np.outer(
        stats.lognorm(0.5, scale=np.exp(-1)).ppf(levels), stats.halfcauchy.ppf(levels)
    )
    each = stats.norm(0, np.hypot(scales, 1)[..., None]).pdf(y).mean(axis=1)
    return model, np.log(each.prod(axis=1).mean())


def separated_groups():
    hits, levels = 6 * (np.arange(20) % 2), (np.arange(2000) + 0.5) / 2000
    with pm.Model() as model:
        effects = pm.HalfNormal("sd", 5) * pm.Normal("z", shape=len(hits))
        pm.Binomial("y", 6, logit_p=effects, observed=hits)
    p = special.expit(np.outer(stats.halfnorm(0, 5).ppf(levels), special.ndtri(levels)))
    return model, np.log(((p**6).mean(axis=1) ** len(hits)).mean())


@pytest.mark.parametrize("decoy", [cauchy_outliers, horseshoe, separated_groups])
def test_a_decoy_that_is_far_from_gaussian_is_right_or_declined(decoy, monkeypatch):
    monkeypatch.setattr(planner, "RULES", [Latent])
    model, log_evidence = decoy()
    try:
        found = derive(density_of(model))
    except bt.NotDerivable as reason:
        assert any(cause in str(reason) for cause in ("heavy tail", "modes", "far from Gaussian"))
    else:
        assert abs(found.log_evidence - log_evidence) < 4 * found.se


def test_a_layout_that_misses_a_tail_is_fitted_again_to_the_draws(monkeypatch):
    def too_narrow(outer, density, rng):
        outer.layout = outer.layout.widened(0.15)

    monkeypatch.setattr(preparing, "_ENOUGH_EFFICIENCY", 2)
    monkeypatch.setattr(preparing.Outer, "fit", too_narrow)
    monkeypatch.setattr(planner, "MOST_MAPPED", 0)
    in_pymc, in_scipy = LIKELIHOODS["zero-inflated"]
    twin = bt.derive(walk(in_pymc))
    assert_right(twin, *filtered(in_scipy))
    assert twin.effective_size > twin.steps[-1].points / 5


@np.errstate(all="ignore")
def test_draws_that_round_to_the_mode_get_no_weight():
    """At an sd of 1e-40 all levels are one number, and the density there is 15 nats too high."""
    with pm.Model() as model:
        start = pm.Normal.dist(1, 1)
        h = pm.GaussianRandomWalk("h", sigma=pm.HalfNormal("sd"), init_dist=start, shape=STEPS)
        pm.Poisson("y", pt.exp(h), observed=COUNTS)
    latent = next(plan for plan in plans_for(density_of(model)) if isinstance(plan, Latent))
    latent.start_near(latent.filled(np.array([[-1.0]]))[0])
    points, rng = latent.filled(np.array([[-1.0], [-92.0]])), np.random.default_rng(0)
    usual, deep = latent.weighted_draws(points, 20, rng)[1]
    assert np.isfinite(usual).all()
    assert np.isnan(deep).all()


@pytest.mark.parametrize(("every", "is_declined"), [(1000, False), (50, True)])
def test_a_twin_is_declined_if_rounding_hides_many_weights(monkeypatch, every, is_declined):
    replicate = UnderLayout.replicate

    def with_losses(source, count, rng):
        x, log_weights = replicate(source, count, rng)
        return x, np.where(rng.random(len(x)) < 1 / every, np.nan, log_weights)

    monkeypatch.setattr(UnderLayout, "replicate", with_losses)
    monkeypatch.setattr(planner, "MOST_MAPPED", 0)
    in_pymc, in_scipy = LIKELIHOODS["zero-inflated"]
    if is_declined:
        with pytest.raises(bt.NotDerivable, match="rounding hides the density at 2"):
            bt.derive(walk(in_pymc))
    else:
        assert_right(bt.derive(walk(in_pymc)), *filtered(in_scipy))


@pytest.mark.parametrize(("draws", "is_worth"), [(2000, False), (40_000, True)])
def test_a_table_of_fewer_draws_does_not_pass_for_the_twins_effective_size(draws, is_worth):
    x = np.random.default_rng(0).normal(size=draws)
    points = Weighted(x[:, None], np.full(draws, 1 / draws), np.arange(draws) % 32)
    assert _is_worth({"x": [of_values(x, points)]}, 10_000) == is_worth
