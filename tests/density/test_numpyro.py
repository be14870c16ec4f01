"""NumPyro functions, against SciPy and the exact twins."""

import json
from importlib import import_module

import cloudpickle
import numpy as np
import pytest
from density import ports
from scipy import special, stats

import bayestwin as bt
from bayestwin.density.languages import density_of
from bayestwin.density.observations import comparison_notes
from bayestwin.engines.base import EngineSettings

numpyro = pytest.importorskip("numpyro")
dist = numpyro.distributions
jnp = import_module("jax.numpy")
scan = import_module("numpyro.contrib.control_flow").scan
numpyro_nuts = import_module("bayestwin.engines.numpyro_nuts")


def counts(y):
    weights = numpyro.sample("weights", dist.Dirichlet(np.array([2.0, 3.0, 4.0])))
    kind = numpyro.sample("kind", dist.Categorical(weights))
    numpyro.sample("y", dist.Poisson(numpyro.deterministic("rate", 1.0 + kind)), obs=y)


def test_a_simplex_and_a_discrete_parameter():
    y = np.array([1, 4])
    density = cloudpickle.loads(cloudpickle.dumps(bt.NumPyroDensity(counts, {"y": y})))
    assert density.discrete_columns.tolist() == [False, False, True]
    U = density.draw_prior(3000, np.random.default_rng(0))
    values = density.constrain(U)
    assert stats.kstest(values["weights"][:, 0], stats.beta(2, 7).cdf).pvalue > 1e-4
    np.testing.assert_allclose(density.unconstrain(values), U, atol=1e-9)
    prior, likelihood = density.log_prior_and_likelihood(U)
    weights, kind = values["weights"], values["kind"]
    # The Jacobian of stick breaking is the product of the weights.
    expected = stats.dirichlet([3, 4, 5]).logpdf(weights.T) + np.log(weights[range(3000), kind])
    np.testing.assert_allclose(prior - expected, np.log(2 * 3 * 4 / (9 * 10 * 11)))
    np.testing.assert_allclose(likelihood, stats.poisson.logpmf(y, 1.0 + kind[:, None]).sum(1))


def test_the_regression_passes_against_its_twin_with_its_evidence():
    (case,) = bt.validate(ports.in_numpyro(), ports.exact(), progress=False).cases
    passed = {(check.kind, check.engine) for check in case.checks if check.verdict == "pass"}
    assert case.verdict == "pass"
    assert passed >= {("identity", None), ("posterior", "numpyro"), ("evidence", "smc")}


def test_the_schools_pass_against_their_twin_from_a_file(command):
    file = ports.EXAMPLES / "schools_numpyro.py"
    ran = command(f"validate {file} --evidence none --sampler-option target_accept=0.95 --json")
    checks = json.loads(ran.out)["cases"][0]["checks"]
    assert ran.code == 0 and {"identity", "posterior"} <= {check["kind"] for check in checks}


def normal_mean(y=None):
    numpyro.sample("y", dist.Normal(numpyro.sample("m", dist.Normal())), obs=y)


def test_sbc_refits_on_simulated_data():
    def conjugate(model, *, draws, chains, seed, sd=0.5):
        mean = model.observed()["y"].sum() / 4
        return {"m": np.random.default_rng(seed).normal(mean, sd, (chains, draws))}

    model = bt.NumPyroDensity(normal_mean, {"y": np.zeros(3)})
    options = {"sampler": conjugate, "fits": 300, "samples": 100, "chains": 1, "progress": False}
    assert bt.sbc(model, tolerance=0.5, **options).verdict == "pass"
    assert bt.sbc(model, sampler_options={"sd": 1.0}, **options).verdict == "fail"


class TwiceNormal(dist.Normal):
    def log_prob(self, value):
        return super().log_prob(value) + np.log(2)


@pytest.mark.parametrize(
    ("prior", "reason"),
    [
        (lambda: dist.ImproperUniform(dist.constraints.real, (), ()), "prior of m is improper"),
        (lambda: dist.Normal().mask(False), "prior of m is masked"),
        (lambda: dist.Delta(0.0), "prior of m has a point mass"),
        (TwiceNormal, "custom prior of m do not show that it integrates to 1"),
    ],
    ids=["flat", "masked", "point mass", "unnormalised"],
)
def test_a_prior_that_is_no_density_has_no_evidence(prior, reason):
    def model():
        numpyro.sample("y", dist.Normal(numpyro.sample("m", prior())), obs=0.5)

    assert reason in density_of(model).why_not("constants")


def test_data_that_do_not_fit_the_function_are_refused():
    with pytest.raises(bt.InputError, match="needs arguments"):
        bt.evidence(counts)
    with pytest.raises(bt.InputError, match="unexpected keyword argument 'Y'"):
        bt.evidence(normal_mean, data={"Y": 1.0})


def test_right_ports_are_the_same_as_pymcs():
    assert bt.same(ports.in_pymc(), ports.in_numpyro()).relation == "same"
    files = (ports.EXAMPLES / name for name in ("schools.py", "schools_numpyro.py"))
    assert bt.same(*files).relation == "same"


Y = np.array([0.3, 2.1, 1.4, -0.2, 3.0])
# With a standard normal mean and standard normal errors.
EVIDENCE = stats.multivariate_normal(cov=1 + np.eye(5)).logpdf(Y)


def integral(density):
    """Over a grid, in one or two dimensions."""
    grid = np.linspace(-9, 9, 121)
    U = np.stack(np.meshgrid(*[grid] * density.size), axis=-1).reshape(-1, density.size)
    return special.logsumexp(density.log_density(U)) + density.size * np.log(grid[1] - grid[0])


def residual(y):
    numpyro.sample("error", dist.Normal(), obs=y - numpyro.sample("m", dist.Normal()))


def test_an_observed_value_follows_the_parameters():
    density = bt.NumPyroDensity(residual, {"y": Y})
    assert integral(density) == pytest.approx(EVIDENCE, abs=1e-6)
    assert density.observed() is None and "depends on a parameter" in density.why_not("simulation")
    fit = numpyro_nuts.prepare(density, EngineSettings(tune=200))(draws=500, chains=1, seed=0)
    assert float(fit["posterior"]["m"].mean()) == pytest.approx(Y.sum() / 6, abs=0.15)


def test_a_soft_constraint_binds():
    def model():
        z = numpyro.sample("z", dist.Normal().expand([2]))
        numpyro.sample("sum", dist.Normal(0, 0.5), obs=z.sum())

    density = density_of(model)
    assert integral(density) == pytest.approx(stats.norm.logpdf(0, 0, 1.5), abs=1e-6)
    assert "soft constraint" in density.notes[0]


def imputing(y):
    m = numpyro.sample("m", dist.Normal())
    missing = numpyro.sample("missing", dist.Normal().expand([1]).mask(False))
    numpyro.sample("y", dist.Normal(m), obs=jnp.asarray(y).at[np.isnan(y).nonzero()].set(missing))


def test_an_imputed_value_is_integrated_out():
    density = bt.NumPyroDensity(imputing, {"y": np.insert(Y, 2, np.nan)})
    assert density.has("constants") and density.observed()["y"].tolist() == Y.tolist()
    assert integral(density) == pytest.approx(EVIDENCE, abs=1e-6)


def weighted(y, mask=True, scale=None):
    m = numpyro.sample("m", dist.Normal())
    with numpyro.handlers.scale(scale=1.0 if scale is None else scale):
        numpyro.sample("y", dist.Normal(m).mask(mask), obs=y)


def test_masks_and_scales_decide_which_data_are_observed():
    def notes(**other):
        pair = (
            bt.NumPyroDensity(normal_mean, {"y": Y[[0, 0, 1]]}),
            bt.NumPyroDensity(weighted, other),
        )
        return comparison_notes(list(zip("ab", pair, strict=True)))

    assert notes(y=Y, mask=np.arange(5) < 2, scale=np.array([2.0, 1, 1, 1, 1])) == []
    with pytest.raises(bt.InputError, match="3 and 2 values"):
        notes(y=Y[[0, 0, 1]], mask=np.array([True, True, False]))
    with pytest.raises(bt.InputError, match="scaled differently"):
        notes(y=Y[[0, 0, 1]], scale=0.5)


def test_a_function_that_changes_from_run_to_run_is_refused():
    rng = np.random.default_rng(0)
    with pytest.raises(bt.InputError, match="same result each time"):
        density_of(lambda: normal_mean(rng.normal(size=3)))


def mixture(y):
    w = numpyro.sample("w", dist.Beta(2, 3))
    with numpyro.plate("rows", len(y)):
        label = numpyro.sample("label", dist.Bernoulli(w), infer={"enumerate": "parallel"})
        numpyro.sample("y", dist.Normal(numpyro.deterministic("mean", 2.0 * label)), obs=y)


def test_enumerated_sites_are_summed_out():
    density = bt.NumPyroDensity(mixture, {"y": Y})
    assert [each.name for each in (*density.parameters, *density.derived)] == ["w"]
    U = density.draw_prior(4, np.random.default_rng(0))
    w = density.constrain(U)["w"][:, None]
    low, high = stats.norm.pdf(Y), stats.norm.pdf(Y, 2)
    prior, likelihood = density.log_prior_and_likelihood(U)
    np.testing.assert_allclose(prior, (stats.beta(2, 3).logpdf(w) + np.log(w - w**2))[:, 0])
    np.testing.assert_allclose(likelihood, np.log(low + w * (high - low)).sum(axis=1))
    slope = ((high - low) / (low + w * (high - low))).sum(axis=1, keepdims=True)
    expected = 2 - 5 * w + w * (1 - w) * slope
    np.testing.assert_allclose(density.log_density_and_gradient(U)[1], expected)


def test_the_states_of_a_hidden_chain_are_summed_out():
    moves = np.array([[0.8, 0.2], [0.4, 0.6]])

    def model(y):
        gap = numpyro.sample("gap", dist.Normal())

        def step(last, value):
            chances = dist.Categorical(jnp.asarray(moves)[last])
            state = numpyro.sample("state", chances, infer={"enumerate": "parallel"})
            numpyro.sample("y", dist.Normal(gap * state), obs=value)
            return state, None

        scan(step, 0, y)

    forward = np.array([1.0, 0.0])
    for value in Y:
        forward = forward @ moves * stats.norm.pdf(value, [0, 1.5])
    density = bt.NumPyroDensity(model, {"y": Y})
    found = density.log_prior_and_likelihood(np.array([[1.5]]))
    np.testing.assert_allclose(np.ravel(found), [stats.norm.logpdf(1.5), np.log(forward.sum())])
    assert density.observed()["y"].tolist() == Y.tolist()


def test_a_function_that_its_user_has_just_sampled_in_32_bits():
    t = np.random.default_rng(1).weibull(1.5, 20)

    def model():
        numpyro.sample("t", dist.Weibull(1.0, numpyro.sample("k", dist.LogNormal())), obs=t)

    run = numpyro.infer.MCMC(
        numpyro.infer.NUTS(model), num_warmup=2, num_samples=2, progress_bar=False
    )
    run.run(import_module("jax").random.key(0))
    exact = stats.norm.logpdf(0.3) + stats.weibull_min.logpdf(t, np.exp(0.3)).sum()
    assert density_of(model).log_density(np.array([[0.3]])) == pytest.approx([exact], abs=1e-9)
