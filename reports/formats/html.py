"""A document as one HTML file that opens offline."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from bayestwin.reports import document as parts
from bayestwin.reports.document import Document
from bayestwin.reports.formats import Files
from bayestwin.reports.formats.figures import image
from bayestwin.reports.formats.prose import with_citations
from bayestwin.reports.mathml import to_mathml
from bayestwin.reports.text import printable
from bayestwin.reports.wording import STATUS_OF, marked


def render(document: Document) -> Files:
    return {"report.html": page(document)}


def page(document: Document) -> str:
    return printable(_templates().get_template("page.html").render(document=document))


def for_notebook(document: Document) -> str:
    """HTML that takes the notebook's styles."""
    return printable(_templates().get_template("notebook.html").render(document=document))


@cache
def _templates() -> Environment:
    """The templates escape every value."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent.with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    used = image, marked, to_mathml, with_citations, parts.filled, parts.fold, parts.numeric_columns
    environment.globals.update({function.__name__: function for function in used})
    environment.globals.update(status_of=STATUS_OF, kind_of=lambda block: type(block).__name__)
    return environment
