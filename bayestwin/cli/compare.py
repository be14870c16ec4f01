"""`bayestwin compare`."""

import sys
from typing import Annotated, Any

import typer

from bayestwin.cli import options as shared
from bayestwin.cli.draws_flag import fits_among
from bayestwin.cli.flags import with_flags
from bayestwin.cli.options import option
from bayestwin.cli.table_options import with_table_options


@with_table_options
@shared.with_options(shared.stages, shared.sampling)
def compare(
    target: Annotated[
        str, typer.Argument(metavar="FILE.py", help="A model file, a case, or a KIND with --data.")
    ],
    *,
    sampler: Annotated[
        list[str] | None,
        option(
            "An engine from `bayestwin list`. Repeatable. Default: NUTS and the approximations.",
            panel="Engines",
        ),
    ] = None,
    draws: Annotated[
        list[str] | None,
        option(
            "Each file is a set of draws, but CmdStan's chains after one --draws are one set. "
            "Repeatable.",
            panel="Your own work",
            metavar="FILE...",
        ),
    ] = None,
    reference: shared.References = None,
    mapping: shared.Mapping = None,
    data: shared.Data = None,
    var_names: shared.VarNames = None,
    tolerance: shared.ToleranceOfDraws = None,
    out: shared.Out = shared.DEFAULT_OUT,
    as_json: shared.Json = False,
    seed: shared.Seed = 0,
    options: dict[str, Any],
    table_options: dict[str, Any],
) -> None:
    """Set engines, or sets of draws, side by side on one model."""
    from rich.console import Console

    from bayestwin._api import compare as api
    from bayestwin.reports.comparison import document
    from bayestwin.reports.formats.terminal import print_document
    from bayestwin.results.records import NO_REFERENCE
    from bayestwin.results.storage import to_json
    from bayestwin.results.verdict import EXIT_CODES

    result = api.compare(
        target,
        reference,
        sampler=sampler,
        draws=fits_among(draws),
        mapping=shared.pairs("--map", mapping),
        var_names=var_names,
        tolerance=tolerance,
        seed=seed,
        out=out,
        command=shared.this_command(),
        data=data,
        **options,
        **table_options,
    )
    if as_json:
        sys.stdout.write(to_json(result))
    else:
        print_document(document(with_flags(result)), Console())
    print(f"Report: {out / 'report.html'}", file=sys.stderr)
    if result.reference == NO_REFERENCE:
        raise typer.Exit(EXIT_CODES["inconclusive"])
