"""A message names the largest error in the user's own parameters, and bounds match the table."""

import re

import numpy as np
import pytest
from planted import EXACT, checks, exact_draws
from scipy import stats

import bayestwin as bt
from bayestwin.reports.overview import ruled_out

RNG = np.random.default_rng(3)
X = RNG.multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], 60, method="cholesky")
REGRESSION = bt.analytic.RBFRegression(alpha=1.0, sigma=0.5).fit(X, X @ [1, -1])
COVARIANCE = np.linalg.inv(np.eye(2) + X.T @ X / 0.25)
MEAN = COVARIANCE @ X.T @ (X @ [1, -1]) / 0.25


def test_a_mean_field_fit_is_told_of_its_lost_correlation_and_then_of_its_sds():
    # The best mean-field approximation of a Gaussian has its conditional variances.
    sds = np.diag(np.linalg.inv(COVARIANCE)) ** -0.5
    draws = {"w": MEAN + sds * np.random.default_rng(0).normal(size=(4, 5000, 2))}
    check = checks(reference=REGRESSION, draws=draws)["posterior"]
    lost, narrow, *_ = check.message.split("; ")
    correlation = COVARIANCE[0, 1] / np.sqrt(COVARIANCE[0, 0] * COVARIANCE[1, 1])
    error = 1 - np.sqrt(1 - correlation**2)
    assert lost.startswith("w[0] and w[1]: wrong dependence")
    assert float(lost.split()[-1]) == pytest.approx(correlation, abs=0.02)
    assert int(re.search(r"sd (\d+)% too small", narrow)[1]) == pytest.approx(100 * error, abs=2)
    assert check.scale_bound == pytest.approx(error, abs=0.03)
    assert check.mean_bound < 0.04


def test_too_few_draws_say_what_they_rule_out_and_what_would_pass():
    draws = exact_draws(REGRESSION, 300)
    result = bt.validate(reference=REGRESSION, draws=draws, tolerance=0.1)
    check = result.cases[0].checks[-1]
    assert check.verdict == "inconclusive"
    (claim,) = ruled_out(result)
    assert "inconclusive for want of draws" in claim
    assert re.search(r"above (\S+) sd in a mean", check.message)[1] in claim

    def verdict(draws, **options):
        return checks(reference=REGRESSION, draws=draws, **options)["posterior"].verdict

    assert f"pass at a tolerance of {check.passing_tolerance:g}" in check.message
    assert verdict(draws, tolerance=check.passing_tolerance) == "pass"
    assert verdict(draws, tolerance=0.9 * check.passing_tolerance) == "inconclusive"
    needed = int(re.search(r"about 4 × ([\d,]+) draws", check.message)[1].replace(",", ""))
    assert verdict(exact_draws(REGRESSION, needed, seed=1)) == "pass"


def test_supplied_draws_with_a_slow_parameter_still_give_a_bound_and_show_a_large_fault():
    reference = bt.Reference(marginals={"slow": stats.norm(), "fast": stats.norm()})
    slow, fast = np.random.default_rng(0).normal(size=(2, 2, 1000))
    draws = {"slow": slow[:, :125].repeat(8, axis=1), "fast": fast}
    found = checks(reference=reference, draws=draws)
    assert found["diagnostics"].verdict == found["posterior"].verdict == "inconclusive"
    # 250 independent draws, and errors that are widened by √(400/250).
    assert 2.24 * 400**0.5 / 250 < found["posterior"].mean_bound < 0.4
    assert found["posterior"].message.endswith("only once its diagnostics do")
    shifted = checks(reference=reference, draws=draws | {"fast": fast + 0.5})["posterior"]
    assert shifted.verdict == "fail"
    assert shifted.message.startswith("fast: mean 0.")


def test_draws_that_may_be_unreliable_rule_nothing_out():
    stuck = {name: np.repeat(x, 100, axis=1) for name, x in exact_draws(draws=10).items()}
    result = bt.validate(reference=EXACT, draws=stuck, progress=False)
    assert result.cases[0].checks[-1].passing_tolerance is None
    assert ruled_out(result)[0].startswith("Nothing")
