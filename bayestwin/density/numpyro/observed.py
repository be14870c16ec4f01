"""What an observed site holds: data, values that are imputed, or a function of the parameters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist


@dataclass(frozen=True)
class Observed:
    """The `values` of a site, and the power to which the likelihood of each is raised.

    A value that is masked or imputed has a weight of 0.
    """

    values: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, site: Mapping[str, Any]) -> Observed:
        shape = np.broadcast_shapes(np.shape(site["value"]), site["fn"].shape())
        values = np.asarray(site["value"], int if site["fn"].support.is_discrete else float)
        return cls(np.broadcast_to(values, shape), np.broadcast_to(weights_of(site), shape))

    def kept(self, rows: np.ndarray) -> np.ndarray:
        """Of rows with an entry for each value, or for each event, the entries that are data."""
        is_data = self.weights != 0
        if is_data.all():
            return rows
        return rows[:, is_data.reshape(*rows.shape[1:], -1).any(axis=-1)]


def weights_of(site: Mapping[str, Any]) -> Any:
    """The scale times every mask, in a shape that broadcasts against the site's value."""

    def by_event(x: Any, distribution: dist.Distribution) -> Any:
        return jnp.reshape(x, jnp.shape(x) + (1,) * distribution.event_dim)

    part = site["fn"]
    weights = by_event(1.0 if site["scale"] is None else site["scale"], part)
    while isinstance(part, dist.MaskedDistribution | dist.ExpandedDistribution | dist.Independent):
        if isinstance(part, dist.MaskedDistribution):
            weights = weights * by_event(part._mask, part)
        part = part.base_dist
    return weights


def with_imputed(
    runs: Sequence[Mapping[str, Any]], name: str, flat: Sequence[str]
) -> tuple[Observed, list[str]] | None:
    """The data of a site whose other values are parameters, and those of `flat` that it covers.

    NumPyro imputes by a parameter whose prior is masked, which is then put among the data. `runs`
    are traces at two random points. None if the site holds anything but data and such copies.
    """
    first, second = (Observed.of(run[name]) for run in runs)
    moved = (first.values != second.values) & (first.weights != 0)
    imputed = [each for each in flat if np.isin(runs[0][each]["value"], first.values[moved]).all()]
    copies = np.concatenate([[], *(np.ravel(runs[0][each]["value"]) for each in imputed)])
    is_copy = imputed and np.array_equal(np.sort(copies), np.sort(first.values[moved]))
    is_plain = np.array_equal(first.weights, second.weights) and (first.weights[moved] == 1).all()
    if not (is_copy and is_plain):
        return None
    return Observed(first.values, np.where(moved, 0, first.weights)), imputed
