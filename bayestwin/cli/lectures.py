"""`bayestwin lectures`."""

import sys

import typer

from bayestwin.cli import options as shared


def lectures(
    out: shared.Out = shared.DEFAULT_OUT,
    as_json: shared.Json = False,
    seed: shared.Seed = 0,
    jobs: shared.Jobs = None,
) -> None:
    """Work through both lectures' examples, exact beside sampled, on one page."""
    from rich.console import Console

    from bayestwin import teaching
    from bayestwin.reports.formats.terminal import print_document
    from bayestwin.reports.lectures import brief
    from bayestwin.results.storage import to_json
    from bayestwin.results.verdict import EXIT_CODES

    result = teaching.lectures(
        seed=seed, jobs=shared.jobs_or_default(jobs), out=out, command=shared.this_command()
    )
    if as_json:
        sys.stdout.write(to_json(result))
    else:
        print_document(brief(result), Console())
    print(f"Report: {out / 'lectures.html'}", file=sys.stderr)
    raise typer.Exit(EXIT_CODES[result.verdict])
