"""A user's plain function as an engine."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from bayestwin.engines.base import Engine, EngineSettings, EstimateFunction, Runs, Sample
from bayestwin.errors import InputError

if TYPE_CHECKING:
    import pymc as pm


def as_fit(draws: Any) -> xr.DataTree:
    """An ArviZ fit, a Dataset, or arrays of shape (chain, draw, ...) by name, as a fit."""
    if isinstance(draws, xr.DataTree):
        if "posterior" not in draws.children:
            raise InputError("the draws have no posterior group")
        return draws
    if not isinstance(draws, Mapping):
        raise InputError(
            "draws must be an ArviZ DataTree or a dict of arrays of shape (chain, draw, ...), "
            f"not {type(draws).__name__}"
        )
    if not isinstance(draws, xr.Dataset):
        shapes = {name: np.shape(values) for name, values in draws.items()}
        if len({shape[:2] for shape in shapes.values()}) != 1 or min(map(len, shapes.values())) < 2:
            raise InputError(f"all draws must start with the same (chain, draw) shape: {shapes}")
        draws = xr.Dataset(
            {
                name: (
                    ("chain", "draw", *(f"{name}_dim_{axis}" for axis in range(len(shape) - 2))),
                    np.asarray(draws[name]),
                )
                for name, shape in shapes.items()
            }
        )
    return xr.DataTree.from_dict({"posterior": draws})


def fit_of(posterior: xr.Dataset, diverging: np.ndarray) -> xr.DataTree:
    stats = xr.Dataset({"diverging": (("chain", "draw"), diverging)})
    return xr.DataTree.from_dict({"posterior": posterior, "sample_stats": stats})


def divergences_of(fit: xr.DataTree | xr.Dataset) -> np.ndarray | None:
    """Which of the posterior's draws diverged, by (chain, draw), if the fit says."""
    groups = getattr(fit, "children", {})
    if "diverging" not in groups.get("sample_stats", {}):
        return None
    flags = groups["sample_stats"]["diverging"].transpose("chain", "draw")
    if "posterior" not in groups:
        return flags.values
    # Chains or draws may have been dropped from the posterior alone.
    posterior = groups["posterior"].to_dataset()
    for dim in (dim for dim in flags.dims if dim in posterior.dims):
        labels, theirs = posterior.indexes.get(dim), flags.get_index(dim)
        if labels is not None and theirs.is_unique and labels.isin(theirs).all():
            flags = flags.isel({dim: theirs.get_indexer(labels)})
        if flags.sizes[dim] != posterior.sizes[dim]:
            raise InputError(
                f"the fit has {posterior.sizes[dim]} {dim}s in posterior and {flags.sizes[dim]} in "
                "sample_stats, and their labels do not say which belong together"
            )
    return flags.values


def sampler_from(function: Callable[..., Any]) -> Engine:
    """`function(model, *, draws, chains, seed)` returns anything that `as_fit` takes."""

    def prepare(model: pm.Model, settings: EngineSettings) -> Sample:
        def sample(*, draws: int, chains: int, seed: int) -> xr.DataTree:
            return as_fit(
                function(model, draws=draws, chains=chains, seed=seed, **settings.options)
            )

        return sample

    return Engine(_name_of(function), prepare)


def evidence_engine_from(function: Callable[..., float]) -> Engine:
    """`function(model, *, seed)` returns the log evidence from one independent run."""

    def prepare(model: pm.Model, settings: EngineSettings) -> EstimateFunction:
        def estimate(*, runs: int, seed: int) -> Runs:
            seeds = np.random.SeedSequence(seed).generate_state(runs)
            return Runs(
                np.array([function(model, seed=int(s), **settings.options) for s in seeds], float)
            )

        return estimate

    return Engine(_name_of(function), prepare)


def _name_of(function: Callable[..., Any]) -> str:
    return getattr(function, "__name__", type(function).__name__)
