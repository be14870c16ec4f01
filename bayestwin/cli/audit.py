"""`bayestwin audit`."""

import sys
from contextlib import redirect_stdout
from typing import Annotated, Any

import typer

from bayestwin.cli import options as shared
from bayestwin.cli.draws_flag import fits_among
from bayestwin.cli.flags import with_flags
from bayestwin.cli.options import option
from bayestwin.cli.report import Format
from bayestwin.errors import InputError

_CALIBRATION = "Calibration"


@shared.with_options(shared.sampling, shared.workers)
def audit(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE.py...", help="Files that define `model`, or FILE.stan."),
    ],
    *,
    draws: Annotated[
        list[str] | None,
        option(
            "Report on this fit, and sample nothing. One for each model, in their order.",
            metavar="FILE...",
        ),
    ] = None,
    data: shared.StanData = None,
    var_names: shared.VarNames = None,
    vary: Annotated[
        list[str] | None,
        option(
            "Draw the evidence over this range of an argument of `model`, or of a pm.Data. "
            "Repeatable.",
            metavar="NAME=LOW:HIGH",
        ),
    ] = None,
    format: Format = "html",
    out: shared.Out = shared.DEFAULT_OUT,
    as_json: shared.Json = False,
    seed: shared.Seed = 0,
    sbc: Annotated[
        bool, option("Add simulation-based calibration.", "--sbc", panel=_CALIBRATION)
    ] = False,
    fits: Annotated[int, option("Data sets for the sampler.", panel=_CALIBRATION)] = 1000,
    simulations: Annotated[
        int, option("Data sets from each model, for their probabilities.", panel=_CALIBRATION)
    ] = 50,
    tolerance: shared.Tolerance = 0.3,
    sampler: Annotated[
        str | None,
        option("Without --draws, it makes the fit (default: as in validate).", panel="Engines"),
    ] = None,
    samples: Annotated[
        int | None, option("Draws per chain of that fit (default 1,000).", panel="Engines")
    ] = None,
    max_samples: Annotated[int | None, option("A limit on those draws.", panel="Engines")] = None,
    options: dict[str, Any],
) -> None:
    """Write a methods report on a fit: its model, computation, adequacy and priors.

    The exit code is that of the verdict on the computation. Concerns do not change it.
    """
    ranges = {name: _ends(text) for name, text in shared.pairs("--vary", vary).items()}

    from rich.console import Console

    from bayestwin._api import audit as api
    from bayestwin.reports.audit import summary
    from bayestwin.reports.formats import main_file
    from bayestwin.reports.formats.terminal import print_document
    from bayestwin.results.storage import to_json
    from bayestwin.results.verdict import EXIT_CODES

    fits_given = fits_among(draws)
    if len(files) == 1 and fits_given:
        # With one model, several files hold the chains of its fit.
        fits_given = [[file for fit in fits_given for file in fit]]
    # A model's own code may print while it is evaluated.
    with redirect_stdout(sys.stderr):
        result = api.audit(
            *files,
            draws=fits_given or None,
            data=data,
            var_names=var_names,
            samples=samples,
            max_samples=max_samples,
            vary=ranges,
            sbc=sbc,
            fits=fits,
            simulations=simulations,
            sampler=sampler,
            tolerance=tolerance,
            seed=seed,
            out=out,
            format=format,
            command=shared.this_command(),
            **options,
        )
    if as_json:
        sys.stdout.write(to_json(result))
    else:
        print_document(with_flags(summary(result)), Console())
    print(f"Report: {out / main_file(format)}", file=sys.stderr)
    raise typer.Exit(EXIT_CODES[result.verdict])


def _ends(text: str) -> tuple[float, float]:
    try:
        low, high = map(float, text.split(":"))
    except ValueError:
        raise InputError(f"--vary takes NAME=LOW:HIGH, as in scale=0.1:10; not {text!r}") from None
    return low, high
