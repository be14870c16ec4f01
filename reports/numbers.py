"""Figures with no more digits than they deserve."""

import math
from collections.abc import Sequence

from bayestwin.reports.text import number


def supported(value: float | None, error: float | None, sd: float | None) -> str:
    """`value` to the decimal place of its standard `error`, so that one digit is uncertain.

    However small the error, the third digit of the posterior sd is as fine as anyone needs.
    """
    if value is None:
        return "undefined"
    unit = max(error or 0, (sd or 0) / 100)
    if not unit:
        return number(value, ".4g" if sd is None else ".10g")
    place = math.floor(math.log10(unit))
    rounded = round(value, -place)
    if -7 < place < 5 and abs(value) < 1e12:
        return number(rounded, f"z.{max(-place, 0)}f")
    digits = math.floor(math.log10(abs(rounded))) - place if rounded else 0
    return number(rounded, f"z.{min(digits, 15)}e") if rounded else "0"


def interval(
    ends: Sequence[float | None], errors: Sequence[float | None], sd: float | None
) -> list[str]:
    """Each end has three digits if its error allows, unless the interval spans zero."""
    lower, upper = (end or 0.0 for end in ends)
    scale = sd or (upper - lower) / 4
    return [
        # An end without an error is one of the values of a discrete variable.
        number(end, ".6g")
        if end is not None and not error
        else supported(end, error, min(scale, abs(end or 0)) if lower * upper > 0 else scale)
        for end, error in zip(ends, errors, strict=True)
    ]


def probability(p: float) -> str:
    return "> 0.999" if p > 0.999 else "< 0.001" if p < 0.001 else f"{p:.3f}"
