"""A result as a notebook shows it."""

from bayestwin.reports import overview
from bayestwin.reports.matrix import build_matrix
from bayestwin.reports.page import render_page
from bayestwin.results.records import Result


def for_notebook(result: Result) -> str:
    """The verdict, the matrix and what did not pass, as HTML that takes the notebook's styles."""
    return render_page(
        "notebook.html",
        verdict=result.verdict,
        tally=overview.tally(result),
        matrix=build_matrix(result),
        findings=overview.findings(result),
    )
