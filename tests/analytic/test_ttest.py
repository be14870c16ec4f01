import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from bayestwin.analytic import PairedTTest

Y = np.array([1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4])


def log_bf10(gamma):
    null, one = (
        stats.multivariate_t(shape=0.75 * (np.eye(10) + c), df=2.4) for c in (0, 1 / gamma)
    )
    return one.logpdf(Y) - null.logpdf(Y)


def test_against_multivariate_t_densities():
    test, odds = PairedTTest(prior_h1=0.2).fit(Y[:3]).update(Y[3:]), np.exp(log_bf10(0.1)) / 4
    assert_allclose([test.log_bf10, test.p_h1], [log_bf10(0.1), odds / (1 + odds)])
    assert_allclose(test.log_bf10_at([1e-3, 40]), [log_bf10(1e-3), log_bf10(40)])


def test_a_tiny_probability_of_the_null_keeps_its_digits():
    test = PairedTTest().fit(np.tile(Y, 20))
    assert 0 < test.p_h0 < 1e-30
    assert_allclose(np.log(test.p_h0), -test.log_bf10)


@pytest.mark.parametrize("prior_h1", [0, 1, np.nan])
def test_prior_must_leave_both_possible(prior_h1):
    with pytest.raises(ValueError, match="prior_h1"):
        PairedTTest(prior_h1=prior_h1)
