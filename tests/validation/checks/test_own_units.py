"""No pass rests on normal scores alone: they hardly see a wrong scale of a skewed parameter."""

import numpy as np
import pytest
from scipy import stats

import bayestwin as bt
from bayestwin.validation.checks.posterior import PosteriorTest
from bayestwin.validation.checks.stages import StageRule

SKEWED = {
    "gamma": stats.gamma(0.5, scale=0.5),
    "exponential": stats.expon(scale=0.5),
    "lognormal": stats.lognorm(1.5),
    "half-Cauchy": stats.halfcauchy(),
}


def passes(exact, draws, factor, tolerance, trials):
    test = PosteriorTest(
        bt.Reference(marginals={"x": exact}), "", tolerance, StageRule.single(1e-3)
    )
    rng = np.random.default_rng(0)
    fits = (factor * exact.rvs((4, draws, 1), random_state=rng) for _ in range(trials))
    return sum(test.assess(x).passes for x in fits)


@pytest.mark.parametrize("factor", [0.95, 1.05])
@pytest.mark.parametrize("name", SKEWED)
def test_a_scale_error_of_half_the_tolerance_seldom_passes(name, factor):
    # At a rate of 5%, 60 trials give eight or more once in a hundred.
    assert passes(SKEWED[name], 2500, factor, 0.1, 60) < 8


@pytest.mark.parametrize(
    "exact", [*SKEWED.values(), stats.bernoulli(0.02), stats.nbinom(0.5, 0.01)]
)
def test_enough_right_draws_pass_whatever_the_tails(exact):
    assert passes(exact, 2500, 1, 0.3, 10) == 10


def test_discrete_draws_from_the_first_seed_that_anyone_tries_do_not_fail():
    k = (np.random.default_rng(0).random((4, 1000)) < 0.4).astype(int)
    reference = bt.Reference(marginals={"k": stats.bernoulli(0.4)})
    assert bt.validate(reference=reference, draws={"k": k}).verdict == "pass"


def test_without_moments_the_errors_are_those_of_the_median_and_the_width():
    x = 0.5 + 1.2 * stats.cauchy.rvs(size=(4, 25_000), random_state=0)
    result = bt.validate(reference=bt.Reference(marginals={"x": stats.cauchy()}), draws={"x": x})
    (found,) = result.cases[0].checks[-1].parameters
    half_width = np.tan(np.pi * (stats.norm.cdf(1) - 0.5))
    assert found.mean_error == pytest.approx(0.5 / half_width, abs=3 * found.mean_error_se)
    assert found.width_error == pytest.approx(0.2, abs=3 * found.scale_error_se)
    assert found.scale_error_se < 0.01
