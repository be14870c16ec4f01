"""The report: one HTML file that opens offline."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from bayestwin.reports import overview, supplied
from bayestwin.reports.figures import evidence_figure, parameter_figure
from bayestwin.reports.formats.html import fragment
from bayestwin.reports.matrix import build_matrix
from bayestwin.reports.methods import methods_paragraph
from bayestwin.reports.page import render_page
from bayestwin.reports.svg import Image, house_style
from bayestwin.reports.views import SHORT_ROWS
from bayestwin.reports.wording import label
from bayestwin.results.records import CaseResult, Check, ParameterResult, Result

__all__ = ["render_html"]

# These bound the time and the size of a report. It says what they leave out.
_MAX_FIGURES = 48
_MAX_FIGURES_PER_CHECK = 4
_MAX_ROWS = 3000
_MIN_ROWS_PER_CHECK = 3


@dataclass(frozen=True)
class _Section:
    """A check with what the page shows of it."""

    check: Check
    rows: list[ParameterResult]
    drawings: list[Callable[[], Image]]
    images: list[Image] = field(default_factory=list)


def render_html(result: Result) -> str:
    """The verdict, the matrix, each case with failures first, and the methods."""
    tables = sum(bool(check.parameters) for check in overview.all_checks(result))
    max_rows = max(_MAX_ROWS // max(tables, 1), _MIN_ROWS_PER_CHECK)
    cases = [
        (case, [_section(case, c, max_rows) for c in sorted(case.checks, key=overview.urgency)])
        for case in overview.failures_first(result)
    ]
    sections = [section for _, of_case in cases for section in of_case]
    _draw(sections)
    draws = supplied.judged_draws(result)
    opening = supplied.document(result, draws, rows=SHORT_ROWS) if draws else None
    return render_page(
        "report.html",
        result=result,
        headline=opening.headline if opening else overview.tally(result),
        opening=opening and fragment(opening),
        tested=overview.tested(result),
        ruled_out=overview.ruled_out(result),
        findings=overview.findings(result),
        matrix=build_matrix(result),
        cases=cases,
        anchors={case.name: f"case-{n}" for n, (case, _) in enumerate(cases, 1)},
        has_bands=any(p.ecdf for section in sections for p in section.check.parameters),
        figures_left_out=sum(len(s.drawings) - len(s.images) for s in sections),
        methods=methods_paragraph(result),
    )


def _section(case: CaseResult, check: Check, max_rows: int) -> _Section:
    context = f"{case.name}, {label(check)}"
    worst_first = overview.worst_first(check)
    drawings: list[Callable[[], Image]] = [
        partial(parameter_figure, parameter, context=context)
        for parameter in worst_first
        if parameter.density or parameter.ecdf
    ]
    del drawings[_MAX_FIGURES_PER_CHECK:]
    if check.estimate is not None:
        drawings.insert(0, partial(evidence_figure, check, context=context))
    if len(check.parameters) <= min(max_rows, 12):
        return _Section(check, list(check.parameters), drawings)
    return _Section(check, worst_first[:max_rows], drawings)


def _draw(sections: list[_Section]) -> None:
    """Failures get their figures first. Among equals, each gets one before any gets a second."""
    queue = [
        (section, position)
        for section in sections
        for position in range(min(len(section.drawings), _MAX_FIGURES_PER_CHECK))
    ]
    queue.sort(key=lambda job: _priority(job[0].check, job[1]))
    with house_style():
        for section, position in queue[:_MAX_FIGURES]:
            section.images.append(section.drawings[position]())


def _priority(check: Check, position: int) -> tuple[bool, int, bool, int]:
    return check.verdict == "pass", position, check.kind == "predictive", overview.urgency(check)
