"""Which row of a sheet or text file names the columns."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median_high

from bayestwin.data.cells import MISSING, is_number
from bayestwin.errors import InputError

# The first rows of a table, from which its form is judged.
HEAD_ROWS = 50

Rows = Sequence[Sequence[str]]


def find_header(head: Rows) -> int | None:
    """The position of the first row as full as the table, or None if that row holds data.

    Rows above it are a title. Its first cell may be empty, as over R's row names.
    """
    filled = {at: row for at, row in enumerate(head) if any(row)}
    width = median_high(_fullness(row) for row in filled.values())
    full = [at for at, row in filled.items() if _fullness(row) + (not row[0]) >= width]
    first = full[0]
    # A title can be as full as a narrow table. Then a gap or a # sets it apart.
    for at, below in pairwise(full[1:]):
        if any(_has_data(row) for row in head[first : at + 1]):
            break
        set_apart = not any(head[at - 1]) or head[at - 1][0].startswith("#")
        mistyped_number = any(cell[:1].isdigit() for cell in head[at])
        if set_apart and not mistyped_number and below == at + 1 and _has_data(head[below]):
            return at
    if first == min(filled):
        return None if all(is_number(cell) for cell in head[first] if cell) else first
    if not _has_data(head[first]):
        return first
    above = max(at for at in filled if at < first)
    return above if _fullness(head[above]) > 1 and not _has_data(head[above]) else None


def header_position(source: str, head: Rows, header_row: int | None) -> int:
    """The position of the header in `head`: the user's `header_row`, or else the one we find."""
    if not any(map(any, head)):
        raise InputError(f"{source} has no rows")
    if header_row is not None:
        if header_row > len(head) or not any(head[header_row - 1]):
            raise InputError(f"{source}: row {header_row}, given as `header_row`, is empty")
        return header_row - 1
    position = find_header(head)
    if position is None:
        raise InputError(
            f"{source} has numbers where its column names should be; "
            "add a header, or name its row with `header_row`"
        )
    return position


def _fullness(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _has_data(row: Sequence[str]) -> bool:
    return any(is_number(cell) or cell in MISSING for cell in row if cell)
