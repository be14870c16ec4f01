import mpmath as mp
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, stats

from bayestwin.analytic import Dice

faces = st.lists(st.tuples(st.floats(0.1, 0.9), st.integers(0, 30)), min_size=2, max_size=7)


@given(faces.filter(lambda pairs: any(count for _, count in pairs)))
@example([(0.4, 0), (2.5, 1), (0.7, 0)]).via("one throw, and unseen faces")
def test_against_polyas_urn(pairs):
    alpha, counts = map(np.array, zip(*pairs, strict=True))
    rng, urn, evidence = np.random.default_rng(1), alpha.copy(), 0.0
    for face in rng.permutation(np.repeat(np.arange(len(counts)), counts)):
        evidence += np.log(urn[face] / urn.sum())
        urn[face] += 1
    exact, pi = Dice(alpha=alpha).fit(counts), rng.dirichlet(np.full(len(counts), 2))
    assert_allclose(exact.log_evidence, evidence, atol=1e-10)
    assert_allclose(exact.predictive().summary()["mean"], urn / urn.sum())
    assert_allclose(exact.predictive().marginals["counts[2]"].pmf(0), 1 - urn[1] / urn.sum())
    expected = stats.dirichlet.logpdf(pi, alpha) + counts @ np.log(pi) - evidence
    assert_allclose(exact.logpdf({"pi": pi}), expected, atol=1e-9)
    assert_allclose(exact.summary()["sd"] ** 2, stats.dirichlet.var(urn))


def test_a_marginal_is_the_integral_of_the_density():
    exact = Dice(alpha=[1.4, 2.5, 0.7]).fit([0, 3, 5], faces=["a", "b", "c"])
    area, _ = integrate.quad(lambda p: np.exp(exact.logpdf({"pi": [p, 0.3, 0.7 - p]})), 0, 0.7)
    assert_allclose(exact.marginals["pi[b]"].pdf(0.3), area, rtol=1e-7)
    assert exact.redundant == ("pi[c]",)


@pytest.mark.parametrize(
    ("alpha", "counts"), [(1.7, [3246, 3449, 2897, 2841, 3635, 3932]), (3e13, [3, 0, 5])]
)
def test_evidence_keeps_its_digits_at_large_counts_and_priors(alpha, counts):
    with mp.workdps(40):
        orders = mp.fprod(mp.rf(alpha, count) for count in counts)
        expected = mp.log(orders / mp.rf(mp.mpf(alpha) * len(counts), sum(counts)))
    assert_allclose(Dice(alpha=alpha).fit(counts).log_evidence, float(expected), rtol=1e-12)


@pytest.mark.parametrize(
    ("counts", "pi"), [([1, 3], [1e-20, 1]), ([1, 1], [1, 1e-20]), ([1, 200], [0.3, 0.7])]
)
def test_scores_keep_their_digits_in_both_tails(counts, pi):
    score = Dice(alpha=0.5).fit(counts).normal_scores({"pi": pi})["pi[1]"]
    a, b = np.add(counts, 0.5)
    with mp.workdps(40):
        tails = [mp.betainc(a, b, 0, pi[0], True), mp.betainc(b, a, 0, pi[1], True)]
    assert min(tails) < 1e-28
    assert_allclose([stats.norm.cdf(score), stats.norm.sf(score)], np.float64(tails), rtol=1e-10)


@pytest.mark.parametrize("pi", [[0.2, 0.2, 0.2], [-0.1, 0.6, 0.5], [np.inf, 0.5, 0.5]])
def test_points_off_the_simplex_are_not_renormalised(pi):
    exact = Dice(alpha=0.5).fit([1, 2, 3])
    assert exact.logpdf({"pi": pi}) == -np.inf
    assert np.isnan(list(exact.normal_scores({"pi": pi}).values())).all()
