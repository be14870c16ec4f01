"""Exact draws made into chains that are awkward to judge, yet have the right distribution."""

from collections.abc import Callable

import numpy as np
from scipy import signal, special

from bayestwin.reference import Reference
from bayestwin.validation.references.columns import columns_of

# The bins have equal probability.
_BINS = 16

Chains = Callable[[Reference, int, int, np.random.Generator], np.ndarray]


def independent(
    reference: Reference, chains: int, draws: int, rng: np.random.Generator
) -> np.ndarray:
    assert reference.sample
    fit = reference.sample(draws, chains=chains, seed=int(rng.integers(2**31)))
    return columns_of(fit["posterior"].to_dataset(), reference.parameters, reference.entries)


def sticky(reference: Reference, chains: int, draws: int, rng: np.random.Generator) -> np.ndarray:
    """Each chain moves at one step in five, as Metropolis does."""
    held = np.maximum.accumulate(np.arange(draws) * (rng.random((chains, draws)) < 0.2), axis=1)
    return np.take_along_axis(independent(reference, chains, draws, rng), held[..., None], axis=1)


def antithetic(
    reference: Reference, chains: int, draws: int, rng: np.random.Generator
) -> np.ndarray:
    """One parameter's quantile bin follows an AR(1) with ρ = −0.7, as it can under NUTS."""
    rho = -0.7
    shocks = rng.normal(size=(chains, draws))
    shocks[:, 1:] *= np.sqrt(1 - rho**2)
    wanted = _bin(special.ndtr(signal.lfilter([1], [1, -rho], shocks, axis=1))).ravel()
    pool = independent(reference, 1, 2 * wanted.size + 1000, rng)[0]
    bins = _bin(_levels(reference, pool, rng))
    chain = np.empty((wanted.size, pool.shape[1]))
    for each in range(_BINS):
        chain[wanted == each] = pool[bins == each][: (wanted == each).sum()]
    return chain.reshape(chains, draws, -1)


def heavy_tailed(
    reference: Reference, chains: int, draws: int, rng: np.random.Generator
) -> np.ndarray:
    """A chain that is slow to enter the tails and slow to leave them, as in a funnel.

    It moves from x to a fresh draw y with probability a(x)·a(y), which is reversible. With
    a = exp(−z²/6) in one parameter's normal score, the waiting times have a power-law tail.
    """
    pool = independent(reference, chains, draws, rng)
    willing = np.exp(-(special.ndtri(_levels(reference, pool, rng)) ** 2) / 6)
    needed = rng.random((chains, draws)) / willing
    held = np.zeros((chains, draws), int)
    for chain, (a, threshold) in enumerate(zip(willing.tolist(), needed.tolist(), strict=True)):
        at = 0
        for step in range(1, draws):
            at = step if threshold[step] < a[at] else at
            held[chain, step] = at
    return np.take_along_axis(pool, held[..., None], axis=1)


def _levels(reference: Reference, draws: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    column = int(rng.integers(draws.shape[-1]))
    return list(reference.marginals.values())[column].cdf(draws[..., column])


def _bin(levels: np.ndarray) -> np.ndarray:
    return np.minimum(levels * _BINS, _BINS - 1).astype(int)


EXACT_CHAINS: dict[str, Chains] = {
    "exact, independent": independent,
    "exact, sticky": sticky,
    "exact, antithetic": antithetic,
    "exact, heavy-tailed": heavy_tailed,
}
