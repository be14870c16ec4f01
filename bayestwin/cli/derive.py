"""`bayestwin derive`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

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
        Path | None, option("Write derivation.json and report.html here.", metavar="DIR")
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
    from bayestwin.results.verdict import EXIT_CODES

    check_out(out, ["derivation.json", "report.html"])
    result: DerivationResult | NoDerivation
    try:
        # A model's own code may print while it is evaluated.
        with redirect_stdout(sys.stderr):
            result = bt.derive(
                file, data=data, var_names=var_names, precision=precision, prob=prob, seed=seed
            ).result
    except NotDerivable as reason:
        result = NoDerivation(name=file, reason=str(reason))
    if out is not None:
        bt.report(result, out)
    if as_json:
        sys.stdout.write(to_json(result))
    else:
        print_document(document(result), Console())
    raise typer.Exit(EXIT_CODES["inconclusive"] if isinstance(result, NoDerivation) else 0)
