"""`pm.sample_smc` with PyMC's random-walk Metropolis kernel, unchanged."""

import pymc as pm

from bayestwin.engines.base import EngineSettings, EstimateFunction
from bayestwin.engines.pymc_smc import through_sample_smc

# So that it can refuse a model in another language by name.
TAKES_ANY_MODEL = True


def prepare(model: pm.Model, settings: EngineSettings) -> EstimateFunction:
    return through_sample_smc(model, settings, pm.smc.kernels.MH)
