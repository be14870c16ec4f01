"""Check MCMC and sequential-Monte-Carlo results against exact answers.

Public names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bayestwin import analytic as analytic
    from bayestwin import models as models
    from bayestwin.calibrating import calibrate as calibrate
    from bayestwin.data import examples as examples
    from bayestwin.errors import InputError as InputError
    from bayestwin.fitting import fit as fit
    from bayestwin.listing import catalogue as catalogue
    from bayestwin.output import report as report
    from bayestwin.results.records import Result as Result
    from bayestwin.validating import validate as validate
    from bayestwin.validation.case import Case as Case
    from bayestwin.validation.case import Prediction as Prediction

_MODULES = {"analytic": "analytic", "models": "models", "examples": "data.examples"}
_HOMES = {
    "Case": "validation.case",
    "InputError": "errors",
    "Prediction": "validation.case",
    "Result": "results.records",
    "calibrate": "calibrating",
    "catalogue": "listing",
    "fit": "fitting",
    "report": "output",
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
