"""The options that several commands share, and how those commands end."""

import ast
import functools
import inspect
import shlex
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from bayestwin.cli.flags import with_flags
from bayestwin.errors import InputError

if TYPE_CHECKING:
    from bayestwin.results.records import Result

DEFAULT_OUT = Path("bayestwin-report")
# More workers than this seldom pay for their memory unless they are asked for.
_DEFAULT_JOBS = 4
# What follows `--draws a.csv` reaches us among the targets, which never end like this.
DRAW_FILES = (
    *(".csv", ".tsv", ".txt", ".parquet", ".xlsx", ".gz"),
    *(".nc", ".nc4", ".netcdf", ".zarr", ".zarr/", ".json", ".zip"),
)


def option(text: str, *flags: str, panel: str | None = None, metavar: str | None = None) -> Any:
    return typer.Option(*flags, help=text, rich_help_panel=panel, metavar=metavar)


Json = Annotated[bool, option("Print the result as strict JSON, and nothing else.", "--json")]
Out = Annotated[Path, option("Where the reports go.", metavar="DIR")]
Seed = Annotated[int, option("The seed from which all others derive.")]
Jobs = Annotated[
    int | None, option("Local workers (default: one per core, to 4).", panel="Workers")
]
Scheduler = Annotated[
    str | None, option("Send tasks to this Dask scheduler.", panel="Workers", metavar="ADDRESS")
]
Timeout = Annotated[
    float | None, option("Cut off a task after so long.", panel="Workers", metavar="SECONDS")
]
Resume = Annotated[
    bool, option("Go on with the run that --out holds.", "--resume", panel="Workers")
]
Tune = Annotated[int | None, option("Tuning steps (default: the sampler's).", panel="Engines")]
Targets = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[TARGET]...",
        help="A suite, a case, a FILE.py, or a KIND with --data. Default: quick.",
    ),
]
References = Annotated[
    list[Path] | None,
    option(
        "A stored twin, or stored draws or summaries. Repeatable.",
        panel="Your own work",
        metavar="FILE",
    ),
]
Mapping = Annotated[
    list[str] | None,
    option(
        "Where a parameter is, as in 'lam=1/sigma**2'. Repeatable.",
        "--map",
        panel="Your own work",
        metavar="NAME=EXPRESSION",
    ),
]
Data = Annotated[
    Path | None, option("The table for a KIND, or the JSON for a FILE.stan.", metavar="FILE")
]
StanData = Annotated[Path | None, option("The data of a FILE.stan.", metavar="FILE.json")]
Tolerance = Annotated[
    float, option("The error that a pass rules out, in sds.", panel="Verdict", metavar="SD")
]
ToleranceOfDraws = Annotated[
    float | None,
    option(
        "The error that a pass rules out, in sds (default 0.1; 0.3 for supplied draws).",
        panel="Verdict",
        metavar="SD",
    ),
]
VarNames = Annotated[
    list[str] | None,
    option(
        "Judge and show only this variable, or with ~NAME leave it out. Repeatable.",
        "--var",
        panel="Verdict",
        metavar="NAME",
    ),
]
Samples = Annotated[
    int | None, option("Draws per chain at first (default 5,000).", panel="Engines")
]
MaxSamples = Annotated[
    int | None, option("Draws per chain at most (default 100,000).", panel="Engines")
]
Chains = Annotated[int, option("Chains of each sampler.", panel="Engines")]
Particles = Annotated[int, option("Particles in each SMC run.", panel="Engines")]
SamplerOptions = Annotated[
    list[str] | None,
    option(
        "For every sampler, or as ENGINE.KEY for one engine. Repeatable.",
        "--sampler-option",
        panel="Engines",
        metavar="KEY=VALUE",
    ),
]


def with_options[T](
    *groups: Callable[..., dict[str, Any]],
) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """Add each group's parameters to a command, which gets what the groups return as `options`."""

    def decorate(command: Callable[..., T]) -> Callable[..., T]:
        signature = inspect.signature(command)
        added = {group: inspect.signature(group).parameters for group in groups}
        parameters = [p for p in signature.parameters.values() if p.name != "options"]
        parameters += [p for of_group in added.values() for p in of_group.values()]

        @functools.wraps(command)
        def wrapper(**given: Any) -> T:
            options: dict[str, Any] = {}
            for group, names in added.items():
                options |= group(**{name: given.pop(name) for name in names})
            return command(**given, options=options)

        wrapper.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
        return wrapper

    return decorate


def stages(*, samples: Samples = None, max_samples: MaxSamples = None) -> dict[str, Any]:
    return locals()


def sampling(
    *, tune: Tune = None, chains: Chains = 4, sampler_options: SamplerOptions = None
) -> dict[str, Any]:
    return locals() | {"sampler_options": sampler_options_from(sampler_options)}


def workers(*, jobs: Jobs = None, scheduler: Scheduler = None) -> dict[str, Any]:
    return locals() | {"jobs": jobs_or_default(jobs)}


def long_runs(*, timeout: Timeout = None, resume: Resume = False) -> dict[str, Any]:
    return locals()


def jobs_or_default(jobs: int | None) -> int:
    from bayestwin.execution.workers import usable_cores

    return min(usable_cores(), _DEFAULT_JOBS) if jobs is None else jobs


def pairs(flag: str, texts: Sequence[str] | None) -> dict[str, str]:
    found: dict[str, str] = {}
    for text in texts or ():
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (key and equals and value):
            raise InputError(f"{flag} takes KEY=VALUE, not {text!r}")
        if found.setdefault(key, value) != value:
            raise InputError(f"{flag} gives {key} twice")
    return found


def sampler_options_from(texts: Sequence[str] | None) -> dict[str, Any]:
    def value_of(text: str) -> Any:
        try:
            return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
        except (ValueError, SyntaxError):
            return text

    return {key: value_of(text) for key, text in pairs("--sampler-option", texts).items()}


def this_command() -> str:
    return shlex.join(["bayestwin", *sys.argv[1:]])


def print_run(result: "Result") -> None:
    from rich.console import Console

    from bayestwin.reports.formats.terminal import print_document
    from bayestwin.reports.supplied import judged_draws
    from bayestwin.reports.validation import brief

    print_document(brief(result), Console(), headline_first=bool(judged_draws(result)))


def finish(result: "Result", out: Path, as_json: bool) -> NoReturn:
    from bayestwin.results.storage import to_json
    from bayestwin.results.verdict import EXIT_CODES

    if as_json:
        sys.stdout.write(to_json(result))
    else:
        print_run(with_flags(result))
    print(f"Report: {out / 'report.html'}", file=sys.stderr)
    raise typer.Exit(EXIT_CODES[result.verdict])
