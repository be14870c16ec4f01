"""A `bambi.Model` goes wherever a `pm.Model` goes."""

import cloudpickle
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import bayestwin as bt
from bayestwin.density.inspection import inspection_of
from bayestwin.density.languages import density_of, program_of
from bayestwin.validation.sbc.study import simulator_of

bmb = pytest.importorskip("bambi")
pytestmark = pytest.mark.compatibility

_rng = np.random.default_rng(0)
TABLE = pd.DataFrame({"x": 5 + _rng.normal(size=12), "g": list("abc") * 4, "k": list("uvw" * 4)})
TABLE["y"] = 1 + 0.5 * TABLE.x + _rng.normal(size=12)
TABLE["k"] = sorted(TABLE.k)


def test_the_evidence_is_that_of_the_centred_regression():
    normal = bmb.Prior("Normal", mu=0, sigma=2)
    model = bmb.Model("y ~ x", TABLE, priors={"Intercept": normal, "x": normal, "sigma": 1.0})
    X = np.column_stack([np.ones(12), TABLE.x - TABLE.x.mean()])
    exact = stats.multivariate_normal(cov=4 * X @ X.T + np.eye(12)).logpdf(TABLE.y)
    assert bt.evidence(model, progress=False).log_evidence == pytest.approx(exact, abs=0.02)


def nested():
    sd = bmb.Prior("Normal", mu=0, sigma=bmb.Prior("HalfNormal", sigma=1))
    return bmb.Model("y ~ x + (1 | g)", TABLE, priors={"1|g": bmb.Prior("Normal", mu=0, sigma=sd)})


@pytest.mark.parametrize(
    "make",
    [
        lambda: bmb.Model(bmb.Formula("y ~ x + k + (k | g)", "sigma ~ x"), TABLE),
        lambda: bmb.Model("k ~ x + g", TABLE, family="categorical"),
        nested,
    ],
    ids=["distributional", "categorical", "nested"],
)
def test_the_parameters_are_those_of_bambis_fit(make):
    density = density_of(model := make())
    U = np.random.default_rng(0).normal(size=(1, 5, density.size))
    sampled = density_of(model.backend.model).labelled(U).drop_dims("__obs__")
    fit = model.backend._clean_results(xr.DataTree.from_dict({"posterior": sampled}), True, False)
    assert {each.name for each in density.parameters} == set(fit["posterior"])
    values = {
        p.name: fit["posterior"][p.name][0].transpose("draw", *p.axes) for p in density.parameters
    }
    for name, ours in density.constrain(U[0]).items():
        np.testing.assert_allclose(ours, values.get(name, ours))
    np.testing.assert_allclose(density.unconstrain({n: x.values for n, x in values.items()}), U[0])


def test_the_terms_of_an_audit_take_the_intercept_of_the_fit():
    inspection = inspection_of(density_of(bmb.Model("y ~ x", TABLE)))
    values = {"Intercept": np.array([1.0]), "x": np.array([0.5]), "sigma": np.array([2.0])}
    expected = stats.norm.logpdf(TABLE.y, 1 + 0.5 * TABLE.x, 2)
    np.testing.assert_allclose(inspection.log_likelihood(values, 1)["y"][0], expected)
    assert inspection.as_in_priors(values)["Intercept"] == pytest.approx(1 + TABLE.x.mean() / 2)


def test_simulated_data_are_fitted_in_the_variables_that_were_drawn():
    model = bmb.Model("y ~ x", TABLE)
    simulator, quantities = simulator_of(cloudpickle.dumps(program_of(model)))
    fitted = [each.name for each in density_of(simulator.model).parameters]
    assert fitted == list(simulator(0)[0]) and "Intercept" in quantities.names
    density = density_of(model)
    assert density.observing(density.simulate(0)[1]).parameters == density.parameters


def test_a_bayes_factor_that_hangs_on_automatic_priors_is_not_reliable():
    def compared(x, **priors):
        table, priors = TABLE.assign(x=x), {"sigma": 1.0, **priors}
        models = [bmb.Model(formula, table, priors=priors) for formula in ("y ~ x", "y ~ 1")]
        return bt.evidence(models, progress=False)

    centred, far = compared(TABLE.x - TABLE.x.mean()), compared(TABLE.x + 2000)
    assert centred.reliable and "Intercept ~ Normal(mu=" in centred.models[1].notes[0]
    (reason,) = far.models[0].reasons
    assert not far.reliable and "Set the prior of Intercept" in far.models[0].warnings[0]
    lost = centred.models[0].log_evidence - far.models[0].log_evidence
    assert reason.figures["change"] == pytest.approx(lost, abs=0.01)
    assert compared(TABLE.x + 2000, Intercept=bmb.Prior("Normal", mu=0, sigma=9)).reliable
