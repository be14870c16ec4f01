"""A run of `validate` or `sbc` as a document, and in short."""

from collections.abc import Iterator
from functools import partial

from bayestwin.reports import overview, supplied
from bayestwin.reports.document import (
    Block,
    Code,
    Document,
    DocumentSection,
    Drawing,
    Equations,
    Facts,
    Item,
    Items,
    Note,
)
from bayestwin.reports.methods import cited_methods
from bayestwin.reports.text import amount, resolved, with_error
from bayestwin.reports.views import SHORT_ROWS
from bayestwin.reports.wording import accuracy, explanation, label, marked, measurements, status
from bayestwin.results.charts import TextTable
from bayestwin.results.records import CaseResult, Check, Result

# A paper has room for few figures. The checks that did not pass get theirs first.
_MAX_FIGURES = 16


def document(result: Result) -> Document:
    drawable = [c for c in overview.all_checks(result) if any(drawings(c, ""))]
    drawn = {id(check) for check in sorted(drawable, key=overview.urgency)[:_MAX_FIGURES]}
    draws = supplied.judged_draws(result)
    top = supplied.document(result, draws) if draws else _overview(result)
    return Document(
        "Validation report",
        top.headline,
        [
            *top.blocks,
            *(_case(case, drawn) for case in overview.failures_first(result)),
            DocumentSection("Methods", [cited_methods(result)]),
            DocumentSection("To reproduce", [Code(result.command or ""), _provenance(result)]),
        ],
        status=result.verdict,
        created=result.created,
    )


def brief(result: Result) -> Document:
    if draws := supplied.judged_draws(result):
        return supplied.document(result, draws, rows=SHORT_ROWS)
    return _overview(result)


def _overview(result: Result) -> Document:
    findings = [
        DocumentSection(
            title, [Items([_finding(check, f"{case.name}, ") for case, check in found])]
        )
        for title, found in overview.findings(result).items()
    ]
    blocks: list[Block] = [
        f"Tested: {overview.tested(result)}",
        DocumentSection("Ruled out", [Items.of(*overview.ruled_out(result))]),
        *findings,
        checks_table(result),
    ]
    return Document("", overview.tally(result), blocks, result.verdict)


def checks_table(result: Result) -> TextTable:
    return TextTable(
        caption="The checks. Mean and scale are the largest errors that are not ruled out.",
        header=("Case", "Check", "Verdict", "Measured"),
        rows=tuple(
            (case.name, label(check), marked(status(check)), accuracy(check))
            for case in overview.failures_first(result)
            for check in sorted(case.checks, key=overview.urgency)
        ),
    )


def check_blocks(check: Check, context: str, *, has_figure: bool = True) -> Iterator[Block]:
    """What the check found, its figures, its worst parameter as a picture, and all as a table."""
    yield _finding(check, "")
    yield Facts(measurements(check))
    if has_figure:
        yield from drawings(check, context)
    yield _parameters(check, context)


def drawings(check: Check, context: str) -> Iterator[Drawing]:
    # Only a report needs Matplotlib, which is slow to import.
    from bayestwin.reports.figures import describe_parameter, draw_evidence, draw_parameter

    name = f"{context}, {label(check)}"
    if check.estimate is not None:
        caption = f"{name}: the log evidence, with its 95% interval."
        yield Drawing(name, caption, partial(draw_evidence, check))
    for worst in [p for p in overview.worst_first(check) if p.density or p.ecdf][:1]:
        yield Drawing(name, describe_parameter(worst, name), partial(draw_parameter, worst))


def _case(case: CaseResult, drawn: set[int]) -> DocumentSection:
    blocks: list[Block] = [Item(case.title or case.name, case.verdict), Equations(case.math)]
    blocks += [case.reference and f"Reference: {case.reference}", case.scope, Items.of(*case.notes)]
    for check in sorted(case.checks, key=overview.urgency):
        blocks += check_blocks(check, case.name, has_figure=id(check) in drawn)
    blocks.append(Note(case.data_hash and f"SHA-256 of the data: {case.data_hash}"))
    return DocumentSection(case.name, blocks)


def _finding(check: Check, where: str) -> Item:
    return Item(explanation(check), status(check), lead=where + label(check))


def _parameters(check: Check, context: str) -> TextTable:
    size = "Ranks" if check.kind == "sbc" else "ESS"
    header = "Parameter", "Mean error, sds", "Scale error, %", size, "Mean", "Reference mean"
    rows = [
        (
            p.name + (f" ({p.reading or 'flagged'})" if p.flagged else ""),
            with_error(p.mean_error, p.mean_error_se, sign="+"),
            with_error(100 * p.scale_error, 100 * p.scale_error_se, sign="+"),
            amount(p.ess),
            *(resolved(x, (p.reference_sd or p.sd or 0) / 10) for x in (p.mean, p.reference_mean)),
        )
        for p in overview.worst_first(check)
    ]
    kept = len(header) if any(p.mean is not None for p in check.parameters) else 4
    return TextTable(
        caption=f"{context}, {label(check)}: errors ± one standard error, the worst first.",
        header=header[:kept],
        rows=tuple(row[:kept] for row in rows),
    )


def _provenance(result: Result) -> Facts:
    run = [("Seed", str(result.settings.seed)), ("Run time", f"{amount(result.seconds)} s")]
    return Facts([*run, *result.versions.items()])
