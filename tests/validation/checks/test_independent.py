"""Draws that are marked as independent are judged by their number, and not by their order."""

import numpy as np
import pytest
from scipy import special, stats

import bayestwin as bt
from bayestwin.engines.callables import as_fit
from bayestwin.validation.checks.independent import IndependentDraws

NORMAL = bt.Reference(marginals={"x": stats.norm()})


def judged(x, *, independent=True):
    fit = as_fit({"x": x})
    fit.attrs["independent"] = int(independent)
    return bt.validate(reference=NORMAL, draws=fit, tolerance=0.1).cases[0]


def test_their_order_does_not_matter():
    x = np.sort(np.random.default_rng(0).normal(size=(1, 20_000)))
    assert judged(x, independent=False).verdict == "inconclusive"
    case = judged(x)
    assert (case.verdict, case.checks[0].ess, case.checks[0].rhat) == ("pass", 20_000, None)
    assert judged(0.9 * x).verdict == "fail"


def test_copies_count_once():
    case = judged(np.repeat(np.random.default_rng(0).normal(size=(1, 1000)), 20, axis=1))
    assert (case.verdict, case.checks[0].ess) == ("inconclusive", 1000)


def test_sets_that_share_a_seed_are_not_independent():
    x = np.random.default_rng(0).normal(size=5000) * np.array([[1.0], [1.001], [0.999], [1.002]])
    assert "share a seed" in judged(x).checks[0].message


def test_the_standard_error_holds_for_resampled_draws():
    """Importance resampling from N(0, 0.8²) to N(0, 1) repeats the draws in the tails most."""
    rng, deviates = np.random.default_rng(0), []
    for _ in range(400):
        pool = rng.normal(0, 0.8, 2000)
        weights = special.softmax(stats.norm.logpdf(pool) - stats.norm.logpdf(pool, 0, 0.8))
        x = rng.choice(pool, (1, 2000), p=weights)
        deviates.append(
            x.mean() / x.std() * IndependentDraws.of(x[..., None]).precision(x).ess ** 0.5
        )
    # Three standard errors of the sd of 400 normals.
    assert np.std(deviates) == pytest.approx(1, abs=3 / np.sqrt(800))
