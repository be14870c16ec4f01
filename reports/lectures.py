"""The lectures' examples as a document, and their contents for the terminal and a notebook."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from bayestwin.reports.document import Block, Document, DocumentSection, Equations, Item, Items
from bayestwin.reports.methods import cited_methods
from bayestwin.reports.overview import tally
from bayestwin.reports.text import number, resolved, with_error
from bayestwin.reports.validation import to_reproduce
from bayestwin.reports.wording import MARKS, explanation, label, marked, status
from bayestwin.results.charts import TextTable
from bayestwin.results.lectures import Lectures, Section
from bayestwin.results.records import CaseResult, Check

_SOURCES = {
    "Sykacek": "Peter Sykacek, A Brief Introduction to Bayesian Inference (2007)",
    "Tipping": "Mike Tipping, Bayesian Methods for Data Modelling, Part 1 (2008)",
}


def document(result: Lectures) -> Document:
    run, settings = result.validation, result.validation.settings
    cases = {case.name: case for case in run.cases}
    worked = [
        (section.lecture, _worked(n, section, [cases[name] for name in section.cases]))
        for n, section in enumerate(result.sections, 1)
    ]
    blocks: list[Block] = [
        "Most Bayesian models must be sampled, but the ones on this page can be solved. So each is "
        "worked twice: once by formula, and once as a PyMC model that knows nothing of the "
        "formula. NUTS draws from its posterior, and sequential Monte Carlo (SMC) estimates its "
        "evidence, the probability of the data under the model. Every result was computed when "
        "this page was made.",
        "Each section ends with exact beside sampled. A pass rules out an error of "
        f"{number(settings.tolerance)} posterior sd in a mean, of "
        f"{number(50 * (settings.tolerance or 0))}% in an sd, and of "
        f"{number(settings.evidence_tolerance)} nats in a log evidence. Logarithms are natural, "
        "and their unit is the nat. Posteriors and predictives show as mean (sd) of the quantity "
        "that agrees least, and ± is one standard error. The gap in log density tests Bayes' rule "
        "itself, at many points and without sampling.",
        Items([Item("", each.status, each.title, each.anchor) for _, each in worked]),
        *(
            DocumentSection(f"After {_SOURCES[lecture]}", [each for _, each in own])
            for lecture, own in groupby(worked, key=lambda pair: pair[0])
        ),
        DocumentSection("Methods", [cited_methods(run)]),
        to_reproduce(run),
    ]
    title = "Two lectures, worked and checked"
    return Document(title, tally(run), blocks, result.verdict, run.created)


def brief(result: Lectures) -> Document:
    contents = TextTable(
        caption="Two lectures, worked and checked",
        header=("section", "lecture", "verdict"),
        rows=tuple((s.lesson.title, s.lecture, marked(s.verdict)) for s in result.sections),
    )
    return Document("", tally(result.validation), [contents], result.verdict)


def _worked(n: int, section: Section, cases: list[CaseResult]) -> DocumentSection:
    lesson = section.lesson
    compared = TextTable(
        caption="Exact beside sampled",
        header=("Case", "Quantity", "Exact", "Sampled", "Verdict"),
        rows=tuple(
            ("" if at else case.title, *row)
            for case in cases
            for at, row in enumerate(_compared(case))
        ),
    )
    not_passed = [
        Item(explanation(check), status(check), f"{case.title}, {label(check)}")
        for case in cases
        for check in case.checks
        if check.verdict != "pass"
    ]
    blocks: list[Block] = [lesson.question, Equations(lesson.math), *lesson.charts]
    blocks += [*map(_with_marks, lesson.tables), lesson.answer, _with_marks(compared), *not_passed]
    return DocumentSection(f"{n}. {lesson.title}", blocks, section.name, section.verdict)


def _with_marks(table: TextTable) -> TextTable:
    rows = (tuple(marked(cell) if cell in MARKS else cell for cell in row) for row in table.rows)
    return replace(table, rows=tuple(rows))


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
