"""`audit`: a methods report for one model, or for several that compete."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from bayestwin._api.evidence import evidence, evidence_of
from bayestwin._api.report import report
from bayestwin._api.sbc import MIN_FITS
from bayestwin._api.sbc import sbc as run_sbc
from bayestwin._api.verb import session_among, verb
from bayestwin.engines.choice import EngineChoice, samplers_from
from bayestwin.errors import InputError, check_counts
from bayestwin.execution.state import reproducibly
from bayestwin.marginal_likelihood.options import EvidenceOptions
from bayestwin.reports.audit.findings import findings
from bayestwin.reports.formats import main_file
from bayestwin.results.audit import AuditResult
from bayestwin.results.folder import check_out
from bayestwin.validation.audit.curves import Variation
from bayestwin.validation.audit.fits import USUAL_DRAWS, with_fits, with_variables
from bayestwin.validation.audit.runner import Plan, run
from bayestwin.validation.audit.subject import subjects_from
from bayestwin.validation.settings import SUPPLIED_TOLERANCE, Settings

_FEWEST_SIMULATIONS = 5


@verb()
@reproducibly()
def audit(
    *models: Any,
    draws: Any = None,
    data: Any = None,
    var_names: str | Sequence[str] | None = None,
    vary: Mapping[str, tuple[float, float]] | None = None,
    sbc: bool = False,
    fits: int = 1000,
    simulations: int = 50,
    sampler: EngineChoice | None = None,
    tolerance: float = SUPPLIED_TOLERANCE,
    seed: int = 0,
    samples: int | None = None,
    max_samples: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    sampler_options: Mapping[str, Any] | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    out: str | Path | None = None,
    format: str = "html",
    progress: bool = True,
    command: str | None = None,
) -> AuditResult:
    """Report on a fit: its model, whether it is right, whether it fits, and the priors' part.

    The report answers the reporting guidelines BARG and WAMBS. A part that cannot be made for a
    model says why, and the rest still appears.

    Parameters
    ----------
    *models : model, callable, Case or path
        Several are compared by their Bayes factors. One list holds several, and one dict also
        names them.
    draws : DataTree, dict or path, optional
        Your fit, in any form that `validate` takes. For several models, a list with one for each,
        or a dict by their names. Without it, one usual fit of each model is made.
    data : path or dict, optional
        The data of a Stan program, or the arguments of a NumPyro function.
    var_names : str or list of str, optional
        The variables to judge and show, as for `validate`.
    vary : dict, optional
        For an argument of the model's function, or a ``pm.Data``, the range ``(low, high)`` over
        which to compute the evidence or the Bayes factor.
    sbc : bool
        Add simulation-based calibration of the sampler and, for several models, of their
        posterior probabilities.
    fits : int
        Simulated data sets in the calibration of the sampler.
    simulations : int
        Simulated data sets from each model in the calibration of the probabilities.
    sampler : str, callable or Engine, optional
        The sampler that makes the fit, and that `sbc` calibrates. The default is `validate`'s.
    tolerance : float
        The error in a mean that a pass rules out, in posterior sds.
    samples, max_samples : int, optional
        The draws in each chain of that fit: 1,000, or `max_samples` if that is less.
    tune, chains, sampler_options
        As for `validate`.
    seed : int
        The seed from which all others derive.
    jobs : int
        Worker processes for the calibrations. Results do not depend on it.
    scheduler : str, optional
        The address of a Dask scheduler to send the calibrations to.
    out : str or Path, optional
        The folder for ``audit.json`` and the report. Without it nothing is written.
    format : {"html", "markdown", "latex"}
    progress : bool
        Print progress on standard error.
    command : str, optional
        The command that the report shows for repeating the run.

    Returns
    -------
    AuditResult
        The `verdict` on the computation, and the `findings` of each section.

    Examples
    --------
    These counts vary more than a Poisson's can:

    >>> import pymc as pm
    >>> import bayestwin as bt
    >>> with pm.Model() as model:
    ...     y = pm.Poisson("y", pm.Exponential("rate", 0.1), observed=[0, 1, 0, 19, 2, 31, 0, 4])
    >>> result = bt.audit(model, sampler="slice", progress=False)
    >>> result.verdict, "fit" in [finding.section for finding in result.concerns]
    ('pass', True)
    """
    for_sampling: dict[str, Any] = {"samples": samples, "max_samples": max_samples}
    if not sbc:
        for_sampling |= {
            "sampler": sampler,
            "tune": tune,
            "sampler_options": sampler_options or None,
        }
    if draws is not None and (unused := [k for k, x in for_sampling.items() if x is not None]):
        raise InputError(f"`draws` samples nothing, so it cannot be combined with `{unused[0]}`")
    settings, session = Settings.among(locals()), session_among(locals())
    if samples is None:
        settings = replace(settings, samples=min(USUAL_DRAWS, settings.max_samples))
    check_counts(fits=(fits, MIN_FITS), simulations=(simulations, _FEWEST_SIMULATIONS))
    check_out(out, ["audit.json", main_file(format)])
    chosen = None
    if sampler is not None:
        if len(engines := samplers_from(sampler)) != 1:
            raise InputError("an audit judges one sampler; `compare` sets several side by side")
        settings.refuse_unused_options([(chosen := engines[0]).name], ())
    if not isinstance(vary or {}, Mapping):
        raise InputError(f'`vary` takes a dict such as {{"scale": (0.1, 10)}}, not {vary!r}')
    subjects = with_variables(subjects_from(models, data), settings.var_names)
    subjects = subjects if draws is None else with_fits(subjects, draws)

    engine: dict[str, Any] = {"sampler": sampler, "sampler_options": sampler_options}
    engine |= {"seed": seed, "tune": tune, "chains": chains}
    spread: dict[str, Any] = {"fits": fits, "jobs": jobs, "scheduler": scheduler}
    plan = Plan(
        settings=settings,
        sampler=chosen,
        compare=partial(evidence_of, options=EvidenceOptions(seed=seed)),
        evidence=partial(evidence, seed=seed, progress=False),
        sbc=partial(run_sbc, progress=progress, **spread, **engine) if sbc else None,
        variations=[Variation.of(name, ends, subjects) for name, ends in (vary or {}).items()],
        simulations=simulations,
    )
    result = run(subjects, plan, session)
    result = replace(result, findings=findings(result))
    if out is not None:
        report(result, out, format=format)
    return result
