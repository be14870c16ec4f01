"""The result on a terminal. Users' text goes through `Text`, so Rich reads no markup in it."""

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from bayestwin.reports import overview, supplied
from bayestwin.reports.formats.terminal import badge, print_document
from bayestwin.reports.text import amount, one_line
from bayestwin.reports.views import SHORT_ROWS
from bayestwin.reports.wording import accuracy, explanation, label, status
from bayestwin.results.records import Check, Result

__all__ = ["print_result"]


def print_result(result: Result, console: Console) -> None:
    """Print a row per check, then what did not pass, and the verdict last, where the eye rests."""
    if draws := supplied.judged_draws(result):
        document = supplied.document(result, draws, rows=SHORT_ROWS)
        print_document(document, console, headline_first=True)
        return
    console.print(_table(result))
    notes = overview.limits(result, with_scope=False)
    sections = {
        "Notes": [Text(one_line(f"{where}: {text}")) for where, text in notes],
        "Ruled out": [Text(claim) for claim in overview.ruled_out(result)],
    }
    for title, found in overview.findings(result).items():
        sections[title] = [
            Text.assemble(
                badge(status(check)),
                " " + one_line(f"{case.name}, {label(check)}: {explanation(check)}"),
            )
            for case, check in found
        ]
    for title, lines in sections.items():
        if lines:
            console.print(Text(f"\n{title}", "bold"))
        for line in lines:
            # Unbroken lines can be searched for in a log.
            console.print(Text.assemble("  ", line), soft_wrap=True)
    verdict = Text.assemble(("\nVerdict: ", "bold"), badge(result.verdict))
    console.print(Text.assemble(verdict, f". {overview.tally(result)}"), soft_wrap=True)


def _table(result: Result) -> Table:
    columns = [Column(name, overflow="fold") for name in ("Case", "Check", "Verdict", "Measured")]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0))
    for case in result.cases:
        name = Text(one_line(case.name), "bold")
        if not case.checks:
            table.add_row(name, "none", badge(case.verdict))
        for check in case.checks:
            cells = Text(one_line(label(check))), badge(status(check)), Text(_measured(check))
            table.add_row(name, *cells)
            name = Text()
    return table


def _measured(check: Check) -> str:
    rate = check.ess_per_second
    return accuracy(check) or ("" if rate is None else f"{amount(rate)} ESS/s")
