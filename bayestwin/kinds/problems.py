"""One builder for each kind: from a table and options, the model and the arrays to fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import tau
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from bayestwin import analytic
from bayestwin.data.bases import RbfDesign
from bayestwin.data.limits import check_limit
from bayestwin.data.tables import Table
from bayestwin.data.throws import Faces, count_throws
from bayestwin.data.totals import with_last_row_checked
from bayestwin.errors import InputError

type Numbers = float | str | Sequence[float | str]

# Sykacek's settings, which suit data of about unit scale.
_G, _H, _GAMMA = 1.2, 0.9, 0.1
_BROAD = analytic.HierarchicalRBFRegression()


class RowsToDesign(Protocol):
    """The map from a table's rows to the design matrix X."""

    @property
    def columns(self) -> tuple[str, ...]: ...
    def matrix(self, table: Table) -> NDArray[np.float64]: ...


@dataclass(frozen=True, kw_only=True, eq=False)
class Problem:
    """A closed-form model and its data: the exact posterior is `prior.fit(**data)`.

    `notes` and `warnings` are the table's. Regressions have a `design` that gives X at new rows.
    A problem that can be streamed has `block`, which gives the data of other rows from `columns`;
    `levels` are those of them that hold categories. `name` tells several problems apart.
    """

    prior: Any
    data: dict[str, Any]
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    name: str = ""
    design: RowsToDesign | None = None
    maximum: analytic.EvidenceMaximum | None = None
    block: Callable[[Table], dict[str, Any]] | None = None
    columns: Sequence[str] = ()
    levels: Sequence[str] = ()


def dice(
    table: Table,
    *,
    column: str | None = None,
    counts: str | None = None,
    faces: Faces | None = None,
    alpha: Numbers = 1.0,
    drop_missing: bool = False,
) -> list[Problem]:
    counted = [] if counts is None else [table.find(counts)]
    column = _only_column(table, column, apart_from=counted)
    if column in counted:
        raise InputError("`column` and `counts` must be different columns")
    table = _usable_rows(table, [column, *counted], drop_missing)
    labels, totals = count_throws(table, column, counts=counts, faces=faces)
    values = numbers("alpha", alpha)
    if len(values) not in (1, len(labels)):
        raise InputError(
            f"`alpha` has {len(values)} values for {len(labels)} faces; give one, or one per face"
        )

    def block(rows: Table) -> dict[str, Any]:
        return {
            "counts": count_throws(rows, column, counts=counts, faces=labels)[1],
            "faces": labels,
        }

    problem = Problem(
        prior=analytic.Dice(alpha=values[0] if len(values) == 1 else values),
        data={"counts": totals, "faces": labels},
        notes=table.notes,
        warnings=table.warnings,
        block=block,
        columns=[column, *counted],
        levels=[column],
    )
    return [problem]


def gaussian(
    table: Table,
    *,
    column: str | None = None,
    g: float = _G,
    h: float = _H,
    gamma: float = _GAMMA,
    drop_missing: bool = False,
) -> list[Problem]:
    prior = analytic.Gaussian(g=g, h=h, gamma=gamma)
    return _of_columns(prior, table, [_only_column(table, column)], _differences, drop_missing)


def zero_mean(
    table: Table,
    *,
    column: str | None = None,
    pair: Sequence[str] | None = None,
    g: float = _G,
    h: float = _H,
    drop_missing: bool = False,
) -> list[Problem]:
    prior = analytic.ZeroMeanGaussian(g=g, h=h)
    return _of_columns(prior, table, _paired(table, column, pair), _differences, drop_missing)


def ttest(
    table: Table,
    *,
    column: str | None = None,
    pair: Sequence[str] | None = None,
    g: float = _G,
    h: float = _H,
    gamma: float = _GAMMA,
    drop_missing: bool = False,
) -> list[Problem]:
    """The problem is that of H₁, which has the effect among its parameters."""
    prior = analytic.Gaussian(g=g, h=h, gamma=gamma)
    return _of_columns(prior, table, _paired(table, column, pair), _differences, drop_missing)


def phase(
    table: Table,
    *,
    x: str,
    y: str,
    period: float = tau,
    g: float = _G,
    h: float = _H,
    gamma: float = _GAMMA,
    drop_missing: bool = False,
) -> list[Problem]:
    prior = analytic.PhaseDetection(period=period, g=g, h=h, gamma=gamma)
    return _of_columns(prior, table, [x, y], _x_and_y, drop_missing)


def regression(
    table: Table,
    *,
    formula: str | Sequence[str],
    g: float = _G,
    h: float = _H,
    gamma: float = _GAMMA,
    drop_missing: bool = False,
) -> list[Problem]:
    # formulaic is slow to import, and the other kinds do without it.
    from bayestwin.data.formulas import formula_columns, formula_design, level_columns

    prior = analytic.LinearRegression(g=g, h=h, gamma=gamma)
    formulas = _distinct("formula", [formula] if isinstance(formula, str) else formula)
    # Evidences compare only on the same rows, so all formulas drop the same ones.
    columns = list(dict.fromkeys(c for each in formulas for c in formula_columns(each, table)))
    table = _usable_rows(table, columns, drop_missing)
    problems: list[Problem] = []
    for each in formulas:
        design, X, y = formula_design(each, table)
        if problems and not np.array_equal(y, problems[0].data["y"]):
            raise InputError(
                f"{formulas[0]!r} and {each!r} have different responses, "
                "so their evidences cannot be compared"
            )
        problem = Problem(
            prior=prior,
            data={"X": X, "y": y, "terms": design.terms},
            notes=table.notes,
            warnings=table.warnings,
            name=each,
            design=design,
            block=partial(_with_terms, design.block, design.terms),
            columns=columns,
            levels=level_columns(each, table),
        )
        problems.append(problem)
    return problems


def rbf(
    table: Table,
    *,
    x: str,
    y: str,
    width: Numbers,
    alpha: Numbers | None = None,
    sigma: float | None = None,
    drop_missing: bool = False,
) -> list[Problem]:
    if alpha is not None and len(values := numbers("alpha", alpha)) != 1:
        raise InputError(f"`alpha` takes one value here, not {len(values)}")
    given = {"alpha": None if alpha is None else values[0], "sigma": sigma}
    if alpha is not None and sigma is not None:
        prior = analytic.RBFRegression(alpha=values[0], sigma=sigma)
        return _on_bases(prior, table, x, y, width, drop_missing)
    problems = []
    for problem in _on_bases(None, table, x, y, width, drop_missing):
        best = analytic.maximise_evidence(problem.data["X"], problem.data["y"], **given)
        found = [f"{name} = {getattr(best, name):.6g}" for name in given if given[name] is None]
        note = f"type-II maximum likelihood gives {' and '.join(found)} at {problem.name}"
        note += ", on a boundary" if best.boundary else ""
        problems.append(
            replace(problem, prior=best.model, maximum=best, notes=(*problem.notes, note))
        )
    return problems


def full_rbf(
    table: Table,
    *,
    x: str,
    y: str,
    width: Numbers,
    g: float = _BROAD.g,
    h: float = _BROAD.h,
    alpha_g: float = _BROAD.alpha_g,
    alpha_h: float = _BROAD.alpha_h,
    drop_missing: bool = False,
) -> list[Problem]:
    prior = analytic.HierarchicalRBFRegression(g=g, h=h, alpha_g=alpha_g, alpha_h=alpha_h)
    return _on_bases(prior, table, x, y, width, drop_missing)


def numbers(option: str, given: Numbers) -> tuple[float, ...]:
    """One value or several, whether repeated or separated by commas."""
    parts = [part for value in np.ravel(np.array(given, object)) for part in str(value).split(",")]
    try:
        return tuple(map(float, parts))
    except ValueError:
        raise InputError(f"`{option}` takes numbers, not {','.join(parts)!r}") from None


def _usable_rows(table: Table, columns: Sequence[str], drop_missing: bool) -> Table:
    checked = with_last_row_checked(table, columns, drop_missing=drop_missing)
    return checked.complete(columns, drop_missing=drop_missing)


def _on_bases(
    prior: Any, table: Table, x: str, y: str, width: Numbers, drop_missing: bool
) -> list[Problem]:
    table = _usable_rows(table, [x, y], drop_missing)
    check_limit(f"{table.source}, with one for each row,", "RBF centres", len(table))
    widths = _distinct("width", numbers("width", width))
    check_limit("the set of design matrices", "cells", len(widths) * len(table) ** 2)
    return [
        Problem(
            prior=prior,
            data={"X": design.matrix(table), "y": table.numbers(y)},
            notes=table.notes,
            warnings=table.warnings,
            name=f"width {design.width:.10g}",
            design=design,
        )
        for design in (RbfDesign(x, table.numbers(x), each) for each in widths)
    ]


def _of_columns(
    prior: Any, table: Table, columns: list[str], read: Callable[..., Any], drop_missing: bool
) -> list[Problem]:
    def block(rows: Table) -> dict[str, Any]:
        return read(*map(rows.numbers, columns))

    table = _usable_rows(table, columns, drop_missing)
    return [
        Problem(
            prior=prior,
            data=block(table),
            notes=table.notes,
            warnings=table.warnings,
            block=block,
            columns=columns,
        )
    ]


def _differences(first: NDArray[np.float64], second: Any = 0.0) -> dict[str, Any]:
    with np.errstate(over="ignore"):
        return {"y": first - second}


def _x_and_y(x: NDArray[np.float64], y: NDArray[np.float64]) -> dict[str, Any]:
    return {"x": x, "y": y}


def _with_terms(block: Callable[[Table], Any], terms: Sequence[str], rows: Table) -> dict[str, Any]:
    return block(rows) | {"terms": terms}


def _paired(table: Table, column: str | None, pair: Sequence[str] | None) -> list[str]:
    if pair is None:
        return [_only_column(table, column, otherwise=", or two with `pair`")]
    if column is not None:
        raise InputError("give `column` or `pair`, not both")
    if isinstance(pair, str) or not len(pair) == len({*map(table.find, pair)}) == 2:
        raise InputError("`pair` takes two different columns")
    return list(pair)


def _only_column(
    table: Table, column: str | None, apart_from: Sequence[str] = (), otherwise: str = ""
) -> str:
    """The column that was named, which may be left out where there is no choice."""
    if column is not None:
        return table.find(column)
    choices = [name for name in table.columns if name not in apart_from]
    if len(choices) != 1:
        shown = ", ".join(map(repr, table.columns[:12]))
        raise InputError(
            f"{table.source}: choose a column with `column`{otherwise}; it has {shown}"
        )
    return choices[0]


def _distinct[T](option: str, values: Sequence[T]) -> Sequence[T]:
    if not len(values):
        raise InputError(f"`{option}` needs a value")
    if len(set(values)) < len(values):
        raise InputError(f"`{option}` repeats a value, which would count that model twice")
    return values
