"""A document as LaTeX, with booktabs tables, PDF figures and a BibTeX file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from bayestwin.reports import document as parts
from bayestwin.reports.document import Block, Document, Item, Rows
from bayestwin.reports.formats import Files
from bayestwin.reports.formats.figures import as_pdf, file_stem
from bayestwin.reports.formats.prose import with_citations
from bayestwin.reports.formats.tex import escape, is_mathematics
from bayestwin.reports.sources import Source
from bayestwin.reports.text import shorten
from bayestwin.reports.wording import marked
from bayestwin.results.charts import Chart, TextTable

_PREAMBLE = Path(__file__).parent.with_name("templates") / "preamble.tex"
_HEADINGS = ("section", "subsection", "subsubsection", "paragraph")
# The characters of small type that fit on a line, and those that the gap between columns takes.
_LINE, _GAP = 96, 2
# TeX cannot break a page inside a row.
_MAX_CELL = 1200


def render(document: Document) -> Files:
    writer = _Writer()
    body = list(writer.blocks([Item(document.headline, document.status), *document.blocks], 0))
    if document.sources:
        body.append("\\bibliographystyle{plainnat}\n\\bibliography{report}")
    if writer.appendix:
        body += [r"\clearpage", r"\section*{Long tables}", *writer.appendix]
    text = [
        _PREAMBLE.read_text(encoding="utf-8"),
        rf"\title{{{escape(document.title)}}}\author{{}}\date{{{escape(document.created)}}}",
        "\\begin{document}\n\\maketitle",
        *body,
        "\\end{document}\n",
    ]
    bibliography = "\n".join(map(_bibtex, document.sources))
    return {"report.tex": "\n\n".join(text), "report.bib": bibliography, **writer.figures}


class _Writer:
    """Collects the figures, and the ends of long tables, while it writes the body."""

    def __init__(self) -> None:
        self.figures: Files = {}
        self.appendix: list[str] = []

    def blocks(self, blocks: Sequence[Block], depth: int) -> Iterator[str]:
        for block in parts.filled(blocks):
            match block:
                case str():
                    yield escape(block)
                case parts.Note(text):
                    yield rf"{{\footnotesize {escape(text)}\par}}"
                case parts.Cited():
                    yield with_citations(block, escape, _cite)
                case Item():
                    yield _item(block)
                case parts.Items(items):
                    # The mark of a status takes the place of the bullet.
                    lines = [rf"\item{'[]' * bool(item.status)} {_item(item)}" for item in items]
                    yield _environment("itemize", *lines)
                case parts.Facts(pairs):
                    yield "; ".join(rf"\emph{{{escape(k)}}}: {escape(v)}" for k, v in pairs) + "."
                case parts.Equations(formulas):
                    yield from (
                        rf"\formula{{{line}}}" if is_mathematics(line) else _code(line)
                        for line in formulas
                    )
                case parts.Code(text):
                    yield _code(text)
                case TextTable():
                    yield from self._table(block)
                case parts.Matrix():
                    yield from self._table(block.as_list())
                case Chart() | parts.Drawing():
                    yield self._figure(block)
                case parts.DocumentSection():
                    label = rf"\phantomsection\label{{{block.anchor}}}" if block.anchor else ""
                    yield rf"\{_HEADINGS[min(depth, 3)]}*{{{escape(block.heading)}}}{label}"
                    yield from self.blocks(block.blocks, depth + 1)

    def _figure(self, block: Chart | parts.Drawing) -> str:
        name = file_stem(block, len(self.figures) + 1) + ".pdf"
        self.figures[name] = as_pdf(block)
        caption = rf"\caption{{{escape(shorten(block.caption, _MAX_CELL))}}}"
        return _environment("figure", "[H]", r"\centering", rf"\picturefile{{{name}}}", caption)

    def _table(self, table: TextTable) -> Iterator[str]:
        first, rest, offer = parts.fold(table)
        yield _longtable(table, first, escape(table.caption))
        if rest:
            label = f"long-table-{len(self.appendix) + 1}"
            yield rf"{{\footnotesize {escape(offer)}: Table~\ref{{{label}}}.\par}}"
            caption = rf"{escape(table.caption)} (continued)\label{{{label}}}"
            self.appendix.append(_longtable(table, rest, caption))


def _environment(name: str, *lines: str) -> str:
    return "\n".join([rf"\begin{{{name}}}", *lines, rf"\end{{{name}}}"])


def _item(item: Item) -> str:
    status = rf"\textbf{{{escape(marked(item.status))}.}} " if item.status else ""
    lead = rf"\hyperref[{item.link}]{{{escape(item.lead)}}}" if item.link else escape(item.lead)
    return status + ": ".join(filter(None, (lead, escape(item.text))))


def _code(text: str) -> str:
    lines = (
        rf"\mbox{{}}{'~' * (len(line) - len(line.lstrip()))}{escape(line)}\par"
        for line in text.expandtabs(4).splitlines()
    )
    return _environment("code", *lines)


def _cite(sources: Sequence[Source]) -> str:
    return rf"~\citep{{{','.join(source.key for source in sources)}}}"


def _longtable(table: TextTable, rows: Rows, caption: str) -> str:
    def line(cells: Sequence[str]) -> str:
        return " & ".join(escape(shorten(cell, _MAX_CELL)) for cell in cells) + r" \\"

    head = [r"\toprule", line(table.header), r"\midrule"]
    # A short table stays on one page.
    keep = "*" if len(rows) <= parts.FIRST_ROWS else ""
    return _environment(
        "longtable",
        f"{{@{{}}{_columns(table, rows)}@{{}}}}",
        *([rf"\caption{{{caption}}} \\"] if caption else []),
        *(*head, r"\endfirsthead", *head, r"\endhead", r"\bottomrule", r"\endfoot"),
        *(line(row) + keep for row in rows[:-1]),
        line(rows[-1]),
    )


def _columns(table: TextTable, rows: Rows) -> str:
    """Natural widths if they fit on the page. Otherwise headings wrap, and then the widest text."""
    numeric = parts.numeric_columns(table)
    cells = [max(len(row[at]) for row in rows) for at in range(len(numeric))]
    room = _LINE - _GAP * (len(cells) - 1)
    if sum(map(max, cells, map(len, table.header))) <= 0.9 * room:
        return "".join("r" if is_numeric else "l" for is_numeric in numeric)
    words = [max(map(len, heading.split()), default=1) for heading in table.header]
    wanted = [max(cell, word) + 1 for cell, word in zip(cells, words, strict=True)]
    for limit in range(min(max(wanted), _LINE), 9, -1):
        widths = [w if fixed else min(w, limit) for w, fixed in zip(wanted, numeric, strict=True)]
        if sum(widths) <= room:
            break
    else:
        widths = [min(width, 12) for width in wanted]
    return "".join(
        f"{'R' if is_numeric else 'L'}{{{width / sum(widths) * room / _LINE:.3f}}}"
        for width, is_numeric in zip(widths, numeric, strict=True)
    )


def _bibtex(source: Source) -> str:
    fields = {
        "author": source.authors.replace("ü", '{\\"u}'),
        "title": f"{{{source.title}}}",
        "journal": source.journal,
        "year": source.year,
        "volume": source.volume,
        "pages": source.pages.replace("–", "--"),
        "doi": source.doi,
    }
    lines = "".join(f"  {name} = {{{value}}},\n" for name, value in fields.items() if value)
    return f"@article{{{source.key},\n{lines}}}\n"
