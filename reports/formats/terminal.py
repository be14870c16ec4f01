"""A document on a terminal, without its figures, formulas and methods."""

from rich.console import Console
from rich.text import Text

from bayestwin.reports import document as parts
from bayestwin.reports.document import Document, Item
from bayestwin.reports.tables import print_tables
from bayestwin.reports.text import one_line, printable
from bayestwin.reports.wording import marked
from bayestwin.results.charts import TextTable

_STYLES = {
    "pass": "green",
    "fail": "bold red",
    "inconclusive": "yellow",
    "error": "bold magenta",
    "concern": "bold yellow",
    "warning": "bold yellow",
}


def print_document(document: Document, console: Console, *, headline_first: bool = False) -> None:
    """The headline of a long document comes last, where the eye rests."""
    headline, blocks = Item(document.headline, document.status), document.blocks
    _print([headline, *blocks] if headline_first else [*blocks, headline], console)


def badge(word: str) -> Text:
    return Text(marked(word), _STYLES.get(word, "cyan"))


def _print(blocks: list[parts.Block], console: Console) -> None:
    def show(*lines: Text) -> None:
        # Unbroken lines can be searched for in a log.
        console.print(*lines, sep="\n", end="\n\n", soft_wrap=True)

    for block in _printable(blocks):
        match block:
            case str(text) | parts.Note(text):
                show(Text(one_line(text)))
            case Item():
                show(_item(block))
            case parts.Items(items):
                show(*(Text.assemble("  ", _item(item)) for item in items))
            case parts.Facts(pairs):
                show(*(Text(one_line(f"{name}: {value}")) for name, value in pairs))
            case parts.Code(text):
                show(Text(printable(text)))
            case TextTable(caption=caption, header=header):
                first, rest, _ = parts.fold(block)
                rows = tuple(map(tuple, first))
                print_tables([TextTable(caption=caption, header=header, rows=rows)], console)
                more = len(block.rows) - len(first)
                console.print(f"The JSON has {more:,} more rows.\n" if rest else "")
            case parts.DocumentSection():
                show(Text(one_line(block.title), "bold"))
                _print(list(block.blocks), console)


def _printable(blocks: list[parts.Block]) -> list[parts.Block]:
    shown = str, parts.Note, Item, parts.Items, parts.Facts, parts.Code, TextTable
    return [b for b in parts.filled(blocks) if any(isinstance(x, shown) for x in parts.walk([b]))]


def _item(item: Item) -> Text:
    text = one_line(f"{item.lead}: {item.text}" if item.lead else item.text)
    return Text.assemble(badge(item.status), "  ", text) if item.status else Text(text)
