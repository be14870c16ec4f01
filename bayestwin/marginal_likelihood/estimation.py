"""The way to the evidence that suits a model, chosen before any work is done."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bayestwin.density.interface import Density
from bayestwin.density.stand_in import with_a_prior
from bayestwin.derivation import Precision, derive
from bayestwin.errors import InputError, NoPosterior, NotDerivable
from bayestwin.execution.progress import Progress
from bayestwin.marginal_likelihood import reliability
from bayestwin.marginal_likelihood.chains import chains_of_fit
from bayestwin.marginal_likelihood.cross_check import CrossCheck
from bayestwin.marginal_likelihood.marginalised import for_smc
from bayestwin.marginal_likelihood.moves import MOST_WITHOUT_GRADIENT
from bayestwin.marginal_likelihood.options import EvidenceOptions
from bayestwin.marginal_likelihood.runs import PooledEstimate
from bayestwin.marginal_likelihood.short_path.estimation import FromReference

type Estimator = Callable[[Sequence[int], Progress], PooledEstimate]

# The evidence needs no moments, so their aim in sds is a coarse one.
_SDS = 0.05
# Beyond these, a run takes hours or gigabytes.
MAX_FROM_PRIOR, MAX_PARAMETERS = 500, 20_000


def estimator_of(density: Density, options: EvidenceOptions, fit: Any = None) -> Estimator:
    """A function of a seed that gives log ∫ p(θ, D) dθ. The caller has checked the constants."""
    given = {"fit": fit, "particles": options.particles, "runs": options.runs, "move": options.move}
    of_smc = [name for name, value in given.items() if value is not None]
    if options.method == "derived" and of_smc:
        raise InputError(f"`{of_smc[0]}` is for SMC, and `method` asks for the derived value")
    if not density.size:
        return _without_parameters(density)
    if options.method == "smc" or of_smc:
        return _smc(density, options, fit)

    def derived_if_possible(seed: Sequence[int], progress: Progress) -> PooledEstimate:
        nats = min(options.precision or Precision.nats, options.most_se)
        try:
            twin = derive(
                density, seed[0], Precision(nats, _SDS, bool(options.precision)), progress
            )
        except NotDerivable as reason:
            if options.method == "derived" or isinstance(reason, NoPosterior):
                raise
            progress(f"  No twin was found: {reason}. Using SMC.")
            return _smc(density, options, fit, every_rule=True)(seed, progress)
        reasons = tuple(reliability.of_error(twin.se, options))
        if reasons and options.method == "auto":
            return _smc(density, options, fit, every_rule=True)(seed, progress)
        return PooledEstimate(
            log_evidence=twin.log_integral,
            se=twin.se,
            method="derived",
            reasons=reasons,
            effective_size=twin.effective_size,
        )

    return derived_if_possible


def starts_from_prior(density: Density) -> bool:
    """Whether SMC starts from the prior, which searches best for modes, or from a reference."""
    from_prior = density.size <= MOST_WITHOUT_GRADIENT or not density.has("gradient")
    if density.size > (limit := MAX_FROM_PRIOR if from_prior else MAX_PARAMETERS):
        which = "without a gradient " * from_prior
        raise InputError(
            f"SMC {which}is limited to {limit:,} parameters, and there are {density.size:,}; "
            "bayestwin.bridge(model, fit) has no such limit"
        )
    return from_prior


def _smc(model: Density, options: EvidenceOptions, fit: Any, every_rule: bool = False) -> Estimator:
    if fit is not None or options.move:
        model.require_continuous(purpose="SMC with `fit` or `move`")
    density = for_smc(model, every_rule=every_rule)
    if not density.size:
        return _without_parameters(density)
    chains = None if fit is None else chains_of_fit(density, fit)
    if options.move or starts_from_prior(density):
        return CrossCheck(with_a_prior(density), options, chains)
    if (standardised := model.non_centred()) is model:
        return FromReference(density, options, chains)
    return FromReference(for_smc(standardised), options, chains, as_fitted=density)


def _without_parameters(density: Density) -> Estimator:
    (value,) = density.log_density(np.empty((1, 0)))
    if not np.isfinite(value):
        raise InputError("the model has no free parameters, and gives the data a probability of 0")
    return lambda seed, progress: PooledEstimate(
        log_evidence=float(value), se=0.0, method="derived"
    )
