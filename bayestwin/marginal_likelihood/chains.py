"""Markov chains on the unconstrained scale, and the modes that they found."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from bayestwin.density.fits import values_of
from bayestwin.density.interface import Density
from bayestwin.engines.callables import as_fit, divergences_of
from bayestwin.errors import InputError


@dataclass(frozen=True)
class Chains:
    """Points `U` (chain, draw, size), and the log density and any divergence at each."""

    U: np.ndarray
    log_p: np.ndarray
    diverging: np.ndarray

    @classmethod
    def of(cls, density: Density, U: np.ndarray, fit: Any) -> Chains:
        # A sampler lets an angle wind on, and the density is of one turn.
        U = density.wrap(U.reshape(-1, density.size)).reshape(U.shape)
        log_p = density.log_density(U.reshape(-1, density.size)).reshape(U.shape[:2])
        diverging = divergences_of(fit)
        return cls(U, log_p, np.zeros(log_p.shape, bool) if diverging is None else diverging)

    def under(self, density: Density) -> Chains:
        """The same draws in the region to which this density confines them."""
        U = density.wrap(self.U.reshape(-1, density.size))
        log_p = density.log_density(U).reshape(self.log_p.shape)
        return Chains(U.reshape(self.U.shape), log_p, self.diverging)

    def __getitem__(self, chains: Any) -> Chains:
        return Chains(self.U[chains], self.log_p[chains], self.diverging[chains])

    def by_mode(self) -> list[Chains]:
        """Sets of chains, each of which never comes near the others."""
        points = np.concatenate([self.U, self.log_p[..., None]], axis=-1)
        near = np.eye(len(points), dtype=bool)
        for i, j in zip(*np.triu_indices(len(points), 1), strict=True):
            near[i, j] = _overlap(points[i], points[j])
        count, labels = connected_components(near, directed=False)
        return [self[labels == label] for label in range(count)]


def chains_of_fit(density: Density, fit: Any) -> Chains:
    """`fit` is anything that `as_fit` takes."""
    fit = as_fit(fit)
    density.require_continuous(purpose="a bridge")
    posterior = fit["posterior"].to_dataset()
    by_chain = values_of(posterior, density.parameters)
    chains, length = posterior.sizes["chain"], posterior.sizes["draw"]
    values = {name: x.reshape(chains * length, *x.shape[2:]) for name, x in by_chain.items()}
    if length < 100 or chains * length < 10 * density.size:
        raise InputError(
            "a bridge needs 100 draws in each chain and 10 for each parameter; the fit has "
            f"{chains} × {length} for {density.size}"
        )
    U = density.unconstrain(values).reshape(chains, length, density.size)
    made = Chains.of(density, U, fit)
    if lost := int(np.isinf(made.log_p).sum()):
        raise InputError(
            f"the model's density is zero or cannot be computed at {lost:,} of the fit's draws; "
            "they are of another model, or were rounded onto a bound"
        )
    return made


def _overlap(a: np.ndarray, b: np.ndarray) -> bool:
    """False if one column, or the line between the two means, parts the points of two chains."""
    with np.errstate(all="ignore"):
        line = np.nan_to_num((a.mean(axis=0) - b.mean(axis=0)) / (a.var(axis=0) + b.var(axis=0)))
        a, b = (np.column_stack([points, points @ line]) for points in (a, b))
    return not ((a.max(axis=0) < b.min(axis=0)) | (b.max(axis=0) < a.min(axis=0))).any()
