"""Metropolis moves of one discrete parameter at a time, between moves of all the parameters."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from bayestwin.density.interface import Density
from bayestwin.marginal_likelihood.dequantised import Dequantised
from bayestwin.marginal_likelihood.moves.crank_nicolson import CrankNicolson
from bayestwin.marginal_likelihood.moves.interface import Move, Moved, Particles

# A second sweep lets each element answer to the changes of those after it.
_SWEEPS = 2


@dataclass(frozen=True)
class SingleSite:
    """Each discrete column jumps by a whole number, of about its spread. Then comes `joint`."""

    joint: Move = field(default_factory=CrankNicolson)

    def __call__(
        self, particles: Particles, beta: float, density: Density, rng: np.random.Generator, /
    ) -> Moved:
        assert isinstance(density, Dequantised)

        def tempered(points: np.ndarray) -> np.ndarray:
            prior, likelihood = density.base.log_prior_and_likelihood(points)
            return prior + beta * likelihood

        points, n = density.to_base(particles.U), len(particles)
        log_p = tempered(points)
        sites = _SWEEPS * list(zip(density.columns, density.low, density.counts, strict=True))
        for column, low, count in sites:
            jumps = rng.geometric(1 / (1 + points[:, column].std()), n) * rng.choice([-1, 1], n)
            proposed = points.copy()
            proposed[:, column] += jumps
            if np.isfinite(count):
                proposed[:, column] = low + (proposed[:, column] - low) % count
            new = tempered(proposed)
            accepted = new - log_p > -rng.standard_exponential(n)
            points[accepted], log_p[accepted] = proposed[accepted], new[accepted]
        U = density.from_base(points, rng)
        moved = self.joint(Particles(U, *density.log_prior_and_likelihood(U)), beta, density, rng)
        evaluations = moved.evaluations + n * len(sites)
        return replace(moved, evaluations=evaluations, tuned=SingleSite(moved.tuned or self.joint))
