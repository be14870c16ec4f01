"""Our density is the model's: graphs that it once misread, and faults planted in the evaluator."""

from itertools import product

import numpy as np
import pymc as pm
import pymc.dims as pmd
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor import scalar
from scipy import integrate, special, stats

import bayestwin as bt
from bayestwin.density.pymc.adapter import PyMCDensity
from bayestwin.density.pymc.graph import array_forms, batching, canonical
from bayestwin.density.pymc.graph.steps import Steps, simplified
from bayestwin.density.pymc.inspection import PyMCInspection
from bayestwin.density.pymc.proof import terms
from bayestwin.density.pymc.proof.terms import Terms

T = np.arange(9)
Y = np.array([0.2, -0.3, 0.1, 2.2, 1.7, 2.1, -1.8, -2.4, -1.9])


@pytest.fixture(autouse=True)
def nothing_compiled(monkeypatch):
    monkeypatch.setattr(batching, "_compiled", lambda u, outputs: Steps([u], simplified(outputs)))


def evidence_of_levels(level):
    """Of Y, where each level has a mean from N(0, 2²) and the noise has an sd of 0.5."""
    return stats.multivariate_normal(cov=4 * (level[:, None] == level) + np.eye(9) / 4).logpdf(Y)


def assert_derived(model, exact):
    twin = bt.derive(model)
    assert twin.log_evidence == pytest.approx(exact, abs=4 * twin.se + 1e-6)
    assert twin.se < 2e-3


def regimes(count):
    with pm.Model() as model:
        first, second = pm.DiscreteUniform("first", 1, 4), pm.DiscreteUniform("second", 5, 8)
        level = count(first <= T, second <= T)
        pm.Normal("y", pm.Normal("mean", 0, 2, shape=3)[level], 0.5, observed=Y)
    return model


@pytest.mark.compatibility
def test_booleans_that_are_added_to_a_number_are_counted():
    pairs = product(range(1, 5), range(5, 9))
    each = [evidence_of_levels(1 * (a <= T) + (b <= T)) for a, b in pairs]
    assert_derived(regimes(lambda a, b: sum([a, b])), special.logsumexp(each) - np.log(16))


def test_prior_draws_and_pointwise_likelihoods_count_booleans_too():
    model = regimes(lambda a, b: sum([a, b]))
    with model:
        pm.Normal("later", sum([model["first"] < 9, model["second"] < 9]), 1e-6)
    density = PyMCDensity(model)
    drawn = density.constrain(density.draw_prior(3, np.random.default_rng(0)))
    np.testing.assert_allclose(drawn["later"], 2, atol=1e-4)
    assert density.initial_point()[-1] == 2
    last = PyMCInspection(density).log_likelihood(drawn, 3)["y"][:, -1]
    np.testing.assert_allclose(last, stats.norm.logpdf(Y[-1], drawn["mean"][:, 2], 0.5))


def test_a_bare_sum_of_booleans_is_refused_only_where_the_backends_disagree():
    with pytest.raises(bt.InputError, match="adds booleans that are true together"):
        bt.derive(regimes(lambda a, b: (a + b).astype("int64")))
    u = np.array([[2, 6, 0.1, 1.5, -1.0]])
    for summed, either in [
        (lambda a, b: (~a + b).astype("int64"), lambda a, b: (~a | b).astype("int64")),
        (lambda a, b: pt.switch(a + b, 1, 0), lambda a, b: pt.switch(a | b, 1, 0)),
    ]:
        found, expected = (PyMCDensity(regimes(each)).log_density(u) for each in (summed, either))
        assert found == pytest.approx(expected)


def test_an_invalid_component_leaves_the_others_of_its_mixture():
    y, p = np.array([2.9, -2.5]), np.array([0.1, 0.9])
    with pm.Model() as model:
        sd = 1.5 * pm.Categorical("k", p, shape=2)
        for i in range(2):
            parts = [pm.Laplace.dist(0, 2), pm.Normal.dist(0, sd[i])]
            pm.Mixture(f"y{i}", [0.4, 0.6], parts, observed=y[i])
    each = 0.4 * stats.laplace.pdf(y, 0, 2) + p[1] * 0.6 * stats.norm.pdf(y, 0, 1.5)
    assert_derived(model, np.log(each).sum())


def test_a_check_that_cannot_fail_leaves_the_groups_of_a_mixture_independent():
    counts = np.array([0, 3, 0, 1, 6, 0, 2, 0, 0, 4, 1, 0, 5, 2])
    with pm.Model() as model:
        pm.ZeroInflatedPoisson("y", 0.7, pt.exp(pm.Normal("u", shape=14)), observed=counts)

    def joint(u):
        return stats.norm.pdf(u) * (
            0.3 * (counts == 0) + 0.7 * stats.poisson.pmf(counts, np.exp(u))
        )

    assert_derived(model, np.log(integrate.quad_vec(joint, -9, 9)[0]).sum())


@pytest.mark.parametrize("check_bounds", [True, False])
def test_check_bounds_decides_whether_invalid_parameters_count(check_bounds):
    with pm.Model(check_bounds=check_bounds) as model:
        pm.Bernoulli("y", 0.6 * pm.DiscreteUniform("k", 1, 2), observed=1)
    assert_derived(model, np.log(0.3 if check_bounds else 0.9))


def by_masks(change, before, after):
    for name, mask, mean in (("a", change > T, before), ("b", change <= T, after)):
        pm.Potential(name, pm.logp(pm.Normal.dist(mean, 0.5), pt.constant(Y)[mask]).sum())


def by_ifelse(change, before, after):
    mean = pt.stack([pytensor.ifelse(change > t, before, after) for t in T])
    pm.Normal("y", mean, 0.5, observed=Y)


def by_ifelse_of_two_shapes(change, before, after):
    ones = pytensor.ifelse(change > 3, *(pt.ones(n + 0 * change) for n in (2, 3)))
    pm.Normal("y", pt.switch(change > T, before, after) * ones.mean(), 0.5, observed=Y)


@pytest.mark.compatibility
@pytest.mark.parametrize("likelihood", [by_masks, by_ifelse, by_ifelse_of_two_shapes])
def test_shapes_and_branches_may_follow_a_parameter(likelihood):
    with pm.Model() as model:
        likelihood(pm.DiscreteUniform("change", 2, 4), pm.Normal("m", 0, 2), pm.Normal("n", 0, 2))
    each = [evidence_of_levels(change > T) for change in (2, 3, 4)]
    assert_derived(model, special.logsumexp(each) - np.log(3))


def test_a_mask_may_follow_a_continuous_parameter():
    with pm.Model() as model:
        by_masks(pm.Normal("change", 4, 3), pm.Normal("m"), 1.0)
    density, U = PyMCDensity(model), np.random.default_rng(0).normal([4, 0], [4, 1], (40, 2))
    is_before = U[:, :1] > T
    log_density, gradient = density.log_density_and_gradient(U)
    likelihood = stats.norm.logpdf(Y, np.where(is_before, U[:, 1:], 1), 0.5).sum(axis=1)
    np.testing.assert_allclose(
        log_density, stats.norm.logpdf(U, [4, 0], [3, 1]).sum(1) + likelihood
    )
    np.testing.assert_allclose(gradient[:, 1], 4 * (is_before * (Y - U[:, 1:])).sum(1) - U[:, 1])
    assert density.draw_prior(3, np.random.default_rng(0)).shape == (3, 2)


def with_named_dims(order):
    table = pmd.as_xtensor(Y[:6].reshape(2, 3), dims=("site", "visit")).transpose(*order)
    with pm.Model(coords={"site": ["a", "b"], "visit": range(3)}) as model:
        effect = pmd.Normal("effect", 0, 2, dims="site")
        pmd.Deterministic("residual", table - effect, dims=("visit", "site"))
        pmd.Normal("y", effect, 0.5, observed=table, dims=("site", "visit"))
    return model


@pytest.mark.compatibility
@pytest.mark.parametrize("order", [("site", "visit"), ("visit", "site")])
def test_named_dimensions_may_come_in_any_order(order):
    model, site = with_named_dims(order), np.repeat([0, 1], 3)
    cov = 4 * (site[:, None] == site) + np.eye(6) / 4
    twin, density = bt.derive(model), PyMCDensity(model)
    assert twin.log_evidence == pytest.approx(stats.multivariate_normal(cov=cov).logpdf(Y[:6]))
    posterior_mean = 4 * Y[3:6].sum() / 12.25
    assert twin.posterior["residual[0,b]"].mean == pytest.approx(Y[3] - posterior_mean, abs=1e-3)
    gradient = density.log_density_and_gradient(np.zeros((1, 2)))[1]
    np.testing.assert_allclose(gradient[0], 4 * Y[:6].reshape(2, 3).sum(axis=1), atol=1e-12)
    np.testing.assert_array_equal(density.observed()["y"], Y[:6].reshape(2, 3))
    assert density.simulate(0)[1]["y"].shape == (2, 3)


def softly_positive():
    with pm.Model() as model:
        mean = pm.Deterministic("mean", pt.softplus(pm.Normal("x")))
        pm.Normal("y", mean, observed=1.0)
    return model


@pytest.mark.parametrize(
    ("operation", "fault"),
    [
        (scalar.Softplus, lambda x: np.logaddexp(0, x) + 1e-4),
        (scalar.Softplus, lambda x: np.where(abs(x) < 3, np.logaddexp(0, x), np.maximum(x, 0))),
        (scalar.Sigmoid, lambda x: special.expit(1.001 * x)),
    ],
    ids=["everywhere", "in the tails", "in the gradient"],
)
def test_a_wrong_form_gives_way_to_pytensor(monkeypatch, operation, fault):
    def uncompiled(point, outputs):
        return pytensor.function([point], outputs, mode="FAST_COMPILE")

    monkeypatch.setattr(batching, "_compiled", uncompiled)
    monkeypatch.setitem(array_forms._OWN_FORMS, operation, fault)
    density, x = PyMCDensity(softly_positive()), np.array([-5.0, 0.5, 4.0])
    log_density, gradient = density.log_density_and_gradient(x[:, None])
    mean = np.logaddexp(0, x)
    np.testing.assert_allclose(log_density, stats.norm.logpdf([x, 1 - mean]).sum(axis=0))
    np.testing.assert_allclose(gradient[:, 0], (1 - mean) * special.expit(x) - x)
    np.testing.assert_allclose(density.constrain(x[:, None])["mean"], mean)
    assert "where PyTensor computes" in density.notes[0]


def test_a_rewrite_that_is_wrong_in_other_discrete_states_is_found(monkeypatch):
    def as_at_the_initial_point(trace):
        found = [node.out for node in trace.nodes if node.op in (pt.le, pt.ge)]
        return {each: trace.values[each] for each in found if each.ndim}

    monkeypatch.setattr(canonical, "decided_comparisons", as_at_the_initial_point)
    model = regimes(lambda a, b: sum([a, b]))
    u = np.array([[1, 8, 0.1, 1.5, -1.0]])
    likelihood = PyMCDensity(model).log_prior_and_likelihood(u)[1]
    assert likelihood == pytest.approx(stats.norm.logpdf(Y, [0.1, *[1.5] * 7, -1], 0.5).sum())
    with pytest.raises(bt.NotDerivable, match="where PyTensor computes"):
        Terms(PyMCDensity(model))


def test_a_fault_that_only_the_bulk_shows_is_found_as_a_search_gets_there(monkeypatch):
    monkeypatch.setitem(array_forms._OWN_FORMS, scalar.Softplus, lambda x: np.logaddexp(0, x) % 50)
    density = PyMCDensity(softly_positive())
    with pytest.raises(bt.InputError, match="our evaluation of the model is not PyTensor's"):
        for _ in range(4):
            density.log_density(np.array([[60.0]]))


def test_terms_that_do_not_add_up_to_the_density_are_declined(monkeypatch):
    monkeypatch.setattr(terms, "_broadcasts_nothing", lambda node: True)
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mean"), pm.HalfNormal("sd"), observed=Y)
    with pytest.raises(bt.NotDerivable, match="the terms that we read are not the model's"):
        bt.derive(model)


def test_digits_that_the_written_graph_loses_are_no_difference():
    with pm.Model() as model:
        logit = pm.Normal("slope") * np.linspace(10, 36, 40)
        pm.Bernoulli("y", logit_p=logit, observed=np.zeros(40))
    density = PyMCDensity(model)
    for slope in np.linspace(0.9, 1.5, 20):
        expected = stats.norm.logpdf(slope) - np.logaddexp(0, slope * np.linspace(10, 36, 40)).sum()
        assert density.log_density(np.array([[slope]])) == pytest.approx(expected, rel=1e-12)
    assert not density.notes
