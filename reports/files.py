"""The reports that go beside results.json."""

from bayestwin.reports.html import render_html
from bayestwin.reports.junit import render_junit
from bayestwin.reports.markdown import render_markdown
from bayestwin.results.records import Result

__all__ = ["render_files"]


def render_files(result: Result) -> dict[str, str]:
    """Each report's text by its file name, to be written as UTF-8."""
    return {
        "report.html": render_html(result),
        "summary.md": render_markdown(result),
        "junit.xml": render_junit(result),
    }
