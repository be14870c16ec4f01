"""Metropolis moves that need no gradient, under a density q that is fitted to the particles."""

from __future__ import annotations

from dataclasses import dataclass
from math import exp, log

import numpy as np

from bayestwin.density.interface import Density
from bayestwin.marginal_likelihood.moves.interface import Moved, Particles
from bayestwin.marginal_likelihood.proposal import FlowMixture

# Moves go on until the particles' correlation with their start is this low: at each stage, and at
# the last one.
_CORRELATION, _LAST_CORRELATION = 0.3, 0.03
_MOST_MOVES, _MOST_LAST_MOVES = 60, 300
_ACCEPTANCE = 0.3
# Where the log correlation falls more slowly than this, q fits poorly.
_SLOW_MOVES_PER_NAT = 3


@dataclass(frozen=True)
class CrankNicolson:
    """z′ = √(1 − ρ²)·z + ρ·ξ in the coordinates in which q is spherical, with ρ the `step`.

    Each half of the particles moves under a q fitted to the other half, which avoids a bias. Once
    mixing has been slow, `widen_funnels` makes q extend further along each funnel.
    """

    step: float = 1.0
    widen_funnels: bool = False

    def __call__(
        self, particles: Particles, beta: float, density: Density, rng: np.random.Generator, /
    ) -> Moved:
        n, step = len(particles), self.step
        U, prior, likelihood = particles.U.copy(), particles.log_prior, particles.log_likelihood
        target, most = (
            (_CORRELATION, _MOST_MOVES) if beta < 1 else (_LAST_CORRELATION, _MOST_LAST_MOVES)
        )
        halves = slice(0, n // 2), slice(n // 2, n)
        proposals = [
            FlowMixture(U[half], likelihood[half], widen_funnels=self.widen_funnels)
            for half in reversed(halves)
        ]
        # These hold views of U, so taking a move updates it.
        now = [q.locate(U[half], rng) for q, half in zip(proposals, halves, strict=True)]
        correlation = np.ones(n)
        rates: list[float] = []
        while len(rates) < most and correlation.mean() >= target:
            # A tenth jump between modes. A tenth take short steps, to escape where q is thin.
            kind = rng.random(n)
            steps = np.where(kind < 0.1, 0.3 * step, np.where(kind > 0.9, 1, step))
            new = [q.move(x, steps[h], rng) for q, x, h in zip(proposals, now, halves, strict=True)]
            new_prior, new_likelihood = density.log_prior_and_likelihood(
                np.concatenate([each.U for each in new])
            )
            log_ratio = new_prior - prior + beta * (new_likelihood - likelihood)
            log_ratio += np.concatenate([a.log_q - b.log_q for a, b in zip(now, new, strict=True)])
            accepted = (log_ratio > -rng.standard_exponential(n)) & np.isfinite(log_ratio)
            for current, proposed, half in zip(now, new, halves, strict=True):
                current.take(proposed, accepted[half])
            prior = np.where(accepted, new_prior, prior)
            likelihood = np.where(accepted, new_likelihood, likelihood)
            rates.append(float(accepted[(kind >= 0.1) & (kind <= 0.9)].mean()))
            step = min(max(step * exp(2 * (rates[-1] - _ACCEPTANCE)), 1e-6), 1.0)
            correlation *= np.sqrt(1 - accepted * steps**2)
        slow = len(rates) > -_SLOW_MOVES_PER_NAT * log(target)
        return Moved(
            particles=Particles(U, prior, likelihood),
            evaluations=n * len(rates),
            acceptance=float(np.mean(rates)),
            mixed=bool(correlation.mean() < target),
            slow=slow,
            tuned=CrankNicolson(step, self.widen_funnels or slow),
        )
