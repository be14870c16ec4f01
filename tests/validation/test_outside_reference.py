"""A new source of references is one function and one entry, made here outside the package."""

import dataclasses

import pymc as pm
import pytest
from scipy import stats

import bayestwin as bt
from bayestwin.density.languages import density_of
from bayestwin.reference import Declined
from bayestwin.validation.references import search


def by_counting(case, settings):
    """A uniform prior on p and Bernoulli data give a beta posterior."""
    density = density_of(case.model)
    if [parameter.name for parameter in density.parameters] != ["p"]:
        raise Declined("the model has other parameters than p")
    (y,) = density.observed().values()
    posterior = stats.beta(1 + y.sum(), 1 + len(y) - y.sum())
    return bt.Reference(marginals={"p": posterior}, description="Counting")


def judged(name, a, b):
    with pm.Model() as model:
        pm.Bernoulli("y", pm.Uniform(name), observed=[1, 1, 0, 1, 1])
    draws = {name: stats.beta(a, b).rvs((4, 5000), random_state=0)}
    return bt.validate(model, draws=draws, progress=False).cases[0]


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setattr(search, "SOURCES", {"Counting": by_counting, **search.SOURCES})


def test_validate_takes_the_new_reference_without_being_asked():
    assert (judged("p", 5, 2).reference, judged("p", 5, 2).verdict) == ("Counting", "pass")
    assert judged("p", 4, 2).verdict == "fail"


def test_a_source_that_declines_makes_way_for_the_next():
    case = judged("q", 5, 2)
    assert case.reference.startswith("An exact twin, derived")
    assert case.verdict == "pass"


def test_a_reference_is_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        bt.Reference(log_evidence=-1.0).log_evidence = 0.0
