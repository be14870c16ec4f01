"""Find the author's names for the arrays in a model.

A graph keeps the numbers of `data.floor.values` and not their name. So they are looked for, by
their values, among the tables and arrays of the code that made the model.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

# In fewer rows, two columns may agree by chance. A correlation above the second is 1, but rounded.
_FEWEST_ROWS, _LINEAR = 20, 1 - 1e-10


class Columns:
    """The tables and arrays in a namespace."""

    def __init__(self, namespace: Mapping[str, Any]) -> None:
        public = {name: x for name, x in namespace.items() if not name.startswith("_")}
        self._tables = {name: x for name, x in public.items() if isinstance(x, pd.DataFrame)}
        kinds = np.ndarray | pd.Series | pd.DataFrame | list
        self._arrays = {name: x for name, x in public.items() if isinstance(x, kinds)}

    def names_of(self, x: np.ndarray, *, is_index: bool = False) -> list[str]:
        """The best first. A column also goes by its table, in case a variable has its name."""
        equal = [pair for *pair, column in self._columns(x) if _is_equal(column, x)]
        alike = [
            pair for *pair, column in self._columns(x) if is_index and _groups_alike(column, x)
        ]
        return [
            *(name for _, name in equal[:1]),
            *(name for name, array in self._arrays.items() if _is_equal(array, x)),
            *(name for _, name in alike[:1]),
            *(f"{table}.{name}" for table, name in (equal + alike)[:1]),
        ]

    def origin_of(self, x: np.ndarray) -> str:
        """The column of which x is a rescaled copy or one level, or "" if there is none."""
        if x.ndim != 1 or len(x) < _FEWEST_ROWS or not np.ptp(x := x.astype(float)) > 0:
            return ""
        for _, name, column in self._columns(x):
            if _is_equal(column, x):
                return name
            if np.isin(x, (0, 1)).all():
                level = (labels := column.astype(str).to_numpy())[x.argmax()]
                if np.array_equal(labels == level, x):
                    return f"{name} = {level}"
            elif (
                column.dtype.kind in "iuf"
                and abs(column.corr(pd.Series(x, column.index))) > _LINEAR
            ):
                return f"{name}, rescaled"
        return ""

    def labels_of(self, index: np.ndarray) -> pd.Series:
        """The column that an index was made from, or else the index."""
        alike = (column for *_, column in self._columns(index) if _groups_alike(column, index))
        return next(alike, pd.Series(index))

    def headings_of(self, matrix: np.ndarray) -> list[str]:
        """Of each column, or "" where there is none."""
        for table in self._tables.values():
            if _is_equal(table, matrix):
                return list(map(str, table.columns))
        return [next(iter(self.names_of(x)), self.origin_of(x)) for x in matrix.T]

    def _columns(self, x: np.ndarray) -> Iterator[tuple[str, str, pd.Series]]:
        for name, table in self._tables.items():
            if x.shape == (len(table),):
                yield from ((name, str(label), column) for label, column in table.items())


def _is_equal(given: Any, x: np.ndarray) -> bool:
    try:
        if x.shape[:1] != (len(given),):
            return False
        return np.array_equal(np.squeeze(np.asarray(given, float)), x)
    except (TypeError, ValueError):  # It holds text, or is ragged.
        return False


def _groups_alike(column: pd.Series, index: np.ndarray) -> bool:
    """Where every row has a group of its own, any column of distinct values would match."""
    codes, groups = pd.factorize(index)
    return len(groups) < len(index) and np.array_equal(pd.factorize(column.astype(str))[0], codes)
