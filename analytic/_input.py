"""Turn arguments into float64 arrays and labels, or refuse them in one line."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bayestwin.errors import InputError

type Array = NDArray[np.float64]
type Values = Mapping[str, ArrayLike]

# Rows are taken in blocks, so that no large table is copied whole.
BLOCK_ROWS = 4096


def finite(name: str, values: ArrayLike) -> Array:
    if np.ma.is_masked(values):
        raise InputError(f"{name} holds a missing value")
    try:
        given = np.asarray(values)
        # A table of mixed numeric types arrives as objects; complex numbers and dates never pass.
        array = given.astype(
            np.float64, casting="unsafe" if given.dtype == object else "same_kind", copy=False
        )
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of real numbers") from None
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds a missing or infinite value")
    return array


def set_positive(model: object, *names: str) -> None:
    """Check the named hyperparameters of a frozen dataclass, and store them as floats."""
    for name in names:
        value = getattr(model, name)
        number = np.asarray(value)
        if number.ndim or number.dtype.kind not in "iuf" or not 0 < float(number) < np.inf:
            raise InputError(f"{name} must be a positive finite number, not {value}")
        object.__setattr__(model, name, float(number))


def vector(name: str, values: ArrayLike) -> Array:
    array = finite(name, values)
    if array.ndim != 1:
        raise InputError(f"{name} must be one-dimensional, not of shape {array.shape}")
    if not array.size:
        raise InputError(f"{name} has no rows")
    return array


def probabilities_of(name: str, values: ArrayLike) -> Array:
    array = vector(name, values)
    if (array < 0).any() or abs(array.sum() - 1) > 1e-6:
        raise InputError(f"{name} must not be negative and must sum to 1, not {array.sum():.7g}")
    return array / array.sum()


def column_names(X: ArrayLike) -> tuple[str, ...] | None:
    return tuple(map(str, X.columns)) if hasattr(X, "columns") else None


def matrix(X: ArrayLike, *, columns: int | None = None) -> Any:
    """X with its shape checked. Its values stay as they are until `row_blocks` reads them."""
    table: Any = X if hasattr(X, "columns") or np.ma.isMaskedArray(X) else np.asarray(X)
    if len(table.shape) != 2:
        raise InputError(f"X must be two-dimensional, not of shape {table.shape}")
    if 0 in table.shape:
        raise InputError(f"X has no {'columns' if table.shape[0] else 'rows'}")
    if columns is not None and table.shape[1] != columns:
        raise InputError(f"X has {table.shape[1]} columns, but the model was fitted to {columns}")
    return table


def row_blocks(table: Any) -> Iterator[tuple[slice, Array]]:
    for start in range(0, table.shape[0], BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        yield rows, finite("X", table[rows])


def labels(name: str, given: Iterable[object], size: int) -> tuple[str, ...]:
    if isinstance(given, str):
        raise InputError(f"{name} must be a list of names, not one string")
    names = tuple(map(str, given))
    if len(names) != size:
        raise InputError(f"{name} has {len(names)} names, but the data have {size}")
    if repeated := [label for label, count in Counter(names).items() if count > 1]:
        raise InputError(f"{name} repeats {repeated[0]!r}")
    return names


def variable(values: Values, name: str, size: int | None = None) -> Array:
    """One variable of a batch of points; a vector has its `size` entries on the last axis."""
    if name not in values:
        raise InputError(f"no values for {name!r}")
    array = np.asarray(values[name], dtype=np.float64)
    if size is not None and array.shape[-1:] != (size,):
        raise InputError(f"{name} needs {size} entries on its last axis, not shape {array.shape}")
    return array
