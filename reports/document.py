"""A report before any format draws it.

Each kind of result has a function `document(result)`, and each module of `formats` renders any
`Document`. Every string is plain text, so a user's names need no escaping here. The one exception
is `Equations`, which holds LaTeX.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bayestwin.reports.sources import Source
from bayestwin.reports.text import MISSING
from bayestwin.reports.wording import marked
from bayestwin.results.charts import Chart, TextTable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A longer table shows this many rows, and the rest on request. So put the worst rows first.
FIRST_ROWS = 15
MAX_UNFOLDED_ROWS = 40
# No format shows more rows than this. The JSON has all.
MAX_ROWS = 5000

_NUMBER = re.compile(r"([<>≤≥≈±+−-] ?)*\d.{0,27}|–|undefined|")


@dataclass(frozen=True)
class Note:
    """Small print: how to read the table or figure before it.

    One that `is_general` holds for any model, so a report on several need not repeat it.
    """

    text: str
    is_general: bool = False

    @classmethod
    def general(cls, text: str) -> Note:
        return cls(text, is_general=True)


@dataclass(frozen=True)
class Cited:
    """A paragraph of sentences, each followed by the sources that it cites."""

    sentences: Sequence[tuple[str, Sequence[Source]]]

    @property
    def text(self) -> str:
        return " ".join(sentence for sentence, _ in self.sentences)


@dataclass(frozen=True)
class Item:
    """One line of a list. `status` is a key of `wording.MARKS`; `link` is a section's `anchor`."""

    text: str
    status: str = ""
    lead: str = ""
    link: str = ""

    @property
    def line(self) -> str:
        return ": ".join(filter(None, (self.lead, self.text)))


@dataclass(frozen=True)
class Items:
    items: Sequence[Item]

    @classmethod
    def of(cls, *texts: str, status: str = "") -> Items:
        return cls([Item(text, status) for text in texts])


@dataclass(frozen=True)
class Facts:
    """Short values with their names."""

    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Equations:
    """Lines of LaTeX. A line that holds anything but mathematics is shown as its source."""

    lines: Sequence[str]


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Drawing:
    """A figure that is not a `Chart`. `draw` is called inside the house style."""

    name: str
    caption: str
    draw: Callable[[], Figure]


@dataclass(frozen=True)
class Cell:
    """One engine on one case. It has no status if the engine was not run there."""

    statuses: tuple[str, ...]
    lines: tuple[str, ...]

    @property
    def texts(self) -> tuple[str, str]:
        return ", ".join(map(marked, self.statuses)) or MISSING, ", ".join(self.lines)


@dataclass(frozen=True)
class Matrix:
    """Cases by engines. Each row starts with an item whose `lead` is the name of the case."""

    columns: Sequence[str]
    rows: Sequence[tuple[Item, Sequence[Cell]]]

    def as_list(self) -> TextTable:
        """A row for each cell, where a page has no room for a column for each engine."""
        rows = []
        for case, cells in self.rows:
            run = [(e, *c.texts) for e, c in zip(self.columns, cells, strict=True) if c.statuses]
            first, *rest = run or [("none", marked(case.status), "")]
            rows += [(case.lead, *first), *(("", *row) for row in rest)]
        header = "Case", "Engine", "Verdict", "Measured"
        return TextTable(caption="The worst verdict of each engine", header=header, rows=(*rows,))


@dataclass(frozen=True)
class DocumentSection:
    """Sections may hold sections. Empty blocks are left out, and so is a section with none.

    A browser shows only the heading of a `folded` section, until the reader opens it.
    """

    title: str
    blocks: Sequence[Block]
    anchor: str = ""
    status: str = ""
    folded: bool = False

    @property
    def heading(self) -> str:
        return f"{self.title} ({marked(self.status)})" if self.status else self.title


type Block = (
    (str | Note | Cited | Item | Items | Facts | Equations | Code | TextTable | Chart | Drawing)
    | Matrix
    | DocumentSection
)


@dataclass(frozen=True)
class Document:
    """The `headline` is the result in a sentence, and `status` a key of `wording.MARKS`."""

    title: str
    headline: str
    blocks: Sequence[Block]
    status: str = ""
    created: str = ""

    @property
    def sources(self) -> list[Source]:
        """In the order in which they are first cited."""
        cited = (block for block in walk(self.blocks) if isinstance(block, Cited))
        return list(dict.fromkeys(s for c in cited for _, some in c.sentences for s in some))


def filled(blocks: Sequence[Block]) -> list[Block]:
    """The blocks that have something to show."""
    return [block for block in blocks if _content(block)]


def _content(block: Block) -> object:
    match block:
        case Note(content) | Code(content):
            return content
        case Cited(parts) | Items(parts) | Facts(parts) | Equations(parts) | TextTable(rows=parts):
            return parts
        case Matrix():
            return block.rows
        case DocumentSection():
            return filled(block.blocks)
    return block


def walk(blocks: Sequence[Block]) -> Iterator[Block]:
    for block in filled(blocks):
        yield block
        if isinstance(block, DocumentSection):
            yield from walk(block.blocks)


type Rows = Sequence[Sequence[str]]


def fold(table: TextTable) -> tuple[Rows, Rows, str]:
    """The rows that always show, those that show on request, and the words that offer them."""
    total = len(table.rows)
    if total <= MAX_UNFOLDED_ROWS:
        return table.rows, (), ""
    rest = table.rows[FIRST_ROWS:MAX_ROWS]
    offer = f"The other {len(rest):,} rows"
    if total > MAX_ROWS:
        offer = f"The next {len(rest):,} of {total:,} rows; the JSON has all"
    return table.rows[:FIRST_ROWS], rest, offer


def numeric_columns(table: TextTable) -> list[bool]:
    """Which columns hold figures, and so are set flush right and never wrapped."""
    return [
        at > 0 and all(_NUMBER.fullmatch(row[at]) for row in table.rows[:MAX_ROWS])
        for at in range(len(table.header))
    ]
