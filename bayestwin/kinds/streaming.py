"""Fit a file that is too large for memory: each block's posterior is the next one's prior."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import pandas as pd

from bayestwin.data.columns import dropped_note
from bayestwin.data.limits import check_limit
from bayestwin.data.tables import Table, TableSource
from bayestwin.data.totals import LastRowCheck
from bayestwin.errors import InputError
from bayestwin.kinds.request import Problem, Request

# A block of a table takes 8 MB.
BLOCK_CELLS = 1_000_000
# Rows that decide how the columns are read, and cells in one block of a design matrix.
_SAMPLE_ROWS, _DESIGN_CELLS = 10_000, 4_000_000


def stream(
    request: Request, data: TableSource, model_of: Callable[[Problem], Any]
) -> list[tuple[Problem, Any]]:
    """Each problem, as built on a sample of the rows, with its posterior given all of them."""
    if not isinstance(data, str | PathLike):
        raise InputError("`stream` reads a file; for tables in memory, use a posterior's update")
    if "width" in request.options:
        raise InputError(f"{request.kind} has a basis function for each row, so it cannot stream")
    source = _Source(data, request)
    first = next(source.blocks())
    sample = replace(first, frame=first.frame.head(_SAMPLE_ROWS).copy(), last_row_is_data=True)
    del first
    problems = request.problems(sample)
    columns = problems[0].columns
    if levels := {name for problem in problems for name in problem.levels}:
        problems = request.problems(_with_every_level(sample, source.complete(columns), levels))

    fits: list[Any] = [None] * len(problems)
    rows = _DESIGN_CELLS // max(len(problem.data.get("terms", ())) + 1 for problem in problems)
    check = LastRowCheck(columns, drop_missing=request.drop_missing)
    for block in source.complete(columns, check):
        for start in range(0, len(block), rows):
            part = block.rows(slice(start, start + rows))
            fits = _updated(problems, fits, part, model_of)
    if fits[0] is None:
        raise InputError("counts hold no throws")
    notes, warnings = source.notes, check.warnings(source.blocks())
    return [
        (replace(p, notes=notes, warnings=warnings), fit)
        for p, fit in zip(problems, fits, strict=True)
    ]


def _updated(
    problems: list[Problem], fits: list[Any], rows: Table, model_of: Callable[[Problem], Any]
) -> list[Any]:
    updated: list[Any] = []
    responses: list[Any] = []
    for problem, fit in zip(problems, fits, strict=True):
        assert problem.block is not None
        data = problem.block(rows)
        if "counts" in data and not data["counts"].any():
            return fits
        responses.append(data.get("y"))
        if updated and (responses[0] != responses[-1]).any():
            raise InputError("the formulas have different responses, so they cannot be compared")
        updated.append(model_of(problem).fit(**data) if fit is None else fit.update(**data))
    return updated


@dataclass
class _Source:
    """A file to read more than once. `notes` are those of the last reading."""

    path: str | PathLike[str]
    request: Request
    notes: tuple[str, ...] = ()

    def blocks(self) -> Iterator[Table]:
        return self.request.blocks(self.path, BLOCK_CELLS)

    def complete(
        self, columns: Sequence[str], check: LastRowCheck | None = None
    ) -> Iterator[Table]:
        drop_missing, dropped, rows = self.request.drop_missing, 0, 0
        for block in self.blocks():
            if check is not None:
                check.add(block)
            incomplete = block.incomplete(columns, drop_missing=drop_missing)
            dropped, rows = dropped + int(incomplete.sum()), rows + len(block)
            self.notes = (*block.notes, *[dropped_note(dropped, rows)] * (dropped > 0))
            if not incomplete.all():
                yield block.rows(~incomplete) if incomplete.any() else block


def _with_every_level(sample: Table, blocks: Iterator[Table], columns: set[str]) -> Table:
    """The sample, and the first row of each category: the terms must be those of the whole file."""
    seen: dict[str, set[str]] = {name: set() for name in columns}
    frames = [sample.frame]
    for block in blocks:
        for name, known in seen.items():
            labels = block.labels(name).drop_duplicates()
            if len(new := labels[~labels.isin(known)]):
                known.update(new)
                check_limit(block.where(name), "faces", len(known), called="categories")
                frames.append(block.frame.loc[new.index])
    frame = pd.concat(frames)
    return replace(sample, frame=frame[~frame.index.duplicated()].sort_index())
