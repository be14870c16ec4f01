"""A document as one HTML file that opens offline."""

from dataclasses import replace

from markupsafe import Markup

from bayestwin.reports import document as parts
from bayestwin.reports.document import Block, Document
from bayestwin.reports.formats import Files
from bayestwin.reports.formats.figures import image
from bayestwin.reports.formats.prose import with_citations
from bayestwin.reports.page import render_page


def render(document: Document) -> Files:
    return {"report.html": page(document)}


def page(document: Document) -> str:
    return _fill("document.html", document)


def for_notebook(document: Document) -> str:
    """HTML that takes the notebook's styles."""
    return _fill("document_fragment.html", document)


def fragment(document: Document) -> Markup:
    """The blocks alone, for a page of our own."""
    return Markup(_fill("document_fragment.html", replace(document, headline="", status="")))


def _fill(template: str, document: Document) -> str:
    return render_page(
        template,
        document=document,
        kind_of=_kind_of,
        image=image,
        with_citations=with_citations,
        filled=parts.filled,
        fold=parts.fold,
        numeric_columns=parts.numeric_columns,
    )


def _kind_of(block: Block) -> str:
    return "str" if isinstance(block, str) else type(block).__name__
