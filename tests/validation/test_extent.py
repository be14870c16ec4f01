"""A pass covers every free parameter, and without a reference the diagnostics still come."""

from functools import cache

import arviz as az
import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayestwin as bt
from bayestwin.validation import case as cases
from bayestwin.validation.references import search


@cache
def model():
    """Without data: theta[j] = mu + z[j] is N(0, 2)."""
    with pm.Model() as made:
        pm.Deterministic("theta", pm.Normal("mu") + pm.Normal("z", shape=2))
    return made


def draws(seed=0, length=1000):
    x = np.random.default_rng(seed).normal(size=(4, length, 3))
    return {"mu": x[..., 0], "z": x[..., 1:], "theta": x[..., :1] + x[..., 1:]}


def marginals(*names):
    sds = {name: 2**0.5 if name.startswith("theta") else 1 for name in names}
    return bt.Reference(marginals={name: stats.norm(0, sd) for name, sd in sds.items()})


def of_z(values):
    return {f"z[{at}]": values["z"][..., at] for at in range(2)}


PARTIAL = {
    "marginals": marginals("z[0]", "z[1]"),
    "stored draws": az.from_dict({"posterior": {"z": draws(1, 2500)["z"]}}),
    "conditional scores": bt.Reference(conditional_scores=of_z),
}


@pytest.mark.parametrize("target", [model, None])
@pytest.mark.parametrize("sort", PARTIAL)
def test_a_wrong_parameter_that_the_reference_lacks_is_named_and_does_not_pass(sort, target):
    wrong = {"mu": draws()["mu"] + 3, "z": draws()["z"]}
    result = bt.validate(target, PARTIAL[sort], draws=wrong)
    check = result.cases[0].checks[-1]
    assert (result.verdict, check.unjudged) == ("inconclusive", ("mu",))
    assert check.message.startswith("mu could not be judged")
    assert bt.validate(target, PARTIAL[sort], draws=wrong, var_names="z").verdict == "pass"


@pytest.mark.parametrize(
    ("names", "unjudged"),
    [(("mu", "theta[0]", "theta[1]"), ()), (("theta[0]", "theta[1]"), ("mu", "z"))],
)
def test_quantities_cover_the_parameters_that_they_determine(names, unjudged):
    result = bt.validate(model(), marginals(*names), draws=draws())
    assert result.cases[0].checks[-1].unjudged == unjudged
    assert result.verdict == ("inconclusive" if unjudged else "pass")


def test_a_sampler_does_not_pass_on_part_of_a_model():
    def sampler(model, *, draws, chains, seed):
        return {"z": np.random.default_rng(seed).normal(size=(chains, draws, 2))}

    options = {"sampler": sampler, "evidence": "none", "progress": False}
    check = bt.validate(model(), PARTIAL["marginals"], **options).cases[0].checks[-1]
    assert (check.verdict, len(check.stages)) == ("inconclusive", 1)


class BrokenEngine:
    parts, parameters = frozenset({"draws"}), ("mu", "z[0]", "z[1]")

    def against(self, engine, case):
        raise ValueError("array must not contain infs or NaNs")


@pytest.mark.parametrize(
    "source",
    [
        lambda case, settings: BrokenEngine().against(None, case),
        lambda case, settings: bt.Reference(rerun=BrokenEngine()),
    ],
    ids=["while it is sought", "when it is run"],
)
def test_when_the_reference_breaks_the_diagnostics_and_the_reason_remain(source, monkeypatch):
    monkeypatch.setattr(search, "SOURCES", {"Mine": source})
    result = bt.validate(model(), draws=draws(), progress=False)
    diagnostics, posterior = result.cases[0].checks
    assert (result.verdict, diagnostics.verdict) == ("inconclusive", "pass")
    assert "infs or NaNs" in posterior.message
    compared = bt.compare(model(), draws={"mine": draws()}, progress=False)
    assert compared.engines[0].verdict == "inconclusive"
    assert "R-hat" in compared.engines[0].message
    assert "infs or NaNs" in " ".join(compared.notes)


def test_a_run_makes_the_density_once_and_a_later_run_sees_new_data(monkeypatch):
    made, density_of = [], cases.density_of
    monkeypatch.setattr(cases, "density_of", lambda m: made.append(m) or density_of(m))
    with pm.Model() as changing:
        pm.Normal("mu", pm.Data("centre", 0.0))
    case, options = bt.Case("mine", changing), {"draws": {"mu": draws()["mu"]}, "jobs": 2}
    assert (bt.validate(case, **options).verdict, len(made)) == ("pass", 1)
    pm.set_data({"centre": 1.0}, changing)
    assert bt.validate(case, **options).verdict == "fail"
