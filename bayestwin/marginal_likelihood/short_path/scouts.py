"""Independent chains from scattered starts, each of which falls into the mode nearest to it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from bayestwin.density.interface import Density
from bayestwin.maps.layers import Rescale, Transport, log_standard_normal
from bayestwin.marginal_likelihood.moves.dynamics import Dynamics, States, tempered

# A scout is annealed for three quarters of its moves, and takes its scale from about the last
# seven.
_ITERATIONS, _ANNEALED, _STEPS, _MEMORY = 100, 75, 8, 0.85
# With steps this short against the transport's scale, the dynamics are the plain leapfrog.
_SIZE = 0.01


@dataclass(frozen=True)
class Scouts:
    """Where each chain is, and the length of its steps along each column."""

    U: np.ndarray
    steps: np.ndarray

    def __len__(self) -> int:
        return len(self.U)

    def __getitem__(self, rows: np.ndarray) -> Scouts:
        return Scouts(self.U[rows], self.steps[rows])


def start_scouts(density: Density, U: np.ndarray, rng: np.random.Generator) -> Scouts:
    """Hamiltonian Monte Carlo in which each chain tunes its own steps, and shares nothing."""
    low, high = np.quantile(U, [0.25, 0.75], axis=0)
    steps = np.tile(0.05 * np.maximum(high - low, 1e-100), (len(U), 1))
    moves, changes, origin = np.zeros((3, *U.shape))
    for iteration, beta in enumerate(_temperatures(density, U)):
        target = tempered(density, beta)
        log_p, gradient = target(U)
        rescale = Rescale(U, steps / _SIZE)
        _, log_det, pullback = rescale.push(origin)
        log_ratio = log_p + log_det - log_standard_normal(origin)
        start = States(origin, U, log_ratio, pullback(gradient), gradient)
        dynamics = Dynamics(target, Transport([rescale]))
        made = dynamics.transition(start, _SIZE * rng.uniform(0.7, 1.3, len(U)), _STEPS, rng)
        end, moved = made.states, made.accepted[:, None]
        # The scale of a column is about √(Δu/Δg), as in nutpie. Here it sets the steps' ratios.
        moves = np.where(moved, _MEMORY * moves + np.abs(end.U - U), moves)
        changes = np.where(moved, _MEMORY * changes + np.abs(end.gradient - gradient), changes)
        wanted = np.nan_to_num(np.log(moves / changes) / 2 - np.log(steps))
        wanted = np.clip(wanted - np.median(wanted, axis=1, keepdims=True), -1.5, 1.5)
        on_rejection = 0.4 if iteration < _ITERATIONS // 5 else 0.65
        steps = steps * np.where(moved, 1.2 * np.exp(0.25 * wanted), on_rejection)
        U = end.U
    return Scouts(U, steps)


def _temperatures(density: Density, U: np.ndarray) -> np.ndarray:
    """The data come in by degrees. All at once they would throw the chains far along any ridge."""
    betas = np.ones(_ITERATIONS)
    if density.has("prior draws", "prior and likelihood gradients"):
        likelihood = density.log_prior_and_likelihood(U)[1]
        first = 1 / max(np.subtract(*np.quantile(likelihood, [0.75, 0.25])), 1)
        betas[:_ANNEALED] = np.geomspace(first, 1, _ANNEALED)
    return betas
