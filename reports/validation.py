"""A run of `validate` or `sbc` as a document: in full, and in brief."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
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
from bayestwin.reports.matrix import build_matrix
from bayestwin.reports.methods import cited_methods
from bayestwin.reports.text import amount, number, resolved, shorten, with_error
from bayestwin.reports.views import SHORT_ROWS
from bayestwin.reports.wording import accuracy, explanation, label, measurements, status
from bayestwin.results.charts import TextTable
from bayestwin.results.records import CaseResult, Check, Result

# These keep a report under about 2 MB. It says what they leave out.
_MAX_FIGURES, _MAX_FIGURES_PER_CHECK = 48, 4
_MAX_ROWS, _MIN_ROWS_PER_CHECK = 3000, 3
# A list at the top of the report fits a screen with so many items, of so many characters.
_MAX_LISTED, _MAX_MESSAGE = 10, 400


def document(result: Result) -> Document:
    """The verdict, the matrix, each case with failures first, and the methods."""
    cases, checks = overview.failures_first(result), overview.all_checks(result)
    anchors = {case.name: f"case-{n}" for n, case in enumerate(cases, 1)}
    figures, left_out = _share_figures(checks)
    rows = max(_MAX_ROWS // max(sum(bool(c.parameters) for c in checks), 1), _MIN_ROWS_PER_CHECK)

    def section(case: CaseResult) -> DocumentSection:
        blocks = _description(case)
        for check in sorted(case.checks, key=overview.urgency):
            blocks += check_blocks(check, case.name, figures[id(check)], rows)
            if missing := len(drawings(check, "")) - figures[id(check)]:
                blocks.append(Note(f"Figures left out here: {missing}."))
            blocks += _stages(check)
        is_folded = case.verdict == "pass" and len(cases) > _MAX_LISTED
        return DocumentSection(case.name, blocks, anchors[case.name], case.verdict, is_folded)

    draws = supplied.judged_draws(result)
    top = supplied.document(result, draws, rows=rows) if draws else _overview(result, anchors)
    notes = [
        "In the figures below, the ECDF of correct draws leaves its grey band now and then by "
        "chance. Verdicts come from the tests under Methods, not from the bands."
        * any(p.ecdf is not None for check in checks for p in check.parameters),
        f"Figures left out to keep this report small: {left_out:,}. Checks that did not pass were "
        "drawn first; results.json holds the data of all." * bool(left_out),
    ]
    methods = DocumentSection("Methods", [cited_methods(result)], "methods")
    blocks = [*top.blocks, *map(Note, notes), *map(section, cases), methods, to_reproduce(result)]
    return Document("Validation report", top.headline, blocks, result.verdict, result.created)


def brief(result: Result) -> Document:
    """For a terminal or a notebook. What did not pass comes last, next to the verdict."""
    if draws := supplied.judged_draws(result):
        return supplied.document(result, draws, rows=SHORT_ROWS)
    blocks: list[Block] = [
        build_matrix(result, {}),
        DocumentSection("Notes", [Items.of(*overview.by_cases(result, lambda case: case.notes))]),
        _ruled_out(result),
    ]
    for title, found in overview.findings(result).items():
        blocks.append(DocumentSection(title, [Items([_finding(c, case) for case, c in found])]))
    return Document("", overview.tally(result), blocks, result.verdict)


def summary(result: Result) -> Document:
    """summary.md, for a pull request or a CI job's page: the brief, its scope and its methods."""
    short = brief(result)
    blocks = [
        *short.blocks,
        DocumentSection("Scope", [Items.of(*overview.by_cases(result, lambda case: [case.scope]))]),
        DocumentSection("Methods", [cited_methods(result).text]),
        to_reproduce(result),
    ]
    return replace(short, title="bayestwin", blocks=blocks)


def to_reproduce(result: Result) -> DocumentSection:
    no_command = "No command reproduces this run. Repeat the Python call with the seed below."
    run = [("Seed", str(result.settings.seed)), ("Run time", f"{amount(result.seconds)} s")]
    facts = Facts([*run, *result.versions.items()])
    command = Code(result.command) if result.command else no_command
    return DocumentSection("To reproduce", [command, facts])


def _overview(result: Result, anchors: dict[str, str]) -> Document:
    """Checks that were known not to pass come after the matrix, as they ask for no action."""
    urgent: list[Block] = []
    expected: list[Block] = []
    for title, found in overview.findings(result).items():
        items = [
            replace(_finding(c, case, _MAX_MESSAGE), link=anchors[case.name])
            for case, c in found[:_MAX_LISTED]
        ]
        more = len(found) - len(items)
        rest = Note(f"And {more:,} more, each shown with its case below." * bool(more))
        section = DocumentSection(title, [Items(items), rest])
        (urgent if found[0][1].known is None else expected).append(section)
    legend = Note(
        "A cell gives the worst verdict among an engine's checks. “Mean” and “scale” are the "
        "largest errors not ruled out, in posterior sds and relative to the reference. “Error” is "
        "the log evidence minus the reference's. ± is one standard error; ESS is the effective "
        "sample size."
    )
    matrix = DocumentSection("Cases by engine", [build_matrix(result, anchors), legend])
    blocks = [f"Tested: {overview.tested(result)}", _ruled_out(result), *urgent, matrix, *expected]
    return Document("", overview.tally(result), blocks)


def _ruled_out(result: Result) -> DocumentSection:
    return DocumentSection("Ruled out", [Items.of(*overview.ruled_out(result))])


def _share_figures(checks: Sequence[Check]) -> tuple[Counter[int], int]:
    """The number of figures for each check, by its `id`, and the number that are left out.

    Failures get theirs first. Among equals, each check gets one before any gets a second.
    """
    queue = [
        ((check.verdict == "pass", at, check.kind == "predictive", overview.urgency(check)), check)
        for check in checks
        for at in range(len(drawings(check, "")))
    ]
    queue.sort(key=lambda job: job[0])
    return Counter(id(check) for _, check in queue[:_MAX_FIGURES]), len(queue[_MAX_FIGURES:])


def _description(case: CaseResult) -> list[Block]:
    return [
        case.title,
        Equations(case.math),
        case.reference and f"Reference: {case.reference}",
        case.scope and f"Scope: {case.scope}",
        Items.of(*case.notes),
        Note(case.data_hash and f"SHA-256 of the data: {case.data_hash}"),
    ]


def check_blocks(check: Check, case: str, figures: int = 1, rows: int | None = None) -> list[Block]:
    """What the check found and measured, and its worst parameters in figures and in a table."""
    shown = drawings(check, case)[:figures]
    return [_finding(check), Facts(measurements(check)), *shown, _parameters(check, case, rows)]


def drawings(check: Check, case: str) -> list[Drawing]:
    # Only a report needs Matplotlib, which is slow to import.
    from bayestwin.reports.figures import describe_parameter, draw_evidence, draw_parameter

    name, found = f"{case}, {label(check)}", []
    if check.estimate is not None:
        caption = f"Log evidence in {name}: {accuracy(check) or number(check.estimate, '.6g')}."
        found.append(Drawing(name, caption, partial(draw_evidence, check)))
    plotted = [p for p in overview.worst_first(check) if p.density or p.ecdf]
    return found + [
        Drawing(f"{name} {p.name}", describe_parameter(p, name), partial(draw_parameter, p))
        for p in plotted[: _MAX_FIGURES_PER_CHECK - len(found)]
    ]


def _finding(check: Check, case: CaseResult | None = None, width: int = 0) -> Item:
    text = shorten(explanation(check), width) if width else explanation(check)
    return Item(text, status(check), lead=f"{case.name}, {label(check)}" if case else label(check))


def _parameters(check: Check, case: str, limit: int | None) -> TextTable:
    size = "Ranks" if check.kind == "sbc" else "ESS"
    header = ["Parameter", "Mean error, sds", "Scale error, %", size]
    if any(p.mean is not None or p.reference_mean is not None for p in check.parameters):
        header += ["Mean", "Reference mean", "Sd", "Reference sd"]
    rows = [
        (
            p.name + f" ▲ {p.reading or 'flagged'}" * p.flagged,
            with_error(p.mean_error, p.mean_error_se, sign="+"),
            with_error(100 * p.scale_error, 100 * p.scale_error_se, sign="+"),
            amount(p.ess),
            *(
                resolved(x, (p.reference_sd or p.sd or 0) / 10)
                for x in (p.mean, p.reference_mean, p.sd, p.reference_sd)
            ),
        )[: len(header)]
        for p in overview.worst_first(check)[:limit]
    ]
    caption = f"{case}, {label(check)}: errors ± one standard error, the worst first."
    if len(rows) < len(check.parameters):
        caption += f" {len(rows):,} of {len(check.parameters):,} parameters; the JSON has all."
    return TextTable(caption=caption, header=tuple(header), rows=tuple(rows))


def _stages(check: Check) -> Iterator[Note]:
    for n, stage in enumerate(check.stages, 1):
        yield Note(
            f"Stage {n}: {amount(stage.runs)} {'fits of' if check.kind == 'sbc' else '×'} "
            f"{amount(stage.draws)} draws{f', seed {stage.seed}' * (stage.seed is not None)}, "
            f"{'rejected' if stage.rejected else 'not rejected'} at level "
            f"{number(stage.level, '.2g')}."
        )
