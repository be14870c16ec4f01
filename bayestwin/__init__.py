"""Check MCMC and sequential-Monte-Carlo results against exact answers.

Public names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayestwin import analytic as analytic
    from bayestwin import models as models
    from bayestwin import testing as testing
    from bayestwin.calibrating import calibrate as calibrate
    from bayestwin.data import examples as examples
    from bayestwin.engines.base import Engine as Engine
    from bayestwin.engines.base import Runs as Runs
    from bayestwin.engines.smc_kernel import SMC as SMC
    from bayestwin.errors import InputError as InputError
    from bayestwin.estimating import bridge as bridge
    from bayestwin.estimating import evidence as evidence
    from bayestwin.fitting import fit as fit
    from bayestwin.listing import catalogue as catalogue
    from bayestwin.output import report as report
    from bayestwin.results.diff import diff as diff
    from bayestwin.results.loading import load as load
    from bayestwin.results.records import Result as Result
    from bayestwin.simulating import sbc as sbc
    from bayestwin.teaching import lectures as lectures
    from bayestwin.validating import validate as validate
    from bayestwin.validation.case import Case as Case
    from bayestwin.validation.case import Prediction as Prediction
    from bayestwin.validation.references.protocol import Reference as Reference

_MODULES = {
    "analytic": "analytic",
    "examples": "data.examples",
    "models": "models",
    "testing": "testing",
}
_HOMES = {
    "Case": "validation.case",
    "Engine": "engines.base",
    "InputError": "errors",
    "Prediction": "validation.case",
    "Reference": "validation.references.protocol",
    "Result": "results.records",
    "Runs": "engines.base",
    "SMC": "engines.smc_kernel",
    "bridge": "estimating",
    "calibrate": "calibrating",
    "catalogue": "listing",
    "diff": "results.diff",
    "evidence": "estimating",
    "fit": "fitting",
    "lectures": "teaching",
    "load": "results.loading",
    "report": "output",
    "sbc": "simulating",
    "validate": "validating",
}
__all__ = sorted([*_MODULES, *_HOMES])


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"bayestwin.{_MODULES[name]}")
    if name in _HOMES:
        return getattr(import_module(f"bayestwin.{_HOMES[name]}"), name)
    if name == "__version__":
        return import_module("importlib.metadata").version("bayestwin")
    raise AttributeError(f"module 'bayestwin' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
