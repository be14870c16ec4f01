"""PyMC's own NUTS."""

from typing import Any

import pymc as pm
from pymc.step_methods.hmc.base_hmc import BaseHMC

from bayestwin.engines.base import EngineSettings, Sample, refuse_unknown_options
from bayestwin.engines.pymc_sample import through_pm_sample


def prepare(model: pm.Model, settings: EngineSettings) -> Sample:
    options = dict(settings.options)
    init = options.pop("init", "auto")
    refuse_unknown_options("pymc", options, pm.NUTS.__init__, BaseHMC.__init__)

    def arguments() -> dict[str, Any]:
        # Where no variable gets NUTS, PyMC refuses even an empty `nuts`.
        return {"nuts_sampler": "pymc", "init": init} | ({"nuts": dict(options)} if options else {})

    return through_pm_sample(model, settings, arguments)
