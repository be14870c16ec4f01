"""Limits on the size of input, checked before the memory is spent."""

from bayestwin.errors import InputError

LIMITS = {
    "rows": 10_000_000,
    "columns": 20_000,
    "cells": 100_000_000,
    "bytes of text": 2_000_000_000,
    "bytes of unpacked workbook": 250_000_000,
    "formula terms": 2_000,
    "RBF centres": 5_000,
    "faces": 10_000,
    "draws": 10_000_000,
}


class TooLarge(InputError):
    """Input past one of LIMITS."""


def check_limit(source: str, what: str, count: int, *, called: str = "") -> None:
    """Refuse `source` if it has more of `what`, a key of LIMITS, than we take."""
    if count > LIMITS[what]:
        raise TooLarge(f"{source} has too many {called or what}: the limit is {LIMITS[what]:,}")


def check_shape(source: str, rows: int, columns: int) -> None:
    """Refuse a table with too many rows, columns or cells."""
    check_limit(source, "rows", rows)
    check_limit(source, "columns", columns)
    check_limit(source, "cells", rows * columns)
