"""Posterior draws as the parts of an audit use them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from bayestwin.density.fits import names_in, values_of
from bayestwin.density.interface import Density, Parameter, Values

# Deterministic variables are left out, the largest first, beyond this many elements.
_MOST_DERIVED = 2000
# Numbers in one array of draws: 320 MB.
_MOST_NUMBERS = 4e7


def affordable(wanted: int, width: int) -> int:
    """How many draws of `width` numbers each may be held at once."""
    return int(np.clip(_MOST_NUMBERS // max(width, 1), min(400, wanted), wanted))


@dataclass(frozen=True, eq=False)
class Draws:
    """Each of `variables` as an array (chain, draw, *shape). The smallest variables come first."""

    variables: Sequence[Parameter]
    arrays: Values
    chains: int
    length: int

    @classmethod
    def of(cls, density: Density, posterior: xr.Dataset) -> Draws:
        held = names_in(posterior)
        derived = sorted((d for d in density.derived if d.name in held), key=lambda d: d.size)
        totals = np.cumsum([d.size for d in derived])
        kept = [d for d, total in zip(derived, totals, strict=True) if total <= _MOST_DERIVED]
        variables = sorted([*density.parameters, *kept], key=lambda each: max(each.size, 8))
        arrays = values_of(posterior, variables)
        for name, x in arrays.items():
            # Whole numbers keep their type, as a model may index by them.
            arrays[name] = x.astype(posterior[name].dtype) if name in posterior else x
        return cls(variables, arrays, posterior.sizes["chain"], posterior.sizes["draw"])

    @property
    def count(self) -> int:
        return self.chains * self.length

    def thinned(self, most: int) -> Draws:
        step = -(-self.count // most)
        arrays = {name: x[:, ::step] for name, x in self.arrays.items()}
        return Draws(self.variables, arrays, self.chains, len(range(0, self.length, step)))

    def values(self) -> Values:
        """With one draw in each row, chain after chain."""
        return {name: x.reshape(self.count, *x.shape[2:]) for name, x in self.arrays.items()}

    def elements(self) -> Values:
        """Each element by its name, as an array (chain, draw)."""
        return {
            name: column
            for v in self.variables
            for name, column in zip(
                v.elements,
                np.moveaxis(self.arrays[v.name].reshape(self.chains, self.length, -1), -1, 0),
                strict=True,
            )
        }


def untied(log_weights: np.ndarray) -> np.ndarray:
    """With ties broken at the tenth digit, since ArviZ refuses a tail whose values are all equal.

    Such weights are bounded, and a Pareto fit to the broken ties rightly finds a light tail.
    """
    noise = np.random.default_rng(0).random(log_weights.shape)
    return log_weights + 1e-10 * noise * np.clip(np.abs(log_weights), 1, 1e10)


def varies(x: np.ndarray) -> bool:
    """Whether finite draws differ by more than rounding, as a correlation's diagonal does not."""
    return bool(np.isfinite(x).all() and np.ptp(x.astype(float)) > 1e-13 * np.abs(x).max())
