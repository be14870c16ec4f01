"""From a kind of model, a table and options to a prior and the arrays it is fitted to.

A kind is one builder in `problems`, whose keyword arguments are its options, and an entry in KINDS.
"""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

from bayestwin.data.tables import READER_OPTIONS, Table, TableSource, as_table, read_blocks
from bayestwin.data.totals import without_last_row
from bayestwin.errors import InputError, unknown_name
from bayestwin.kinds import problems
from bayestwin.kinds.problems import Problem

__all__ = ["KINDS", "FitKind", "Problem", "Request", "problem"]


@dataclass(frozen=True)
class FitKind:
    """A model that can be fitted to a table. A repeated formula or width gives several problems."""

    description: str
    build: Callable[..., list[Problem]]

    @property
    def options(self) -> dict[str, bool]:
        """Whether each of the kind's options is required."""
        parameters = inspect.signature(self.build).parameters.values()
        return {p.name: p.default is p.empty for p in parameters if p.kind is p.KEYWORD_ONLY}


KINDS: Mapping[str, FitKind] = {
    "dice": FitKind("Face probabilities of a die, under a Dirichlet prior", problems.dice),
    "gaussian": FitKind("A Gaussian with unknown mean and precision", problems.gaussian),
    "zero-mean": FitKind("A Gaussian with mean zero and unknown precision", problems.zero_mean),
    "ttest": FitKind("The paired t-test: a Gaussian for the differences", problems.ttest),
    "regression": FitKind("Linear regression with unknown noise precision", problems.regression),
    "phase": FitKind("The phase and amplitude of a noisy sine", problems.phase),
    "rbf": FitKind("Regression on one radial basis function per row, at one α and σ", problems.rbf),
    "full-rbf": FitKind("The same, with α and σ integrated out", problems.full_rbf),
}


@dataclass(frozen=True)
class Request:
    """A kind with its own `options`, apart from those of the `reader`."""

    kind: str
    options: Mapping[str, Any]
    reader: Mapping[str, Any]
    last_row: str | None = None

    @classmethod
    def of(cls, kind: str, options: Mapping[str, Any]) -> "Request":
        """An option set to None is left out."""
        if kind not in KINDS:
            raise unknown_name("kind", kind, KINDS)
        given = {name: value for name, value in options.items() if value is not None}
        reader = {name: given.pop(name) for name in READER_OPTIONS & given.keys()}
        if (last_row := given.pop("last_row", None)) not in (None, "data", "total"):
            raise InputError(f"`last_row` must be 'data' or 'total', not {last_row!r}")
        _check_options(kind, given)
        return cls(kind, given, reader, last_row)

    @property
    def drop_missing(self) -> bool:
        return self.options.get("drop_missing", False)

    def table(self, data: TableSource) -> Table:
        return next(self._with_last_row(iter([as_table(data, **self.reader)])))

    def blocks(self, path: str | PathLike[str], block_cells: int) -> Iterator[Table]:
        return self._with_last_row(read_blocks(path, block_cells, **self.reader))

    def problems(self, table: Table) -> list[Problem]:
        return KINDS[self.kind].build(table, **self.options)

    def _with_last_row(self, blocks: Iterator[Table]) -> Iterator[Table]:
        if self.last_row == "total":
            return without_last_row(blocks)
        return (replace(block, last_row_is_data=self.last_row == "data") for block in blocks)


def problem(kind: str, data: TableSource, **options: Any) -> Problem:
    """The one problem of `kind` on a file or DataFrame, with its warnings among its notes."""
    request = Request.of(kind, options)
    first, *others = request.problems(request.table(data))
    if others:
        raise InputError(
            f"only fit compares models; give one model at a time, not {1 + len(others)}"
        )
    return replace(first, notes=(*first.notes, *first.warnings))


def _check_options(kind: str, given: Mapping[str, Any]) -> None:
    def listed(names: Iterable[str]) -> str:
        return ", ".join(f"`{name}`" for name in names)

    options = KINDS[kind].options
    if foreign := [name for name in given if name not in options]:
        raise InputError(f"{kind} does not take {listed(foreign)}; it takes {listed(options)}")
    if absent := [name for name, required in options.items() if required and name not in given]:
        raise InputError(f"{kind} needs {listed(absent)}")
