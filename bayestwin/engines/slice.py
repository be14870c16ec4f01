"""PyMC's slice sampler."""

import pymc as pm

from bayestwin.engines.base import EngineSettings, Sample, refuse_unknown_options
from bayestwin.engines.pymc_sample import through_pm_sample


def prepare(model: pm.Model, settings: EngineSettings) -> Sample:
    refuse_unknown_options("slice", settings.options, pm.Slice.__init__)
    return through_pm_sample(model, settings, lambda: {"step": pm.Slice(**settings.options)})
