"""The draws of each engine, as netCDF beside the results.

A file's name ends in the hash of its bytes. So a run never overwrites the draws of the report that
it has yet to replace, and a file can be told for ours before it is removed.
"""

import re
from collections.abc import Collection
from hashlib import sha256
from pathlib import Path

import xarray as xr

from bayestwin.results.storage import write_files

_FOLDER = "draws"


def to_netcdf(draws: xr.DataTree) -> bytes:
    def with_text_labels(group: xr.Dataset) -> xr.Dataset:
        objects = [name for name, labels in group.coords.items() if labels.dtype == object]
        texts = {name: list(map(str, group[name].values)) for name in objects if name in group.dims}
        return group.drop_vars(objects).assign_coords(texts)

    return bytes(draws.map_over_datasets(with_text_labels).to_netcdf(engine="h5netcdf"))


def save_draws(out: Path, case: str, engine: str, content: bytes) -> str:
    """The file's path relative to `out`."""
    stem = re.sub(r"[^A-Za-z0-9_-]+", "_", f"{case[:60]}-{engine[:30]}")
    name = f"{_FOLDER}/{stem}.{_hash(content)}.nc"
    write_files(out, {name: content})
    return name


def remove_other_draws(out: Path, kept: Collection[str | None]) -> None:
    for path in (out / _FOLDER).glob(f"*.{'[0-9a-f]' * 12}.nc"):
        is_stale = f"{_FOLDER}/{path.name}" not in kept
        if is_stale and path.name.endswith(f".{_hash(path.read_bytes())}.nc"):
            path.unlink()


def _hash(content: bytes) -> str:
    return sha256(content).hexdigest()[:12]
