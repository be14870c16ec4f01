"""Read a fit by its names and labels, whatever order it keeps them in."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr

from bayestwin.density.interface import Parameter, Values
from bayestwin.density.matching import by_variable, to_matrix
from bayestwin.errors import InputError


def values_of(
    posterior: xr.Dataset, variables: Sequence[Parameter], mapping: Mapping[str, str] | None = None
) -> Values:
    """Each variable as an array (chain, draw, *shape), with its elements in the model's order."""
    posterior = in_model_order(posterior, {each.name: tuple(each.axes) for each in variables})
    held = {name.lower() for name in by_variable((*names_in(posterior), *(mapping or ())))}
    values = {}
    for each in variables:
        if each.name.partition("[")[0].lower() not in held:
            raise InputError(f"the fit has no draws of {each.name} by chain and draw")
        own = {k: text for k, text in (mapping or {}).items() if k in (each.name, *each.elements)}
        flat = np.empty((posterior.sizes["chain"], posterior.sizes["draw"], 0))
        if each.size:
            flat = to_matrix(posterior, each.elements, own, in_order=True)
        values[each.name] = flat.reshape(*flat.shape[:2], *each.shape)
    return values


def names_in(posterior: xr.Dataset) -> list[str]:
    """The variables with draws. A name that ends in __ is a sampler's own, as tau_log__ is."""
    drawn = (x for x in posterior.data_vars.values() if {"chain", "draw"} <= set(x.dims))
    names = (str(x.attrs.get("original_name", x.name)) for x in drawn)
    return [name for name in names if not name.endswith("__")]


def in_model_order(posterior: xr.Dataset, dims: Mapping[str, tuple[str, ...]]) -> xr.Dataset:
    """With the axes in the order of `dims`, which the labels of a square matrix may not show."""
    return posterior.assign(
        {
            name: array.transpose(..., *own)
            for name, array in posterior.data_vars.items()
            if len(own := dims.get(str(name), ())) > 1 and set(own) <= set(array.dims)
        }
    )
