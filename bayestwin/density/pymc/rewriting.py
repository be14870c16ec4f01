"""Edits to a copy of a PyMC model. `pm.model.fgraph` refuses a model that has an `initval`."""

from __future__ import annotations

from collections.abc import Callable

import cloudpickle
import pymc as pm
from pymc.util import treelist
from pytensor.graph import FunctionGraph, ancestors

from bayestwin.density.pymc.graph.steps import Graph


def copy_of(model: pm.Model) -> pm.Model:
    return cloudpickle.loads(cloudpickle.dumps(model))


def express(
    model: pm.Model, name: str, latent: Graph, suffix: str, of_latent: Callable[[Graph], Graph]
) -> None:
    """Make a free variable a Deterministic of a new one, which takes its place in the order."""
    rv, dims = model[name], model.named_vars_to_dims.get(name)
    # The model adds its own prefix to each name that it is given.
    local = model.name_of(name)
    in_order = treelist(latent if each is rv else each for each in model.free_RVs)
    model.register_rv(latent, f"{local}_{suffix}", dims=dims)
    _forget(model, rv)
    model.free_RVs = in_order
    value = pm.Deterministic(local, of_latent(latent), model, dims)
    users = [*model.basic_RVs, *model.deterministics, *model.potentials]
    graph = FunctionGraph(outputs=users, clone=False)
    if rv in graph.variables:
        graph.replace(rv, rv.type.filter_variable(value), import_missing=True)
    model.potentials = treelist(graph.outputs[len(users) - len(model.potentials) :])


def remove(model: pm.Model, names: list[str]) -> None:
    """Take out free variables on which no density depends, and the Deterministics of them."""
    gone = {model[name] for name in names}
    lost = {each for each in model.deterministics if gone.intersection(ancestors([each]))}
    model.free_RVs = treelist(each for each in model.free_RVs if each not in gone)
    model.deterministics = treelist(each for each in model.deterministics if each not in lost)
    for each in gone | lost:
        _forget(model, each)


def keep_only(model: pm.Model, names: list[str]) -> None:
    """Leave the prior of these free variables, which must include all their ancestors."""
    for each in (*model.observed_RVs, *model.potentials, *model.deterministics):
        _forget(model, each)
    model.observed_RVs, model.potentials, model.deterministics = treelist(), treelist(), treelist()
    remove(model, [rv.name for rv in model.free_RVs if rv.name not in names])


def _forget(model: pm.Model, variable: Graph) -> None:
    del model.named_vars[variable.name]
    model.named_vars_to_dims.pop(variable.name, None)
    if variable in model.rvs_to_values:
        del model.values_to_rvs[model.rvs_to_values.pop(variable)]
        del model.rvs_to_transforms[variable]
        model.rvs_to_initial_values.pop(variable, None)
