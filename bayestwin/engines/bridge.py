"""Bridge sampling as an evidence engine: each run bridges from NUTS chains of its own."""

from typing import Any

import numpy as np
import pymc as pm

from bayestwin.engines import nutpie_nuts
from bayestwin.engines.base import EngineSettings, Estimate, Runs
from bayestwin.engines.batched import BatchedDensity, refuse_improper_prior
from bayestwin.engines.bridging import Bridge, bridge_from
from bayestwin.errors import InputError

_CHAINS, _DRAWS, _LEAST_DRAWS = 4, 1000, 100


def prepare(model: pm.Model, settings: EngineSettings) -> Estimate:
    density = BatchedDensity(model)
    refuse_improper_prior(model)
    sample = nutpie_nuts.prepare(model, settings)

    def one_run(rng: np.random.Generator) -> float:
        fit = sample(draws=_DRAWS, chains=_CHAINS, seed=int(rng.integers(2**31)))
        return bridge_of(density, unconstrained_draws(density, fit["posterior"]), rng).log_evidence

    def estimate(*, runs: int, seed: int) -> Runs:
        return Runs(np.array([one_run(rng) for rng in np.random.default_rng(seed).spawn(runs)]))

    return estimate


def bridge_of(density: BatchedDensity, U: np.ndarray, rng: np.random.Generator) -> Bridge:
    chains, draws, size = U.shape
    least = max(_LEAST_DRAWS, -(-10 * size // chains))
    if draws < least:
        raise InputError(f"a bridge needs at least {least} draws in each chain, not {draws}")
    log_p = density.log_joint(U.reshape(-1, size)).reshape(chains, draws)
    if lost := int((~np.isfinite(log_p)).sum()):
        raise InputError(
            f"the model's density is zero or cannot be computed at {lost:,} of the draws; they are "
            "of another model, or were rounded onto a bound"
        )
    return bridge_from(U, density.log_joint, rng, proposals=4 * chains * draws, log_p=log_p)


def unconstrained_draws(density: BatchedDensity, posterior: Any) -> np.ndarray:
    """A labelled posterior as an array (chain, draw, size)."""
    values = {}
    for rv in density.model.free_RVs:
        if rv.name not in posterior or not {"chain", "draw"} <= set(posterior[rv.name].dims):
            raise InputError(f"the fit has no draws of {rv.name} by chain and draw")
        draws = posterior[rv.name].transpose("chain", "draw", ...).values
        values[rv.name] = draws.reshape(-1, *draws.shape[2:])
    return density.unconstrain(values).reshape(*draws.shape[:2], density.size)
