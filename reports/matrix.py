"""The case-by-engine matrix of a run."""

from collections.abc import Mapping

from bayestwin.reports.document import Cell, Item, Matrix
from bayestwin.reports.overview import all_checks, failures_first
from bayestwin.reports.text import amount
from bayestwin.reports.wording import KINDS, accuracy, is_known
from bayestwin.results.records import Check, Result
from bayestwin.results.verdict import worst


def build_matrix(result: Result, anchors: Mapping[str, str]) -> Matrix:
    """A case that is in `anchors` links to its section."""
    identity_first = sorted(all_checks(result), key=lambda check: check.engine is not None)
    columns = tuple(dict.fromkeys(map(_column, identity_first)))
    rows = [
        (
            Item("", case.verdict, case.name, anchors.get(case.name, "")),
            [_cell([c for c in case.checks if _column(c) == name]) for name in columns],
        )
        for case in failures_first(result)
    ]
    return Matrix(columns, rows)


def _column(check: Check) -> str:
    return check.engine or KINDS[check.kind]


def _cell(checks: list[Check]) -> Cell:
    counted = [check.verdict for check in checks if not is_known(check)]
    statuses: list[str] = [worst(counted)] if counted else []
    if len(counted) < len(checks):
        # Good diagnostics beside a known failure must not read as a pass of the engine.
        statuses = [*(word for word in statuses if word != "pass"), "known"]
    # The predictive's accuracy stays with its case, where it cannot be taken for the posterior's.
    lines = [line for c in checks if c.kind != "predictive" for line in _accuracy_lines(c)]
    rates = [check.ess_per_second for check in checks if check.ess_per_second is not None]
    if rates:
        lines.append(f"{amount(min(rates))} ESS/s")
    return Cell(tuple(statuses), tuple(lines))


def _accuracy_lines(check: Check) -> list[str]:
    return [line for line in accuracy(check).split(", ") if line]
