"""A PyMC model's equations, and its terms one by one."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np
import pymc as pm
import pytensor.scalar as ps
from pymc.distributions.distribution import support_point
from pymc.exceptions import TruncationError
from pytensor.graph import ancestors
from pytensor.tensor.math import Dot

from bayestwin.density.inspection import Inspection, Node, Role
from bayestwin.density.interface import Values
from bayestwin.density.pymc.adapter import PyMCDensity
from bayestwin.density.pymc.checks import with_needed_checks
from bayestwin.density.pymc.equations import EquationWriter
from bayestwin.density.pymc.graph.batching import Batched
from bayestwin.density.pymc.graph.flat import shapes_of, split, tensor, with_data_fixed
from bayestwin.density.pymc.graph.steps import Graph, Steps, simplified
from bayestwin.density.pymc.rewriting import copy_of
from bayestwin.density.pymc.structure import given_parents
from bayestwin.density.pymc.truncation import with_listed_tails
from bayestwin.density.pymc.usual_parameters import is_random
from bayestwin.errors import InputError, describe_error

_LINEAR = ps.Add | ps.Sub | ps.Neg | ps.Mul | ps.TrueDiv | ps.Cast | ps.Identity
# The first is for the rows of the data.
_LETTERS = "ijklmnpqr"
# NumPy and PyMC refuse what a wide prior may give, such as a Poisson rate of 1e30.
_NOT_DRAWN = ValueError, OverflowError, TruncationError


class PyMCInspection(Inspection):
    density: PyMCDensity

    def __init__(self, density: PyMCDensity) -> None:
        super().__init__(density)
        self._model = density.model
        self._priors: dict[str, Batched] = {}

    def variables(self) -> list[Node]:
        return self._described[0]

    def inputs(self) -> Values:
        return self._described[1]

    @cached_property
    def _described(self) -> tuple[list[Node], Values]:
        model = self._model
        roles: dict[Graph, Role] = {
            **dict.fromkeys(model.free_RVs, "parameter"),
            **dict.fromkeys(model.deterministics, "deterministic"),
            **dict.fromkeys(model.observed_RVs, "observed"),
            **dict.fromkeys(model.potentials, "potential"),
        }
        named = [each for each in model.named_vars.values() if each in roles]
        equations = EquationWriter(named, model.data_vars)
        shapes = dict(zip(named, shapes_of(named), strict=True))
        rows = {shapes[rv][0] for rv in model.observed_RVs if shapes[rv]}
        letters = [letter for letter in _LETTERS if letter not in model.named_vars]
        variables = []
        for x, shape in shapes.items():
            is_joint = is_random(x) and (getattr(x.owner.op, "ndim_supp", None) or 0) > 0
            first = int(not (shape and shape[0] in rows))
            index = tuple(letters[first : first + len(shape)])
            index = () if is_joint or len(index) < len(shape) else index
            written = equations.of(x, index, is_prior=roles[x] == "parameter")
            dims = tuple(str(dim or "") for dim in model.named_vars_to_dims.get(x.name, ()))
            variables.append(
                Node(x.name, roles[x], shape, written.text, written.parents, index, dims)
            )
        used = {name for variable in variables for name in variable.parents}
        arrays = {name: x for name, x in equations.arrays.items() if name in used}
        inputs = [
            Node(name, "input", x.shape, is_index=name in equations.indices)
            for name, x in arrays.items()
        ]
        return [*inputs, *variables], arrays

    def replicate(self, values: Values, draws: int, rng: np.random.Generator) -> Values:
        found = {}
        for rv in self._observed():
            graph, parents = given_parents(self._model, rv)
            draw = _function(parents, with_listed_tails(graph))
            found[rv.name] = rows = np.full((draws, *shapes_of([rv])[0]), np.nan)
            try:
                for at, given in enumerate(_by_draw(values, draws, parents)):
                    with np.errstate(all="ignore"), suppress(*_NOT_DRAWN):
                        rows[at] = draw(*given, rng=rng)[0]
            except NotImplementedError as error:
                cause = describe_error(error)
                raise InputError(f"{rv.name} cannot be simulated ({cause})") from error
        return found

    def log_likelihood(self, values: Values, draws: int) -> Values:
        found = {}
        for rv in self._observed():
            graph, parents = given_parents(self._model, rv)
            logp = tensor(pm.logp(graph, self._model.rvs_to_values[rv]))
            terms = _function(parents, with_needed_checks(self._model, rv.name, logp))
            with np.errstate(all="ignore"):
                found[rv.name] = np.array([terms(*x)[0] for x in _by_draw(values, draws, parents)])
        return found

    def top_level(self) -> list[str]:
        model = self._model
        roots = [rv for rv in model.free_RVs if not given_parents(model, rv)[1]]
        return [rv.name for rv in roots if not self._is_standardised_effect(rv)]

    def log_prior(self, name: str, value: np.ndarray) -> np.ndarray:
        if name not in self._priors:
            rv = self._model[name]
            point, (x,) = split(shapes_of([rv]), [rv])
            term = tensor(pm.logp(given_parents(self._model, rv)[0], x)).sum()
            self._priors[name] = Batched(point, with_data_fixed([term]))
        return self._priors[name](value.reshape(len(value), -1).astype(float))[0]

    def centre(self, name: str) -> np.ndarray | None:
        rv = self._model[name]
        transform = self._model.rvs_to_transforms[rv]
        if type(transform).__name__ == "LogTransform":
            return np.zeros(())
        if transform is not None or name in self.density.discrete:
            return None
        return _function({}, support_point(given_parents(self._model, rv)[0]))()[0]

    def with_input(self, name: str, value: float) -> pm.Model:
        model = copy_of(self._model)
        if name not in [container.name for container in model.data_vars]:
            raise InputError(f"{name} is a constant of the model, and not a pm.Data")
        held = model[name].get_value()
        if held.dtype.kind != "f":
            raise InputError(
                f"the pm.Data {name} holds whole numbers, so it cannot take the value {value:g}; "
                "give it a float, such as 1.0"
            )
        model[name].set_value(np.full_like(held, value))
        return model

    def _observed(self) -> list[Graph]:
        if not self._model.observed_RVs:
            raise InputError("the model has no observed variable")
        return list(self._model.observed_RVs)

    def _is_standardised_effect(self, rv: Graph) -> bool:
        """Whether rv is the z of a non-centred effect: a standard array that a scale multiplies."""
        model = self._model
        if not rv.ndim or not EquationWriter([rv], model.data_vars).is_standard(rv):
            return False
        scales = {other for other in model.free_RVs if model.rvs_to_transforms[other]} - {rv}
        users = [*model.basic_RVs, *model.potentials]
        for product in filter(_is_product, ancestors(users)):
            sides = [set(ancestors([x], blockers=model.basic_RVs)) for x in product.owner.inputs]
            is_linear = any(_is_linear_in(x, rv) for x in product.owner.inputs)
            if is_linear and any(side & scales for side in sides if rv not in side):
                return True
        return False


def _is_linear_in(x: Graph, rv: Graph) -> bool:
    """Whether rv reaches x by moving, adding and multiplying alone, and not through exp or such."""
    if x is rv or not x.owner:
        return x is rv
    scalar = getattr(x.owner.op, "scalar_op", None)
    is_plain = scalar is None or isinstance(scalar, _LINEAR)
    return is_plain and rv in ancestors([x]) and any(_is_linear_in(y, rv) for y in x.owner.inputs)


def _function(parents: dict[str, Graph], output: Graph) -> Steps:
    stages = "fast_compile", "local_check_parameter_to_ninf_switch"
    return Steps(list(parents.values()), simplified([tensor(output)], *stages))


def _by_draw(values: Values, draws: int, parents: dict[str, Graph]) -> Iterator[list[np.ndarray]]:
    given = [values[name].astype(parent.dtype) for name, parent in parents.items()]
    return ([np.asarray(x[at]) for x in given] for at in range(draws))


def _is_product(x: Graph) -> bool:
    op = x.owner and getattr(x.owner.op, "core_op", x.owner.op)
    return isinstance(op, Dot) or isinstance(getattr(op, "scalar_op", None), ps.Mul | ps.TrueDiv)
