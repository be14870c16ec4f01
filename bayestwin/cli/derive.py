"""`bayestwin derive`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from bayestwin.cli.flags import with_flags
from bayestwin.cli.options import Json, Seed, StanData, option
from bayestwin.errors import NotDerivable


def derive(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE", help="A Stan program, or a Python file that defines `model`."
        ),
    ],
    *,
    data: StanData = None,
    var_names: Annotated[
        list[str] | None, option("A variable to show. Repeatable.", "--var", metavar="NAME")
    ] = None,
    precision: Annotated[
        float | None, option("The standard error to reach. The aim is 0.002.", metavar="NATS")
    ] = None,
    prob: Annotated[float, option("Probability in each central interval.")] = 0.95,
    seed: Seed = 0,
    as_json: Json = False,
    out: Annotated[
        Path | None, option("Write twin.json, derivation.json and report.html here.", metavar="DIR")
    ] = None,
) -> None:
    """Derive the posterior and log evidence of a model, with their errors."""
    from rich.console import Console

    import bayestwin as bt
    from bayestwin.reports.derivation import document
    from bayestwin.reports.formats.terminal import print_document
    from bayestwin.results.derivation import DerivationResult, NoDerivation
    from bayestwin.results.folder import check_out
    from bayestwin.results.storage import to_json
    from bayestwin.results.twin import TWIN_FILE
    from bayestwin.results.verdict import EXIT_CODES

    check_out(out, [TWIN_FILE, "derivation.json", "report.html"])
    result: DerivationResult | NoDerivation
    twin = None
    # A model's own code may print while it is evaluated.
    with redirect_stdout(sys.stderr):
        try:
            twin = bt.derive(
                file, data=data, var_names=var_names, precision=precision, prob=prob, seed=seed
            )
            result = twin.result
        except NotDerivable as reason:
            result = NoDerivation(name=file, reason=str(reason))
        page = out and bt.report(twin or result, out)
    if as_json:
        sys.stdout.write(to_json(result))
    else:
        print_document(with_flags(document(result)), Console())
    if out:
        print(
            f"Report: {page}", *[f"Twin: {out / TWIN_FILE}"] * bool(twin), sep="\n", file=sys.stderr
        )
    raise typer.Exit(EXIT_CODES["inconclusive"] if isinstance(result, NoDerivation) else 0)
