"""`bayestwin calibrate`."""

import sys
from typing import Annotated, Any

from bayestwin.cli import options as shared
from bayestwin.cli.options import option
from bayestwin.cli.table_options import with_table_options


@with_table_options
@shared.with_options(shared.stages, shared.sampling, shared.workers)
def calibrate(
    targets: shared.Targets = None,
    *,
    data: shared.Data = None,
    out: shared.Out = shared.DEFAULT_OUT,
    as_json: shared.Json = False,
    seed: shared.Seed = 0,
    replicates: Annotated[int, option("Fits of each case, for each stage and source.")] = 20,
    fault_replicates: Annotated[
        int | None, option("Trials of each fault on each case (default: as many).")
    ] = None,
    fault_size: Annotated[
        list[float] | None, option("In tolerances (default 0.25, 0.5 and 1). Repeatable.")
    ] = None,
    supplied: Annotated[
        bool,
        option("Judge each fit of 1,000 draws once, as validate judges --draws.", "--supplied"),
    ] = False,
    tolerance: shared.ToleranceOfDraws = None,
    sampler: Annotated[str, option("A sampler, or none.", panel="Engines")] = "nutpie",
    options: dict[str, Any],
    table_options: dict[str, Any],
) -> None:
    """Measure the validator's own false-alarm and detection rates."""
    from rich.console import Console

    from bayestwin._api import calibrate as api
    from bayestwin.reports.calibration import print_calibration
    from bayestwin.results.storage import to_json

    result = api.calibrate(
        targets or None,
        sampler=sampler,
        replicates=replicates,
        fault_replicates=fault_replicates,
        supplied=supplied,
        tolerance=tolerance,
        seed=seed,
        out=out,
        data=data,
        fault_sizes=fault_size or api.FAULT_SIZES,
        **options,
        **table_options,
    )
    if as_json:
        sys.stdout.write(to_json(result))
    else:
        print_calibration(result, Console())
    print(f"Report: {out / 'calibration.html'}", file=sys.stderr)
