"""Values without a distribution of their own are judged too."""

import numpy as np
import pymc as pm
from planted import checks
from scipy import stats

import bayestwin as bt
from bayestwin.validation.references import search
from bayestwin.validation.settings import Settings


def noise(*shape):
    return np.random.default_rng(0).normal(size=(4, 5000, *shape))


def reference(source, model):
    return search.SOURCES[source](bt.Case("mine", model), Settings())


def posterior(reference, **draws):
    return checks(reference=reference, draws=draws)["posterior"]


def test_a_change_point_that_the_data_make_certain_must_be_right():
    y = np.repeat([0.0, 50.0], 10)
    with pm.Model() as model:
        year, mu = pm.DiscreteUniform("year", 1901, 1919), pm.Normal("mu", 0, 50, shape=2)
        pm.Normal("y", pm.math.where(np.arange(1900, 1920) < year, mu[0], mu[1]), observed=y)
    exact, precision = reference("Derivation", model), 10 + 50**-2
    mu = np.array([0, 500]) / precision + noise(2) / precision**0.5
    assert posterior(exact, year=np.full((4, 5000), 1910), mu=mu).verdict == "pass"
    found = posterior(exact, year=np.full((4, 5000), 1911), mu=mu)
    assert found.verdict == "fail"
    assert found.message.startswith("year is 1911 in chain 0, draw 0")


def test_one_draw_of_a_state_that_the_data_rule_out_fails():
    with pm.Model() as model:
        pm.Binomial("y", 2, 0.3 * pm.Bernoulli("z", 0.5, shape=3), observed=[1, 0, 0])
    exact = reference("Derivation", model)
    z = (stats.norm.cdf(noise(3)) < [1.1, 0.49 / 1.49, 0.49 / 1.49]).astype(int)
    assert posterior(exact, z=z).verdict == "pass"
    z[2, 17, 0] = 0
    assert posterior(exact, z=z).message.startswith("z[0] is 0 in chain 2, draw 17")


def test_a_deterministic_is_judged_under_quadrature():
    with pm.Model() as model:
        a = pm.Normal("a")
        pm.Deterministic("odds", pm.math.exp(a))
        pm.Normal("y", a, observed=0.0)
    exact, a = reference("Derivation", model), noise() / 2**0.5
    assert posterior(exact, a=a.round(3), odds=np.exp(a).round(3)).verdict == "pass"
    assert posterior(exact, a=a).verdict == "pass"
    found = posterior(exact, a=a, odds=np.exp(-a))
    assert found.verdict == "fail"
    assert found.message.startswith("odds is ")


def test_a_missing_deterministic_is_not_judged_on_its_namesake_in_lower_case():
    with pm.Model() as model:
        a = pm.Normal("a", shape=2)
        pm.Deterministic("A", 2 * a)
        pm.Normal("y", a, observed=[0.0, 0.0])
    assert posterior(reference("Derivation", model), a=noise(2) / 2**0.5).verdict == "pass"


def test_scalars_may_be_named_like_elements():
    with pm.Model() as model:
        pm.Normal("y", pm.math.stack([pm.Normal(f"b[{i}]") for i in range(2)]), observed=[0, 4.0])
    b = noise(2) / 2**0.5 + [0, 2]
    draws = {"b[0]": b[..., 0], "b[1]": b[..., 1]}
    assert posterior(reference("Derivation", model), **draws).verdict == "pass"


def test_functions_of_one_count_are_not_taken_for_copies():
    counts = np.random.default_rng(0).poisson(1000, (4, 5000))
    exact = bt.Reference(marginals={f"n{i}": stats.poisson(1000, loc=i) for i in range(4)})
    found = checks(reference=exact, draws={f"n{i}": counts + i for i in range(4)})
    assert found["diagnostics"].verdict == "pass"
