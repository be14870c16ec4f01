"""Hamiltonian dynamics of many chains at once, in the coordinates z of a transport."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil, exp

import numpy as np

from bayestwin.density.interface import Density
from bayestwin.maps.layers import Transport, log_standard_normal

type WithGradient = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]

# A quarter of a turn makes a Gaussian's draws independent.
_DURATION, _MOST_STEPS, _ACCEPTANCE = 1.5, 16, 0.8
REFINEMENTS = 2
_ROUGH, _DIVERGENT, _FINER = 3.0, 1000.0, 4


@dataclass(frozen=True)
class States:
    """Points z with their images U, log p(U)/q(U) and its gradient in z, and ∇ log p(U)."""

    z: np.ndarray
    U: np.ndarray
    log_ratio: np.ndarray
    force: np.ndarray
    gradient: np.ndarray

    @classmethod
    def of_chains(cls, sequence: Sequence[States]) -> States:
        """Successive states of the same chains, with those of each chain in adjacent rows."""
        fields = zip(*(vars(each).values() for each in sequence), strict=True)
        return cls(*(np.stack(each, axis=1).reshape(-1, *each[0].shape[1:]) for each in fields))

    def __getitem__(self, rows: np.ndarray) -> States:
        return States(*(each[rows] for each in vars(self).values()))

    def put(self, rows: np.ndarray, values: States) -> None:
        for own, given in zip(vars(self).values(), vars(values).values(), strict=True):
            own[rows] = given

    def replaced(self, rows: np.ndarray, by: States) -> States:
        pairs = zip(vars(self).values(), vars(by).values(), strict=True)
        return States(*(np.where(rows[:, None] if a.ndim > 1 else rows, b, a) for a, b in pairs))


@dataclass(frozen=True)
class _Trajectory:
    """`gain` is the change in the log density of position and momentum, which is an error."""

    end: States
    momentum: np.ndarray
    gain: np.ndarray

    @property
    def is_rough(self) -> np.ndarray:
        """An error of either sign counts, so that a trajectory is as rough as its reverse."""
        return self.is_beyond(_ROUGH) | (self.gain > _ROUGH)

    def is_beyond(self, error: float) -> np.ndarray:
        """A path that ends where the density is zero has met an edge, which is no fault."""
        is_near = (np.abs(self.end.z) + np.abs(self.momentum) < 20).all(axis=1)
        return ~(self.gain > -error) & ~(np.isneginf(self.end.log_ratio) & is_near)


@dataclass(frozen=True)
class Transition:
    """`accepted` and `diverging` are of the first try. The `lost` diverged at every step size."""

    states: States
    accepted: np.ndarray
    diverging: np.ndarray
    lost: np.ndarray
    steps: int


@dataclass(frozen=True)
class Dynamics:
    """For the target q^(1 − β)·p^β, where q is the image of N(0, I) under the transport.

    The Gaussian part of the motion is a rotation, which is exact. Only log p/q is integrated in
    steps, so a good transport needs two or three of them in any dimension. Where it is poor, as in
    the neck of a funnel, a trajectory is tried again with shorter steps, up to `refinements` times.
    """

    log_p: WithGradient
    transport: Transport
    beta: float = 1.0
    refinements: int = 0

    def at(self, z: np.ndarray) -> States:
        U, log_det, pullback = self.transport.push(z)
        log_p, gradient = self.log_p(U)
        log_ratio = log_p + log_det - log_standard_normal(z)
        log_ratio = np.where(np.isfinite(log_ratio), log_ratio, -np.inf)
        return States(z, U, log_ratio, pullback(gradient) + z, gradient)

    def transition(
        self, start: States, sizes: np.ndarray, steps: int, rng: np.random.Generator
    ) -> Transition:
        """One trajectory for each chain, with its own step size, and Metropolis's test."""
        momentum = rng.standard_normal(start.z.shape)
        path = self._trajectory(start, momentum, sizes, steps)
        accepted = _passes(path.gain, rng)
        diverging = lost = path.is_beyond(_DIVERGENT)
        if self.refinements:
            accepted &= ~path.is_rough
        states = start.replaced(accepted, path.end)
        if self.refinements:
            rows = np.flatnonzero(path.is_rough)
            rows = self._retry(states, rows, momentum[rows], sizes[rows], steps, rng)
            lost = np.isin(range(len(sizes)), rows)
        return Transition(states, accepted, diverging, lost, steps)

    def step(self, start: States, size: float, rng: np.random.Generator) -> Transition:
        """A transition with step sizes about `size`. One in eight is short, for stiff regions."""
        n, steps = len(start.z), min(ceil(_DURATION / size), _MOST_STEPS)
        sizes = min(size, _DURATION / steps) * rng.uniform(0.85, 1.2, n)
        sizes[rng.random(n) < 0.125] *= 0.3
        return self.transition(start, sizes, steps, rng)

    def _retry(
        self,
        states: States,
        rows: np.ndarray,
        momentum: np.ndarray,
        sizes: np.ndarray,
        steps: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Move these rows in place by ever shorter steps. Returns those that still diverge.

        This is delayed rejection (Modi, Barnett and Carpenter 2024). A move is reversible only if
        the way back from its end would have been refined as often.
        """
        lost = rows[:0]
        for level in range(1, self.refinements + 1):
            if not len(rows):
                break
            path = self._trajectory(states[rows], momentum, sizes, steps, level)
            kept = np.flatnonzero(_passes(path.gain, rng) & ~path.is_rough)
            for coarser in range(level):
                if len(kept):
                    back = path.end[kept], -path.momentum[kept], sizes[kept], steps, coarser
                    kept = kept[self._trajectory(*back).is_rough]
            states.put(rows[kept], path.end[kept])
            lost, rough = rows[path.is_beyond(_DIVERGENT)], path.is_rough
            rows, momentum, sizes = rows[rough], momentum[rough], sizes[rough]
        return lost

    def _trajectory(
        self, start: States, momentum: np.ndarray, sizes: np.ndarray, steps: int, level: int = 0
    ) -> _Trajectory:
        """At each `level` the same time is covered in more and shorter steps."""
        sizes, steps = sizes[:, None] / _FINER**level, steps * _FINER**level
        cos, sin, kick = np.cos(sizes), np.sin(sizes), self.beta * sizes
        now, before = start, self._log_joint(start, momentum)
        for step in range(steps):
            # A path may cross where the density is zero. Any fixed force there keeps it reversible.
            momentum = momentum + (kick if step else kick / 2) * _finite(now.force)
            z, momentum = cos * now.z + sin * momentum, cos * momentum - sin * now.z
            now = self.at(z)
        momentum += kick / 2 * _finite(now.force)
        return _Trajectory(now, momentum, self._log_joint(now, momentum) - before)

    def _log_joint(self, states: States, momentum: np.ndarray) -> np.ndarray:
        gaussian = log_standard_normal(states.z) + log_standard_normal(momentum)
        return gaussian + self.beta * states.log_ratio


def tempered(density: Density, beta: float) -> WithGradient:
    """log p(u) + β·log p(D | u), with its gradient."""

    def log_p(U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        prior, likelihood, *gradients = density.log_prior_and_likelihood_with_gradients(U)
        return prior + beta * likelihood, gradients[0] + beta * gradients[1]

    return log_p if beta < 1 else density.log_density_and_gradient


def tuned(size: float, made: Transition) -> float:
    """The step size for the next transition. A divergence counts as ten rejections."""
    rate = float(made.accepted.mean() - 10 * made.diverging.mean())
    return min(
        size * (exp(max(rate - _ACCEPTANCE, -0.4)) if made.accepted.mean() > 0.2 else 0.4), 1.6
    )


def _passes(gain: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (gain > -rng.standard_exponential(len(gain))) & np.isfinite(gain)


def _finite(x: np.ndarray) -> np.ndarray:
    return x if np.isfinite(x.sum()) else np.where(np.isfinite(x), x, 0)
