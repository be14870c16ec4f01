"""From a kind of model, a table and options to a prior and the arrays it is fitted to.

A kind is one builder, whose keyword arguments are its options, and one entry in KINDS.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from bayestwin import analytic
from bayestwin.data.bases import rbf_basis
from bayestwin.data.limits import check_limit
from bayestwin.data.tables import READER_OPTIONS, Table, TableSource, as_table
from bayestwin.data.throws import Faces, count_throws
from bayestwin.errors import InputError, as_input_error, unknown_name

__all__ = ["KINDS", "Kind", "Problem", "problem"]

# Sykacek's settings, which suit data of about unit scale.
_G, _H, _GAMMA = 1.2, 0.9, 0.1


class Design(Protocol):
    """The map from a table's rows to the design matrix X."""

    def matrix(self, table: Table) -> NDArray[np.float64]: ...


@dataclass(frozen=True, kw_only=True, eq=False)
class Problem:
    """A closed-form model and its data: the exact posterior is `prior.fit(**data)`.

    `notes` tell of rows that were left out. Regressions have a `design` that gives X at new rows.
    """

    kind: str
    prior: Any
    data: dict[str, Any]
    notes: tuple[str, ...] = ()
    design: Design | None = None


@dataclass(frozen=True)
class Kind:
    """A model that can be fitted to a table."""

    description: str
    build: Callable[..., Problem]

    @property
    def options(self) -> dict[str, bool]:
        """Whether each of the kind's options is required."""
        parameters = inspect.signature(self.build).parameters.values()
        return {p.name: p.default is p.empty for p in parameters if p.kind is p.KEYWORD_ONLY}


def problem(kind: str, data: TableSource, **options: Any) -> Problem:
    """The problem that `kind` poses on a file or DataFrame. An option set to None is left out."""
    if kind not in KINDS:
        raise unknown_name("kind", kind, KINDS)
    given = {name: value for name, value in options.items() if value is not None}
    reader = {name: given.pop(name) for name in READER_OPTIONS & given.keys()}
    _check_options(kind, given)
    table = as_table(data, **reader)
    with as_input_error():
        return KINDS[kind].build(table, **given)


def _check_options(kind: str, given: Mapping[str, Any]) -> None:
    def flags(names: Sequence[str]) -> str:
        return ", ".join(f"--{name.replace('_', '-')}" for name in names)

    options = KINDS[kind].options
    if foreign := [name for name in given if name not in options]:
        raise InputError(f"{kind} does not take {flags(foreign)}; it takes {flags([*options])}")
    if absent := [name for name, required in options.items() if required and name not in given]:
        raise InputError(f"{kind} needs {flags(absent)}")


def _dice(
    table: Table,
    *,
    column: str | None = None,
    counts: str | None = None,
    faces: Faces | None = None,
    alpha: float | str | Sequence[float | str] = 1.0,
    drop_missing: bool = False,
) -> Problem:
    counted = [] if counts is None else [table.find(counts)]
    column = _only_column(table, column, apart_from=counted)
    if column in counted:
        raise InputError("--column and --counts must be different columns")
    table = table.complete([column, *counted], drop_missing=drop_missing)
    labels, totals = count_throws(table, column, counts=counts, faces=faces)
    values = _numbers("alpha", alpha)
    if len(values) not in (1, len(labels)):
        raise InputError(
            f"--alpha has {len(values)} values for {len(labels)} faces; give one, or one per face"
        )
    return Problem(
        kind="dice",
        prior=analytic.Dice(alpha=values[0] if len(values) == 1 else values),
        data={"counts": totals, "faces": labels},
        notes=table.notes,
    )


def _gaussian(
    table: Table,
    *,
    column: str | None = None,
    g: float = _G,
    h: float = _H,
    gamma: float = _GAMMA,
    drop_missing: bool = False,
) -> Problem:
    prior = analytic.Gaussian(g=g, h=h, gamma=gamma)
    return _one_sample("gaussian", prior, table, column, drop_missing)


def _zero_mean(
    table: Table,
    *,
    column: str | None = None,
    g: float = _G,
    h: float = _H,
    drop_missing: bool = False,
) -> Problem:
    prior = analytic.ZeroMeanGaussian(g=g, h=h)
    return _one_sample("zero-mean", prior, table, column, drop_missing)


def _regression(
    table: Table,
    *,
    formula: str | Sequence[str],
    g: float = _G,
    h: float = _H,
    gamma: float = _GAMMA,
    drop_missing: bool = False,
) -> Problem:
    # formulaic is slow to import, and the other kinds do without it.
    from bayestwin.data.formulas import formula_columns, formula_design

    prior = analytic.LinearRegression(g=g, h=h, gamma=gamma)
    formula = _single("formula", [formula] if isinstance(formula, str) else formula)
    table = table.complete(formula_columns(formula, table), drop_missing=drop_missing)
    design, X, y = formula_design(formula, table)
    return Problem(
        kind="regression",
        prior=prior,
        data={"X": X, "y": y, "terms": design.terms},
        notes=table.notes,
        design=design,
    )


@dataclass(frozen=True, eq=False)
class _RbfDesign:
    column: str
    centres: NDArray[np.float64]
    width: float

    def matrix(self, table: Table) -> NDArray[np.float64]:
        check_limit("the design matrix", "cells", len(table) * len(self.centres))
        x = table.complete([self.column]).numbers(self.column)
        return rbf_basis(x, self.centres, self.width)


def _rbf(
    table: Table,
    *,
    x: str,
    y: str,
    width: float,
    alpha: float | str | Sequence[float | str],
    sigma: float,
    drop_missing: bool = False,
) -> Problem:
    prior = analytic.RBFRegression(alpha=_single("alpha", _numbers("alpha", alpha)), sigma=sigma)
    table = table.complete([x, y], drop_missing=drop_missing)
    check_limit(f"{table.source}, with one for each row,", "RBF centres", len(table))
    design = _RbfDesign(x, table.numbers(x), width)
    return Problem(
        kind="rbf",
        prior=prior,
        data={"X": design.matrix(table), "y": table.numbers(y)},
        notes=table.notes,
        design=design,
    )


def _one_sample(
    kind: str, prior: Any, table: Table, column: str | None, drop_missing: bool
) -> Problem:
    column = _only_column(table, column)
    table = table.complete([column], drop_missing=drop_missing)
    return Problem(kind=kind, prior=prior, data={"y": table.numbers(column)}, notes=table.notes)


def _only_column(table: Table, column: str | None, apart_from: Sequence[str] = ()) -> str:
    """The column that was named, which may be left out where there is no choice."""
    if column is not None:
        return table.find(column)
    choices = [name for name in table.columns if name not in apart_from]
    if len(choices) != 1:
        shown = ", ".join(map(repr, table.columns[:12]))
        raise InputError(f"{table.source}: choose a column with --column; it has {shown}")
    return choices[0]


def _numbers(option: str, given: float | str | Sequence[float | str]) -> tuple[float, ...]:
    """One value or several, whether repeated or separated by commas."""
    parts = [part for value in np.ravel(np.array(given, object)) for part in str(value).split(",")]
    try:
        return tuple(map(float, parts))
    except ValueError:
        raise InputError(f"--{option} takes numbers, not {','.join(parts)!r}") from None


def _single[T](option: str, values: Sequence[T]) -> T:
    if len(values) != 1:
        raise InputError(f"--{option} takes one value here, not {len(values)}")
    return values[0]


KINDS: Mapping[str, Kind] = {
    "dice": Kind("Face probabilities of a die, under a Dirichlet prior", _dice),
    "gaussian": Kind("A Gaussian with unknown mean and precision", _gaussian),
    "zero-mean": Kind("A Gaussian with mean zero and unknown precision", _zero_mean),
    "regression": Kind("Linear regression with unknown noise precision", _regression),
    "rbf": Kind("Regression on one radial basis function per row, at given α and σ", _rbf),
}
