"""The evidence of any model: `evidence`, and `bridge` for a fit that exists already."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bayestwin._api.evidence_priors import against_automatic_priors
from bayestwin._api.evidence_records import bridge_record, compared, model_record
from bayestwin._api.verb import verb
from bayestwin.analytic.lectures.comparison import log_prior_weights
from bayestwin.density.interface import Density
from bayestwin.density.languages import density_of
from bayestwin.density.observations import comparison_notes
from bayestwin.density.pymc.improper import shared_improper_prior
from bayestwin.errors import InputError, NotDerivable
from bayestwin.execution.progress import Progress, no_progress, progress_to
from bayestwin.execution.state import reproducibly
from bayestwin.marginal_likelihood.chain_bridge import bridge_chains
from bayestwin.marginal_likelihood.chains import chains_of_fit
from bayestwin.marginal_likelihood.estimation import estimator_of
from bayestwin.marginal_likelihood.moves.interface import Move
from bayestwin.marginal_likelihood.options import EvidenceOptions
from bayestwin.marginal_likelihood.runs import PooledEstimate
from bayestwin.reports.evidence_reasons import improper_note
from bayestwin.results.evidence import BridgeEstimate, EvidenceResult, Reason
from bayestwin.results.folder import check_out, save
from bayestwin.results.storage import to_json
from bayestwin.validation.model_file import models_from
from bayestwin.validation.supplied import supplied_draws

if TYPE_CHECKING:
    import pymc as pm

type Source = pm.Model | Density | Callable[[], pm.Model] | str | Path

_FILE = "evidence.json"


@verb()
@reproducibly()
def evidence(
    *models: Source | Sequence[Source] | Mapping[str, Source],
    data: str | Path | Mapping[str, Any] | None = None,
    method: str = "auto",
    precision: float | None = None,
    fit: Any = None,
    prior_weights: Sequence[float] | None = None,
    particles: int | None = None,
    runs: int | None = None,
    move: Move | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    progress: bool = True,
) -> EvidenceResult:
    """log p(D) = log ∫ p(θ)·p(D | θ) dθ of each model, with its error and whether to rely on it.

    Several models also give Bayes factors, and P(model | D) ∝ `prior_weights`·p(D). They may
    share an improper prior, and then have Bayes factors but no evidences.

    Parameters
    ----------
    *models : pm.Model, Density, callable or path
        A callable returns a model, and a file defines `model`. One list holds several, and one
        dict also names them.
    data : path or mapping, optional
        The data of each Stan program, or as a dict the arguments of each NumPyro function.
    method : {"auto", "derived", "smc"}, default "auto"
        "derived" integrates by the model's structure, as `derive` does, and "smc" by sequential
        Monte Carlo. "auto" takes the derived value where there is one, unless `fit`, `particles`,
        `runs` or `move` is given.
    precision : float, optional
        The standard error to reach, in nats. By default SMC aims at 0.005 from the prior, and at
        0.01 from a fitted reference.
    fit : DataTree, optional
        Draws of the posterior, as `pm.sample` returns them. They check the estimate in place of
        the chains that would otherwise be run. For one model only.
    prior_weights : sequence of float, optional
        One for each model. The default is equal weights.
    particles : int, optional
        In each SMC run. The default is 2,000 from the prior, or 40 for each parameter if that is
        more, and 1,000 from a fitted reference.
    runs : int, optional
        The number of independent runs. By default runs are added until `precision` is reached.
    move : Move, optional
        The Markov move of each stage. SMC then starts from the prior, whatever the model's size.
    seed : int, default 0
    out : path, optional
        A folder in which to write `evidence.json`.
    progress : bool, default True
        Whether to show progress on standard error.

    Returns
    -------
    EvidenceResult

    Raises
    ------
    InputError
        If a model has no evidence, or the models observe different data.
    NotDerivable
        If `method` is "derived", and a model has no derivation.

    Examples
    --------
    >>> import pymc as pm
    >>> import bayestwin as bt
    >>> with pm.Model() as model:
    ...     y = pm.Normal("y", pm.Normal("m", 0, 1), 0.5, observed=2.0)
    >>> result = bt.evidence(model, progress=False)
    >>> round(result.log_evidence, 2), result.reliable
    (-2.63, True)
    """
    options = EvidenceOptions(
        method=method, precision=precision, particles=particles, runs=runs, seed=seed, move=move
    )
    check_out(out, [_FILE])
    named = _named(models, data)
    if fit is not None and len(named) > 1:
        raise InputError(f"a fit belongs to one model, and there are {len(named)}")
    log_prior_weights(prior_weights, len(named))
    fit = None if fit is None else supplied_draws(fit, {})[0]

    densities = []
    for name, model in named:
        with _naming(name):
            densities.append((name, density_of(model)))
    result = evidence_of(densities, {}, options, fit, prior_weights, progress_to(progress))
    if out is not None:
        save(out, {_FILE: to_json(result)})
    return result


def evidence_of(
    densities: Sequence[tuple[str, Density]],
    known: Mapping[str, PooledEstimate],
    options: EvidenceOptions,
    fit: Any = None,
    prior_weights: Sequence[float] | None = None,
    show: Progress = no_progress,
) -> EvidenceResult:
    """An estimate that is `known` by its model's name is not made again, if it is fine enough."""
    # Whatever can be refused is refused before the first run.
    jobs = []
    improper = shared_improper_prior(densities)
    for name, density in densities:
        with _naming(name):
            if not (improper or density.has("constants") or density.custom_prior_fault):
                density.require("constants", purpose="the evidence")
            jobs.append((name, density, estimator_of(density, options, fit)))
    notes = comparison_notes(densities) + [improper_note(improper)] * bool(improper)

    estimates = []
    for at, (name, density, estimator) in enumerate(jobs):
        with _naming(name):
            show(f"{name}:")
            is_known = name in known and known[name].se <= options.most_se
            estimate = known[name] if is_known else estimator((options.seed, at), show)
            if cause := density.custom_prior_fault:
                estimate = estimate.against(Reason.of("custom_prior", cause=cause))
            estimates.append(estimate)
    estimates = against_automatic_priors(densities, estimates, options, show)
    found = [model_record(*each, x) for each, x in zip(densities, estimates, strict=True)]
    return EvidenceResult(
        reliable=all(model.reliable for model in found),
        models=tuple(compared(found, prior_weights, bool(improper)) if len(found) > 1 else found),
        notes=tuple(notes),
        seed=int(options.seed),
    )


@verb()
@reproducibly()
def bridge(model: Source, fit: Any, *, seed: int = 0) -> BridgeEstimate:
    """log p(D) by bridge sampling from draws that exist already, with no more sampling.

    It cannot see a mode that every chain missed. `evidence(model, fit=fit)` looks for those too.

    Parameters
    ----------
    model : pm.Model, Density, callable or path
    fit : DataTree, Dataset, dict or path
        Draws in any form that `validate` takes. Each chain needs 100 draws, and the fit 10 draws
        for each parameter.
    seed : int, default 0

    Returns
    -------
    BridgeEstimate
        With `log_evidence`, `se` and `warnings`.

    Examples
    --------
    >>> import bayestwin as bt
    >>> y = [1.2, 2.4, 1.3, 1.3, 0.0]
    >>> exact = bt.analytic.Gaussian().fit(y)
    >>> found = bt.bridge(bt.models.Gaussian().build(y), exact.sample(1000, seed=1))
    >>> abs(found.log_evidence - exact.log_evidence) < 0.02, found.warnings
    (True, ())
    """
    rng = np.random.default_rng(EvidenceOptions(seed=seed).seed)
    (program,) = models_from([model], needs_parameters=False)
    fit = supplied_draws(fit, {})[0]
    density = density_of(program)
    density.require("constants", purpose="the evidence")
    made = bridge_chains(density, chains_of_fit(density, fit), rng)
    return replace(bridge_record(made, density), notes=tuple(density.notes))


def _named(given: tuple[Any, ...], data: Any) -> list[tuple[str, Any]]:
    sources = (
        given[0] if len(given) == 1 and isinstance(given[0], Mapping | list | tuple) else given
    )
    if not sources:
        raise InputError("there is no model to estimate the evidence of")
    if isinstance(sources, Mapping):
        names, sources = list(map(str, sources)), list(sources.values())
    else:
        names = [
            str(source) if isinstance(source, str | Path) else f"model {at}"
            for at, source in enumerate(sources, 1)
        ]
    return list(zip(names, models_from(sources, data, needs_parameters=False), strict=True))


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        kind = NotDerivable if isinstance(error, NotDerivable) else InputError
        raise kind(f"{name}: {error}") from error
