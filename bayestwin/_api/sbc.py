"""`sbc`: simulation-based calibration with a verdict."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayestwin._api.report import report
from bayestwin._api.verb import session_among, verb
from bayestwin.density.languages import density_of
from bayestwin.engines.choice import Engines, sources_of_draws
from bayestwin.errors import InputError, check_counts
from bayestwin.execution.state import one_blas_thread
from bayestwin.kinds.request import KINDS
from bayestwin.results.folder import check_out
from bayestwin.results.records import Result
from bayestwin.validation.case import Case, built
from bayestwin.validation.plan import default_sampler
from bayestwin.validation.settings import Settings
from bayestwin.validation.targets import cases_from

# Fewer fits can show nothing, and more would take weeks.
MIN_FITS, MAX_FITS = 10, 1_000_000


@verb()
@one_blas_thread()
def sbc(
    target: Any,
    *,
    data: str | Path | Mapping[str, Any] | None = None,
    fits: int = 1000,
    sampler: Engines | None = None,
    tolerance: float = 0.2,
    false_alarm: float = 1e-4,
    seed: int = 0,
    samples: int = 500,
    tune: int | None = None,
    chains: int = 4,
    sampler_options: Mapping[str, Any] | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    timeout: float | None = None,
    resume: bool = False,
    out: str | Path | None = None,
    progress: bool = True,
    command: str | None = None,
) -> Result:
    """Simulation-based calibration: test that a sampler ranks the true parameters uniformly.

    Each fit draws θ ~ p(θ) and y ~ p(y | θ), samples p(θ | y), and ranks θ among the draws. A right
    sampler fails with probability at most ``false_alarm``, and one that is wrong by the tolerance
    passes with probability at most 5%.

    Parameters
    ----------
    target
        A PyMC model, a function that returns one, a ``FILE.py``, a `Case` or a case's name.
    data : mapping, optional
        The arguments of a NumPyro function.
    fits : int
        Simulated data sets. A rejection is a failure only when as many again confirm it.
    sampler : str, callable, Engine or list, optional
        A function is called as ``sampler(model, *, draws, chains, seed)``, with a copy of the
        model that holds the simulated data. The default is the case's own, or else ``"nutpie"``,
        or ``"pymc"`` for a model without a gradient.
    tolerance : float
        The error in a mean or an sd that a pass rules out, in posterior sds and on average over
        the simulated data.
    false_alarm : float
        The budget that all tests of the run share.
    seed : int
        The seed from which all others derive.
    samples : int
        Draws per chain in each fit.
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

    Returns
    -------
    Result
        One check of the kind ``sbc`` for each case and sampler.

    Notes
    -----
    PyMC's names work too: ``random_seed``, ``cores``, ``target_accept``, ``nuts_sampler``,
    ``progressbar``, and ``draws`` as a number, which means ``samples``.

    Examples
    --------
    A sampler that ignores the data fails.

    >>> import numpy as np
    >>> import pymc as pm
    >>> import bayestwin as bt
    >>> with pm.Model() as model:
    ...     y = pm.Normal("y", pm.Normal("m"), observed=[0.3, -0.2, 1.1])
    >>> def prior(model, *, draws, chains, seed):
    ...     return {"m": np.random.default_rng(seed).normal(size=(chains, draws))}
    >>> bt.sbc(model, sampler=prior, fits=100, samples=100, chains=1, progress=False).verdict
    'fail'
    """
    check_counts(fits=(fits, MIN_FITS), samples=(samples, 1))
    if fits > MAX_FITS:
        raise InputError(f"`fits` is limited to {MAX_FITS:,}")
    settings, session = Settings.among(locals() | {"max_samples": samples}), session_among(locals())
    named = None if sampler is None else sources_of_draws(sampler)
    check_out(out)
    if target is None or (isinstance(target, str) and target in KINDS):
        raise InputError(f"sbc takes a model, a FILE.py or the name of a case, not {target!r}")

    from bayestwin.validation.sbc.runner import run

    cases = [
        replace(case, model=built(case.model))
        for case in cases_from(target, options={"data": data})
    ]
    plans = [(c, named or sources_of_draws(c.sampler or _default_for(c))) for c in cases]
    settings.refuse_unused_options([each.name for _, engines in plans for each in engines], ())
    result = run(plans, settings, session, int(fits))
    if out is not None:
        report(result, out)
    return result


def _default_for(case: Case) -> str:
    """NUTS would take hours over a density that changes at each evaluation."""
    density = density_of(case.model)
    if density.language == "PyMC" and (reason := density.why_not("prior and likelihood")):
        raise InputError(f"the default samplers need a log density, but {reason}; give `sampler`")
    return default_sampler(case)
