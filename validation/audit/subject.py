"""A model under audit, with what is needed to build it again under other priors."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from numbers import Real
from pathlib import Path
from typing import Any

import xarray as xr

from bayestwin.density.inspection import Inspection, inspection_of
from bayestwin.density.interface import Density
from bayestwin.errors import InputError, describe_error
from bayestwin.validation.case import Case, built
from bayestwin.validation.model_file import is_stan, load_model, read_names, takes_data
from bayestwin.validation.references.given import with_given_reference


@dataclass(frozen=True, eq=False)
class Subject:
    """`arguments` are those of the function that made the model, and `rebuild` changes one.

    `namespace` is that of the code that made the model. `fit` is the user's own, and `var_names`
    chooses the variables to judge and show.
    """

    case: Case
    arguments: Mapping[str, Any] = field(default_factory=dict)
    rebuild: Callable[[str, float], Any] | None = None
    source: str = ""
    namespace: Mapping[str, Any] = field(default_factory=dict)
    fit: xr.DataTree | None = None
    var_names: tuple[str, ...] | None = None

    @property
    def name(self) -> str:
        return self.case.name

    @property
    def density(self) -> Density:
        return self.case.density

    @cached_property
    def inspection(self) -> Inspection:
        return inspection_of(self.density)

    @property
    def settable(self) -> dict[str, float | None]:
        """The arguments and inputs, each with its value if that is a single number."""
        inputs = {n: x.item() for n, x in self.inspection.inputs().items() if x.size == 1}
        given = {**dict.fromkeys(self.inspection.inputs()), **inputs, **self.arguments}
        return {name: float(x) if isinstance(x, Real) else None for name, x in given.items()}

    def with_value(self, name: str, value: float) -> Any:
        """The model with another value of one of `settable`."""
        try:
            if self.rebuild and name in self.arguments:
                return self.rebuild(name, value)
            return self.inspection.with_input(name, value)
        except Exception as error:
            cause = error if isinstance(error, InputError) else describe_error(error)
            raise InputError(
                f"{self.name} cannot be built with {name} = {value:g}: {cause}"
            ) from error


def subjects_from(given: Sequence[Any], data: Any = None) -> list[Subject]:
    """From models, functions and files; or from one list of them, or one dict that names them."""
    sources = (
        given[0] if len(given) == 1 and isinstance(given[0], Mapping | list | tuple) else given
    )
    if not sources:
        raise InputError("there is no model to audit")
    if isinstance(sources, Mapping):
        named = [(str(name), source) for name, source in sources.items()]
    else:
        named = list(zip(_names(sources), sources, strict=True))
    if len(dict(named)) < len(named):
        raise InputError(f"a model is given twice: {', '.join(name for name, _ in named)}")
    if data is not None and not any(takes_data(source, data) for _, source in named):
        raise InputError("`data` goes with a Stan program, or as a dict with a NumPyro function")
    return [_subject(name, source, data) for name, source in named]


def _names(sources: Sequence[Any]) -> list[str]:
    """A file goes by its stem, unless another file has the same."""
    stems = [Path(each).stem for each in sources if isinstance(each, str | Path)]

    def name(at: int, source: Any) -> str:
        if isinstance(source, str | Path):
            return Path(source).stem if stems.count(Path(source).stem) == 1 else str(source)
        if isinstance(source, Case):
            return source.name
        return f"model {at}" if len(sources) > 1 else "model"

    return [name(at, source) for at, source in enumerate(sources, 1)]


def _subject(name: str, source: Any, data: Any) -> Subject:
    if is_stan(source):
        return Subject(Case(name, load_model(source, data, needs_parameters=False)))
    if isinstance(source, Case):
        return _of_case(replace(source, name=name), None, _namespace_of(source.model))
    if not isinstance(source, str | Path):
        return _of_case(Case(name, source), data, _namespace_of(source))

    def read(names: Mapping[str, Any]) -> Subject:
        if "model" not in names:
            raise InputError(f"{source} defines no variable named model")
        case = Case(name, names["model"], names.get("reference"), mapping=names.get("mapping", {}))
        return _of_case(case, names.get("data"), dict(names))

    subject = read_names(source, read)
    return replace(subject, source=Path(source).read_text(encoding="utf-8-sig", errors="replace"))


def _namespace_of(model: Any) -> Mapping[str, Any]:
    """That of a model's function, or else the script's or the notebook's."""
    return dict(getattr(model, "__globals__", None) or vars(sys.modules["__main__"]))


def _of_case(case: Case, data: Any, namespace: Mapping[str, Any]) -> Subject:
    """`data` are the arguments of a NumPyro function."""
    given: Any = case.model
    data = data if isinstance(data, Mapping) else None
    made = replace(case.for_a_run(), model=built(given, data, needs_parameters=False))
    made = with_given_reference(made)
    if not (inspect.isroutine(given) or isinstance(given, partial)):
        return Subject(made, namespace=namespace)

    def rebuild(name: str, value: float) -> Any:
        rest = data and {key: each for key, each in data.items() if key != name}
        return built(partial(given, **{name: value}), rest, needs_parameters=False)

    parameters = inspect.signature(given).parameters.values()
    named = [p for p in parameters if p.kind in (p.KEYWORD_ONLY, p.POSITIONAL_OR_KEYWORD)]
    used = getattr(made.model, "arguments", {})
    arguments = {p.name: used.get(p.name, p.default) for p in named}
    return Subject(made, arguments, rebuild, namespace=namespace)
