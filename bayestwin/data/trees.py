"""Draws in ArviZ's layout, as a netCDF file or as the zarr store that nutpie writes."""

from pathlib import Path
from typing import Any

import xarray as xr

from bayestwin.data.limits import check_limit
from bayestwin.errors import InputError

_SAMPLE_DIMS = ("chain", "draw")


def is_zarr(path: Path) -> bool:
    return (path / "zarr.json").is_file() or (path / ".zgroup").is_file()


def is_tree(path: Path) -> bool:
    """Whether it is a zarr store, has netCDF's suffix or starts as HDF5 does."""
    if is_zarr(path):
        return True
    with path.open("rb") as file:
        return path.suffix.lower() in (".nc", ".nc4", ".netcdf") or file.read(4) == b"\x89HDF"


def read_tree(path: Path) -> tuple[xr.Dataset, xr.DataArray | None, xr.Dataset | None]:
    """The posterior, with the divergences of its draws and the observed data if they were saved."""
    how: dict[str, Any] = {"engine": "h5netcdf"}
    if is_zarr(path):
        how = {"engine": "zarr", "consolidated": False}
    with xr.open_datatree(
        path.resolve(), decode_times=False, decode_timedelta=False, **how
    ) as tree:
        if "posterior" not in tree.children:
            groups = ", ".join(tree.children) or "none"
            raise InputError(f"{path} has no group 'posterior'; its groups are: {groups}")
        posterior = _loaded(path, tree["posterior"].to_dataset())
        seen = (
            tree["observed_data"].to_dataset().load() if "observed_data" in tree.children else None
        )
        if "sample_stats" not in tree.children or "diverging" not in tree["sample_stats"]:
            return posterior, None, seen
        diverging = _loaded(path, tree["sample_stats"].to_dataset()[["diverging"]])["diverging"]
    for dim in (dim for dim in _SAMPLE_DIMS if dim in posterior.indexes):
        if dim in diverging.indexes and posterior[dim].isin(diverging[dim]).all():
            # Chains or draws may have been dropped from the posterior alone.
            diverging = diverging.sel({dim: posterior[dim]})
    if diverging.shape != tuple(posterior.sizes[dim] for dim in _SAMPLE_DIMS):
        raise InputError(f"{path}: 'diverging' has the shape {diverging.shape}, unlike the draws")
    if not diverging.isin([0, 1]).all():
        raise InputError(f"{path}: 'diverging' must be true or false for every draw")
    return posterior, diverging.astype(bool), seen


def _loaded(path: Path, group: xr.Dataset) -> xr.Dataset:
    if not any(values.size for values in group.values()):
        raise InputError(f"{path} has no draws")
    for name, values in group.items():
        if not set(_SAMPLE_DIMS) <= set(values.dims):
            raise InputError(
                f"{path}: {name!r} has the dimensions {values.dims}, not chain and draw"
            )
        if values.dtype.kind not in "biuf":
            raise InputError(f"{path}: {name!r} does not hold real numbers")
    check_limit(str(path), "draws", group.sizes["chain"] * group.sizes["draw"])
    check_limit(str(path), "cells", sum(values.size for values in group.values()))
    for dim, index in group.indexes.items():
        if index.has_duplicates and dim in _SAMPLE_DIMS:
            raise InputError(f"{path}: {dim} {index[index.duplicated()][0]} occurs twice")
        if index.has_duplicates:
            # Repeated labels name nothing, so the axis is numbered, as a model's own is.
            group = group.drop_vars(dim)
    group = group.load().transpose(*_SAMPLE_DIMS, ...)
    unsorted = [d for d in _SAMPLE_DIMS if not group.get_index(d).is_monotonic_increasing]
    return group.sortby(unsorted) if unsorted else group
