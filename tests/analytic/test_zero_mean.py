import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from bayestwin.analytic import ZeroMeanGaussian


@given(
    st.builds(ZeroMeanGaussian, g=st.floats(1.1, 9), h=st.floats(0.05, 0.9)),
    st.lists(st.floats(-20, 20), min_size=1, max_size=10),
    st.floats(-9, 9),
)
@example(ZeroMeanGaussian(g=2.3, h=0.6), [0.0], 0.4)
def test_against_quadrature(model, y, new):
    lam = np.exp(np.arange(-40, 9, 0.05))
    log_joint = stats.gamma.logpdf(lam, model.g, scale=1 / model.h)
    log_joint += sum(stats.norm.logpdf(value, 0, lam**-0.5) for value in y)
    mass = np.exp(log_joint) * lam * 0.05
    exact, evidence = model.fit(y), mass.sum()
    assert_allclose(exact.log_evidence, np.log(evidence), atol=1e-10)
    assert_allclose(exact.logpdf({"lam": lam}), log_joint - np.log(evidence), 1e-10, 1e-10)
    assert_allclose(exact.marginals["lam"].mean(), mass @ lam / evidence, rtol=1e-10)
    expected = mass @ stats.norm.pdf(new, 0, lam**-0.5) / evidence
    assert_allclose(exact.predictive().marginals["y[0]"].pdf(new), expected, rtol=1e-9)


def test_scores_keep_their_digits_in_both_tails():
    lam = stats.gamma(2.3 + 1, scale=1 / (0.6 + 2.5))
    exact = ZeroMeanGaussian(g=2.3, h=0.6).fit([1, -2])
    scores = exact.normal_scores({"lam": [lam.ppf(1e-30), lam.isf(1e-30)]})["lam"]
    assert_allclose(scores, [stats.norm.ppf(1e-30), stats.norm.isf(1e-30)], rtol=1e-12)
