"""`same` on ports with each kind of slip, and on right ones that only look different.

tests/density/test_stan.py has further slips, in a port to Stan.
"""

import json
from functools import cache

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest

import bayestwin as bt
from bayestwin.density.languages import density_of

X = np.array([-1.5, -0.7, 0.1, 0.4, 1.1, 1.9])
Y = np.array([0.2, 0.5, 1.4, 1.1, 2.3, 2.4])
GROUP = np.array([0, 0, 1, 1, 2, 2])


@cache
def line(mean=lambda a, b: a + b * X, a=None, b=None, sigma=None):
    """A regression, any part of which can be replaced."""
    with pm.Model() as model:
        first = a() if a else pm.Normal("a", 0, 3)
        second = b() if b else pm.Normal("b", 0, 3)
        scale = sigma() if sigma else pm.Gamma("sigma", 3, 4)
        pm.Normal("y", mean(first, second), scale, observed=Y)
    return density_of(model)


@cache
def grouped(shift=0, tau=lambda: pm.HalfNormal("tau", 2), centred=False):
    with pm.Model() as model:
        scale = tau()
        if centred:
            effects = pm.Normal("effects", 0, scale, shape=3)
        else:
            effects = pm.Deterministic("effects", scale * pm.Normal("z", shape=3))
        pm.Normal("y", effects[GROUP - shift], 0.5, observed=Y)
    return density_of(model)


def means(**keywords):
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("m", [0, 2], 5, **keywords), 0.1, observed=[0.0, 2.0])
    return model


def log_scale():
    log_sigma = pm.Flat("log_sigma")
    sigma = pm.Deterministic("sigma", pt.exp(log_sigma))
    pm.Potential("prior", pm.logp(pm.Gamma.dist(3, 4), sigma) + log_sigma)
    return sigma


def above(lower):
    return lambda: pm.TruncatedNormal("a", 0, 3, lower=lower)


SLIPS = {
    "in a vague prior": (
        lambda: line(a=lambda: pm.Normal("a", 0, 1e3)),
        lambda: line(a=lambda: pm.Normal("a", 0, 1e6)),
        {"a"},
    ),
    "index off by one": (grouped, lambda: grouped(shift=1), {"tau", "z"}),
    "unused predictor": (line, lambda: line(lambda a, b: a), {"a", "b", "sigma"}),
    "bound far from the data": (lambda: line(a=above(-50)), line, {"a"}),
    "bound that only B has": (line, lambda: line(a=above(-50)), {"a"}),
    "unbounded scale": (grouped, lambda: grouped(tau=lambda: pm.Normal("tau", 0, 2)), {"tau"}),
    "rejected scale": (
        lambda: line(sigma=lambda: pm.HalfNormal("sigma")),
        lambda: line(sigma=lambda: pm.Normal("sigma")),
        {"sigma"},
    ),
    "missing order": (lambda: means(transform=pm.distributions.transforms.ordered), means, {"m"}),
    "clipped in the tail": (
        line,
        lambda: line(lambda a, b: a + b.clip(-5, 5) * X),
        {"a", "b", "sigma"},
    ),
}


@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_is_caught_and_placed(slip):
    *pair, variables = SLIPS[slip]
    found = bt.same(*pair)
    assert (found.relation, set(found.variables), found.constant) == ("different", variables, None)


def reordered():
    with pm.Model() as model:
        scale = pm.Gamma("scale", mu=0.75, sigma=3**0.5 / 4, default_transform=None)
        beta = pm.MvNormal("beta", np.zeros(2), 9 * np.eye(2))
        pm.Normal("obs", beta[1] + beta[0] * X[::-1], tau=scale**-2, observed=Y[::-1])
    return model


def logistic(from_p):
    with pm.Model() as model:
        eta = pm.Normal("a", 0, 30) + pm.Normal("b", 0, 30) * X
        p = (1 + pt.tanh(eta / 2)) / 2
        how = {"p": p} if from_p else {"logit_p": eta}
        pm.Bernoulli("y", **how, observed=[0, 1, 0, 1, 0, 1])
    return model


RIGHT = {
    "order and names": (line, reordered, {"a": "beta[1]", "b": "beta[0]", "sigma": "scale"}),
    "with the Jacobian": (line, lambda: line(sigma=log_scale), {}),
    "centred": (lambda: grouped(centred=True), grouped, {}),
    "rounded in the tails": (lambda: logistic(False), lambda: logistic(True), {}),
    "an expression": (
        lambda: line(sigma=lambda: pm.Gamma("lam", 3, 2) ** -0.5),
        lambda: line(sigma=lambda: pm.InverseGamma("v", 3, 2) ** 0.5),
        {"lam": "1/v"},
    ),
}


@pytest.mark.parametrize("port", RIGHT)
def test_a_right_port_raises_no_alarm(port):
    a, b, mapping = RIGHT[port]
    found = bt.same(a, b, mapping=mapping)
    assert (found.relation, found.constant, found.variables) == ("same", 0, ())


@cache
def mean_of(sd, constant=0.0):
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("m", 0, sd), observed=3.0)
        pm.Potential("constant", pt.constant(constant))
    return density_of(model)


def test_the_constant_is_a_minus_b():
    found = bt.same(mean_of(1), mean_of(1, constant=0.25))
    assert found.relation == "constant" and found.constant == pytest.approx(-0.25)


@pytest.mark.parametrize("sd", [1.05, 10])
def test_the_shift_is_that_of_the_exact_posteriors(sd):
    (shift,) = bt.same(mean_of(1), mean_of(sd)).shifts
    variance = sd**2 / (1 + sd**2)
    exact = (3 * variance - 1.5) / 0.5**0.5
    # The sd that it is divided by has an error too, of about 5%.
    assert shift.shift == pytest.approx(exact, abs=4 * np.hypot(shift.se, 0.05 * exact))
    assert shift.se < 0.15 * exact


def with_ratio(power):
    with pm.Model() as model:
        mu, s = pm.Normal("mu"), pm.HalfNormal("s")
        pm.Deterministic("variance", s**2)
        pm.Deterministic("ratio", mu / s**power)
        pm.Normal("y", mu, s, observed=Y)
    return model


def test_a_derived_quantity_of_one_name_must_be_one_quantity():
    found = bt.same(with_ratio(1), with_ratio(2))
    assert (found.relation, found.variables) == ("different", ("ratio",))
    assert bt.same(with_ratio(2), with_ratio(2)).relation == "same"


def spiked(at, weight=0.5):
    """A spike of sd 0.001 in the prior of the slope, some sds from the bulk of its posterior."""
    return lambda: pm.NormalMixture("b", [1 - weight, weight], [0, at], [3, 0.001])


def spike_in_a_potential():
    b = pm.Normal("b", 0, 3)
    pm.Potential("spike", pt.log1p(1000 * pt.exp(-(((b + 0.25) / 1e-5) ** 2))))
    return b


@pytest.mark.parametrize(
    ("a", "b"),
    [(spiked(0.0), None), (None, spiked(np.e / 100, 0.01)), (None, spike_in_a_potential)],
    ids=["at zero in A", "light and at no round value in B", "that the prior does not draw"],
)
def test_a_spike_that_no_short_run_meets_is_found(a, b):
    found = bt.same(line(b=a), line(b=b))
    assert (found.relation, found.variables) == ("different", ("b",))


def test_a_slip_that_leaves_no_posterior_is_still_placed():
    unused = line(lambda a, b: a, b=lambda: pm.Flat("b"))
    found = bt.same(unused, line)
    assert found.relation == "different" and "b" in found.variables and not found.shifts
    assert "A could not be sampled" in found.notes[0]


@cache
def change_point(shift):
    with pm.Model() as model:
        is_early = np.arange(6) + shift < pm.DiscreteUniform("at", 0, 5)
        pm.Normal("y", pt.switch(is_early, 0.3, pm.Normal("late")), 0.5, observed=Y)
    return density_of(model)


def test_discrete_parameters():
    assert bt.same(change_point(0), change_point(0)).relation == "same"
    assert "at" in bt.same(change_point(0), change_point(1)).variables


def test_names_that_do_not_pair_are_bad_input():
    with pytest.raises(bt.InputError, match=r"nothing matches .*say where it is with `mapping`"):
        bt.same(line, reordered)
    with pytest.raises(bt.InputError, match="did you mean 'sigma'"):
        bt.same(line, reordered, mapping={"sigm": "scale"})


def test_the_command_gives_json_a_report_and_an_exit_code(command, tmp_path):
    text = "import pymc as pm\nwith pm.Model() as model:\n    pm.Normal('{}', 0, {})\n"
    for file, arguments in {"a": ("m", 1), "b": ("mu", 1), "c": ("m", 2)}.items():
        (tmp_path / f"{file}.py").write_text(text.format(*arguments))
    ran = command("same a.py b.py --map m=mu --json")
    assert ran.code == 0 and json.loads(ran.out)["relation"] == "same"
    ran = command("same a.py c.py --out found")
    assert ran.code == 1 and "The gap depends on m." in " ".join(ran.out.split())
    assert bt.load(tmp_path / "found" / "same.json").shifts[0].sd_ratio == pytest.approx(2, rel=0.3)


class Bounded(bt.Density):
    """Five normals, of which the one `at` is positive, as with Stan's vector of lower bounds."""

    parameters = (bt.Parameter("b", (5,)),)

    def __init__(self, at):
        self.is_positive = np.arange(5) == at

    def constrain(self, U):
        return {"b": np.where(self.is_positive, np.exp(U), U)}

    def unconstrain(self, values):
        return np.where(self.is_positive, np.log(values["b"]), values["b"])

    def log_density(self, U):
        log_p = (
            U[:, self.is_positive].sum(axis=1) - ((self.constrain(U)["b"] + 0.5) ** 2).sum(1) / 2
        )
        return np.where(np.isfinite(log_p), log_p, -np.inf)


@pytest.mark.parametrize(("a", "b"), [(2, None), (None, 2), (3, None)])
def test_a_bound_on_any_one_element_is_found(a, b):
    found = bt.same(Bounded(a), Bounded(b))
    assert (found.relation, found.variables) == ("different", ("b",))


def test_rounding_in_large_single_precision_data_hides_no_constant():
    numpyro = pytest.importorskip("numpyro")
    y = pytest.importorskip("jax.numpy").asarray(np.random.default_rng(0).normal(size=30_000), "f4")

    def model(constant):
        def program():
            normal = numpyro.distributions.Normal
            numpyro.sample("y", normal(numpyro.sample("mu", normal()), 1.0), obs=y)
            numpyro.factor("constant", constant)

        return program

    found = bt.same(model(np.log(2)), model(0.0))
    assert (found.relation, found.constant) == ("constant", pytest.approx(np.log(2), abs=1e-3))
