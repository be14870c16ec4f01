"""ArviZ refuses importance weights whose tail is wholly tied."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats

from bayestwin.density.inspection import inspection_of
from bayestwin.density.languages import density_of
from bayestwin.validation.audit.draws import AuditDraws
from bayestwin.validation.audit.loo import leave_one_out
from bayestwin.validation.audit.power_scaling import power_scale
from bayestwin.validation.audit.widening import _log_mean

RNG = np.random.default_rng(0)


def test_a_binomial_row_without_trials_adds_nothing_to_loo():
    n, y = np.array([10, 0, 12, 9]), np.array([4, 0, 5, 3])
    p = RNG.beta(1 + y.sum(), 1 + (n - y).sum(), (4000, 1))
    (found,), _ = leave_one_out({"y": stats.binom.logpmf(y, n, p)}, {"y": y}, {}, 4, 0.01, RNG)
    others = 1 + y.sum() - y, 1 + (n - y).sum() - (n - y)
    assert found.elpd == pytest.approx(stats.betabinom.logpmf(y, n, *others).sum(), abs=0.05)
    assert found.above_threshold == 0


def test_a_discrete_prior_is_scaled():
    with pm.Model() as model:
        pm.Normal("y", pm.Bernoulli("k", 0.2), observed=[0.9, 0.7])
    density = density_of(model)
    k = (RNG.random((4, 1000, 1)) < 0.31).astype(float)
    draws, inspection = AuditDraws.of(density, density.labelled(k)), inspection_of(density)
    terms = inspection.log_likelihood(draws.values(), draws.count)
    (found,) = power_scale(inspection, draws, terms).quantities
    # More weight on a prior that favours 0 lowers the mean.
    assert (found.name, found.shift < 0, 0 < found.prior < 1) == ("k", True, True)


def test_weights_of_two_values_give_their_mean():
    weights = np.where(RNG.random(4000) < 0.5, 1.0, 3.0)
    assert _log_mean(np.log(weights), 4)[0] == pytest.approx(np.log(weights.mean()))
