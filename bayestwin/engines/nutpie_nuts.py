"""nutpie's NUTS, compiled once."""

from typing import Any

import nutpie
import pymc as pm
import xarray as xr

from bayestwin.engines.base import EngineSettings, Sample, thread_allowance
from bayestwin.errors import InputError


def prepare(model: pm.Model, settings: EngineSettings) -> Sample:
    return sampler_of(compile_model(model), settings)


def compile_model(model: pm.Model) -> Any:
    if model.discrete_value_vars:
        names = ", ".join(variable.name for variable in model.discrete_value_vars)
        raise InputError(f"nutpie cannot sample discrete parameters ({names}); try metropolis")
    return nutpie.compile_pymc_model(model)


def sampler_of(compiled: Any, settings: EngineSettings) -> Sample:
    def sample(*, draws: int, chains: int, seed: int) -> xr.DataTree:
        try:
            running = nutpie.sample(
                compiled,
                draws=draws,
                tune=settings.tune,
                chains=chains,
                cores=min(chains, thread_allowance()),
                seed=seed,
                save_warmup=False,
                progress_bar=False,
                # When it blocks, nutpie swallows Ctrl-C and returns the draws made so far.
                blocking=False,
                **settings.options,
            )
        except (AttributeError, TypeError, ValueError) as error:
            if not settings.options:
                raise
            raise InputError(f"nutpie refuses its options: {error}") from error
        try:
            return running.wait()
        except KeyboardInterrupt:
            running.cancel()
            raise

    return sample
