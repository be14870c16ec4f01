"""`validate`: the main job in one call."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bayestwin._api.report import report
from bayestwin._api.verb import session_among, verb
from bayestwin.engines.choice import Engines, evidence_engines_from
from bayestwin.errors import InputError
from bayestwin.execution.state import one_blas_thread
from bayestwin.results.folder import check_out
from bayestwin.results.records import Result
from bayestwin.validation.draws_files import remove_other_draws
from bayestwin.validation.plan import CasePlan
from bayestwin.validation.runner import run
from bayestwin.validation.settings import SUPPLIED_TOLERANCE, Settings
from bayestwin.validation.supplied import check_estimate, supplied_draws
from bayestwin.validation.targets import KIND_OPTIONS, cases_from, max_runs_of


@verb(also=KIND_OPTIONS)
@one_blas_thread()
def validate(
    target: Any = None,
    reference: Any = None,
    *,
    sampler: Engines | None = None,
    evidence: Engines | None = None,
    draws: Any = None,
    log_evidence: tuple[float, float] | None = None,
    model: Any = None,
    mapping: Mapping[str, str] | None = None,
    var_names: str | Sequence[str] | None = None,
    tolerance: float | None = None,
    evidence_tolerance: float = 0.5,
    false_alarm: float | None = None,
    seed: int = 0,
    samples: int | None = None,
    max_samples: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    particles: int = 2000,
    runs: int | None = None,
    max_runs: int | None = None,
    sampler_options: Mapping[str, Any] | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    timeout: float | None = None,
    resume: bool = False,
    out: str | Path | None = None,
    progress: bool = True,
    command: str | None = None,
    **options: Any,
) -> Result:
    """Run engines on cases, and judge what they make against the right answers.

    Right results fail with probability at most ``false_alarm``. Results that are wrong by a
    tolerance pass with probability at most 5%.

    Parameters
    ----------
    target : optional
        A PyMC model or a function that returns one, a `Case`, the name of a suite or a case, a
        ``FILE.py``, a kind with ``data=``, or a list of those. Without a target or a reference
        it is the ``quick`` suite.
    reference : optional
        The right answer: a closed-form posterior, a `Reference`, or the path of a stored twin, or
        stored draws or summaries. Without one, bayestwin makes the best that it can for the model.
    sampler : str, callable, Engine or list, optional
        The samplers to judge, or ``"none"``. A function is called as
        ``sampler(model, *, draws, chains, seed)``. The default is the case's own, or nutpie.
    evidence : str, callable, Engine or list, optional
        The evidence engines to judge, or ``"none"``. A function is called as
        ``evidence(model, *, seed)``. The default is the case's own, or ``"smc"``.
    draws : DataTree, dict, path or list of paths, optional
        Draws to judge in place of a sampler's.
    log_evidence : tuple of float, optional
        Another tool's estimate and its standard error, to be judged.
    model : optional
        With a kind, the model or ``FILE.py`` to judge in place of the built-in twin.
    mapping : dict, optional
        Where the reference's parameters are, as in ``{"lam": "1/sigma**2"}``.
    var_names : str or list of str, optional
        The variables to judge and show, as in ArviZ: ``"~z"`` leaves one out. By default they are
        the parameters, and the Deterministics that do not have a value for each row of data.
    tolerance : float, optional
        The error in a mean that a pass rules out, in posterior sds. In a relative scale it is
        half of this. The default is 0.3 for ``draws``, and 0.1 for a run that samples.
    evidence_tolerance : float
        The error in the log evidence that a pass rules out, in nats.
    false_alarm : float, optional
        The budget that all tests of the run share. The default is 1e-4, or 1e-3 for a run that
        judges only supplied results.
    seed : int
        The seed from which all others derive.
    samples, max_samples : int, optional
        Draws per chain at the first stage (5,000), and at most at any stage (100,000).
    particles : int
        Particles in each SMC run.
    runs, max_runs : int, optional
        Independent evidence runs at the first stage (8), and at most at any stage (64).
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
    timeout : float, optional
        Seconds after which a task is cut off and reported as an error.
    resume : bool
        Go on with the run that ``out`` holds.
    out : str or Path, optional
        The folder for the reports. Without it nothing is written.
    progress : bool
        Print progress on standard error.
    command : str, optional
        The command that the reports show for repeating the run.
    **options
        With a kind: ``data``, and the options that `fit` takes for that kind and table.

    Returns
    -------
    Result
        The verdict, and every check of every case.

    Notes
    -----
    PyMC's names work too: ``random_seed``, ``cores``, ``target_accept``, ``nuts_sampler``,
    ``progressbar``, and ``draws`` as a number, which means ``samples``.

    Examples
    --------
    >>> import bayestwin as bt
    >>> exact = bt.analytic.Gaussian().fit([1.2, 0.4, 2.1, 1.7])
    >>> draws = exact.sample(5000, chains=4, seed=1)
    >>> bt.validate(reference=exact, draws=draws).verdict
    'pass'
    >>> bt.validate(reference=exact, draws=draws.posterior.to_dataset() + 0.2).verdict
    'fail'
    """
    if runs is None and max_runs is None:
        max_runs = max_runs_of(target)
    if tolerance is None and draws is not None and not evidence_engines_from(evidence or "none"):
        tolerance = SUPPLIED_TOLERANCE
    settings, session = Settings.among(locals()), session_among(locals())
    check_out(out)
    if draws is not None:
        if sampler not in (None, "none", ["none"]):
            raise InputError("`draws` samples nothing, so it cannot be combined with `sampler`")
        draws, options = supplied_draws(draws, options)
    if log_evidence is not None:
        check_estimate(log_evidence)
    cases = cases_from(target, reference, model=model, mapping=mapping, options=options)
    if len(cases) > 1 and (draws is not None or log_evidence is not None):
        raise InputError("`draws` and `log_evidence` go with one case, kind or FILE.py")
    plans = [CasePlan.of(case, sampler, evidence, draws, log_evidence) for case in cases]
    result = run(plans, settings, session)
    if out is not None:
        report(result, out)
        remove_other_draws(Path(out), {c.draws_file for case in result.cases for c in case.checks})
    return result
