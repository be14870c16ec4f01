"""`compare`: several engines, or several sets of draws, side by side."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayestwin._api.report import report
from bayestwin._api.verb import verb
from bayestwin.engines import SAMPLERS
from bayestwin.engines.choice import Engines, is_installed, samplers_from
from bayestwin.errors import InputError, how_to_install
from bayestwin.execution.progress import progress_to
from bayestwin.execution.session import Session
from bayestwin.execution.state import one_blas_thread
from bayestwin.results.comparison import Comparison
from bayestwin.results.folder import check_out
from bayestwin.validation.case import Case
from bayestwin.validation.comparison.runner import run
from bayestwin.validation.plan import default_sampler
from bayestwin.validation.settings import SUPPLIED_TOLERANCE, Settings
from bayestwin.validation.supplied import sets_of_draws
from bayestwin.validation.targets import KIND_OPTIONS, cases_from

_APPROXIMATIONS = ("advi", "fullrank-advi", "laplace", "pathfinder")


@verb(also=KIND_OPTIONS)
@one_blas_thread()
def compare(
    target: Any = None,
    reference: Any = None,
    *,
    sampler: Engines | None = None,
    draws: Mapping[str, Any] | Sequence[Any] | None = None,
    mapping: Mapping[str, str] | None = None,
    var_names: str | Sequence[str] | None = None,
    tolerance: float | None = None,
    seed: int = 0,
    samples: int | None = None,
    max_samples: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    sampler_options: Mapping[str, Any] | None = None,
    out: str | Path | None = None,
    progress: bool = True,
    command: str | None = None,
    **options: Any,
) -> Comparison:
    """Set engines, or sets of draws, side by side on one model: errors, verdicts and times.

    Each is judged as `validate` judges it, and all share one false-alarm budget.

    Parameters
    ----------
    target, reference : optional
        One model, and its right answer, as for `validate`.
    sampler : str, callable, Engine or list, optional
        The engines to run. Without this and without ``draws``, they are NUTS and each
        approximation that is installed.
    draws : dict or list, optional
        Sets of draws, in a dict by name. Each is an ArviZ fit, a dict of arrays, a path, or a list
        of the paths of its chains.
    mapping : dict, optional
        Where the reference's parameters are, as in ``{"lam": "1/sigma**2"}``.
    var_names : str or list of str, optional
        The variables to judge and show, as for `validate`.
    tolerance : float, optional
        The error in a mean that a pass rules out, in posterior sds. The default is 0.3 if only
        ``draws`` are compared, and otherwise 0.1.
    seed : int
        The seed from which all others derive.
    samples, max_samples : int, optional
        Draws per chain at the first stage (5,000), and at most at any stage (100,000).
    tune : int, optional
        Tuning steps in each chain. The default is the sampler's own.
    chains : int
        Chains in each fit. An approximation makes ``chains * samples`` draws.
    sampler_options : dict, optional
        Keyword arguments for every engine, or as ``"ENGINE.KEY"`` for one.
    out : str or Path, optional
        The folder for ``compare.json`` and ``report.html``. Without it nothing is written.
    progress : bool
        Print progress on standard error.
    command : str, optional
        The command that the report shows for repeating the run.
    **options
        With a kind: ``data``, and the options that `fit` takes for that kind and table.

    Returns
    -------
    Comparison
        A row in ``engines`` for each engine and each set of draws.

    Examples
    --------
    >>> import bayestwin as bt
    >>> from scipy import stats
    >>> exact = bt.Reference(marginals={"m": stats.norm(0, 1)})
    >>> m = stats.norm.rvs(size=(4, 5000), random_state=1)
    >>> result = bt.compare(reference=exact, draws={"right": {"m": m}, "narrow": {"m": 0.7 * m}})
    >>> [(row.name, row.verdict, round(row.sd_ratio, 1)) for row in result.engines]
    [('right', 'pass', 1.0), ('narrow', 'fail', 0.7)]
    """
    engines = () if sampler is None else samplers_from(sampler)
    session = Session(progress=progress_to(progress), command=command)
    check_out(out, ("compare.json", "report.html"))
    sets, options = sets_of_draws(() if draws is None else draws, options)
    if tolerance is None and sets and not engines:
        tolerance = SUPPLIED_TOLERANCE
    settings = Settings.among(locals())
    if target is None and reference is None:
        raise InputError("compare needs a model, a FILE.py or a reference")
    case, *others = cases_from(target, reference, mapping=mapping, options=options)
    if others:
        raise InputError(f"compare takes one model, not {1 + len(others)} cases")
    if sampler is None and not sets and case.model is not None:
        names, notes = _default_engines(case)
        engines, case = samplers_from(names), replace(case, notes=(*case.notes, *notes))
    if not engines and not sets:
        raise InputError("there is nothing to compare; give a `sampler` or `draws`")
    result = run(case, engines, sets, settings, session)
    if out is not None:
        report(result, out)
    return result


def _default_engines(case: Case) -> tuple[list[str], list[str]]:
    """The engines that suit the model, and notes on those that are left out."""
    if (first := default_sampler(case)) == "pymc":
        return [first], ["No approximation ran, as they need a gradient in every parameter."]
    installed = [name for name in _APPROXIMATIONS if is_installed(SAMPLERS[name])]
    if not (missing := [name for name in _APPROXIMATIONS if name not in installed]):
        return [first, *installed], []
    install = how_to_install(SAMPLERS[missing[0]].extra or "")
    return [first, *installed], [f"To add {' and '.join(missing)}, {install}."]
