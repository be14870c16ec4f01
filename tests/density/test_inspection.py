import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

from bayestwin.density.inspection import inspection_of
from bayestwin.density.languages import density_of

pytestmark = pytest.mark.compatibility
GROUP = np.array([0, 0, 1, 1, 2, 2])
Y = np.array([0.3, -0.1, 1.2, 0.8, 2.0, 2.6])


def in_pymc():
    with pm.Model() as model:
        mu, sd = pm.Normal("mu", 1, 5), pm.HalfNormal("sd", 2)
        b = pm.Normal("b", shape=2)
        effect = pm.Deterministic("effect", mu + sd * pm.Normal("z", shape=3))
        pm.Normal("y", effect[GROUP] + b[0] - b[1], 0.5, observed=Y)
    return model


def in_numpyro():
    numpyro = pytest.importorskip("numpyro")
    dist = numpyro.distributions
    mu, sd = numpyro.sample("mu", dist.Normal(1, 5)), numpyro.sample("sd", dist.HalfNormal(2))
    b = numpyro.sample("b", dist.Normal().expand([2]))
    z = numpyro.sample("z", dist.Normal().expand([3]))
    effect = numpyro.deterministic("effect", mu + sd * z)
    numpyro.sample("y", dist.Normal(effect[GROUP] + b[0] - b[1], 0.5), obs=Y)


@pytest.fixture(scope="module", params=[in_pymc, in_numpyro])
def inspection(request):
    if request.param is in_numpyro:
        pytest.importorskip("numpyro")
    return inspection_of(density_of(request.param))


def at_one_point(draws):
    point = {"mu": 1.0, "sd": 2.0, "b": [0.5, 0.25], "z": [-1.0, 0.0, 1.0]}
    return {name: np.array([value] * draws) for name, value in point.items()}


MEAN = np.array([-0.75, 1.25, 3.25])[GROUP]


def test_each_variable_names_its_parents(inspection):
    parents = {v.name: set(v.parents) - {"d₁"} for v in inspection.variables()}
    assert parents["effect"] == {"mu", "sd", "z"}
    assert parents["y"] == {"effect", "b"}


def test_standardised_effects_are_not_top_level(inspection):
    assert set(inspection.top_level()) == {"mu", "sd", "b"}
    assert (inspection.centre("mu"), inspection.centre("sd")) == (1, 0)
    x = np.array([0.5, 3.0])
    assert inspection.log_prior("sd", x) == pytest.approx(stats.halfnorm.logpdf(x, scale=2))


def test_the_likelihood_and_new_data_are_given_the_parameters(inspection):
    terms = inspection.log_likelihood(at_one_point(2), 2)["y"]
    assert terms[1] == pytest.approx(stats.norm.logpdf(Y, MEAN, 0.5))
    new = inspection.replicate(at_one_point(500), 500, np.random.default_rng(0))["y"]
    assert stats.kstest((new - MEAN).ravel() / 0.5, "norm").pvalue > 0.001


def definitions(inspection):
    return {v.name: v.definition for v in inspection.variables() if v.definition}


def test_equations_keep_their_brackets_and_name_each_distributions_parameters():
    with pm.Model() as model:
        a, b = pm.Gamma("a", 2, 4), pm.Normal("b", [250, 0], pm.Data("width", 3.0))
        pm.Deterministic("c", (a - (b[0] + 1)) ** 2 / (a * b[1]) - (-a) ** 3)
        pm.Poisson("y", pm.math.exp(0 + np.arange(12.0).reshape(6, 2) @ b), observed=GROUP)
    inspection = inspection_of(density_of(model))
    assert definitions(inspection) == {
        "a": "Gamma(alpha=2, beta=4)",
        "b": "Normal(mu=[250, 0], sigma=width)",
        "c": "(a − (b[0] + 1))^2 / (a · b[1]) − (−a)^3",
        "y": "Poisson(mu=exp(d₁[i, :] @ b))",
    }
    assert {name: x.shape for name, x in inspection.inputs().items()} == {"width": (), "d₁": (6, 2)}


def test_each_distribution_has_the_parameters_that_its_author_gave():
    with pm.Model() as model:
        a, s = pm.Normal("a", 0, tau=4), pm.Exponential("s", 0.3)
        p = pm.Beta("p", mu=pm.math.sigmoid(a), nu=s)
        u, x = pm.Gamma("u", mu=s, sigma=p, shape=(3, 2)), pm.Data("x", Y)
        mu = pm.Deterministic("mu", u[pm.Data("group", GROUP), 1] * x)
        pm.NegativeBinomial("y1", mu=mu, alpha=s, observed=GROUP)
        pm.NegativeBinomial("y2", n=s, p=p, observed=GROUP)
        pm.ZeroInflatedPoisson("y3", psi=p, mu=mu, observed=GROUP)
        pm.Truncated("y4", pm.Poisson.dist(mu), upper=6, observed=GROUP)
        pm.OrderedLogistic("y5", a * x, u[0].cumsum(), observed=GROUP, compute_p=False)
        pm.Bernoulli("y6", logit_p=(u.T[:, GROUP] * x).sum(axis=0), observed=GROUP > 0)
    assert definitions(inspection_of(density_of(model))) == {
        "a": "Normal(mu=0, tau=4)",
        "s": "Exponential(lam=0.3)",
        "p": "Beta(mu=logistic(a), nu=s)",
        "u": "Gamma(mu=s, sigma=p)",
        "mu": "u[group[i], 1] · x[i]",
        "y1": "NegativeBinomial(mu=mu[i], alpha=s)",
        "y2": "NegativeBinomial(n=s, p=p)",
        "y3": "ZeroInflatedPoisson(psi=p, mu=mu[i])",
        "y4": "Truncated(Poisson(mu=mu[i]), upper=6)",
        "y5": "OrderedLogistic(eta=a · x[i], cutpoints=cumulative_sum(u[0, :]))",
        "y6": "Bernoulli(logit_p=sum(u[d₁[i], :] · x[i]))",
    }


@pytest.mark.parametrize(
    ("rate", "lower", "upper"),
    [(4, 2, 6), (40, 2, 6), (0.05, 1, None), (2, 3, None), (900, 0, 400)],
)
def test_a_truncated_count_is_drawn_however_far_its_bounds_are(rate, lower, upper):
    with pm.Model() as model:
        count = pm.Poisson.dist(pm.Exponential("rate", 1))
        pm.Truncated("y", count, lower, upper, observed=[lower] * 500)
    values = {"rate": np.full(4, float(rate))}
    new = inspection_of(density_of(model)).replicate(values, 4, np.random.default_rng(0))["y"]
    k = np.arange(lower, (upper or 50) + 1)
    cdf = special.softmax(stats.poisson.logpmf(k, rate)).cumsum()
    assert np.isin(new, k).all()
    # The bound of Dvoretzky, Kiefer and Wolfowitz, at a level of 0.001.
    assert np.abs((new.reshape(-1, 1) <= k).mean(axis=0) - cdf).max() < (3.8 / new.size) ** 0.5
