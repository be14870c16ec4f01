"""Our ESS and R-hat, which take many series at once, are ArviZ's."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import signal

from bayestwin.validation.checks.mixing import ess_of_mean, rhat_and_ess


def series(chains, draws):
    """Antithetic, independent, slow and stuck chains; then far from 0, tied and apart."""
    rng = np.random.default_rng(draws)
    noise = rng.normal(size=(4, chains, draws))
    x = [signal.lfilter([1], [1, -r], z) for r, z in zip((-0.9, 0, 0.9, 0.999), noise, strict=True)]
    return np.array([*x, 1e9 + x[2], x[2].round(), x[1] + np.arange(chains)[:, None]])


@pytest.mark.parametrize(("chains", "draws"), [(4, 1000), (2, 501), (3, 12), (2, 5)])
def test_they_are_those_of_arviz(chains, draws):
    x = series(chains, draws)
    assert ess_of_mean(x) == pytest.approx(array_stats.ess(x, method="mean"), rel=1e-4)
    rhat, ess = rhat_and_ess(x)
    bulk, tail = array_stats.ess(x, method="bulk"), array_stats.ess(x, method="tail", prob=0.05)
    assert ess == pytest.approx(np.minimum(bulk, tail), rel=1e-4)
    assert rhat == pytest.approx(array_stats.rhat(x), rel=1e-5)


def test_a_constant_series_has_all_its_draws_and_a_broken_one_no_size():
    x = np.array([np.full((2, 50), 0.1), np.zeros((2, 50)), np.full((2, 50), np.nan)])
    np.testing.assert_equal(ess_of_mean(x), [100, 100, np.nan])
