"""Hamiltonian moves of all the particles at once, which tune themselves."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from bayestwin.density.interface import Density
from bayestwin.maps.fitting import fit_transport
from bayestwin.maps.layers import Transport
from bayestwin.marginal_likelihood.moves.dynamics import (
    REFINEMENTS,
    Dynamics,
    States,
    WithGradient,
    tempered,
    tuned,
)
from bayestwin.marginal_likelihood.moves.interface import Moved, Particles


@dataclass(frozen=True)
class Hamiltonian:
    """Trajectories with the step size `step`, until the particles have forgotten their start.

    Each half of the particles is preconditioned by a transport fitted to the other half, unless
    the prior `is_standard`, that is N(0, I), and the likelihood changes it little. The moves stop
    when the `correlation` with the start is this low, in the log density and in every column.
    """

    step: float = 0.5
    is_standard: bool = False
    correlation: float = 0.3
    most_moves: int = 30

    def __call__(
        self, particles: Particles, beta: float, density: Density, rng: np.random.Generator, /
    ) -> Moved:
        U, step = particles.U, self.step
        target: WithGradient
        if self.is_standard:
            target = density.log_density_and_gradient
            groups = [(Dynamics(target, Transport(), beta, REFINEMENTS), U)]
        else:
            target = tempered(density, beta)
            halves = np.array_split(U, 2)
            fits = [fit_transport(half, target(half)[1], quick=True) for half in reversed(halves)]
            groups = [(Dynamics(target, fit), half) for fit, half in zip(fits, halves, strict=True)]
        ends, rates, evaluations, mixed = [], [], len(U), True
        for dynamics, points in groups:
            now = start = dynamics.at(dynamics.transport.inverse(points))
            for _ in range(self.most_moves):
                made = dynamics.step(now, step, rng)
                now, step = made.states, tuned(step, made)
                rates.append(made.accepted.mean())
                evaluations += made.steps * len(points)
                if _memory(start, now) < self.correlation + len(points) ** -0.5:
                    break
            else:
                mixed = False
            # A point that the transport cannot represent stays where it was.
            ends.append(np.where(np.isfinite(now.log_ratio)[:, None], now.U, points))
        U = np.concatenate(ends)
        return Moved(
            particles=Particles(U, *density.log_prior_and_likelihood(U)),
            evaluations=evaluations,
            acceptance=float(np.mean(rates)),
            mixed=mixed,
            slow=not mixed,
            tuned=replace(self, step=step),
        )


def _memory(start: States, now: States) -> float:
    before, after = (np.column_stack([_ranks(s.log_ratio), s.z.clip(-5, 5)]) for s in (start, now))
    before, after = before - before.mean(axis=0), after - after.mean(axis=0)
    products = (
        np.einsum("ij,ij->j", *pair) for pair in ((before, after), 2 * [before], 2 * [after])
    )
    covariance, *variances = products
    correlations = covariance / np.sqrt(np.multiply(*variances))
    # Where q is exact, log p/q is constant, and its ranks are rounding errors or mere ties.
    of_density = correlations[0] if np.ptp(now.log_ratio) > 1e-6 else 0
    # The largest of many sample correlations has this much of noise in it.
    noise = np.sqrt(2 * np.log(len(correlations)) / len(before))
    return float(max(of_density, correlations[1:].max() - noise))


def _ranks(values: np.ndarray) -> np.ndarray:
    return values.argsort().argsort()
