"""The reports of any result."""

from bayestwin.reports import formats, validation
from bayestwin.reports.document import Document
from bayestwin.reports.junit import render_junit
from bayestwin.reports.views import wording_of
from bayestwin.results.records import Result
from bayestwin.results.shown import Shown


def render_files(result: Shown, format: str = "html") -> formats.Files:
    """Each file by its name. Text is to be written as UTF-8."""
    files = formats.render(document_of(result), format)
    if format == "html" and isinstance(result, Result):
        # A run also has the files that CI systems read.
        files["summary.md"] = formats.render(validation.summary(result), "markdown")["report.md"]
        files["junit.xml"] = render_junit(result)
    return files


def document_of(result: Shown) -> Document:
    return wording_of(result).document(result)
