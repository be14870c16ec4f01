"""The fit in hand, judged against the twin that is derived from the user's own model."""

import runpy
from dataclasses import replace

import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr
from planted import checks

import bayestwin as bt
from bayestwin.validation.references.search import SOURCES
from bayestwin.validation.settings import Settings

DAYS = pd.date_range("2024-03-01", periods=6)
Y = np.array([0.3, -1.2, 0.8, 2.1, 0.0, -0.6])


def derived(model):
    return SOURCES["Derivation"](bt.Case("mine", model), Settings())


@pytest.fixture(scope="module")
def daily():
    with pm.Model(coords={"day": DAYS}) as model:
        effect = pm.Normal("effect", dims="day")
        pm.Deterministic("total", effect.sum())
        pm.Deterministic("padded", pm.math.concatenate([np.ones(1), effect[:1]]))
        pm.Normal("y", effect, 1.0, observed=Y)
    return derived(model)


def daily_draws():
    """Each effect is N(y/2, 1/2)."""
    effect = Y / 2 + 0.5**0.5 * np.random.default_rng(0).normal(size=(4, 2500, 6))
    return xr.Dataset({"effect": (("chain", "draw", "day"), effect)}, {"day": DAYS})


def test_draws_without_the_deterministics_are_judged_and_the_report_says_so(daily):
    (case,) = bt.validate(reference=daily, draws=daily_draws(), progress=False).cases
    assert case.verdict == "pass"
    assert any(note.startswith("The draws lack total, padded") for note in case.notes)


def test_a_wrong_deterministic_fails_and_a_constant_entry_raises_no_alarm(daily):
    draws = daily_draws()
    first = draws["effect"].isel(day=0, drop=True)
    draws["padded"] = xr.concat([xr.ones_like(first), first], "entry")
    assert checks(reference=daily, draws=draws)["posterior"].verdict == "pass"
    draws["total"] = draws["effect"].isel(day=slice(5)).sum("day")
    check = checks(reference=daily, draws=draws)["posterior"]
    assert (check.verdict, check.message.split()[0]) == ("fail", "total")


def test_draws_without_a_parameter_are_refused(daily):
    with pytest.raises(bt.InputError, match="nothing matches the reference's 'effect'"):
        checks(reference=daily, draws=daily_draws().rename(effect="total").sum("day"))


def test_the_worst_parameter_is_named_by_its_label_in_any_order(daily):
    draws = daily_draws()
    draws["effect"].loc[{"day": "2024-03-02"}] += 0.2
    check = checks(reference=daily, draws=draws.isel(day=slice(None, None, -1)))["posterior"]
    assert check.message.startswith("effect[2024-03-02 00:00:00]: mean 0.2")


@pytest.mark.parametrize(("with_atom", "verdict"), [(True, "pass"), (False, "fail")])
def test_a_censored_parameter_is_judged_without_its_latent_variable(with_atom, verdict):
    with pm.Model() as model:
        pm.Censored("x", pm.Normal.dist(), lower=-1, upper=None)
    z = np.random.default_rng(0).normal(size=40_000)
    x = (z.clip(-1) if with_atom else z[z > -1])[:20_000].reshape(4, -1)
    assert checks(model, derived(model), draws={"x": x})["posterior"].verdict == verdict


def test_a_default_fit_of_radon_passes_and_a_shifted_county_is_named(reference_data):
    model = runpy.run_path(str(reference_data.parent / "models" / "radon.py"))["model"]
    # Two chains are the default on two cores, and leave sd_a with an ESS near 400.
    fit = pm.sample(model=model, chains=2, cores=1, random_seed=1, progressbar=False)
    twin = bt.derive(model)
    assert checks(model, twin, draws=fit, tolerance=None)["posterior"].verdict == "pass"
    strictly = checks(model, twin, draws=fit, tolerance=0.1)["posterior"]
    assert 0.1 < strictly.passing_tolerance < 0.3

    draws = fit["posterior"].to_dataset().copy(deep=True)
    draws["a"].loc[{"county": 36}] += 0.5 * float(draws["a"].sel(county=36).std())
    check = checks(model, twin, draws=draws)["posterior"]
    assert check.verdict == "fail"
    assert check.message.startswith("a[36]: mean 0.")


def test_a_skewed_hyperparameter_is_not_held_to_the_error_of_another_table():
    with pm.Model() as model:
        effect = pm.Normal("effect", 0, pm.LogNormal("sd"), shape=6)
        pm.Normal("y", effect, 1.0, observed=Y)
    twin = derived(model)
    coarse = replace(twin._tables["effect[0]"], cdf_error=0.2)
    twin = replace(twin, _tables={**twin._tables, "effect[0]": coarse}, cdf_error=0.2)
    assert twin.cdf_error_of("effect[0]") == pytest.approx(0.2)
    assert twin.cdf_error_of("sd") < 0.02
