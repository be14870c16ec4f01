"""A new language is one class, made here outside the package, and it reaches every verb."""

import sys

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayestwin as bt
from bayestwin.density import languages

COUNTS = np.array([3, 1, 4])
POSTERIOR = stats.gamma(2 + COUNTS.sum(), scale=1 / (1 + len(COUNTS)))
# Bayes' rule at a rate of 1.
LOG_EVIDENCE = (
    stats.gamma.logpdf(1, 2) + stats.poisson.logpmf(COUNTS, 1).sum() - POSTERIOR.logpdf(1)
)
EXACT = bt.Reference(
    log_evidence=LOG_EVIDENCE,
    marginals={"rate": POSTERIOR},
    logpdf=lambda values: POSTERIOR.logpdf(values["rate"]),
)


class PoissonRate(bt.Density):
    """A Gamma(2, 1) prior on the rate of some counts."""

    parameters = (bt.Parameter("rate"),)
    keeps_constants = True

    def __init__(self, counts):
        self.counts = counts

    def constrain(self, U):
        return {"rate": np.exp(U[:, 0])}

    def unconstrain(self, values):
        return np.log(values["rate"]).reshape(-1, 1)

    def log_density(self, U):
        prior = 2 * U - np.exp(U)
        return prior[:, 0] + stats.poisson.logpmf(self.counts, np.exp(U)).sum(axis=1)


class WithGradient(PoissonRate):
    def log_density_and_gradient(self, U):
        slope = 2 + self.counts.sum() - (1 + len(self.counts)) * np.exp(U)
        return self.log_density(U), slope


@pytest.mark.parametrize(("kind", "sampler"), [(WithGradient, "nutpie"), (PoissonRate, "pymc")])
def test_validate_judges_it_with_the_sampler_that_suits_it(kind, sampler):
    options = {"tolerance": 0.3, "samples": 500, "tune": 200, "progress": False}
    (case,) = bt.validate(kind(COUNTS), EXACT, **options).cases
    passed = {(check.kind, check.engine) for check in case.checks if check.verdict == "pass"}
    assert passed >= {("identity", None), ("posterior", sampler), ("evidence", "smc")}


def test_without_a_reference_it_gets_quadrature():
    def judged(scale):
        draws = {"rate": scale * POSTERIOR.rvs((4, 5000), random_state=0)}
        return bt.validate(PoissonRate(COUNTS), draws=draws, progress=False).verdict

    assert (judged(1), judged(1.1)) == ("pass", "fail")


def test_evidence_and_same_take_it():
    found = bt.evidence(WithGradient(COUNTS), progress=False)
    assert found.reliable and found.log_evidence == pytest.approx(LOG_EVIDENCE, abs=0.02)
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", 2, 1), observed=COUNTS)
    assert bt.same(PoissonRate(COUNTS), model).relation == "same"


def test_a_missing_capability_is_refused_by_name():
    with pytest.raises(bt.InputError, match="sbc needs simulated data, but PoissonRate has no"):
        bt.sbc(PoissonRate(COUNTS))


def test_one_entry_makes_its_own_objects_models(monkeypatch):
    monkeypatch.setitem(sys.modules, "outside", sys.modules[__name__])
    monkeypatch.setitem(languages.ADAPTERS, "numpy.ndarray", "outside:PoissonRate")
    assert bt.same(COUNTS, COUNTS + 1).variables == ("rate",)


@pytest.mark.parametrize(("package", "extra"), [("cmdstanpy", "stan"), ("numpyro", "numpyro")])
def test_a_missing_extra_gives_the_command_that_installs_it(
    monkeypatch, command, tmp_path, package, extra
):
    monkeypatch.setitem(sys.modules, package, None)
    monkeypatch.setitem(sys.modules, "stanli", None)
    (tmp_path / "m.py").write_text(f"import {package}")
    (tmp_path / "m.stan").write_text("parameters { real x; } model { x ~ normal(0, 1); }")
    for arguments in ("m.py", f"quick --sampler {extra}", *["m.stan"] * (extra == "stan")):
        ran = command(f"validate {arguments}")
        # Without CmdStan, a program needs only the lighter extra.
        needed = "stanli" if arguments == "m.stan" else extra
        assert ran.code == 2 and f'pip install ".[{needed}]"' in ran.err
