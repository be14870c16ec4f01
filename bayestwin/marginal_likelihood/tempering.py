"""One SMC run: particles pass from the prior to the posterior through p(u)·p(D | u)^β."""

from __future__ import annotations

from dataclasses import dataclass
from math import exp, log

import numpy as np
from scipy import optimize

from bayestwin.density.interface import Density
from bayestwin.errors import InputError
from bayestwin.marginal_likelihood.bridging import Bridge, bridge_from
from bayestwin.marginal_likelihood.moves import default_move, last_move
from bayestwin.marginal_likelihood.moves.interface import Move, Moved, Particles

# Limits that end a run which makes no progress. A sound run stays far below each.
_MOST_STAGES, _MOST_PRIOR_BATCHES, _MOST_BRIDGES = 2000, 200, 4
# One copy of the particles takes at most 160 MB.
_MOST_NUMBERS = 20_000_000
# Up to this many parameters, a proposal that mixes quickly also fits the tails.
_MOST_FITTED_WELL = 10


@dataclass(frozen=True)
class Run:
    """`bridge` holds the run's estimate. `tempered` is the product of the stages' mean weights.

    It has `settled` if its moves mixed, and nothing shows that the particles lag.
    """

    particles: np.ndarray
    bridge: Bridge
    tempered: float
    stages: int
    evaluations: int
    settled: bool


def run_smc(
    density: Density,
    particles: int,
    rng: np.random.Generator,
    threshold: float = 0.5,
    move: Move | None = None,
) -> Run:
    """Temper from the prior, and bridge from the final particles to a density fitted to them."""
    check_particles(particles, density.size)
    check_threshold(threshold)
    with np.errstate(all="ignore"):
        population = Population(density, particles, move or default_move(density), rng)
        population.temper(threshold)
        if population.was_slow:
            # A move that was tuned on lagging particles cannot bring them to the posterior.
            population.move(1.0)
        may_lag = not move and (population.was_slow or density.size > _MOST_FITTED_WELL)
        if may_lag and (last := last_move(density, population.particles)):
            population.polish(last)
        for bridges_left in reversed(range(_MOST_BRIDGES)):
            bridge = bridge_from(
                population.particles.U[None],
                density.log_density,
                rng,
                proposals=max(2 * particles, population.evaluations // 3),
                log_p=population.particles.log_density()[None],
                in_chains=False,
            )
            if bridge.is_consistent or not bridges_left:
                break
            population.move(1.0)
    return population.finished(bridge, settled=population.mixed and bridge.is_consistent)


def check_particles(particles: int, size: int) -> None:
    if particles < (least := _least_particles(size)):
        raise InputError(f"{size} parameters need `particles` of at least {least}, not {particles}")
    check_numbers(particles, size)


def check_numbers(particles: int, size: int) -> None:
    if particles * size > _MOST_NUMBERS:
        raise InputError(
            f"`particles` times the number of parameters is limited to {_MOST_NUMBERS:,}, "
            f"and is {particles * size:,}"
        )


def check_threshold(threshold: float) -> None:
    if not 0 < threshold < 1:
        raise InputError(f"threshold must lie between 0 and 1, not {threshold}")


def _least_particles(size: int) -> int:
    return max(50, 10 * size)


def step_keeping(share: float, log_likelihood: np.ndarray, most: float) -> float:
    """The step in β after which the weights' effective sample size is `share` of their number.

    It is solved on the log scale: under a wide prior the first step can be 1e-100.
    """
    below_best = log_likelihood - log_likelihood.max()

    def surplus(log_step: float) -> float:
        weights = np.exp(exp(log_step) * below_best)
        return float(weights.sum() ** 2 / (weights @ weights) / len(weights) - share)

    if surplus(log(most)) >= 0:
        return most
    harmless = log(1e-3 * (1 - share)) - log(-below_best.min())
    return exp(optimize.brentq(surplus, harmless, log(most), xtol=0.01))


def systematic(weights: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """The rows of n draws. They stay in order, so that copies stay in the same half."""
    total = weights.cumsum()
    return total[:-1].searchsorted((np.arange(n) + rng.random()) / n * total[-1])


class Population:
    """n particles, which start from `oversampling` times as many draws of the prior.

    `betas` and `log_likelihoods` record each stage. `log_possible` is the log of the share of the
    prior's draws under which the data are possible: the others leave, but count in the evidence.
    """

    def __init__(
        self, density: Density, n: int, move: Move, rng: np.random.Generator, oversampling: int = 1
    ) -> None:
        self._density, self._n, self._move, self._rng = density, n, move, rng
        self._oversampling = oversampling
        self.was_slow = self.mixed = False
        batches: list[tuple[np.ndarray, ...]] = []
        alive, draws, least = 0, n * oversampling, min(_least_particles(density.size), n)
        while alive < max(0.9 * draws, least) and len(batches) < _MOST_PRIOR_BATCHES:
            U = density.draw_prior(draws, rng)
            prior, likelihood = density.log_prior_and_likelihood(U)
            possible = np.isfinite(prior + likelihood)
            batches.append((U[possible], prior[possible], likelihood[possible]))
            alive += int(possible.sum())
        self.evaluations = draws * len(batches)
        if alive < least:
            raise InputError(
                f"the data are possible under only {alive} of {self.evaluations:,} draws from the "
                "prior; check the observed values, and narrow the prior to what they allow"
            )
        self.particles = Particles(*map(np.concatenate, zip(*batches, strict=True)))
        self.log_evidence = self.log_possible = log(alive / self.evaluations)
        self.betas, self.log_likelihoods = [0.0], [self.particles.log_likelihood]

    def temper(self, threshold: float) -> None:
        """Each step in β leaves an effective sample size of `threshold` times n."""
        while (beta := self.betas[-1]) < 1:
            if len(self.betas) > _MOST_STAGES:
                raise FloatingPointError(
                    f"SMC reached only β = {beta:.3g} in {_MOST_STAGES} stages"
                )
            share = threshold if beta else threshold / self._oversampling
            step = step_keeping(share, self.particles.log_likelihood, 1 - beta)
            self.betas.append(1.0 if step == 1 - beta else beta + step)
            self._resample(step)
            self.move(self.betas[-1])
            self.log_likelihoods.append(self.particles.log_likelihood)

    def move(self, beta: float) -> None:
        moved = self._move(self.particles, beta, self._density, self._rng)
        if not isinstance(moved, Moved):
            raise InputError(f"a move must return bayestwin.Moved, not {type(moved).__name__}")
        if (shape := moved.particles.U.shape) != self.particles.U.shape:
            raise InputError(
                f"the move was given particles of shape {self.particles.U.shape}, "
                f"and returned {shape}"
            )
        self.particles, self._move = moved.particles, moved.tuned or self._move
        self.evaluations += moved.evaluations
        self.mixed, self.was_slow = moved.mixed, self.was_slow or moved.slow

    def polish(self, move: Move) -> None:
        """One more move of another kind. Whether the particles have mixed stays as it was."""
        moved = move(self.particles, 1.0, self._density, self._rng)
        self.particles = moved.particles
        self.evaluations += moved.evaluations

    def finished(self, bridge: Bridge, settled: bool) -> Run:
        # Copies of one particle lie side by side, which would pass for autocorrelation.
        U = self._rng.permutation(self.particles.U)
        return Run(U, bridge, self.log_evidence, len(self.betas) - 1, self.evaluations, settled)

    def _resample(self, step: float) -> None:
        likelihood = self.particles.log_likelihood
        weights = np.exp(step * (likelihood - likelihood.max()))
        self.log_evidence += float(step * likelihood.max()) + log(weights.mean())
        self.particles = self.particles[systematic(weights, self._n, self._rng)]
