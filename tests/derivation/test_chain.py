"""Hidden discrete states, against the forward algorithm and against plain enumeration."""

from itertools import product

import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

import bayestwin as bt

P = np.array([[0.8, 0.15, 0.05], [0.1, 0.8, 0.1], [0.0, 0.3, 0.7]])


def forward_backward(likelihoods, P):
    """The log evidence and the marginals, from a uniform first state."""
    forward, backward, total = likelihoods / len(P), np.ones(likelihoods.shape), 0.0
    for t in range(len(forward)):
        forward[t] = (forward[t - 1] @ P) * likelihoods[t] if t else forward[t]
        total += np.log(forward[t].sum())
        forward[t] /= forward[t].sum()
    for t in reversed(range(len(forward) - 1)):
        backward[t] = P @ (likelihoods[t + 1] * backward[t + 1])
        backward[t] /= backward[t].sum()
    return total, forward * backward / (forward * backward).sum(axis=1, keepdims=True)


def test_a_markov_chain_of_a_thousand_steps():
    extras = pytest.importorskip("pymc_extras")
    y = np.random.default_rng(0).normal(np.repeat([0, 1, 2, 1, 0] * 20, 10), 0.7)
    with pm.Model() as model:
        first = pm.Categorical.dist(np.ones(3) / 3)
        state = extras.distributions.DiscreteMarkovChain("state", P, init_dist=first, shape=1000)
        pm.Normal("y", state, 0.7, observed=y)
    twin = bt.derive(model)
    total, marginals = forward_backward(stats.norm(np.arange(3), 0.7).pdf(y[:, None]), P)
    assert [step.rule for step in twin.steps] == ["chain"]
    assert twin.log_evidence == pytest.approx(total, abs=1e-5)
    found = [twin.posterior[f"state[{t}]"].mean for t in range(1000)]
    np.testing.assert_allclose(found, marginals @ np.arange(3), atol=0.04)
    draws = twin.sample(50, seed=0).posterior["state"].values
    # The one transition that P rules out, which independent marginals would make.
    assert not ((draws[..., :-1] == 2) & (draws[..., 1:] == 0)).any()


@pytest.fixture(scope="module")
def pedigree():
    """Fourteen states in a tree, which is too many to enumerate at each value of the rate."""
    parents = [0, 0, 0, 1, 1, 2, 2, 2, 3, 5, 5, 8, 11]
    y = np.random.default_rng(1).normal([1, 1, 0, 1, 1, 1, 0, 0, 1, 1, 1, 0, 1, 1], 0.6)
    with pm.Model() as model:
        keep, states = pm.Beta("keep", 6, 2), [pm.Bernoulli("s0", 0.3)]
        for at, parent in enumerate(parents, 1):
            states.append(pm.Bernoulli(f"s{at}", pm.math.switch(states[parent], keep, 1 - keep)))
        pm.Normal("y", pm.math.stack(states), 0.6, observed=y)
    S = np.array(list(product([0, 1], repeat=14)))
    kept = (S[:, 1:] == S[:, parents]).sum(axis=1)
    log_p = special.betaln(6 + kept, 2 + 13 - kept) - special.betaln(6, 2)
    log_p += stats.bernoulli(0.3).logpmf(S[:, 0]) + stats.norm(S, 0.6).logpdf(y).sum(axis=1)
    return model, bt.derive(model), S, log_p, kept


def test_a_tree_under_an_unknown_rate(pedigree):
    _, twin, S, log_p, _ = pedigree
    assert [step.rule for step in twin.steps] == ["chain", "quadrature"]
    assert abs(twin.log_evidence - special.logsumexp(log_p)) < 4 * twin.se + 1e-6
    found = [twin.posterior[f"s{at}"].mean for at in range(14)]
    np.testing.assert_allclose(found, special.softmax(log_p) @ S, atol=0.01)


@pytest.mark.parametrize(("is_shuffled", "verdict"), [(False, "pass"), (True, "fail")])
def test_the_dependence_of_the_states_is_judged(pedigree, is_shuffled, verdict):
    model, twin, S, log_p, kept = pedigree
    rng = np.random.default_rng(0)
    rows = rng.choice(len(S), (4, 2000), p=special.softmax(log_p))
    draws = {f"s{at}": S[rows, at] for at in range(14)}
    draws["keep"] = rng.beta(6 + kept[rows], 15 - kept[rows])
    if is_shuffled:
        draws = {name: rng.permuted(x, axis=1) for name, x in draws.items()}
    assert bt.validate(model, twin, draws=draws, progress=False).verdict == verdict


def test_states_in_a_ring_are_declined():
    with pm.Model() as model:
        spin = pm.Bernoulli("spin", 0.5, shape=20)
        pm.Potential("ring", 1.0 * pm.math.eq(spin, spin[np.roll(np.arange(20), 1)]))
    with pytest.raises(bt.NotDerivable, match=r"spin .*do not form a chain or a tree"):
        bt.derive(model)
