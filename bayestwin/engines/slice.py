"""PyMC's slice sampler."""

from dataclasses import replace
from typing import Any

import pymc as pm

from bayestwin.engines.base import EngineSettings, Refit, Sample, refuse_unknown_options
from bayestwin.engines.pymc_sample import through_pm_sample
from bayestwin.engines.pymc_steps import step_refitter

# PyMC sets no limit. After an early jump to a tiny precision, one slice can take days to step out.
_MOST_STEPS = 10**7


def prepare(model: pm.Model, settings: EngineSettings) -> Sample:
    options = _limited(settings).options
    return through_pm_sample(model, settings, lambda: {"step": pm.Slice(**options)})


def refitter(model: pm.Model, containers: list[Any], settings: EngineSettings) -> Refit:
    return step_refitter(model, _limited(settings), pm.Slice)


def _limited(settings: EngineSettings) -> EngineSettings:
    refuse_unknown_options("slice", settings.options, pm.Slice.__init__)
    return replace(settings, options={"iter_limit": _MOST_STEPS, **settings.options})
