"""The adapter for each modelling language."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Mapping
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from bayestwin.density.interface import Density
from bayestwin.errors import InputError

if TYPE_CHECKING:
    import pymc as pm

# What engines are given. A PyMC model stays as it is, for the engines that are PyMC's own.
type Program = pm.Model | Density

# From the class of a language's models to its adapter. Both are given by name, so that no language
# is imported before a model in it is seen.
_PYMC = "pymc.model.core.Model"
_BAMBI_DENSITY = "bayestwin.density.bambi.adapter:BambiDensity"
ADAPTERS = {
    _PYMC: "bayestwin.density.pymc.adapter:PyMCDensity",
    "bambi.models.Model": "bayestwin.density.bambi.model:pymc_model_of",
}


def program_of(model: object, data: Mapping[str, Any] | None = None) -> Program:
    """A model in any language, or a function that builds one. `data` are a NumPyro function's."""
    if callable(model) and not _is_model(model):
        model = _called(model, data)
    if not _is_model(model):
        raise InputError(
            "a model must be a pm.Model, a bambi.Model, a Density, a function that returns one of "
            f"these, or a NumPyro function, not {type(model).__name__}"
        )
    language = _language_of(model)
    return resolve_name(ADAPTERS[language])(model) if language and language != _PYMC else model


def density_of(model: object) -> Density:
    """The density of anything that `program_of` takes. A `Density` is its own."""
    program = program_of(model)
    if isinstance(program, Density):
        return program
    is_bambis = "bambi" in vars(program)
    return resolve_name(_BAMBI_DENSITY if is_bambis else ADAPTERS[_PYMC])(program)


def _language_of(model: object) -> str | None:
    names = (f"{kind.__module__}.{kind.__qualname__}" for kind in type(model).__mro__)
    return next((name for name in names if name in ADAPTERS), None)


def _is_model(model: object) -> bool:
    return isinstance(model, Density) or _language_of(model) is not None


def _called(function: Callable[..., object], data: Mapping[str, Any] | None) -> object:
    """A NumPyro function is known by its call of `numpyro.sample`. Any other returns a model."""
    is_complete = _takes(function, {})
    if not is_complete and data is None:
        raise InputError(
            f"the function {getattr(function, '__name__', 'model')} needs arguments; give those of "
            "a NumPyro function as the dict `data`, and give any other function default values"
        )
    if "numpyro" not in sys.modules and is_complete:
        return function()
    from bayestwin.density.numpyro.adapter import NumPyroDensity
    from bayestwin.density.numpyro.sites import SAMPLES, result_unless_it_samples

    if not is_complete:
        return NumPyroDensity(function, data)
    arguments = data if data and _takes(function, data) else {}
    made = result_unless_it_samples(function, arguments)
    if made is SAMPLES:
        return NumPyroDensity(function, data)
    # A file may hold a dict named `data` for reasons of its own.
    return function() if arguments else made


def _takes(function: Callable[..., object], arguments: Mapping[str, Any]) -> bool:
    try:
        inspect.signature(function).bind(**arguments)
    except TypeError:
        return False
    return True
