"""`calibrate`: the validator's own false-alarm and detection rates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayestwin._api.verb import session_among, verb
from bayestwin.engines.choice import EngineChoice, samplers_from
from bayestwin.errors import InputError, check_counts
from bayestwin.execution.state import one_blas_thread
from bayestwin.execution.versions import versions
from bayestwin.reports.calibration import render_calibration
from bayestwin.results.calibration import Calibration
from bayestwin.results.folder import check_out, save
from bayestwin.results.storage import to_json
from bayestwin.validation.calibration.measure import detection, false_alarms
from bayestwin.validation.calibration.trials import Trials, calibrated_case
from bayestwin.validation.checks.stages import StageRule
from bayestwin.validation.plan import CasePlan
from bayestwin.validation.settings import SUPPLIED_TOLERANCE, Settings
from bayestwin.validation.targets import KIND_OPTIONS, cases_from

# The planted faults, as multiples of the tolerance.
FAULT_SIZES = (0.25, 0.5, 1.0)
# The default of PyMC and of Stan.
_USUAL_DRAWS = 1000


@verb(also=KIND_OPTIONS)
@one_blas_thread()
def calibrate(
    target: Any = None,
    reference: Any = None,
    *,
    sampler: EngineChoice = "nutpie",
    replicates: int = 20,
    fault_replicates: int | None = None,
    fault_sizes: Sequence[float] = FAULT_SIZES,
    supplied: bool = False,
    tolerance: float | None = None,
    seed: int = 0,
    samples: int | None = None,
    max_samples: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    sampler_options: Mapping[str, Any] | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    out: str | Path | None = None,
    progress: bool = True,
    **options: Any,
) -> Calibration:
    """Measure how often the validator rejects right draws, and how often it finds planted faults.

    Parameters
    ----------
    target, reference : optional
        As for `validate`. The reference must have marginals.
    sampler : str, callable or Engine
        The source of right draws, beside exact draws that are made autocorrelated. With
        ``"none"``, faults are planted in exact draws.
    replicates : int
        Fits of each case, for each stage and source of draws.
    fault_replicates : int, optional
        Trials of each fault on each case. The default is ``replicates``.
    fault_sizes : sequence of float
        The sizes of the planted faults, as multiples of the tolerance.
    supplied : bool
        Judge each fit once, as ``validate(draws=...)`` does. A fit then has 1,000 draws per chain
        unless ``samples`` says otherwise.
    tolerance : float, optional
        The error in a mean that a pass rules out, in posterior sds: 0.1, or 0.3 if ``supplied``.
    seed : int
        The seed from which all others derive.
    samples, max_samples : int, optional
        Draws per chain at the first stage (5,000), and at most at any stage (100,000).
    tune : int, optional
        Tuning steps in each chain. The default is the sampler's own.
    chains : int
        Chains in each fit.
    sampler_options : dict, optional
        Keyword arguments for every sampler, or as ``"ENGINE.KEY"`` for one engine.
    jobs : int
        Local worker processes. Results do not depend on it.
    scheduler : str, optional
        The address of a Dask scheduler to send the tasks to.
    out : str or Path, optional
        The folder for ``calibration.json`` and ``calibration.html``.
    progress : bool
        Print progress on standard error.
    **options
        With a kind: ``data``, and the options that `fit` takes for that kind and table.

    Returns
    -------
    Calibration
        The rates of false alarms and of detection, with their counts.

    Notes
    -----
    PyMC's names work too: ``random_seed``, ``cores``, ``target_accept``, ``nuts_sampler``,
    ``progressbar``, and ``draws`` as a number, which means ``samples``.

    Examples
    --------
    >>> import bayestwin as bt
    >>> exact = bt.analytic.Gaussian().fit([1.2, 0.4, 2.1, 1.7])
    >>> found = bt.calibrate(
    ...     reference=exact, sampler="none", replicates=0, fault_replicates=2, fault_sizes=[3],
    ...     progress=False,
    ... )
    >>> len(found.detection)  # A shift and a change of scale.
    2
    """
    if supplied:
        tolerance = SUPPLIED_TOLERANCE if tolerance is None else tolerance
        samples = _USUAL_DRAWS if samples is None else samples
    settings, session = Settings.among(locals()), session_among(locals())
    tolerance = settings.tolerance
    check_out(out, ("calibration.json", "calibration.html"))
    fault_replicates = replicates if fault_replicates is None else fault_replicates
    check_counts(replicates=(replicates, 0), fault_replicates=(fault_replicates, 0))
    if not all(0 < size * tolerance < 2 for size in fault_sizes):
        raise InputError("a fault size times the tolerance must lie between 0 and 2")
    engine = next(iter(samplers_from(sampler)), None)
    names = (engine.name,) if engine else ()
    settings.refuse_unused_options(names, ())
    cases = cases_from(target, reference, options=options)
    cases = [calibrated_case(case, engine, settings) for case in cases]
    # The level is the one that `validate` uses on the same target.
    tests = sum(CasePlan.of(case).tests for case in cases)
    rule = StageRule.sequential(settings.false_alarm / max(tests, 1))
    if supplied:
        rule = StageRule.single(settings.supplied_false_alarm)
    trials = [Trials(replace(c, prediction=None), engine, settings, rule, supplied) for c in cases]
    faults = [
        (kind, size * unit)
        for kind, unit in (("shift", tolerance), ("scale", tolerance / 2))
        for size in sorted(fault_sizes)
    ]
    workers, show = session.workers, session.progress
    result = Calibration(
        cases=tuple(case.name for case in cases),
        stage_level=rule.level,
        supplied=supplied,
        false_alarms=tuple(false_alarms(trials, replicates, workers, show)),
        detection=tuple(detection(trials, faults, fault_replicates, workers, show)),
        settings=settings.record(samplers=names),
        versions=versions(),
    )
    if out is not None:
        files = {
            "calibration.json": to_json(result),
            "calibration.html": render_calibration(result),
        }
        save(out, files)
    return result
