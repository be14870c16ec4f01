"""`bayestwin diff`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bayestwin.cli import options as shared


def diff(
    old: Annotated[Path, typer.Argument(metavar="OLD.json", help="Results, or their folder.")],
    new: Annotated[Path, typer.Argument(metavar="NEW.json", help="The results to judge.")],
    *,
    as_json: shared.Json = False,
    false_alarm: Annotated[float, shared.option("For all comparisons of numbers.")] = 1e-4,
) -> None:
    """What got worse between two runs, as Markdown. Exits 1 on a regression only."""
    from bayestwin.reports.diff import render_diff
    from bayestwin.results import diff as comparing
    from bayestwin.results.storage import to_json

    found = comparing.diff(old, new, false_alarm=false_alarm)
    # As UTF-8 whatever the locale, since this is mostly piped into a file or a comment.
    sys.stdout.buffer.write((to_json(found) if as_json else render_diff(found)).encode())
    raise typer.Exit(int(found.regression))
