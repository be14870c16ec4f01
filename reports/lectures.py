"""The lectures' examples as one page, and their contents for the terminal and a notebook."""

from collections.abc import Iterator

from bayestwin.reports import document as parts
from bayestwin.reports.formats.figures import image
from bayestwin.reports.methods import cited_methods, methods_paragraph
from bayestwin.reports.overview import tally
from bayestwin.reports.page import render_page
from bayestwin.reports.text import number, resolved, with_error
from bayestwin.reports.wording import MARKS, marked
from bayestwin.results.charts import TextTable
from bayestwin.results.lectures import Lectures, Section
from bayestwin.results.records import CaseResult, Check

_SOURCES = {
    "Sykacek": "Peter Sykacek, A Brief Introduction to Bayesian Inference (2007)",
    "Tipping": "Mike Tipping, Bayesian Methods for Data Modelling, Part 1 (2008)",
}


def render_lectures(result: Lectures) -> str:
    """One HTML file that opens offline."""
    cases = {case.name: case for case in result.validation.cases}

    def shown(section: Section) -> dict[str, object]:
        own = [cases[name] for name in section.cases]
        return {
            "figures": [(image(chart), chart.caption) for chart in section.lesson.charts],
            "compared": [(case, list(_compared(case))) for case in own],
            "not_passed": [(case, c) for case in own for c in case.checks if c.verdict != "pass"],
        }

    return render_page(
        "lectures.html",
        result=result,
        shown={section.name: shown(section) for section in result.sections},
        sources=_SOURCES,
        verdicts=MARKS,
        tally=tally(result.validation),
        methods=methods_paragraph(result.validation),
    )


def document(result: Lectures) -> parts.Document:
    cases = {case.name: case for case in result.validation.cases}

    def worked(section: Section) -> parts.DocumentSection:
        lesson, own = section.lesson, [cases[name] for name in section.cases]
        compared = TextTable(
            caption="Exact beside sampled. A posterior shows as mean (sd).",
            header=("Case", "Quantity", "Exact", "Sampled", "Verdict"),
            rows=tuple((case.title, *row) for case in own for row in _compared(case)),
        )
        shown: list[parts.Block] = [parts.Equations(lesson.math), *lesson.charts, *lesson.tables]
        question = parts.Item(lesson.question, section.verdict)
        return parts.DocumentSection(lesson.title, [question, *shown, lesson.answer, compared])

    return parts.Document(
        "Two lectures, worked and checked",
        tally(result.validation),
        [
            parts.Items.of(*_SOURCES.values()),
            *map(worked, result.sections),
            parts.DocumentSection("Methods", [cited_methods(result.validation)]),
        ],
        status=result.verdict,
        created=result.validation.created,
    )


def contents(result: Lectures) -> TextTable:
    """Each section with its verdict."""
    return TextTable(
        caption=f"{marked(result.verdict)}. {tally(result.validation)}",
        header=("section", "lecture", "verdict"),
        rows=tuple((s.lesson.title, s.lecture, marked(s.verdict)) for s in result.sections),
    )


def brief(result: Lectures) -> parts.Document:
    return parts.Document("", "Two lectures, worked.", [contents(result)])


def _compared(case: CaseResult) -> Iterator[tuple[str, str, str, str]]:
    """The quantity, its exact and sampled values, and the verdict."""
    for check in case.checks:
        if check.gap is not None:
            yield "Gap in log density", "0", number(abs(check.gap), ".1g"), check.verdict
        elif check.estimate is not None:
            exact, sampled = (
                resolved(check.reference, check.se),
                with_error(check.estimate, check.se),
            )
            yield "Log evidence, by SMC", exact, sampled, check.verdict
        elif check.parameters:
            yield (*_worst_parameter(check), check.verdict)


def _worst_parameter(check: Check) -> tuple[str, str, str]:
    worst = max(check.parameters, key=lambda p: max(abs(p.mean_error), 2 * abs(p.scale_error)))
    fine = (worst.reference_sd or 0) / 10
    exact, sampled = (
        f"{resolved(mean, fine)} ({resolved(sd, fine)})"
        for mean, sd in ((worst.reference_mean, worst.reference_sd), (worst.mean, worst.sd))
    )
    engine = "SMC" if check.engine == "smc" else "NUTS"
    name = f"{check.kind.capitalize()} of {worst.name}, by {engine}"
    return name, exact, sampled
