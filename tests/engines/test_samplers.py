import pymc as pm
import pytest
from planted import Y, checks

import bayestwin as bt

EXACT = bt.analytic.ZeroMeanGaussian(g=2.2, h=0.6).fit(Y)


def model():
    return bt.models.ZeroMeanGaussian(g=2.2, h=0.6).build(Y)


@pytest.mark.parametrize("sampler", ["pymc", "metropolis", "slice", "numpyro"])
def test_each_sampler_reproduces_an_exact_posterior(sampler):
    found = checks(model(), EXACT, sampler=sampler)
    assert found["posterior"].verdict == "pass"
    assert found["posterior"].mean_bound < 0.1
    assert found["diagnostics"].ess_per_second > 0


def test_the_users_settings_are_the_ones_that_are_judged():
    crawling = {"scaling": 1e-4, "tune_interval": 10**6}
    found = checks(model(), EXACT, sampler="metropolis", max_samples=500, sampler_options=crawling)
    assert found["diagnostics"].ess < 20
    assert found["posterior"].verdict == "inconclusive"


@pytest.mark.parametrize("sampler", ["pymc", "numpyro"])
def test_a_misspelt_option_is_refused(sampler):
    with pytest.raises(bt.InputError, match="did you mean 'target_accept"):
        checks(model(), EXACT, sampler=sampler, sampler_options={"target_acept": 0.9})


def test_a_slice_that_would_step_out_for_days_is_an_error(monkeypatch):
    monkeypatch.setattr("bayestwin.engines.slice._MOST_STEPS", 1000)
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu", 0, 1e12), 1e12, observed=0.0)
    result = bt.validate(model, sampler="slice", evidence="none", progress=False)
    assert result.verdict == "error"
    assert any("max slicer iters 1000" in check.message for check in result.cases[0].checks)
