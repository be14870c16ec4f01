"""The reports of any result."""

from bayestwin.reports import formats
from bayestwin.reports.document import Document
from bayestwin.reports.html import render_html
from bayestwin.reports.junit import render_junit
from bayestwin.reports.lectures import render_lectures
from bayestwin.reports.markdown import render_markdown
from bayestwin.reports.views import wording_of
from bayestwin.results.lectures import Lectures
from bayestwin.results.records import Result
from bayestwin.results.shown import Shown


def render_files(result: Shown, format: str = "html") -> formats.Files:
    """Each file by its name. Text is to be written as UTF-8."""
    # These two have pages of their own, and a run also has the files that CI systems read.
    if format == "html" and isinstance(result, Lectures):
        return {"report.html": render_lectures(result)}
    if format == "html" and isinstance(result, Result):
        return {
            "report.html": render_html(result),
            "summary.md": render_markdown(result),
            "junit.xml": render_junit(result),
        }
    return formats.render(document_of(result), format)


def document_of(result: Shown) -> Document:
    return wording_of(result).document(result)
