"""What a run shows while it works, and what it leaves behind."""

import sys
from collections.abc import Callable
from pathlib import Path

from bayestwin.reports.files import render_files
from bayestwin.results.records import Result
from bayestwin.results.storage import to_json, write_files


def report(result: Result, out: str | Path) -> Path:
    """Write `results.json`, `report.html`, `summary.md` and `junit.xml`; return the HTML's path."""
    write_files(Path(out), {"results.json": to_json(result), **render_files(result)})
    return Path(out) / "report.html"


def progress_to(shown: bool) -> Callable[[str], None]:
    return show_progress if shown else no_progress


def show_progress(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def no_progress(line: str) -> None:
    pass
