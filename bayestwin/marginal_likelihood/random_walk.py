"""Chains from scattered starts that need no gradient, to check SMC where NUTS cannot."""

from __future__ import annotations

import numpy as np

from bayestwin.density.interface import Density
from bayestwin.density.starts import chain_starts
from bayestwin.marginal_likelihood.chains import Chains
from bayestwin.marginal_likelihood.moves import default_move
from bayestwin.marginal_likelihood.moves.interface import Particles

# A random walk mixes best at an acceptance rate of about a quarter (Roberts et al. 1997).
_WALKERS_PER_CHAIN, _ACCEPTANCE, _POOLED_MOVES = 2, 0.25, 3


def random_walk(density: Density, chains: int, draws: int, rng: np.random.Generator) -> Chains:
    """Independent walkers find the modes, and then their draws move under a pooled proposal.

    The pooled moves weigh the modes and make the draws nearly independent. Nothing is tempered or
    resampled, so the chains share no path with SMC.
    """
    # Independent draws are worth more than a chain's, so fewer of them serve.
    draws = max(draws // 4, 3 * density.size)
    starts = chain_starts(density, chains * _WALKERS_PER_CHAIN, rng, from_prior=True)
    with np.errstate(all="ignore"):
        U = _walked(density, starts, -(-draws // _WALKERS_PER_CHAIN), rng)
        # Each half of the rows must hold every walker, since it shapes the other half's proposal.
        by_time = U.reshape(-1, density.size)
        particles = Particles(by_time, *density.log_prior_and_likelihood(by_time))
        move = default_move(density)
        for _ in range(_POOLED_MOVES):
            moved = move(particles, 1.0, density, rng)
            particles, move = moved.particles, moved.tuned or move
    U = particles.U.reshape(-1, chains, density.size).swapaxes(0, 1)
    log_p = particles.log_density().reshape(-1, chains).T
    return Chains(U, log_p, np.zeros(log_p.shape, bool))


def _walked(density: Density, U: np.ndarray, draws: int, rng: np.random.Generator) -> np.ndarray:
    """(draw, walker, size), by robust adaptive Metropolis (Vihola 2012) in each walker alone."""
    count, size = U.shape
    log_p, warm_up, thinning = density.log_density(U), 400 + 100 * size, 1 + size // 2
    low, high = np.quantile(U, [0.25, 0.75], axis=0)
    roots = np.tile(np.diag(np.maximum(high - low, 1e-100) / size), (count, 1, 1))
    kept = []
    for at in range(-warm_up, draws * thinning):
        noise = rng.standard_normal(U.shape)
        steps = (roots @ noise[..., None])[..., 0]
        new = density.log_density(U + steps)
        chance = np.exp(np.minimum(new - log_p, 0))
        accepted = rng.random(count) < chance
        U, log_p = np.where(accepted[:, None], U + steps, U), np.where(accepted, new, log_p)
        if at < 0:
            # Each root is stretched or shrunk along the step that it has just proposed.
            factor = np.exp(0.6 * (chance - _ACCEPTANCE) * min(1, 0.2 - 2 * at / warm_up)) - 1
            along = noise * (factor / np.einsum("ij,ij->i", noise, noise))[:, None]
            roots += steps[:, :, None] * along[:, None, :]
        elif at % thinning == 0:
            kept.append(U)
    return np.array(kept)
