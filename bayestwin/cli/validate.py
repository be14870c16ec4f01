"""`bayestwin validate`."""

from pathlib import Path
from typing import Annotated, Any

from bayestwin.cli import options as shared
from bayestwin.cli.options import option
from bayestwin.cli.table_options import with_table_options

_OWN, _VERDICT, _ENGINES = "Your own work", "Verdict", "Engines"


def _own_work(
    *,
    model: Annotated[
        Path | None,
        option("With a KIND: judge this model, not the twin.", panel=_OWN, metavar="FILE.py"),
    ] = None,
    reference: shared.References = None,
    draws: Annotated[
        list[str] | None,
        option("Judge these draws, and sample nothing.", panel=_OWN, metavar="FILE..."),
    ] = None,
    log_evidence: Annotated[
        tuple[float, float] | None,
        option("Judge another tool's estimate.", panel=_OWN, metavar="VALUE SE"),
    ] = None,
    mapping: shared.Mapping = None,
) -> dict[str, Any]:
    return locals() | {"mapping": shared.pairs("--map", mapping)}


def _verdict(
    *,
    var_names: shared.VarNames = None,
    tolerance: shared.ToleranceOfDraws = None,
    evidence_tolerance: Annotated[
        float, option("The same for the log evidence.", panel=_VERDICT, metavar="NATS")
    ] = 0.5,
    false_alarm: Annotated[
        float | None,
        option("For the whole run (default 1e-4; 1e-3 for what is supplied).", panel=_VERDICT),
    ] = None,
) -> dict[str, Any]:
    return locals()


def _engines(
    *,
    sampler: Annotated[
        list[str] | None,
        option("nutpie, another from `bayestwin list`, or none. Repeatable.", panel=_ENGINES),
    ] = None,
    evidence: Annotated[
        list[str] | None,
        option("smc, bridge, pymc-imh, pymc-mh or none. Repeatable.", panel=_ENGINES),
    ] = None,
    particles: shared.Particles = 2000,
    runs: Annotated[
        int | None, option("Independent evidence runs at first (default 8).", panel=_ENGINES)
    ] = None,
    max_runs: Annotated[
        int | None, option("Independent evidence runs at most (default 64).", panel=_ENGINES)
    ] = None,
) -> dict[str, Any]:
    return locals()


@with_table_options
@shared.with_options(
    _own_work, _verdict, _engines, shared.stages, shared.sampling, shared.workers, shared.long_runs
)
def validate(
    targets: shared.Targets = None,
    *,
    data: shared.Data = None,
    out: shared.Out = shared.DEFAULT_OUT,
    as_json: shared.Json = False,
    seed: shared.Seed = 0,
    options: dict[str, Any],
    table_options: dict[str, Any],
) -> None:
    """Run engines on cases and judge them."""
    from bayestwin._api import validate as api

    if options["draws"]:
        more = [target for target in targets or () if target.lower().endswith(shared.DRAW_FILES)]
        options["draws"] += more
        targets = [target for target in targets or () if target not in more]
    command = shared.this_command()
    result = api.validate(
        targets or None, data=data, out=out, seed=seed, command=command, **options, **table_options
    )
    shared.finish(result, out, as_json)
