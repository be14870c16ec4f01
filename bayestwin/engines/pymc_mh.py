"""`pm.sample_smc` with PyMC's random-walk Metropolis kernel, unchanged."""

import pymc as pm

from bayestwin.engines.base import EngineSettings, Estimate
from bayestwin.engines.pymc_smc import through_sample_smc


def prepare(model: pm.Model, settings: EngineSettings) -> Estimate:
    return through_sample_smc(model, settings, pm.smc.kernels.MH)
