import numpy as np
import pytest
from scipy import signal, stats

from bayestwin.validation.sbc.ranks import examined, rank, thin


def chains(rng, correlation, shape=(4, 128, 1)):
    noise = rng.normal(size=shape)
    noise[:, 1:] *= np.sqrt(1 - correlation**2)
    return signal.lfilter([1], [1, -correlation], noise, axis=1)


@pytest.mark.parametrize("correlation", [0.0, 0.7, -0.8])
def test_thinned_draws_are_as_good_as_independent(correlation):
    rng = np.random.default_rng(0)
    kept = [thin(chains(rng, correlation))[0][:, 0] for _ in range(400)]
    # Each is χ² with one degree of freedom if they are.
    of_means = sum(len(x) * x.mean() ** 2 for x in kept)
    assert stats.chi2(400).sf(of_means) > 1e-3
    assert abs(np.mean(np.concatenate([x[1:] * x[:-1] for x in kept]))) < 0.05


def test_independent_draws_are_not_thinned_needlessly():
    kept, mixed = thin(np.random.default_rng(0).normal(size=(4, 128, 3)))
    assert (kept.shape, mixed) == ((127, 3), True)


def test_a_hundred_independent_draws_have_mixed_and_a_hundred_correlated_ones_have_not():
    rng = np.random.default_rng(0)
    mixed = {c: [thin(chains(rng, c, (1, 100, 3)))[1] for _ in range(100)] for c in (0.0, 0.8)}
    assert all(mixed[0.0])
    assert not any(mixed[0.8])


@pytest.mark.parametrize("correlation", [0.999, -0.9999])
def test_slow_chains_keep_only_their_last_draws(correlation):
    draws = chains(np.random.default_rng(0), correlation)
    kept, mixed = thin(draws)
    assert not mixed
    assert (kept == draws[:3, -1]).all()


def test_ties_are_broken_at_random_even_when_rounding_hides_them():
    kept = np.array([[0.1], [0.1 + 0.2], [0.1 + 0.2], [0.1 + 0.2], [0.9]])
    ranks = rank(np.full((2000, 1), 0.3), kept, np.random.default_rng(0))
    values, counts = np.unique(ranks, return_counts=True)
    assert values.tolist() == [1, 2, 3, 4]
    assert stats.chisquare(counts).pvalue > 1e-3


@pytest.mark.parametrize("length", [1, 50, 500, 99_999])
def test_the_examined_draws_are_few_and_end_at_the_last(length):
    chosen = np.arange(length)[examined(4, length)]
    assert chosen[-1] == length - 1
    assert min(length, 64) <= len(chosen) <= 128
