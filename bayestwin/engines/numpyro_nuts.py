"""NumPyro's NUTS on the model's JAX translation."""

import numpyro.infer
import pymc as pm

from bayestwin.engines.base import EngineSettings, Sample, refuse_unknown_options
from bayestwin.engines.pymc_sample import through_pm_sample


def prepare(model: pm.Model, settings: EngineSettings) -> Sample:
    kernel_options = dict(settings.options)
    options = {
        "target_accept": kernel_options.pop("target_accept", 0.8),
        # One compilation serves all chains, on a machine with a single JAX device too.
        "chain_method": kernel_options.pop("chain_method", "vectorized"),
    }
    refuse_unknown_options("numpyro", kernel_options, numpyro.infer.NUTS.__init__)
    return through_pm_sample(
        model, settings, lambda: {"nuts_sampler": "numpyro", "nuts": options | kernel_options}
    )
