"""Plain tables in the terminal."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from bayestwin.reports.text import one_line
from bayestwin.results.charts import TextTable

if TYPE_CHECKING:
    from rich.console import Console


def print_tables(tables: Iterable[TextTable], console: "Console") -> None:
    from rich import box
    from rich.table import Table
    from rich.text import Text

    # Labels are the user's text: [red] is no colour, and :x: is no emoji.
    for at, shown in enumerate(tables):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for column, heading in enumerate(shown.header):
            table.add_column(heading, justify="right" if column else "left", overflow="fold")
        for row in shown.rows:
            table.add_row(*(Text(one_line(cell)) for cell in row))
        console.print(Text("\n" * bool(at) + shown.caption + "\n"), table, highlight=False)
