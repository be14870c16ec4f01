"""A document on a terminal, without its figures, formulas and methods."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from bayestwin.reports import document as parts
from bayestwin.reports.document import Document, Item
from bayestwin.reports.text import one_line, printable
from bayestwin.reports.wording import STATUS_OF, marked
from bayestwin.results.charts import TextTable

# A longer word is a name and no number, so it may be broken to make a table fit.
_LONGEST_WORD = 24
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


def print_tables(tables: Iterable[TextTable], console: Console) -> None:
    for at, table in enumerate(tables):
        console.print(Text("\n" * bool(at) + table.caption))
        for part in _fitted(table, console.width):
            console.print("", part, crop=False)


def _fitted(table: TextTable, room: int) -> Iterator[Table]:
    """No number is ever broken. Text wraps, and if that is not enough the columns are halved
    among several tables, each of which starts with the column of names."""
    columns = [list(map(one_line, each)) for each in zip(table.header, *table.rows, strict=True)]
    numeric = parts.numeric_columns(table)
    least = [
        max(
            min(max(map(cell_len, " ".join(texts).split()), default=1), _LONGEST_WORD),
            max(map(cell_len, texts[1:]), default=0) * is_numeric,
        )
        for texts, is_numeric in zip(columns, numeric, strict=True)
    ]
    size = max(len(columns) - 1, 1)
    while True:
        rest = range(1, len(columns))
        groups = [[0, *rest[start : start + size]] for start in range(0, len(rest) or 1, size)]
        if size == 1 or all(_span(least[at] for at in group) <= room for group in groups):
            break
        size = (size + 1) // 2
    for group in groups:
        widths = {at: max(1, *map(cell_len, columns[at])) for at in group}
        while _span(widths.values()) > room and (
            loose := [c for c in group if widths[c] > least[c]]
        ):
            widths[max(loose, key=widths.__getitem__)] -= 1
        heads = [
            Column(
                Text(columns[at][0]),
                justify="right" if numeric[at] else "left",
                width=widths[at],
                overflow="fold",
            )
            for at in group
        ]
        span = _span(widths.values())
        part = Table(*heads, box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), width=span)
        for row in zip(*(columns[at][1:] for at in group), strict=True):
            # In a `Text`, the user's [red] is no colour, and :x: is no emoji.
            part.add_row(*(_badge(STATUS_OF[x]) if x in STATUS_OF else Text(x) for x in row))
        yield part


def _span(widths: Iterable[int]) -> int:
    """Each column is padded by one space, and one more divides two columns."""
    return sum(width + 2 for width in widths) - 1


def _badge(word: str) -> Text:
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
            case parts.Matrix():
                print_tables([block.as_list()], console)
                console.print()
            case TextTable():
                first, rest, _ = parts.fold(block)
                print_tables([replace(block, rows=block.rows[: len(first)])], console)
                more = len(block.rows) - len(first)
                console.print(f"The JSON has {more:,} more rows.\n" if rest else "")
            case parts.DocumentSection():
                show(Text(one_line(block.heading), "bold"))
                _print(list(block.blocks), console)


def _printable(blocks: list[parts.Block]) -> list[parts.Block]:
    shown = str, parts.Note, Item, parts.Items, parts.Facts, parts.Code, parts.Matrix, TextTable
    return [b for b in parts.filled(blocks) if any(isinstance(x, shown) for x in parts.walk([b]))]


def _item(item: Item) -> Text:
    text = one_line(item.line)
    return Text.assemble(_badge(item.status), "  ", text) if item.status else Text(text)
