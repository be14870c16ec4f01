"""The command line. Commands import what is heavy when they run, so that `--help` is quick."""

import atexit
import gc
import os
import sys
import traceback
from typing import Annotated, Any

import typer

import bayestwin
from bayestwin.cli.audit import audit
from bayestwin.cli.calibrate import calibrate
from bayestwin.cli.compare import compare
from bayestwin.cli.derive import derive
from bayestwin.cli.diff import diff
from bayestwin.cli.draws_flag import CommandWithFits
from bayestwin.cli.evidence import evidence
from bayestwin.cli.fit import fit
from bayestwin.cli.flags import use_flags_of, with_flags
from bayestwin.cli.lectures import lectures
from bayestwin.cli.listing import list_
from bayestwin.cli.report import report
from bayestwin.cli.same import same
from bayestwin.cli.sbc import sbc
from bayestwin.cli.validate import validate
from bayestwin.errors import InputError, describe_error

# The exit codes beside those of the verdicts.
BAD_INPUT, BROKE = 2, 4
# At Python's default of 700, importing PyMC and Matplotlib spends a second on collecting garbage.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000

app = typer.Typer(
    help="Check MCMC and SMC against exact answers.\n\n"
    "Exit codes: 0 pass, 1 fail, 2 bad input, 3 inconclusive or unreliable, 4 something broke.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    validate,
    fit,
    derive,
    evidence,
    same,
    sbc,
    calibrate,
    diff,
    report,
    lectures,
):
    app.command()(command)
app.command(cls=CommandWithFits)(audit)
app.command(cls=CommandWithFits)(compare)
app.command("list")(list_)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"bayestwin {bayestwin.__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    group: Any = context.command
    use_flags_of(group.commands[context.invoked_subcommand])


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # Python would otherwise search all of PyMC's objects for cycles as it exits.
    atexit.register(gc.freeze)
    try:
        app()
    except InputError as error:
        print("error:", with_flags(" ".join(str(error).splitlines())), file=sys.stderr)
        sys.exit(BAD_INPUT)
    except Exception as error:
        # Python's own exit code for this is 1, which scripts would read as a failed check.
        if os.environ.get("BAYESTWIN_TRACEBACK"):
            traceback.print_exc()
        print(f"bayestwin broke: {with_flags(describe_error(error))}", file=sys.stderr)
        if not isinstance(error, OSError):
            print("Set BAYESTWIN_TRACEBACK=1 to see where.", file=sys.stderr)
        sys.exit(BROKE)
