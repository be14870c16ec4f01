"""Weighted draws from a map of N(0, I), which Hamiltonian motion may first carry to the target.

In the map's coordinates z the target is N(0, I)·exp(r(z)). The motion under N(0, I) is a rotation,
which is exact, and the force of r is turned on by degrees. Every step keeps volumes, so the weight
is exact however good the steps are. Over a whole turn the odd part of r does no net work, so one
turn removes the skew, which is most of what Laplace's method misses.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from math import cos, log, pi, sin

import numpy as np

from bayestwin.errors import NotDerivable
from bayestwin.maps.layers import Pushed, log_standard_normal

# The shares of the draws that are normal, wider by 2/√dimensions, and three times as wide along
# one axis. On an item response model, the last cuts the heaviest weight from 2,600 means to 60.
_SHARES, _WIDER, _ONE_WIDER = np.array([0.85, 0.05, 0.1]), 2.0, 3.0
# No force is larger than this in any coordinate, so a steep wall cannot throw a draw far away.
_MOST_FORCE = 8.0
# A gradient takes about so many times the work of the density, with the map and its chain rule.
GRADIENT_WORK = 3.0
# The variance of the log weights below which no more annealing pays, and above which the heaviest
# weights would go unseen among 10,000.
_SMALL_VARIANCE, _MOST_VARIANCE = 0.3, 2.0


@dataclass(frozen=True)
class Schedule:
    """So many `turns`, each of so many `steps` and with a fresh momentum."""

    turns: int = 0
    steps: int = 0

    @property
    def work(self) -> float:
        """In evaluations of the density."""
        return 1 + GRADIENT_WORK * self.turns * self.steps


# A steep wall needs more steps, and more turns remove what is even in r. On a volatility of 1,000
# steps, ten steps take the variance of the log weights from 9 to 0.04.
_SCHEDULES = [Schedule(), *map(Schedule, (1, 1, 1, 2, 2, 4, 8), (6, 9, 14, 14, 24, 24, 32))]


@dataclass(frozen=True)
class Target:
    """A density and its gradient as functions of rows x, and the map from z to x."""

    heights: Callable[[np.ndarray], np.ndarray]
    gradients: Callable[[np.ndarray], np.ndarray]
    push: Callable[[np.ndarray], Pushed]

    def draws(
        self, normals: np.ndarray, schedule: Schedule, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """From standard normal rows to draws x, and log weights whose mean is ∫ p(x) dx."""
        z, log_weights = _with_heavy_tails(normals, rng)
        for turn in range(schedule.turns):
            momentum, angle = rng.standard_normal(z.shape), 2 * pi / schedule.steps
            log_weights -= log_standard_normal(momentum)
            for step in range(schedule.steps):
                z, momentum = _rotated(z, momentum, angle if step else angle / 2)
                share = (turn + (step + 0.5) / schedule.steps) / schedule.turns
                momentum += angle * share * self.force(z)
            z, momentum = _rotated(z, momentum, angle / 2)
            log_weights += log_standard_normal(momentum)
        x, log_det, _ = self.push(z)
        return x, np.fmax(log_weights + log_det + self.heights(x), -np.inf)

    def force(self, z: np.ndarray) -> np.ndarray:
        """∇r."""
        x, _, pullback = self.push(z)
        return np.nan_to_num((pullback(self.gradients(x)) + z).clip(-_MOST_FORCE, _MOST_FORCE))


def _with_heavy_tails(
    normals: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The rows, some made wider in all coordinates and some in one, and −log q of each."""
    (count, size), kinds = normals.shape, rng.choice(3, len(normals), p=_SHARES)
    wider = 1 + _WIDER / size**0.5
    z = normals * np.where(kinds == 1, wider, 1)[:, None]
    z[np.arange(count), rng.integers(size, size=count)] *= np.where(kinds == 2, _ONE_WIDER, 1)
    squares = z * z / 2
    ratios = [
        np.ones(count),
        np.exp(squares.sum(axis=1) * (1 - wider**-2) - size * log(wider)),
        np.exp(squares * (1 - _ONE_WIDER**-2)).mean(axis=1) / _ONE_WIDER,
    ]
    return z, -log_standard_normal(z) - np.log(_SHARES @ ratios)


def _rotated(z: np.ndarray, momentum: np.ndarray, angle: float) -> tuple[np.ndarray, np.ndarray]:
    return cos(angle) * z + sin(angle) * momentum, cos(angle) * momentum - sin(angle) * z


def variance_of(log_weights: np.ndarray) -> float:
    """Within the rows, from quantiles of the upper half. Weights near zero do little harm."""
    if not np.isfinite(middle := np.median(log_weights, axis=-1, keepdims=True)).all():
        return np.inf
    centred = np.fmax(log_weights - middle, -1e3)
    low, high, highest = np.quantile(centred, [0.16, 0.84, 0.975])
    return float(max((high - low) / 2, highest / 1.96) ** 2)


def cheapest_schedule(
    log_weights: Callable[[Schedule], np.ndarray], fixed_work: float = 0.0
) -> tuple[Schedule, float]:
    """The schedule of least work for each effective draw, and the variance of its log weights."""
    found: list[tuple[float, Schedule, float]] = []
    for schedule in _SCHEDULES:
        variance = variance_of(log_weights(schedule))
        # A large variance is itself measured poorly, and usually too low.
        cost = log(schedule.work + fixed_work) + variance * (1 + (variance > 2 * _SMALL_VARIANCE))
        is_worse = bool(found) and cost > found[-1][0]
        found.append((cost, schedule, variance))
        # The variance falls no faster than the work rises, once the steps are short.
        is_hopeless = schedule.steps > 10 and variance * schedule.work > 4 * _SCHEDULES[-1].work
        if (
            variance < _SMALL_VARIANCE
            or is_hopeless
            or (is_worse and found[-2][2] < _MOST_VARIANCE)
        ):
            break
    _, schedule, variance = min(found, key=lambda each: (each[2] > _MOST_VARIANCE, each[0]))
    if not variance <= _MOST_VARIANCE:
        raise NotDerivable(
            f"it is far from Gaussian: the log weights have a variance of {variance:.2g} after "
            f"annealing, and the limit is {_MOST_VARIANCE:g}"
        )
    return schedule, variance
