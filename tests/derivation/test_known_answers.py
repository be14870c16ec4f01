"""Real models against their reference values, and our own twins against their closed forms."""

import json

import numpy as np
import pytest
from scipy import stats

import bayestwin as bt
from bayestwin.validation.case import built
from bayestwin.validation.suites import case_named

# One of each kind. benchmarks/derive.py holds the others to the same values.
MODELS = "coal nile pumps radon sleepstudy"
CASES = "few-throws small-n correlated large-values semi-conjugate logistic eight-schools-centred"


@pytest.mark.parametrize("name", MODELS.split())
def test_a_real_model_has_its_reference_values(reference_data, name):
    folder = reference_data.parent / "models"
    known = json.loads((folder / "values.json").read_text())[name]
    twin = bt.derive(folder / f"{name}.py")
    error = abs(twin.log_evidence - known["log_evidence"])
    assert error < min(0.005, 4 * np.hypot(twin.se, known["se"]))
    for parameter, (mean, sd) in known["mean_and_sd"].items():
        found = twin.posterior[parameter]
        assert (found.mean, found.sd) == pytest.approx((mean, sd), abs=0.01 * sd)
    assert twin.result.mean_error < 0.01 / 4

    draws = twin.sample(250, seed=0).posterior
    scores = twin.normal_scores({name: x.values for name, x in draws.items()})
    z = np.array([x.ravel() for name, x in scores.items() if not name.startswith("the spread")])
    assert stats.kstest(z.ravel()[:: z.size // 20_000 + 1], "norm").pvalue > 1e-4
    assert np.abs(z.mean(axis=1)).max() < stats.norm.isf(1e-4 / len(z)) / 1000**0.5


@pytest.mark.parametrize("name", CASES.split())
def test_a_bare_twin_derives_to_its_closed_form(name):
    case = case_named(name)
    exact, twin = case.reference, bt.derive(built(case.model))
    slack = getattr(exact, "log_evidence_error", 0)
    assert abs(twin.log_evidence - exact.log_evidence) < 4 * twin.se + slack < 0.005
    levels = np.array([0.025, 0.5, 0.975])
    for parameter, marginal in exact.marginals.items():
        found = twin.marginals[parameter].cdf(marginal.ppf(levels))
        assert found == pytest.approx(levels, abs=twin.cdf_error + getattr(exact, "cdf_error", 0))
