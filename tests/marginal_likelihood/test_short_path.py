"""Models of more than 40 parameters: gradient moves, and tempering from a fitted reference."""

from dataclasses import replace

import numpy as np
import pymc as pm
import pytest
from densities import Groups, log_normal
from scipy import special, stats

import bayestwin as bt
from bayestwin.density.interface import Density, Parameter
from bayestwin.maps.layers import Transport
from bayestwin.marginal_likelihood.bridging import bridge_along
from bayestwin.marginal_likelihood.moves.dynamics import Dynamics
from bayestwin.marginal_likelihood.short_path import estimation, modes, reference
from bayestwin.marginal_likelihood.short_path.estimation import run_short_path
from bayestwin.marginal_likelihood.tempering import run_smc


def estimated(density, **options):
    return bt.evidence(density, method="smc", progress=False, **options).models[0]


@pytest.mark.parametrize("signs", [0, 1], ids=["one mode", "two unequal modes"])
def test_a_hierarchical_model(signs):
    found = estimated(Groups(signs))
    assert (found.method, found.start, found.warnings) == ("smc", "reference", ())
    assert found.log_evidence == pytest.approx(Groups(signs).exact, abs=4 * found.se)
    assert (found.se < 0.01, found.bridge.modes) == (True, 1 + signs)
    assert f"64 chains from scattered starts found {1 + signs} mode" in found.notes[-1]


def test_the_twin_of_two_unequal_modes_has_both():
    twin = bt.derive(Groups(signs=1))
    assert twin.log_evidence == pytest.approx(Groups(signs=1).exact, abs=4 * twin.se)


def test_more_modes_than_references(monkeypatch):
    monkeypatch.setattr(modes, "_MOST_REFERENCES", 1)
    found = estimated(Groups(signs=1), precision=0.1)
    assert "modes_not_exhausted" in {reason.code for reason in found.reasons}


class Plain(Density):
    """It has a gradient and nothing else, as a Stan program does. Its integral is 1."""

    parameters, keeps_constants = (Parameter("x", (50,)),), True
    scales = np.geomspace(1e-3, 1e3, 50)

    def log_density(self, U):
        return log_normal(U, 5, self.scales).sum(axis=1)

    def log_density_and_gradient(self, U):
        return self.log_density(U), (5 - U) / self.scales**2


def test_a_density_without_a_prior():
    found = estimated(Plain())
    assert (found.log_evidence, found.warnings) == (pytest.approx(0, abs=0.005), ())


def test_the_error_of_runs_that_are_low_reaches_their_check(monkeypatch):
    def low(*arguments):
        run = run_short_path(*arguments)
        return replace(
            run, bridge=replace(run.bridge, log_evidence=run.bridge.log_evidence - 0.015)
        )

    monkeypatch.setattr(estimation, "run_short_path", low)
    found = estimated(Plain())
    assert abs(found.log_evidence) < 2.5 * found.se or not found.reliable


def test_a_reference_whose_fit_is_cut_short(monkeypatch):
    monkeypatch.setattr(reference, "_MOST_ROUNDS", 1)
    monkeypatch.setattr(modes, "_MOST_REFERENCES", 1)
    found = estimated(Plain(), particles=50, runs=4)
    assert "reference_not_converged" in {reason.code for reason in found.reasons}


def test_hamiltonian_moves_from_the_prior():
    run = run_smc(Groups(), 1000, np.random.default_rng(0))
    assert run.settled
    assert run.bridge.log_evidence == pytest.approx(Groups().exact, abs=4 * run.bridge.se)


def test_the_error_of_a_bridge_along_a_path():
    # With q = N(0, 1) and p = N(5, 1), log p/q is N(25β − 12.5, sd 5) at each β.
    rng, betas = np.random.default_rng(0), np.linspace(0, 1, 4)
    made = [bridge_along(betas, rng.normal(25 * betas - 12.5, 5, (500, 4)).T) for _ in range(300)]
    scores = [bridge.log_evidence / bridge.se for bridge in made]
    assert (np.mean(scores), np.std(scores)) == pytest.approx((0, 1), abs=0.18)


def funnel(U):
    """Neal's funnel: h ~ N(0, 2²), and x ~ N(0, e²ʰ)."""
    h, x = U.T
    z = x * np.exp(-h)
    return -(h**2) / 8 - h - z**2 / 2, np.c_[-h / 4 - 1 + z**2, -z * np.exp(-h)]


def test_retried_trajectories_keep_the_target_and_reach_its_neck():
    rng = np.random.default_rng(0)
    h = 2 * rng.normal(size=40_000)
    U = np.c_[h, np.exp(h) * rng.normal(size=len(h))]
    dynamics = Dynamics(funnel, Transport(), refinements=2)
    states, lost, diverging = dynamics.at(U), 0, 0
    with np.errstate(all="ignore"):
        for _ in range(10):
            made = dynamics.step(states, 0.5, rng)
            states = made.states
            lost, diverging = lost + made.lost.sum(), diverging + made.diverging.sum()
    now, x = states.U.T
    # The chains are independent and began as exact draws. Each test errs once in 10,000 times.
    assert stats.kstest(now / 2, "norm").pvalue > 1e-4
    assert stats.kstest(x * np.exp(-now), "norm").pvalue > 1e-4
    # Steps of 0.5 are unstable below h = −1.4, and those of 0.5/16 only below −4.2.
    assert (now != h)[(h > -3.5) & (h < -2.5)].mean() > 0.9
    assert lost < diverging / 4


def test_correlated_effects_are_tempered_without_their_funnel():
    y = np.random.default_rng(0).normal(size=(22, 2))
    shape = np.array([[1, 0.6], [0.6, 1]])
    with pm.Model() as model:
        effects = pm.MvNormal("u", [0.2, 0], pm.HalfNormal("tau") ** 2 * shape, shape=y.shape)
        pm.Normal("y", effects, observed=y)
    tau = stats.halfnorm.ppf((np.arange(2000) + 0.5) / 2000)
    terms = [stats.multivariate_normal([0.2, 0], t**2 * shape + np.eye(2)).logpdf(y) for t in tau]
    exact = special.logsumexp(np.sum(terms, axis=1)) - np.log(len(tau))
    found = estimated(model)
    assert (found.start, found.warnings) == ("reference", ())
    assert found.log_evidence == pytest.approx(exact, abs=4 * found.se)
