"""Engines side by side: one table, one figure, and what each engine costs."""

from functools import partial

from bayestwin.reports.comparison_figure import comparison_figure
from bayestwin.reports.document import Block, Document, Drawing, Facts, Item, Items, Note
from bayestwin.reports.text import amount, number, shorten
from bayestwin.reports.wording import marked
from bayestwin.results.charts import TextTable
from bayestwin.results.comparison import Comparison, EngineResult
from bayestwin.words import listing

# The line breaks keep the table within a terminal's 80 columns.
_HEADER = (
    *("engine", "verdict", "mean\nerror", "sd\nratio", "tail\nerror"),
    *("draws", "fit,\ns", "total,\ns", "accuracy\nper s"),
)
_HOW_TO_READ = (
    "Errors are in posterior sds, each of the worst parameter. A tail error is that of the 2.5% or "
    "97.5% quantile. The total time includes compiling. Accuracy is the number of "
    "independent draws from the posterior that would give the means and sds as well."
)
_FIGURE = (
    "Each dot is a parameter, and the worst is named. The grey band is the tolerance. The pale "
    "part of a bar is compiling."
)


def document(result: Comparison) -> Document:
    rows = result.engines
    tolerance = result.settings.tolerance or 0.0
    has_errors = any(row.parameters for row in rows)
    blocks: list[Block] = [
        Items.of(*result.warnings, status="warning"),
        TextTable(
            caption=f"Engines on {result.name}", header=_HEADER, rows=tuple(map(_cells, rows))
        ),
        Note(_HOW_TO_READ),
        *[Drawing("comparison", _FIGURE, partial(comparison_figure, result))] * has_errors,
        Items([Item(_finding(row, tolerance), row.verdict, row.name) for row in rows]),
        Facts([("Reference", result.reference)]),
        Note(result.scope),
        Items.of(*result.notes),
        Note(f"To repeat it: {result.command}" if result.command else ""),
    ]
    status = "warning" if result.warnings else ""
    return Document("Engines compared", _headline(rows), blocks, status, result.created)


def _cells(row: EngineResult) -> tuple[str, ...]:
    total = None if row.compile_seconds is None else row.compile_seconds + (row.seconds or 0.0)
    return (
        shorten(row.name, 60),
        marked(row.verdict),
        *(_two_decimals(error) for error in (row.mean_error, row.sd_ratio, row.tail_error)),
        number(row.draws, ","),
        *(_two_digits(each) for each in (row.seconds, total, row.accuracy_per_second)),
    )


def _two_decimals(value: float | None) -> str:
    return number(value, ".2f" if value is None or abs(value) < 100 else ".3g")


def _two_digits(value: float | None) -> str:
    return amount(None if value is None else float(f"{value:.2g}"))


def _finding(row: EngineResult, tolerance: float) -> str:
    """How many sds are off beyond doubt, and then the check's own message."""
    found = []
    for word, sign in (("narrow", -1), ("wide", 1)):
        off = [
            each
            for each in row.parameters
            if sign * (each.sd_ratio - 1) > tolerance / 2 + 3 * each.sd_ratio_se
        ]
        if off and row.verdict == "fail":
            worst = max(off, key=lambda each: abs(each.sd_ratio - 1))
            found.append(
                f"Too {word} in {len(off):,} of {len(row.parameters):,} parameters: the sd of "
                f"{worst.name} is {_two_decimals(worst.sd_ratio)} times the reference's."
            )
    return " ".join([*found, f"The check says: {row.message}" if found else row.message])


def _headline(rows: tuple[EngineResult, ...]) -> str:
    passed = [row for row in rows if row.verdict == "pass"]
    if not passed:
        measured = [row for row in rows if row.equivalent_draws]
        if len(measured) < 2:
            return "Nothing passes."
        nearest = max(measured, key=lambda row: row.equivalent_draws or 0.0)
        return f"Nothing passes. The nearest to the reference is {nearest.name}."
    names = listing([row.name for row in passed])
    text = f"{'Only ' * (len(passed) < len(rows))}{names} {'pass' if passed[1:] else 'passes'}."
    best = max(passed, key=lambda row: row.accuracy_per_second or 0.0)
    if passed[1:] and all(row.accuracy_per_second for row in passed):
        text += f" Of these, {best.name} gives the most accuracy per second."
    failed = [row for row in rows if row.verdict == "fail" and row.seconds and row.parameters]
    fastest = min(failed, key=lambda row: row.seconds or 0.0, default=None)
    if fastest and fastest.seconds and best.seconds and fastest.seconds < best.seconds:
        text += (
            f" With {fastest.name} a fit takes {_two_digits(fastest.seconds)} s in place of "
            f"{_two_digits(best.seconds)} s, at the cost of an error of "
            f"{_two_decimals(fastest.mean_error)} sds in a mean and an sd that is "
            f"{_two_decimals(fastest.sd_ratio)} times the reference's."
        )
    return text
