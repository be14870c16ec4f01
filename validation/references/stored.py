"""A stored twin, draws or summaries as a reference, in posteriordb's formats too."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from bayestwin.data.cmdstan import is_cmdstan
from bayestwin.data.draws import local_draws, read_draws
from bayestwin.data.parameters import gather
from bayestwin.data.posteriordb import draws_in, is_posteriordb, read_json
from bayestwin.data.tables import read_table, reading
from bayestwin.data.trees import is_tree
from bayestwin.density.matching import parameters_of, to_matrix
from bayestwin.engines.callables import as_fit, divergences_of
from bayestwin.errors import InputError
from bayestwin.reference import Reference
from bayestwin.results.loading import MAX_BYTES, load_record, results_file, twin_beside
from bayestwin.results.twin import StoredTwin
from bayestwin.validation.checks.rounding import last_place
from bayestwin.validation.references.estimates import Draws, Summary

_DRAWS_SCOPE = (
    "The reference is stored draws. A pass shows that the engines agree with them, within the "
    "Monte Carlo errors of both. It does not show that the stored draws are right: a mode that "
    "their sampler missed is missing here too."
)
_SUMMARIES_SCOPE = (
    "The reference is stored summaries. A pass shows that means and sds agree with them, within "
    "the Monte Carlo errors of both. It says nothing of shapes, tails or dependence, nor that the "
    "summaries are right."
)
_STATISTICS = ("mean", "mean_squared", "sd")
# Files keep about six digits, which blurs an exact relation such as a simplex's by this many sds.
_RESOLUTION = 1e-3

# A statistic's values by parameter.
type _Columns = dict[str, dict[str, float]]


def read_twin(paths: Sequence[str | PathLike[str]]) -> Reference | None:
    """A stored twin by its file or its folder. None if the paths are of draws or summaries."""
    if not (ours := [file for path in paths if _is_ours(file := Path(path).expanduser())]):
        return None
    if len(paths) > 1:
        raise InputError(f"{ours[0]} is a whole reference, so give it alone")
    record = load_record(ours[0])
    if not (twin := record if isinstance(record, StoredTwin) else twin_beside(ours[0], record)):
        raise InputError(
            f"{ours[0]} holds no twin; store one with `derive` and `out`, or `twin.save`"
        )
    from bayestwin.derivation.twin.making import twin_from

    return twin_from(twin)


def _is_ours(path: Path) -> bool:
    """A folder of our results, or JSON with our key, wherever in the file that stands."""
    if not (file := results_file(path)).is_file():
        return False
    with reading(file, "local"), file.open("rb") as stream:
        encoding = json.detect_encoding(start := stream.read(200))
        if not start.decode(encoding, "ignore").lstrip().startswith("{"):
            return False
        return '"format_version"' in (start + stream.read(MAX_BYTES)).decode(encoding, "ignore")


def read_reference(paths: Sequence[str | PathLike[str]]) -> Reference:
    """Files of draws, whose chains are joined, or of summaries, whose statistics are."""
    files = [local_draws(path) for path in paths]
    source = ", ".join(file.name for file in files)
    found = [_read(file) for file in files]
    if all(each is None for each in found):
        return draws_reference(read_draws(files), f"Stored draws from {source}")
    if all(isinstance(each, dict) for each in found):
        return _summaries(source, found)
    if len(found) > 1:
        raise InputError(
            f"{source}: a reference is files of draws, files of summaries, or one JSON of draws"
        )
    return draws_reference(found[0], f"Stored draws from {source}")


def draws_reference(draws: Any, description: str = "Stored draws") -> Reference:
    """From anything that `as_fit` takes."""
    fit = as_fit(draws)
    posterior = fit["posterior"].to_dataset()
    names = parameters_of(posterior)
    matrix = to_matrix(posterior, names) if names else np.empty((0, 0, 0))
    if not matrix.size:
        raise InputError("the reference holds no draws")
    diverging = divergences_of(fit)
    return Reference(
        draws=Draws(
            parameters=tuple(names), matrix=matrix, diverging=diverging, resolution=_RESOLUTION
        ),
        description=f"{description} ({matrix.shape[0]} × {matrix.shape[1]:,})",
        scope=_DRAWS_SCOPE,
    )


def _read(file: Path) -> Any:
    """Summaries as columns, posteriordb's draws as a Dataset, and None for any other draws."""
    if is_posteriordb(file):
        with reading(file, "posteriordb"):
            if isinstance(content := read_json(file), list):
                return draws_in(file, content)
            return _posteriordb_summaries(file, content)
    with reading(file, "local"):
        if is_tree(file) or is_cmdstan(file):
            return None
    table = read_table(file)
    if not any(table.matches(f"mcse_{statistic}") for statistic in _STATISTICS):
        if table.matches("mean") and not table.matches("chain"):
            raise InputError(f"{file}: summaries need their Monte Carlo errors, such as mcse_mean")
        return None
    wanted = [*_STATISTICS, *(f"mcse_{statistic}" for statistic in _STATISTICS)]
    of_text = [column for column in table.columns if not table.holds_numbers(column)]
    if not of_text:
        raise InputError(f"{file}: summaries need a column of parameter names")
    names = table.labels(of_text[0]).tolist()
    given = {name: table.numbers(name, finite=False) for name in wanted if table.matches(name)}
    return _columns(file, names, given)


def _posteriordb_summaries(file: Path, content: dict[str, Any]) -> _Columns:
    """A file holds one statistic, as `mean_value`, `mean_squared_value.` or the like."""
    keys = {key.removesuffix(".").removesuffix("_value"): key for key in content}
    held = [statistic for statistic in _STATISTICS if statistic in keys]
    errors = [key for key in content if key.startswith("mcse_")]
    if "names" not in content or len(held) != 1 or len(errors) != 1:
        raise InputError(
            f"{file} must hold names, one of mean_value, mean_squared_value and sd, and its mcse; "
            f"it has: {', '.join(list(content)[:12])}"
        )
    given = {held[0]: content[keys[held[0]]], f"mcse_{held[0]}": content[errors[0]]}
    return _columns(file, np.atleast_1d(content["names"]).tolist(), given)


def _columns(file: Path, names: list[str], given: Mapping[str, Any]) -> _Columns:
    if len(set(names)) < len(names):
        raise InputError(f"{file} has two rows for {max(names, key=names.count)}")
    return {
        statistic: dict(zip(names, map(float, np.atleast_1d(values)), strict=True))
        for statistic, values in given.items()
    }


def _summaries(source: str, files: Sequence[_Columns]) -> Reference:
    columns: _Columns = {}
    for statistic, values in (item for each in files for item in each.items()):
        if statistic in columns:
            raise InputError(f"{source}: two of the files give {statistic}")
        columns[statistic] = values
    spread = next((s for s in ("sd", "mean_squared") if {s, f"mcse_{s}"} <= columns.keys()), None)
    if spread is None or not {"mean", "mcse_mean"} <= columns.keys():
        raise InputError(
            f"{source}: summaries need mean with mcse_mean, and sd with mcse_sd or mean_squared "
            f"with mcse_mean_squared; these have: {', '.join(columns)}"
        )
    if unshared := sorted(columns["mean"].keys() ^ columns[spread].keys()):
        raise InputError(f"{source}: only one of the files has {unshared[0]}")
    # Stan lists a matrix by columns, and a model by rows.
    names = list(columns["mean"])
    index = gather(source, names, lambda name: np.full((1, 1), names.index(name), float))
    parameters = parameters_of(index)
    order = to_matrix(index, parameters).ravel().astype(int)
    mean, of_spread = (np.array([columns[s][names[at]] for at in order]) for s in ("mean", spread))
    mean_se, spread_se = (
        np.array([columns[f"mcse_{s}"][names[at]] for at in order]) for s in ("mean", spread)
    )
    sd, sd_rounding = of_spread, _rounding(of_spread)
    if spread == "mean_squared":
        with np.errstate(all="ignore"):
            sd = np.sqrt(of_spread - mean**2)
            sd_rounding = (sd_rounding / 2 + np.abs(mean) * _rounding(mean)) / sd
    rows = zip(mean, mean_se, _rounding(mean), sd, sd_rounding, spread_se, strict=True)
    return Reference(
        summaries={
            name: Summary(*row[:-1], **{f"{spread}_se": row[-1]})
            for name, row in zip(parameters, rows, strict=True)
        },
        description=f"Stored summaries from {source}",
        scope=_SUMMARIES_SCOPE,
    )


def _rounding(values: np.ndarray) -> np.ndarray:
    return last_place(np.nan_to_num(values, posinf=0, neginf=0)) / 2
