"""`pm.sample_smc` as an evidence engine: each chain is an independent run."""

import numpy as np
import pymc as pm
import xarray as xr

from bayestwin.engines.base import EngineSettings, EstimateFunction, Runs, refuse_unknown_options
from bayestwin.errors import InputError


def through_sample_smc(model: pm.Model, settings: EngineSettings, kernel: type) -> EstimateFunction:
    if not isinstance(model, pm.Model):
        raise InputError("pm.sample_smc needs a PyMC model; choose the engine smc or bridge")
    takers = [base.__init__ for base in kernel.__mro__[:2]]  # type: ignore[misc]
    refuse_unknown_options(kernel.__name__, settings.options, *takers)

    def estimate(*, runs: int, seed: int) -> Runs:
        fit = pm.sample_smc(
            settings.particles,
            kernel,
            model=model,
            chains=runs,
            cores=1,
            random_seed=seed,
            progressbar=False,
            compute_convergence_checks=False,
            **settings.options,
        )
        return Runs(final_log_evidence(fit), fit["posterior"].to_dataset())

    return estimate


def final_log_evidence(fit: xr.DataTree) -> np.ndarray:
    """Each chain's log evidence, which PyMC keeps at its last stage in one of three layouts."""
    stages = np.asarray(fit["sample_stats"]["log_marginal_likelihood"])
    # With one chain, PyMC labels the stages as chains.
    by_chain = [stages.ravel()] if fit["posterior"].sizes["chain"] == 1 else stages
    return np.array([chain[-1] for chain in by_chain], dtype=float)
