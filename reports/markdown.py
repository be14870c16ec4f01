"""A short summary, for a pull request or a CI job's page."""

from bayestwin.reports import overview, supplied
from bayestwin.reports.formats.markdown import escape, fenced, fragment
from bayestwin.reports.matrix import Cell, build_matrix
from bayestwin.reports.methods import methods_paragraph
from bayestwin.reports.text import MISSING
from bayestwin.reports.views import SHORT_ROWS
from bayestwin.reports.wording import explanation, label, marked, status
from bayestwin.results.records import Result

__all__ = ["render_markdown"]


def render_markdown(result: Result) -> str:
    """The verdict, what was ruled out, the matrix, what did not pass, and the methods."""
    lines = [f"# bayestwin: {marked(result.verdict)}", ""]
    if draws := supplied.judged_draws(result):
        document = supplied.document(result, draws, rows=SHORT_ROWS)
        lines.append(fragment([document.headline, *document.blocks]))
    else:
        lines += _overview(result)
    lines += ["", "## Methods", "", escape(methods_paragraph(result))]
    if result.command:
        lines += ["", fenced(result.command, "sh")]
    if result.versions:
        versions = ", ".join(f"{name} {version}" for name, version in result.versions.items())
        lines += ["", f"Versions: {escape(versions)}"]
    return "\n".join(lines) + "\n"


def _overview(result: Result) -> list[str]:
    lines = [overview.tally(result), ""]
    lines += [f"**Tested:** {escape(overview.tested(result))}", "", "**Ruled out:**", ""]
    lines += [f"- {claim}" for claim in overview.ruled_out(result)]
    lines += ["", *_table(result)]
    for title, found in overview.findings(result).items():
        lines += ["", f"## {title}", ""]
        lines += [
            f"- **{marked(status(check))}** "
            + escape(f"{case.name}, {label(check)}: {explanation(check)}")
            for case, check in found
        ]
    if limits := overview.limits(result):
        lines += ["", "## Scope and notes", ""]
        lines += [f"- For {escape(f'{where}: {text}')}" for where, text in limits]
    return lines


def _table(result: Result) -> list[str]:
    matrix = build_matrix(result)
    header = ["Case", "Verdict", *map(escape, matrix.columns)]
    rows = [header, ["---"] * len(header)]
    rows += [
        [escape(case.name), marked(case.verdict), *map(_cell, cells)] for case, cells in matrix.rows
    ]
    return [f"| {' | '.join(row)} |" for row in rows]


def _cell(cell: Cell) -> str:
    verdict = ", ".join(map(marked, cell.statuses)) or MISSING
    return verdict + (f" ({', '.join(cell.lines)})" if cell.lines else "")
