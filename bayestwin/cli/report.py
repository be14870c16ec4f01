"""`bayestwin report`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bayestwin.cli import options as shared

Format = Annotated[str, shared.option("html, markdown or latex.", "--format", metavar="NAME")]


def report(
    results: Annotated[
        Path, typer.Argument(metavar="RESULTS.json", help="Any stored result, or its folder.")
    ],
    *,
    format: Format = "html",
    out: shared.Out = shared.DEFAULT_OUT,
    as_json: shared.Json = False,
) -> None:
    """Render stored results again, without sampling. Exits 0 whatever their verdict."""
    from bayestwin.reports.files import document_of, render_files
    from bayestwin.reports.formats import main_file
    from bayestwin.reports.text import one_line
    from bayestwin.results.copying import copy_draws
    from bayestwin.results.folder import check_out, save
    from bayestwin.results.loading import parse, read_text, results_file
    from bayestwin.results.records import Result

    page = out / main_file(format)
    file = results_file(results)
    text = read_text(file)
    kind, result = parse(text, file)
    # The text goes on as it came, so that keys from a later release are not lost.
    files = {kind.file: text, **render_files(result, format)}
    check_out(out, files)
    if isinstance(result, Result) and (missing := copy_draws(result, file.parent, out)):
        print(f"note: {len(missing):,} of the draws' files are not beside {file}", file=sys.stderr)
    save(out, files)
    if as_json:
        sys.stdout.buffer.write(text.encode())
    elif isinstance(result, Result):
        shared.print_run(result)
    else:
        print(one_line(document_of(result).headline))
    print(f"Report: {page}", file=sys.stderr)
