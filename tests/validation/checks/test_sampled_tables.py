"""A reference whose marginals are tables from a limited number of independent draws."""

import numpy as np
import pytest
from scipy import stats

import bayestwin as bt
from bayestwin.integration.tables import Tabulated

EXACT = {"normal": stats.norm(), "skewed": stats.gamma(2), "heavy": stats.t(3)}


def table(size, rng, **parts):
    weights = np.full(size, 1 / size)
    marginals = {
        name: Tabulated.of_points(exact.rvs(size, random_state=rng), weights, cells=256)
        for name, exact in EXACT.items()
    }
    return bt.Reference(marginals=marginals, **parts)


def draws(size, rng):
    return {name: exact.rvs((4, size), random_state=rng) for name, exact in EXACT.items()}


def verdict(reference, fit, **options):
    return bt.validate(reference=reference, draws=fit, tolerance=0.3, **options).verdict


def test_its_own_error_raises_no_false_alarm_only_if_it_is_declared():
    rng = np.random.default_rng(0)
    declared, undeclared = (
        [verdict(table(1000, rng, **parts), draws(2500, rng), false_alarm=0.01) for _ in range(n)]
        for parts, n in (({"effective_size": 1000}, 40), ({}, 10))
    )
    # At a rate of 1%, 40 trials give three or more less than once in a hundred.
    assert declared.count("fail") <= 2
    assert undeclared.count("fail") >= 5


def test_its_own_error_counts_against_a_pass():
    reference = bt.Reference(marginals={"normal": stats.norm()}, effective_size=40)
    result = bt.validate(reference=reference, draws=draws(2500, np.random.default_rng(0)))
    assert result.verdict == "inconclusive"
    assert "a more precise reference" in result.cases[0].checks[-1].message


@pytest.mark.parametrize(("fault", "right"), [(0.0, "pass"), (0.3, "fail")])
def test_a_table_of_a_usual_size_gives_a_verdict(fault, right):
    rng = np.random.default_rng(1)
    fit = draws(1000, rng)
    fit["skewed"] += fault * EXACT["skewed"].std()
    assert verdict(table(5000, rng, effective_size=5000), fit) == right


def test_it_cannot_rule_out_a_draw_beyond_its_last():
    rng = np.random.default_rng(2)
    reference, fit = table(5000, rng, effective_size=5000), draws(1000, rng)
    fit["heavy"][0, 0] = 5000.0
    assert verdict(reference, fit) != "fail"
    fit["heavy"][0, 0] = 1e300
    assert verdict(reference, fit) == "fail"
