"""NumPyro's NUTS, on a NumPyro function or on a PyMC model's translation to JAX."""

from functools import lru_cache, partial
from typing import Any

import jax
import numpy as np
import numpyro.infer
import xarray as xr

from bayestwin.density.interface import Density
from bayestwin.density.languages import Program
from bayestwin.density.numpyro.adapter import NumPyroDensity, double_precision
from bayestwin.density.starts import chain_starts
from bayestwin.engines.base import EngineSettings, Sample, refuse_unknown_options
from bayestwin.engines.callables import fit_of
from bayestwin.errors import InputError

TAKES_ANY_MODEL = True
# As in PyMC and Stan. NumPyro has no default.
_TUNE = 1000


def prepare(model: Program, settings: EngineSettings) -> Sample:
    kernel_options = dict(settings.options)
    options = {
        "target_accept": kernel_options.pop("target_accept", 0.8),
        # One compilation serves all chains, on a machine with a single JAX device too.
        "chain_method": kernel_options.pop("chain_method", "vectorized"),
    }
    refuse_unknown_options("numpyro", kernel_options, numpyro.infer.NUTS.__init__)
    if isinstance(model, NumPyroDensity):
        kernel_options.setdefault("target_accept_prob", options["target_accept"])
        return _on_function(
            model, _TUNE if settings.tune is None else settings.tune, kernel_options
        )
    if isinstance(model, Density):
        raise InputError(f"the sampler numpyro cannot run a model in {model.language}; try nutpie")
    from bayestwin.engines.pymc_sample import through_pm_sample

    return through_pm_sample(
        model, settings, lambda: {"nuts_sampler": "numpyro", "nuts": options | kernel_options}
    )


def _on_function(density: NumPyroDensity, tune: int, options: dict[str, Any]) -> Sample:
    if names := ", ".join(density.discrete):
        raise InputError(
            f"NumPyro's NUTS cannot sample the discrete {names}; to have a site summed out, give "
            'it infer={"enumerate": "parallel"}'
        )

    def sample(*, draws: int, chains: int, seed: int) -> xr.DataTree:
        rng = np.random.default_rng(seed)
        run = _chain(density.program, tune, draws, tuple(options.items()))
        with double_precision():
            made = [
                run(rng.integers(2**62), start, density.replaced)
                for start in chain_starts(density, chains, rng)
            ]
        U, diverging = (np.array(each) for each in zip(*made, strict=True))
        return fit_of(density.labelled(U), diverging)

    return sample


@lru_cache(maxsize=4)
def _chain(program: Any, tune: int, draws: int, options: tuple[tuple[str, Any], ...]) -> Any:
    """One chain as a function of its seed, start and data. NumPyro's MCMC compiles at each run."""

    def run(seed: Any, start: Any, observed: Any) -> Any:
        log_density = partial(program.log_density, observed=observed)
        kernel = numpyro.infer.NUTS(potential_fn=lambda u: -log_density(u), **dict(options))

        def step(state: Any, _: None) -> Any:
            state = kernel.sample(state, (), {})
            return state, (state.z, state.diverging)

        first = kernel.init(jax.random.key(seed), tune, start, (), {})
        _, (U, diverging) = jax.lax.scan(step, first, length=tune + draws)
        return U[tune:], diverging[tune:]

    return jax.jit(run)
