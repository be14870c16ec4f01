"""Points from which chains start, and from which modes are sought."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from bayestwin.density.interface import Density
from bayestwin.errors import InputError

# Stan and NumPyro start within 2 of the initial point, and give up after 100 tries.
_RADIUS, _TRIES = 2.0, 100


def near_initial(density: Density, count: int, rng: np.random.Generator) -> np.ndarray:
    offsets = rng.uniform(-_RADIUS, _RADIUS, (count, density.size))
    return density.initial_point() + offsets * ~density.discrete_columns


def scattered(
    density: Density, count: int, rng: np.random.Generator, names: Collection[str] | None = None
) -> np.ndarray:
    """Draws of the prior, at least for these variables, and some points near the initial one.

    Every fourth is thrown further out, as data can outweigh a prior by any amount.
    """
    U, is_continuous = density.draw_starts(count, rng, names), ~density.discrete_columns
    centre = np.median(U, axis=0)
    factors = 2 ** (rng.uniform(1, 3, (len(U[1::4]), 1)) * is_continuous)
    U[1::4] = centre + (U[1::4] - centre) * factors
    U[::8] = near_initial(density, len(U[::8]), rng)
    U[0] = density.initial_point()
    return U


def chain_starts(
    density: Density, count: int, rng: np.random.Generator, *, from_prior: bool = False
) -> np.ndarray:
    """Points of positive density, near the initial one or else, if asked, from the prior.

    Each from the prior is the more probable of two, which spares a chain a vague prior's tails.
    """
    found = np.empty((0, density.size))
    for _ in range(_TRIES):
        if from_prior and density.has("prior draws"):
            pairs = density.draw_prior(2 * count, rng).reshape(count, 2, -1)
        else:
            pairs = near_initial(density, count, rng)[:, None]
        log_p = density.log_density(pairs.reshape(-1, density.size)).reshape(count, -1)
        best = pairs[np.arange(count), log_p.argmax(axis=1)]
        if len(found := np.r_[found, best[np.isfinite(log_p.max(axis=1))]]) >= count:
            break
    if not len(found):
        raise InputError(
            f"the model's density is 0 at each of {_TRIES * count:,} starting points; check that "
            "every parameter is declared with its bounds, and that the data lie in their support"
        )
    return np.resize(found, (count, density.size))
