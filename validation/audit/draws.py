"""Posterior draws as the parts of an audit use them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from bayestwin.density.fits import names_in, values_of
from bayestwin.density.interface import Density, Parameter, Values
from bayestwin.density.matching import by_variable
from bayestwin.density.selection import VarNames, chosen_variables
from bayestwin.errors import InputError

# Numbers in one array of draws: 80 MB. A check holds about five such arrays at once.
_MOST_NUMBERS = 1e7


def affordable(wanted: int, width: int) -> int:
    """How many draws of `width` numbers each may be held at once."""
    return int(np.clip(_MOST_NUMBERS // max(width, 1), min(400, wanted), wanted))


@dataclass(frozen=True, eq=False)
class AuditDraws:
    """`arrays` by (chain, draw, *shape): the `shown` variables, and the model's `parameters`.

    A fit that lacks a parameter which is not shown has no `parameters`.
    """

    shown: Sequence[Parameter]
    parameters: Sequence[str]
    arrays: Values
    chains: int
    length: int

    @classmethod
    def of(cls, density: Density, posterior: xr.Dataset, var_names: VarNames = None) -> AuditDraws:
        """The smallest variables are shown first. A Deterministic that the fit lacks is not."""
        if not {"chain", "draw"} <= set(posterior.dims):
            raise InputError(f"draws need the dimensions chain and draw, not {[*posterior.dims]}")
        names = by_variable(names_in(posterior))
        # Names match in any case, but the draws of sigma are not those of Sigma beside it.
        own = {each.name for each in (*density.parameters, *density.derived)}
        loosely = {name.lower() for name in names.keys() - own}

        def is_held(each: Parameter) -> bool:
            stem = each.name.partition("[")[0]
            return stem in names or stem.lower() in loosely

        chosen = chosen_variables(density, var_names)
        shown = [each for each in chosen if each in density.parameters or is_held(each)]
        parameters = density.parameters if all(map(is_held, density.parameters)) else ()
        arrays = values_of(posterior, [*shown, *(p for p in parameters if p not in shown)])
        for name, x in arrays.items():
            # Whole numbers keep their type, as a model may index by them.
            arrays[name] = x.astype(posterior[name].dtype) if name in posterior else x
        shown.sort(key=lambda each: max(each.size, 8))
        sizes = posterior.sizes["chain"], posterior.sizes["draw"]
        return cls(shown, [each.name for each in parameters], arrays, *sizes)

    @property
    def count(self) -> int:
        return self.chains * self.length

    def thinned(self, most: int) -> AuditDraws:
        step = -(-self.count // most)
        arrays = {name: x[:, ::step] for name, x in self.arrays.items()}
        return replace(self, arrays=arrays, length=len(range(0, self.length, step)))

    def values(self) -> Values:
        """With one draw in each row, chain after chain."""
        return {name: x.reshape(self.count, *x.shape[2:]) for name, x in self.arrays.items()}

    def elements(self) -> Values:
        """Each element that is shown, by its name, as an array (chain, draw)."""
        return {
            name: column
            for v in self.shown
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
