"""The short view of any result, as `print` and a notebook show it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from io import StringIO
from types import ModuleType

from rich.console import Console

from bayestwin.reports import document as parts
from bayestwin.reports.document import Block, Document
from bayestwin.reports.formats.terminal import print_document
from bayestwin.results.charts import TextTable
from bayestwin.results.shown import Shown

# A short view fits one screen: this many rows of a table, and items of a list.
SHORT_ROWS = 12
# Wide enough for the widest of our tables.
_COLUMNS = 120


def wording_of(result: Shown) -> ModuleType:
    return import_module(f"bayestwin.reports.{result._report}")


def short_document(result: Shown) -> Document:
    """The kind's own `brief`, or else its whole document, without the methods."""
    wording = wording_of(result)
    document = getattr(wording, "brief", wording.document)(result)
    return replace(document, blocks=list(_shortened(document.blocks)))


def as_text(result: Shown) -> str:
    console = Console(
        file=(text := StringIO()), width=_COLUMNS, color_system=None, force_jupyter=False
    )
    print_document(short_document(result), console, headline_first=True)
    return "\n".join(line.rstrip() for line in text.getvalue().strip().splitlines())


def as_html(result: Shown) -> str:
    from bayestwin.reports.formats.html import for_notebook

    return for_notebook(short_document(result))


def _shortened(blocks: Sequence[Block]) -> Iterator[Block]:
    for block in blocks:
        match block:
            case TextTable(rows=rows) if len(rows) > SHORT_ROWS:
                caption = f"{block.caption} ({SHORT_ROWS} of {len(rows):,} rows)"
                yield replace(block, caption=caption, rows=rows[:SHORT_ROWS])
            case parts.Items(items) if len(items) > SHORT_ROWS:
                yield parts.Items(items[:SHORT_ROWS])
                yield parts.Note(f"And {len(items) - SHORT_ROWS:,} more, which the report lists.")
            case parts.Matrix():
                yield from _shortened([block.as_list()])
            case parts.DocumentSection("Methods"):
                pass
            case parts.DocumentSection():
                yield replace(block, blocks=list(_shortened(block.blocks)))
            case _:
                yield block
