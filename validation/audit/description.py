"""The model's variables, and a summary of its data under the names that its author gave them."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from bayestwin.results.audit import DataSummary, Description, Variable
from bayestwin.validation.audit.columns import Columns
from bayestwin.validation.audit.subject import Subject

# What the equations call an array that has no name in the model's graph.
_UNNAMED = re.compile(r"\bd[₀-₉]+")
# A matrix of more columns than this is summarised as a whole.
_MOST_COLUMNS = 30


def describe(subject: Subject) -> Description:
    inspection, observed = subject.inspection, subject.density.observed() or {}
    nodes, inputs, table = inspection.variables(), inspection.inputs(), inspection.table()
    columns = Columns(subject.namespace if table is None else {"data": table})
    indices = {node.name for node in nodes if node.role == "input" and node.is_index}
    names = {node.name: node.name for node in nodes}
    for name in filter(_UNNAMED.fullmatch, inputs):
        own = columns.names_of(inputs[name], is_index=name in indices)
        names[name] = next((each for each in own if each not in names.values()), name)

    variables = tuple(
        Variable(
            name=names[node.name],
            role=node.role,
            shape=node.shape,
            definition=_UNNAMED.sub(lambda old: names.get(old[0], old[0]), node.definition),
            parents=tuple(names.get(name, name) for name in node.parents),
            index=node.index,
            dims=node.dims,
        )
        for node in nodes
    )
    data = {name: _summary(name, x, observed=True) for name, x in observed.items()}
    for name, column in ({} if table is None else table).items():
        data[str(name)] = replace(_of_column(str(name), column), observed=name in observed)
    for old, x in inputs.items():
        for each in _of_input(names.get(old, old), x, columns, is_index=old in indices):
            data.setdefault(each.name, each)
    return Description(
        variables=variables,
        data=tuple(data.values()),
        source=subject.source or inspection.source(),
        statement=inspection.statement(),
    )


def finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _of_input(
    name: str, x: np.ndarray, columns: Columns, *, is_index: bool
) -> Iterator[DataSummary]:
    if is_index and x.ndim == 1:
        yield _of_levels(name, columns.labels_of(x))
    elif x.ndim == 2 and x.shape[1] <= _MOST_COLUMNS and x.shape[0] > x.shape[1]:
        for at, label in enumerate(columns.headings_of(x)):
            yield _summary(f"{name}[:, {at}]" + f" ({label})" * bool(label), x[:, at])
    else:
        origin = columns.origin_of(x) if _UNNAMED.fullmatch(name) else ""
        yield _summary(name + f" ({origin})" * bool(origin), x)


def _of_column(name: str, column: pd.Series) -> DataSummary:
    is_number = pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)
    return _summary(name, column.to_numpy(float)) if is_number else _of_levels(name, column)


def _of_levels(name: str, column: pd.Series) -> DataSummary:
    levels = {str(label): int(n) for label, n in column.value_counts(sort=False).items() if n}
    return DataSummary(
        name=name, observed=False, shape=column.shape, distinct=len(levels), levels=levels
    )


def _summary(name: str, array: np.ndarray, *, observed: bool = False) -> DataSummary:
    x = array.astype(float)[np.isfinite(array)]
    figures = (x.mean(), x.std(ddof=x.size > 1), x.min(), x.max()) if x.size else [np.nan] * 4
    mean, sd, minimum, maximum = map(finite, figures)
    return DataSummary(
        name=name,
        observed=observed,
        shape=array.shape,
        distinct=len(np.unique(x)),
        mean=mean,
        sd=sd,
        minimum=minimum,
        maximum=maximum,
    )
