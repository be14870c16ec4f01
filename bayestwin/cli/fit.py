"""`bayestwin fit`: the exact answer alone."""

import math
from pathlib import Path
from typing import Annotated, Any

import typer

from bayestwin.cli.table_options import with_table_options
from bayestwin.errors import InputError
from bayestwin.results.fit import FitResult, ParameterSummary


@with_table_options
def fit(
    kind: Annotated[
        str, typer.Argument(metavar="KIND", help="dice, gaussian, zero-mean, regression or rbf.")
    ],
    data: Annotated[str, typer.Option(metavar="FILE", help="A CSV, TSV, Excel or Parquet table.")],
    prob: Annotated[float, typer.Option(help="Probability in each central interval.")] = 0.95,
    as_json: Annotated[bool, typer.Option("--json", help="Print strict JSON only.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write fit.json here.")] = None,
    *,
    table_options: dict[str, Any],
) -> None:
    """Give the exact posterior and log evidence for a table, without sampling."""
    from bayestwin import fitting

    result = fitting.fit(kind, data, prob=prob, **table_options)
    if out is not None:
        _write(result, out)
    for note in result.notes:
        typer.echo(f"note: {note}", err=True)
    if as_json:
        typer.echo(result.to_json())
    else:
        _show(result)


def _write(result: FitResult, folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "fit.json").write_text(result.to_json() + "\n", encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from error


def _show(result: FitResult) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.add_column("parameter", overflow="fold")
    tails = (f"{50 * (1 + side * result.prob):g}%" for side in (-1, 1))
    for heading in ("mean", "sd", *tails):
        table.add_column(heading, justify="right", overflow="fold")
    for name, summary in result.posterior.items():
        table.add_row(name if name.isprintable() else repr(name)[1:-1], *_figures(summary))
    # Labels are the user's text: [red] is no colour, and :x: is no emoji.
    console = Console(markup=False, emoji=False, highlight=False)
    console.print(f"{result.kind}: n = {result.n:,}, log evidence = {result.log_evidence:.6f}\n")
    console.print(table)


def _figures(summary: ParameterSummary) -> list[str]:
    """Five significant digits, or as many as it takes to tell the ends of the interval apart."""
    digits = 5
    if summary.mean and summary.sd:
        spread = math.log10(abs(summary.mean)) - math.log10(summary.sd)
        digits = min(17, max(digits, 3 + math.ceil(spread)))
    values = [(summary.mean, digits), (summary.sd, 5)]
    values += [(summary.lower, digits), (summary.upper, digits)]
    return ["undefined" if value is None else f"{value:.{n}g}" for value, n in values]
