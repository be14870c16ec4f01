"""Another sampler's draws: netCDF or zarr, CmdStan CSV, posteriordb's JSON, or a plain table."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from bayestwin.data.cells import MISSING
from bayestwin.data.cmdstan import is_cmdstan, read_cmdstan
from bayestwin.data.limits import check_limit
from bayestwin.data.parameters import gather, is_element
from bayestwin.data.posteriordb import draws_in, is_posteriordb, read_json
from bayestwin.data.tables import Table, local_file, read_table, reading, refuse_options
from bayestwin.data.trees import is_tree, is_zarr, read_tree
from bayestwin.errors import InputError

__all__ = ["local_draws", "read_draws"]

# The names of CmdStanPy and of R's posterior package come first: beside them, a column called
# `chain`, `draw` or `diverging` is a parameter.
_CHAIN = ("chain__", ".chain", "chain")
_DRAW = ("draw__", ".draw", ".iteration", "iter__", "draw")
_DIVERGING = ("divergent__", "diverging")
_NEVER_PARAMETERS = (".chain", ".draw", ".iteration")
_TRUTH = {"true": 1.0, "false": 0.0}


class _Chains(NamedTuple):
    posterior: xr.Dataset
    diverging: xr.DataArray | None
    observed: xr.Dataset | None = None
    notes: tuple[str, ...] = ()
    sig_figs: int | None = None
    method: str = "sample"
    seconds: float | None = None


def read_draws(
    paths: str | PathLike[str] | Sequence[str | PathLike[str]], **reader_options: Any
) -> xr.DataTree:
    """The chains in one or more files, as `posterior` by (chain, draw, ...).

    `sample_stats.diverging` and `observed_data` are there if the files hold them. Chains and draws
    are numbered from 0, and elements keep their labels. NaNs are kept.
    `attrs["notes"]` lists the rows and columns
    that were left out, and `attrs["sig_figs"]` is the fewest digits that a CmdStan file states.
    An approximation's draws have `attrs["independent"]`, and `attrs["seconds"]` is the sum of the
    times that CmdStan states. `reader_options` are those of `read_table`.
    """
    files = [
        local_draws(path) for path in ([paths] if isinstance(paths, str | PathLike) else paths)
    ]
    if not files:
        raise InputError("no files of draws were given")
    parts: list[_Chains] = []
    for file in files:
        parts.append(_read_file(file, reader_options))
        _check_alike(files[0], parts[0], file, parts[-1])
        sizes = parts[0].posterior.sizes
        chains = sum(part.posterior.sizes["chain"] for part in parts)
        check_limit("the input", "draws", chains * sizes["draw"])
        check_limit("the input", "cells", sum(v.size for p in parts for v in p.posterior.values()))
    groups = {"posterior": _joined([part.posterior for part in parts])}
    if flags := [part.diverging for part in parts if part.diverging is not None]:
        groups["sample_stats"] = _joined([flag.to_dataset(name="diverging") for flag in flags])
    if parts[0].observed is not None:
        groups["observed_data"] = parts[0].observed
    tree = xr.DataTree.from_dict(groups)
    tree.attrs["notes"] = [
        f"{file}: {note}" for file, part in zip(files, parts, strict=True) for note in part.notes
    ]
    if digits := [part.sig_figs for part in parts if part.sig_figs]:
        tree.attrs["sig_figs"] = min(digits)
    if parts[0].method != "sample":
        tree.attrs["independent"] = 1
    if all(part.seconds is not None for part in parts):
        tree.attrs["seconds"] = sum(part.seconds or 0.0 for part in parts)
    return tree


def local_draws(path: str | PathLike[str]) -> Path:
    """A file on this machine, or the folder of a zarr store."""
    return folder if is_zarr(folder := Path(path).expanduser()) else local_file(path)


def _read_file(file: Path, reader_options: dict[str, Any]) -> _Chains:
    with reading(file, "local"):
        cmdstan = not (tree := is_tree(file)) and is_cmdstan(file)
    if tree:
        form = "zarr" if is_zarr(file) else "netCDF"
        refuse_options(f"a {form} file", **reader_options)
        with reading(file, form):
            return _Chains(*read_tree(file))
    if is_posteriordb(file):
        refuse_options("a JSON file", **reader_options)
        with reading(file, "posteriordb"):
            return _Chains(draws_in(file, read_json(file)), None)
    if cmdstan:
        refuse_options("a CmdStan file", **reader_options)
        with reading(file, "CmdStan"):
            table, method, sig_figs, seconds, version = read_cmdstan(file)
        chains = _from_table(table, np.arange(len(table))[None, :], (), _DIVERGING[:1])
        chains.posterior.attrs.update(inference_library="Stan", inference_library_version=version)
        return chains._replace(sig_figs=sig_figs, method=method, seconds=seconds)
    table = read_table(file, **reader_options)
    index = [table.find([*_present(table, names), names[-1]][0]) for names in (_CHAIN, _DRAW)]
    return _from_table(table, _rows_by_chain(table, *index), index, _DIVERGING)


def _present(table: Table, names: Sequence[str]) -> list[str]:
    return [table.find(name) for name in names if table.matches(name)]


def _rows_by_chain(table: Table, chain_column: str, draw_column: str) -> NDArray[np.intp]:
    """The position in the table of each (chain, draw)."""
    numbered = table.holds_numbers(chain_column)
    chain = table.numbers(chain_column) if numbered else table.labels(chain_column).to_numpy(str)
    draw = table.numbers(draw_column)
    if (repeated := pd.MultiIndex.from_arrays([chain, draw]).duplicated()).any():
        at = repeated.argmax()
        raise InputError(
            f"{table.source}, row {table.frame.index[at]}: chain "
            f"{table.labels(chain_column).iloc[at]}, draw {draw[at]:.15g} occurs twice"
        )
    _, first_rows, lengths = np.unique(chain, return_index=True, return_counts=True)
    if lengths.min() != lengths.max():
        names = table.labels(chain_column).iloc[first_rows].tolist()
        raise InputError(
            f"{table.source}: chain {names[lengths.argmin()]} has {lengths.min():,} draws but "
            f"chain {names[lengths.argmax()]} has {lengths.max():,}; the file may be truncated"
        )
    return np.lexsort((draw, chain)).reshape(len(lengths), -1)


def _from_table(
    table: Table, rows: NDArray[np.intp], index: Sequence[str], diverging: Sequence[str]
) -> _Chains:
    """`index` are the columns that number the draws, and `diverging` those that may flag them."""
    flag_columns = _present(table, diverging)[:1]
    reserved = {*index, *flag_columns, *_NEVER_PARAMETERS}
    # Stan reserves names that end in __ for the sampler's own statistics.
    columns = [name for name in table.columns if name not in reserved and not name.endswith("__")]
    words = [name for name in columns if _holds_words(table, name)]
    notes = (*table.notes, *(f"skipped the column {name!r}, which holds text" for name in words))
    columns = [name for name in columns if name not in words]
    posterior = gather(table.source, columns, lambda name: _values(table, name)[rows])
    for name in flag_columns:
        flags = _values(table, name)
        if (bad := ~np.isin(flags, (0, 1))).any():
            raise InputError(f"{table.where(name, bad)}: must be 0 or 1, not {flags[bad][0]:g}")
        return _Chains(
            posterior, xr.DataArray(flags[rows] == 1, dims=("chain", "draw")), None, notes
        )
    return _Chains(posterior, None, None, notes)


def _holds_words(table: Table, name: str) -> bool:
    """Whether a column holds remarks. An element is never skipped, as its vector needs it."""
    if is_element(name) or table.holds_numbers(name):
        return False
    text = table.labels(name)
    return not (text.isin(MISSING) | text.str.lower().isin([*_TRUTH, "inf", "-inf"])).all()


def _values(table: Table, name: str) -> NDArray[np.float64]:
    if not table.holds_numbers(name):
        words = table.labels(name).str.lower()
        if words.isin(list(_TRUTH)).all():
            return words.map(_TRUTH).to_numpy(dtype=float)
    return table.numbers(name, finite=False)


def _check_alike(first_file: Path, first: _Chains, file: Path, other: _Chains) -> None:
    ours, theirs = first.posterior, other.posterior
    if first.method != other.method:
        raise InputError(
            f"{first_file} is from the method {first.method} and {file} from {other.method}, so "
            "they are not one set of draws; judge them apart, or with compare"
        )
    if ours.sizes["draw"] != theirs.sizes["draw"]:
        raise InputError(
            f"{file} has {theirs.sizes['draw']:,} draws per chain but {first_file} has "
            f"{ours.sizes['draw']:,}; one may be truncated"
        )
    if unshared := sorted(map(str, ours.keys() ^ theirs.keys())):
        raise InputError(f"only one of {first_file} and {file} has {unshared[0]!r}")
    if (first.diverging is None) != (other.diverging is None):
        raise InputError(f"only one of {first_file} and {file} records divergences")
    for name in ours:
        if _elements(ours[name]) != _elements(theirs[name]):
            raise InputError(f"{name!r} has different elements in {first_file} and {file}")


def _elements(values: xr.DataArray) -> list[tuple[object, set[object]]]:
    return [(dim, set(values[dim].values.tolist())) for dim in values.dims[2:]]


def _joined(parts: Sequence[xr.Dataset]) -> xr.Dataset:
    bare = [part.drop_vars(["chain", "draw"], errors="ignore") for part in parts]
    joined = bare[0]
    if len(bare) > 1:
        joined = xr.concat(bare, "chain", join="left", coords="minimal", compat="override")
    return joined.assign_coords({dim: np.arange(joined.sizes[dim]) for dim in ("chain", "draw")})
