"""Points with weights, in independent replicates whose spread measures the error."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from bayestwin.integration.mixture import NodeMixture

# From rows to one value for each. A value that cannot be computed, as for rounding, is nan.
type LogDensity = Callable[[np.ndarray], np.ndarray]

# A node with so many times the mean weight stands where the nodes are too sparse.
HEAVY = 12.0
# If the weights have a Pareto tail of index k, the mass beyond the nodes is about k/(1 − k) times
# the heaviest weight. So many of the heaviest allow for an index of 0.9.
_HEAVIEST = 4
# Each component has at least so many nodes in a round, which its three shells can share.
_LEAST_IN_A_ROUND = 19


@dataclass(frozen=True, eq=False)
class Weighted:
    """Rows with `weights` that sum to 1. `replicate` numbers the independent set of each row.

    A weight may be negative where it corrects a control variate.
    """

    rows: np.ndarray
    weights: np.ndarray
    replicate: np.ndarray

    @classmethod
    def equal(cls, rows: np.ndarray) -> Weighted:
        return cls(rows, np.full(len(rows), 1 / len(rows)), np.zeros(len(rows), int))

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def replicates(self) -> int:
        return int(self.replicate.max()) + 1

    @property
    def effective_size(self) -> float:
        return float(1 / (self.weights @ self.weights))

    @cached_property
    def by_replicate(self) -> np.ndarray:
        """The weights as (replicate, row), with zeros for the rows of the other replicates."""
        return (self.replicate == np.arange(self.replicates)[:, None]) * self.weights

    def only(self, kept: np.ndarray | slice) -> Weighted:
        return Weighted(self.rows[kept], self.weights[kept], self.replicate[kept])

    def at(self, rows: np.ndarray) -> Weighted:
        """The same weights on other rows. With n times the rows, each weight is cut into n."""
        each = len(rows) // len(self)
        return Weighted(rows, self.weights.repeat(each) / each, self.replicate.repeat(each))

    def error_of_mean(self, X: np.ndarray) -> Any:
        """The standard error of the weighted mean of each column."""
        shares = self.by_replicate
        centred = X - self.weights @ X
        return standard_error(shares @ centred) * self.replicates


def standard_error(by_replicate: np.ndarray) -> Any:
    """Of the mean over the first axis."""
    return np.nan_to_num(by_replicate.std(axis=0, ddof=1), nan=1.0) / np.sqrt(len(by_replicate))


@dataclass(frozen=True, eq=False)
class Nodes:
    """A mixture's nodes `U` (round, replicate, node, axis), with the log density at each.

    A round lays `counts` nodes, and each replicate has the scrambling of one of the `seeds`.
    """

    mixture: NodeMixture
    counts: np.ndarray
    seeds: np.ndarray
    U: np.ndarray
    log_p: np.ndarray

    @classmethod
    def of(
        cls,
        density: LogDensity,
        mixture: NodeMixture,
        points: int,
        replicates: int,
        rng: np.random.Generator,
    ) -> Nodes:
        """About so many `points` in all."""
        least = _LEAST_IN_A_ROUND * (1 if len(mixture) == 1 else 4 * len(mixture))
        counts = mixture.counts(min(least, max(points // replicates, _LEAST_IN_A_ROUND)))
        rounds = 2 ** max(round(np.log2(points / replicates / counts.sum())), 0)
        seeds = rng.integers(2**62, size=replicates)
        U = np.stack([mixture.nodes(counts, seed, range(rounds)) for seed in seeds], axis=1)
        return cls(mixture, counts, seeds, U, density(U.reshape(-1, U.shape[-1])))

    def __len__(self) -> int:
        return len(self.log_p)

    def doubled(self, density: LogDensity) -> Nodes:
        rounds = range(len(self.U), 2 * len(self.U))
        U = np.stack([self.mixture.nodes(self.counts, seed, rounds) for seed in self.seeds], axis=1)
        log_p = np.r_[self.log_p, density(U.reshape(-1, U.shape[-1]))]
        return Nodes(self.mixture, self.counts, self.seeds, np.r_[self.U, U], log_p)

    def first(self, points: int) -> Nodes:
        """The smaller rule of about so many points that this one grew from."""
        U = self.U[: 2 ** max(round(np.log2(points * len(self.U) / len(self))), 0)]
        return Nodes(self.mixture, self.counts, self.seeds, U, self.log_p[: U[..., 0].size])

    @cached_property
    def rows(self) -> np.ndarray:
        return self.U.reshape(-1, self.U.shape[-1])

    @cached_property
    def log_q(self) -> np.ndarray:
        return self.mixture.log_density(self.rows, self.counts)

    @cached_property
    def log_weights(self) -> np.ndarray:
        return np.fmax(self.log_p - self.log_q, -np.inf)

    @cached_property
    def log_integral(self) -> float:
        return float(special.logsumexp(self.log_weights) - np.log(len(self)))

    @cached_property
    def weighted(self) -> Weighted:
        weights = np.exp(self.log_weights - self.log_integral) / len(self)
        replicate = np.broadcast_to(np.arange(len(self.seeds))[:, None], self.U.shape[:3])
        return Weighted(self.rows, weights, replicate.ravel())

    @property
    def efficiency(self) -> float:
        return self.weighted.effective_size / len(self)

    @property
    def unreached(self) -> float:
        """An allowance for mass beyond the nodes, as in the neck of a funnel or a heavy tail."""
        heaviest = np.partition(self.weighted.weights, -_HEAVIEST)[-_HEAVIEST:]
        return float(np.maximum(heaviest - HEAVY / len(self), 0).sum())
