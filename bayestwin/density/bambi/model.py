"""A Bambi model as a PyMC model, whose variables have the names and scale of Bambi's `fit`.

Bambi samples the intercept of the centred predictors, and group effects as standard normal offsets.
Its `fit` then shifts the intercept, under the same name, and drops the offsets.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
from pytensor.graph import ancestors

from bayestwin.density.bambi.statement import Statement, statement_of
from bayestwin.density.interface import Values
from bayestwin.density.pymc.rewriting import copy_of


@dataclass(frozen=True)
class Fitted:
    """How the variables of `fit` differ from those that are sampled.

    `means` has, for each intercept, the means of each term's columns. `scales` has the name of each
    effect's sd. `automatic` has the priors that Bambi chose, by their variables' names.
    """

    means: Mapping[str, Mapping[str, np.ndarray]]
    scales: Mapping[str, str]
    automatic: Mapping[str, str]
    stated: Statement

    @property
    def sampled_names(self) -> dict[str, str]:
        centred = {name: f"{name}_centred" for name in self.means}
        return centred | {name: f"{name}_offset" for name in self.scales}

    def sampled(self, values: Mapping[str, np.ndarray], shapes: Mapping[str, Any]) -> Values:
        """The centred intercepts and the offsets, by the names of `fit`. Each row is a draw."""

        def rows(name: str) -> np.ndarray:
            return np.reshape(values[name], (-1, *shapes[name]))

        found = {}
        for name, terms in self.means.items():
            found[name] = rows(name)
            for term, means in terms.items():
                by_column = rows(term).reshape(len(found[name]), len(means), -1)
                found[name] = found[name] + (means @ by_column).reshape(found[name].shape)
        for name, sd in self.scales.items():
            leading = range(1, 1 + len(shapes[name]) - len(shapes[sd]))
            found[name] = rows(name) / np.expand_dims(rows(sd), tuple(leading))
        return found


def pymc_model_of(model: Any) -> pm.Model:
    """A copy of Bambi's own, in which each intercept is a Deterministic of the centred one."""
    from bambi.utils import get_aliased_name as name_of

    if not model.built:
        model.build()
    made = copy_of(model.backend.model)
    parts = [each.component for each in model.backend.distributional_components.values()]
    means = {
        name_of(part.intercept_term): {
            name_of(term): np.ravel(term.data.mean(axis=0)) for term in part.common_terms.values()
        }
        for part in parts
        if part.intercept_term and part.common_terms and model.center_predictors
    }
    automatic = dict(_automatic_priors(model, parts))
    made.bambi = Fitted(means, dict(_scales(made)), automatic, statement_of(model, parts))
    for name, terms in means.items():
        centred, dims = made[name], made.named_vars_to_dims.get(name)
        rename(made, name, made.bambi.sampled_names[name])
        shift: Any = sum(x @ made[term].reshape((len(x), -1)) for term, x in terms.items())
        shift = shift if centred.ndim else shift[0]
        pm.Deterministic(name, centred - shift, made, dims)
    return made


def rename(model: pm.Model, old: str, new: str) -> None:
    variable = model.named_vars[new] = model.named_vars.pop(old)
    variable.name = new
    if old in model.named_vars_to_dims:
        model.named_vars_to_dims[new] = model.named_vars_to_dims.pop(old)
    if variable in model.rvs_to_values:
        value = model.rvs_to_values[variable]
        value.name = new + value.name.removeprefix(old)


def _scales(model: pm.Model) -> Iterator[tuple[str, str]]:
    """Each Deterministic that is an offset times an sd, which may be such a product itself."""
    named = set(model.named_vars.values())
    for effect in model.deterministics:
        offset = model.named_vars.get(f"{effect.name}_offset")
        others = named - {effect}
        factors = others.intersection(ancestors([effect], blockers=others))
        if offset in factors and len(factors) == 2:
            yield effect.name, (factors - {offset}).pop().name


def _automatic_priors(model: Any, parts: list[Any]) -> Iterator[tuple[str, str]]:
    from bambi import Prior
    from bambi.utils import get_aliased_name as name_of

    terms = [term for part in parts for term in part.terms.values()]
    for each in (*terms, *model.marginal_parameters.values()):
        prior = getattr(each, "prior", None)
        if not (isinstance(prior, Prior) and prior.auto_scale):
            continue
        nested = {key: value for key, value in prior.args.items() if isinstance(value, Prior)}
        for key, hyperprior in nested.items():
            yield f"{name_of(each)}_{each.hyperprior_alias.get(key, key)}", _written(hyperprior)
        if not nested:
            yield name_of(each), _written(prior)


def _written(prior: Any) -> str:
    def numbers(x: np.ndarray) -> str:
        shown = [f"{each:.4g}" for each in x.flat[:4]] + ["…"] * (x.size > 4)
        return shown[0] if (x == x.flat[0]).all() else f"[{', '.join(shown)}]"

    given = ((key, np.asarray(value)) for key, value in prior.args.items())
    arguments = (f"{key}={numbers(x)}" for key, x in given if x.dtype.kind in "iuf")
    return f"{prior.name}({', '.join(arguments)})"
