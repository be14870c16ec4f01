"""Fit one model to many data sets, compiling as seldom as the engine allows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from bayestwin.density.interface import Parameter
from bayestwin.density.languages import Program, density_of
from bayestwin.engines.base import Engine, EngineDraws, EngineModule, EngineSettings, Refit
from bayestwin.engines.callables import divergences_of
from bayestwin.errors import InputError

if TYPE_CHECKING:
    pass


def refitter(
    engine: Engine, model: Program, containers: list[Any], settings: EngineSettings
) -> Refit:
    """`containers` are the shared variables whose values change between fits."""
    prepare = engine.prepare
    if isinstance(prepare, EngineModule) and (own := prepare.refitter(model, containers, settings)):
        return own
    parameters = density_of(model).parameters

    def refit(*, draws: int, chains: int, seed: int) -> EngineDraws:
        # Prepared anew, as an engine that we do not know may compile the data in.
        if engine.has_particles:
            estimate = engine.prepare(model, replace(settings, particles=draws))
            return EngineDraws(_arrays(estimate(runs=chains, seed=seed).particles, parameters))
        fit = engine.prepare(model, settings)(draws=draws, chains=chains, seed=seed)
        diverging = divergences_of(fit)
        diverged = diverging is not None and bool(diverging.any())
        return EngineDraws(_arrays(fit["posterior"].to_dataset(), parameters), diverged)

    return refit


def _arrays(posterior: xr.Dataset, parameters: Sequence[Parameter]) -> dict[str, np.ndarray]:
    if not {"chain", "draw"} <= set(posterior.dims):
        raise InputError(f"draws need the dimensions chain and draw, not {list(posterior.dims)}")
    if missing := [each.name for each in parameters if each.name not in posterior.variables]:
        raise InputError(f"the sampler returned no draws of {', '.join(missing)}")
    axes = {dim: list(labels) for each in parameters for dim, labels in each.axes.items()}
    for dim, index in posterior.indexes.items():
        labels = axes.get(str(dim), [])
        if list(index) != labels and len(index) == len(labels) and set(index) == set(labels):
            posterior = posterior.sel({dim: labels})
    arrays = {}
    for each in parameters:
        variable = posterior.variables[each.name]
        dims = [dim for dim in each.axes if dim in variable.dims]
        order = dims if len(dims) == variable.ndim - 2 else [...]
        arrays[each.name] = variable.transpose("chain", "draw", *order).values
    return arrays
