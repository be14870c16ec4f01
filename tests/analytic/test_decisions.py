import numpy as np
import pytest
from scipy import signal, stats

from bayestwin.analytic import Dice, expected_utility


@pytest.mark.parametrize(
    ("a", "b", "best"), [(1.4, 3.2, "no bet"), (1.9, 2.5, "bet A"), (1.3, 4.5, "bet B")]
)
def test_horse_betting(a, b, best):
    table = {"bet A": [a, 0], "bet B": [0, b], "no bet": 1}
    summed = expected_utility(table, probabilities=[0.7, 0.3])
    assert summed.best == best
    assert list(summed.expected.values()) == pytest.approx([0.7 * a, 0.3 * b, 1])

    given_pi = {"bet A": lambda p: a * p, "bet B": lambda p: b * (1 - p), "no bet": 1}
    integrated = expected_utility(given_pi, marginal=Dice().fit([6, 2]).marginals["pi[1]"])
    assert integrated.expected == pytest.approx(summed.expected, abs=1e-9)


def test_a_rare_large_loss_is_found_within_the_stated_error():
    decision = expected_utility({"a": lambda x: -1e6 * (x > 4.6)}, marginal=stats.norm())
    error = abs(decision.expected["a"] + 1e6 * stats.norm.sf(4.6))
    assert error <= decision.error["a"] < 1e-4


def test_an_expectation_that_does_not_exist_is_refused():
    with pytest.raises(ValueError, match="grows too fast"):
        expected_utility({"a": lambda x: x}, marginal=stats.cauchy())


def test_the_error_of_draws_allows_for_autocorrelation():
    noise = np.random.default_rng(0).normal(size=(4, 20_000))
    draws = signal.lfilter([1], [1, -0.9], noise)
    decision = expected_utility({"a": lambda x: 2 + x, "b": lambda x: 0 * x}, draws=draws)
    true_error = 1 / (1 - 0.9) / np.sqrt(noise.size)
    assert decision.error == pytest.approx({"a": true_error, "b": 0}, rel=0.2)
    assert decision.expected["a"] == pytest.approx(2, abs=4 * true_error)


@pytest.mark.parametrize(
    ("utilities", "belief", "cause"),
    [
        ({"a": 1}, {}, "give one of"),
        ({}, {"probabilities": [1]}, "no actions"),
        ({"a": [1, 2]}, {"probabilities": [0.5, 0.6]}, "sum to 1"),
        ({"a": [1]}, {"probabilities": [0.5, 0.5]}, "1 values for 2"),
        ({"a": [1, 2]}, {"marginal": stats.norm()}, "a function"),
        ({"a": lambda x: x}, {"draws": np.ones((2, 9, 3))}, "chain, draw"),
        ({"a": lambda x: x}, {"draws": [1, np.nan, 2, 3]}, "missing"),
    ],
)
def test_bad_input(utilities, belief, cause):
    with pytest.raises(ValueError, match=cause):
        expected_utility(utilities, **belief)
