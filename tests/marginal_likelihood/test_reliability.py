"""Each reason for calling an evidence unreliable, provoked through `evidence` or `bridge`."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from densities import Groups, NormalMean, TwoModes, fit_of

import bayestwin as bt
from bayestwin.marginal_likelihood import cross_check, reliability
from bayestwin.marginal_likelihood.bridging import Bridge, pareto_k_of
from bayestwin.marginal_likelihood.chain_bridge import ChainBridge
from bayestwin.marginal_likelihood.moves.crank_nicolson import CrankNicolson
from bayestwin.marginal_likelihood.options import EvidenceOptions
from bayestwin.marginal_likelihood.short_path import estimation as short_path
from bayestwin.reports import evidence_reasons
from bayestwin.results.evidence import ReasonCode
from bayestwin.results.storage import to_json

NOISE = np.random.default_rng(0).normal(size=(4, 1000))
RIGHT = 1.6 + 0.2**0.5 * NOISE


def estimated(density, draws=RIGHT, **options):
    found = bt.evidence(density, fit=fit_of(m=draws), progress=False, **options)
    (model,) = found.models
    assert len(model.warnings) == len(model.reasons)
    assert model.reliable == (not model.reasons)
    assert all(f'"code": "{reason.code}"' in to_json(found) for reason in model.reasons)
    return model


def codes(found):
    return {reason.code for reason in found.reasons}


def test_every_code_has_a_sentence():
    assert set(evidence_reasons._SENTENCES) == set(get_args(ReasonCode.__value__))


def test_a_sound_estimate_has_no_reason():
    assert codes(estimated(NormalMean())) == set()


def test_runs_of_which_one_lost_a_mode():
    class OneSidedOnce(TwoModes):
        calls = 0

        def draw_prior(self, n, rng):
            self.calls += 1
            return (np.abs if self.calls == 1 else np.asarray)(super().draw_prior(n, rng))

    def keeping_sides(particles, beta, density, rng):
        moved = CrankNicolson()(particles, beta, density, rng)
        U = np.abs(moved.particles.U) if (particles.U > 0).all() else moved.particles.U
        return replace(moved, particles=type(particles)(U, *density.log_prior_and_likelihood(U)))

    draws = (3 + 0.05 * NOISE) * [[1], [1], [-1], [-1]]
    found = estimated(OneSidedOnce(), draws, move=keeping_sides, runs=4)
    (reason,) = (each for each in found.reasons if each.code == "runs_disagree")
    assert reason.figures["highest"] - reason.figures["lowest"] == pytest.approx(np.log(2), 0.05)


class Comb(NormalMean):
    """Only a share of each short stretch of m is possible, which no smooth proposal can follow."""

    def __init__(self, share):
        self.share = share

    def log_prior_and_likelihood(self, U):
        prior, likelihood = super().log_prior_and_likelihood(U)
        return prior, np.where(U[:, 0] * 1000 % 1 < self.share, likelihood, -np.inf)


def test_too_few_particles_and_too_few_draws():
    draws = (np.floor(RIGHT[:1, :100] * 1000) + 0.05) / 1000
    found = estimated(Comb(0.1), draws, particles=50, runs=4)
    assert {"large_error", "check_large_error"} <= codes(found)


def test_a_move_that_does_not_mix():
    def unmixed(*arguments):
        return replace(CrankNicolson()(*arguments), mixed=False, tuned=None)

    (reason,) = estimated(NormalMean(), move=unmixed, runs=4).reasons
    assert (reason.code, reason.figures) == ("particles_not_settled", {"unsettled": 4, "runs": 4})


def test_a_posterior_that_few_proposals_hit():
    draws = np.floor(RIGHT * 1000) / 1000 + 1e-6
    found = estimated(Comb(0.002), draws, particles=200, runs=4)
    assert {"heavy_weights", "check_heavy_weights"} <= codes(found)


def test_draws_of_another_posterior():
    assert codes(bt.bridge(NormalMean(), fit_of(m=RIGHT + 0.5))) == {"draws_do_not_match"}


def test_a_prior_that_overflows_where_the_posterior_is():
    class Overflowing(NormalMean):
        def log_prior_and_likelihood(self, U):
            prior, likelihood = super().log_prior_and_likelihood(U)
            return np.where(U[:, 0] < 2, prior, -np.inf), likelihood

    found = estimated(Overflowing(), np.where(RIGHT < 2, RIGHT, 1.5))
    (reason,) = (each for each in found.reasons if each.code == "prior_underflow")
    assert reason.figures["share"] == pytest.approx(0.0228, abs=0.01)


def test_a_prior_that_is_not_normalised():
    class Doubled(NormalMean):
        def log_prior_and_likelihood(self, U):
            prior, likelihood = super().log_prior_and_likelihood(U)
            return prior + np.log(2), likelihood

    (reason,) = estimated(Doubled()).reasons
    assert reason.code == "prior_not_normalised"
    assert reason.figures["log_total"] == pytest.approx(np.log(2), abs=0.01)


def test_a_check_that_raises_keeps_the_finished_runs(monkeypatch):
    def broken(*arguments):
        raise np.linalg.LinAlgError("Matrix is not positive definite")

    monkeypatch.setattr(cross_check, "bridge_chains", broken)
    found = estimated(NormalMean())
    assert (codes(found), len(found.runs)) == ({"check_failed"}, 4)
    assert found.log_evidence == pytest.approx(NormalMean.exact, abs=0.01)
    assert "could not be made (LinAlgError: Matrix" in found.warnings[0]


def test_chains_that_missed_a_mode():
    found = estimated(TwoModes(), 3 + 0.05 * NOISE)
    assert codes(found) == {"check_disagrees"}
    assert "chains may have missed a mode" in found.warnings[0]


def test_chains_that_drift():
    assert "chains_not_mixed" in codes(bt.bridge(NormalMean(), fit_of(m=np.sort(RIGHT))))


def test_divergences():
    fit = fit_of(m=RIGHT, diverging=NOISE > 1.645)
    (reason,) = bt.bridge(NormalMean(), fit).reasons
    assert (reason.code, reason.figures["share"]) == ("divergences", (NOISE > 1.645).mean())


@pytest.mark.parametrize(
    "terms",
    [
        np.r_[np.full(20, 400.0), np.zeros(7980)],
        np.r_[np.full(100, 10.0), np.zeros(900)],
        np.r_[np.nan, np.ones(999)],
    ],
    ids=["20 alive", "wholly tied tail", "nan"],
)
def test_a_tail_that_cannot_be_fitted_is_the_worst_case(terms):
    assert pareto_k_of(terms) == np.inf
    assert Bridge(0.0, 0.01, (terms,), 0.0, 0.01, 0.0).pareto_k == np.inf


@pytest.mark.parametrize(("gap", "disagrees"), [(0.04, True), (0.03, False), (-0.04, False)])
def test_an_estimate_from_a_reference_may_not_lie_far_below_its_check(gap, disagrees):
    """The joint standard error is 0.014."""
    check = ChainBridge(gap, 0.01, modes=1, pareto_k=None, rhat=1.0, diverging=0.0, outside=0.0)
    found = reliability.of_agreement(0.0, 0.01, check, 0.02, errs_low=True)
    assert [reason.code for reason in found] == ["check_disagrees"] * disagrees


def test_a_check_that_often_diverges_confirms_nothing(monkeypatch):
    """On a local linear trend 3 to 5% diverge, and both estimates are low by 0.05 to 0.1 nats."""
    own = short_path.way_back
    monkeypatch.setattr(short_path, "way_back", lambda *given: replace(own(*given), stiff=0.03))
    estimate = short_path.FromReference(Groups(), EvidenceOptions())([0], lambda line: None)
    assert [reason.code for reason in estimate.reasons] == ["divergences"]
    assert estimate.se >= 0.03
