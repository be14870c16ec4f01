"""The four outcomes, and how they combine."""

from collections.abc import Iterable
from typing import Literal

Verdict = Literal["pass", "inconclusive", "error", "fail"]

BEST_TO_WORST: tuple[Verdict, ...] = ("pass", "inconclusive", "error", "fail")
EXIT_CODES: dict[Verdict, int] = {"pass": 0, "fail": 1, "inconclusive": 3, "error": 4}


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """Fail outranks error, then inconclusive, then pass. Nothing at all is no pass."""
    return max(verdicts, key=BEST_TO_WORST.index, default="inconclusive")
