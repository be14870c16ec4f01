"""A document as GitHub's Markdown, with its figures as SVG files."""

import re
from collections.abc import Iterator, Sequence

from bayestwin.reports import document as parts
from bayestwin.reports.document import Block, Document, Item, Rows
from bayestwin.reports.formats import Files
from bayestwin.reports.formats.figures import as_svg, file_stem
from bayestwin.reports.formats.prose import with_citations
from bayestwin.reports.formats.tex import is_mathematics
from bayestwin.reports.text import one_line, printable
from bayestwin.reports.wording import marked
from bayestwin.results.charts import Chart, TextTable


def render(document: Document) -> Files:
    files: Files = {}
    references = parts.Items.of(*(source.text for source in document.sources))
    blocks = [Item(document.headline, document.status), *document.blocks]
    body = _blocks([*blocks, parts.DocumentSection("References", [references])], 2, files)
    return {"report.md": "\n\n".join([f"# {escape(document.title)}", *body]) + "\n", **files}


def escape(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~$&#@]|:(?=//)", r"\\\g<0>", one_line(text))


def _fenced(code: str, language: str = "") -> str:
    fence = "```" + max(re.findall("`+", code), key=len, default="")
    return f"{fence}{language}\n{printable(code)}\n{fence}"


def _blocks(blocks: Sequence[Block], depth: int, files: Files) -> Iterator[str]:
    for block in parts.filled(blocks):
        match block:
            case str(text) | parts.Note(text):
                yield _paragraph(text)
            case parts.Cited():
                yield _paragraph(with_citations(block))
            case Item():
                yield _item(block)
            case parts.Items(items):
                yield "\n".join(f"- {_item(item)}" for item in items)
            case parts.Facts(pairs):
                yield "\n".join(f"- {_paragraph(f'{name}: {value}')}" for name, value in pairs)
            case parts.Equations(lines):
                yield from (_fenced(line, "math" if is_mathematics(line) else "") for line in lines)
            case parts.Code(text):
                yield _fenced(text)
            case TextTable():
                yield from _table(block)
            case parts.Matrix():
                yield _matrix(block)
            case Chart() | parts.Drawing():
                name = file_stem(block, len(files) + 1) + ".svg"
                files[name] = as_svg(block)
                yield f"![{escape(block.name)}]({name})"
                yield _paragraph(block.caption)
            case parts.DocumentSection():
                yield f"{'#' * depth} {escape(block.heading)}"
                yield from _blocks(block.blocks, depth + 1, files)


def _paragraph(text: str) -> str:
    """Text that starts as a list or a rule does must not become one."""
    return re.sub(r"^(\d+(?=[.)](?: |$))|(?=[-+=]))", r"\1\\", escape(text))


def _item(item: Item) -> str:
    if not item.status:
        return _paragraph(item.line)
    return f"**{marked(item.status)}** {escape(item.line)}"


def _grid(header: Sequence[str], rules: Sequence[str], rows: Rows) -> str:
    top, *body = ([escape(cell) for cell in row] for row in (header, *rows))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (top, rules, *body))


def _matrix(matrix: parts.Matrix) -> str:
    header = "Case", "Verdict", *matrix.columns
    rows = [
        (case.lead, marked(case.status), *(" ".join(cell.texts) for cell in cells))
        for case, cells in matrix.rows
    ]
    return _grid(header, ["---"] * len(header), rows)


def _table(table: TextTable) -> Iterator[str]:
    rules = ["---:" if is_numeric else "---" for is_numeric in parts.numeric_columns(table)]
    first, rest, offer = parts.fold(table)
    if table.caption.strip():
        yield f"**{escape(table.caption)}**"
    yield _grid(table.header, rules, first)
    if rest:
        folded = _grid(table.header, rules, rest)
        yield f"<details><summary>{offer}</summary>\n\n{folded}\n\n</details>"
