"""Draws of one free variable, given the draws of those before it."""

from __future__ import annotations

import warnings
from functools import cached_property
from math import lgamma
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.distribution import PartialObservedRV
from pymc.distributions.shape_utils import change_dist_size
from pymc.distributions.transforms import (
    Ordered,
)
from pymc.logprob.transforms import (
    ChainedTransform,
    LogOddsTransform,
    LogTransform,
)
from pytensor import config
from pytensor.graph import Constant, FunctionGraph, vectorize_graph
from pytensor.graph.utils import MissingInputError
from pytensor.tensor.random.op import RandomVariable
from pytensor.tensor.random.type import RandomType

from bayestwin.density.pymc import autoregression
from bayestwin.density.pymc.graph.steps import Graph, Steps, quickly, simplified
from bayestwin.density.pymc.structure import (
    given_parents,
    has_custom_logp,
    is_from_pymc,
    why_no_density,
)
from bayestwin.density.pymc.transforms import (
    is_reached,
    may_truncate,
    round_trip,
)
from bayestwin.errors import InputError, describe_error

# Enough draws to hide the overhead of a call.
_FIXED_BATCH = 1000
_TRUSTED_SAMPLERS = (
    "pytensor.",
    "pymc.distributions.continuous",
    "pymc.distributions.multivariate",
    autoregression.__name__,
)


class ImproperPrior(InputError):
    """A prior that cannot be drawn from."""


class PriorVariable:
    """One free variable, drawn given those before it."""

    def __init__(self, model: pm.Model, rv: Any) -> None:
        self.name: str = rv.name
        self.is_discrete = not rv.dtype.startswith("float")
        if isinstance(rv.owner.op, PartialObservedRV):
            raise InputError(
                f"{self.name} is imputed within a multivariate observation, so it has no prior "
                "of its own; model the observed entries alone"
            )
        self._rv, inputs = given_parents(model, rv)
        self.parents, self._inputs = list(inputs), list(inputs.values())
        self._transform = transform = model.rvs_to_transforms.get(rv)
        self.may_truncate = may_truncate(rv, transform)
        self.why_no_density = why_no_density(model, rv)
        # PyMC's own densities and Jacobians are tested once and for all. A user's are integrated.
        steps = getattr(transform, "transform_list", [] if transform is None else [transform])
        self.needs_integrating = has_custom_logp(model, rv) or not all(map(is_from_pymc, steps))
        self.sorted_by_symmetry = _is_ascending(transform) and _is_exchangeable(self._rv)
        self.log_orders = 0.0
        self.is_vectorised = True

    def draw(
        self, n: int, earlier: dict[str, np.ndarray], rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The values, the same unconstrained, and which of them the transform can reach."""
        parents = [earlier[name] for name in self.parents]
        try:
            # An Op within another, as in LKJCholeskyCov, would call the C compiler when first run.
            with np.errstate(all="ignore"), warnings.catch_warnings(), config.change_flags(cxx=""):
                warnings.simplefilter("ignore")
                x, u, back = self._draw(n, parents, rng)
        except Exception as error:
            raise ImproperPrior(
                f"the prior of {self.name} is improper or cannot be drawn from "
                f"({describe_error(error)}); an evidence needs a proper prior"
            ) from error
        if self.sorted_by_symmetry:
            self.log_orders = x[0].size // x.shape[-1] * lgamma(x.shape[-1] + 1)
        return x, u, is_reached(x, u, back) if self.may_truncate else np.ones(n, bool)

    def _draw(self, n: int, parents: list[np.ndarray], rng: np.random.Generator) -> list[Any]:
        if self._together:
            blocks = [self._together(np.asarray(n), *parents, rng=rng)]
            while len(blocks) * len(blocks[0][0]) < n:
                blocks.append(self._together(np.asarray(n), *parents, rng=rng))
            return [np.concatenate(column)[:n] for column in zip(*blocks, strict=True)]
        rows = [self._singly(*(np.asarray(p[i]) for p in parents), rng=rng) for i in range(n)]
        return [np.array(column) for column in zip(*rows, strict=True)]

    @cached_property
    def _singly(self) -> Steps:
        return Steps(self._inputs, simplified(self._forms(self._rv), "minimum_compile"))

    @cached_property
    @quickly()
    def _together(self) -> Steps | None:
        """All n draws in one call, where each is sure to get random numbers of its own."""
        rv, n = self._rv, pt.lscalar("n")
        batches = [pt.tensor(dtype=v.dtype, shape=(None, *v.type.shape)) for v in self._inputs]
        given = dict(zip(self._inputs, batches, strict=True))
        self.is_vectorised = False
        try:
            many = _drawn_together(rv, n, given) if given else _repeated(rv, n)
            one = rv.type()
            outputs = vectorize_graph(self._forms(one), {**given, one: many})
            function = Steps([n, *batches], simplified(outputs, "canonicalize", "specialize"))
        except (NotImplementedError, TypeError, ValueError):
            return None
        self.is_vectorised = many.ndim == rv.ndim + 1
        return function if self.is_vectorised else None

    def _forms(self, x: Any) -> list[Any]:
        if self.sorted_by_symmetry:
            x = pt.sort(x, axis=-1)
        if self._transform is None:
            return [x, x, x]
        x, u, back = round_trip(x, self._rv, self._transform)
        return [x, u, back if self.may_truncate else x]


def _repeated(rv: Graph, n: Graph) -> Graph:
    try:
        return change_dist_size(rv, (n,), expand=True)
    except MissingInputError:
        # LKJCorr takes only a constant size.
        return change_dist_size(rv, (_FIXED_BATCH,), expand=True)


def _drawn_together(rv: Graph, n: Graph, given: dict[Graph, Graph]) -> Graph:
    """The graph with n draws in place of each single one. `given` maps parents to their batches."""
    (rv,), given = simplified([autoregression.without_its_loop(rv)], "minimum_compile"), dict(given)
    for node in FunctionGraph(outputs=[rv], clone=False).toposort():
        if not any(isinstance(v.type, RandomType) for v in node.inputs):
            continue
        home = type(node.op).__module__
        # A loop, or a user's own sampler, may hand every row the same random numbers.
        if not isinstance(node.op, RandomVariable) or not home.startswith(_TRUSTED_SAMPLERS):
            raise NotImplementedError
        source, size, *singles = node.inputs
        parameters = [
            batch if batch.ndim > one.ndim else pt.broadcast_to(batch, (n, *batch.shape))
            for one, batch in zip(singles, vectorize_graph(singles, given), strict=True)
        ]
        if hasattr(size, "ndim"):
            size = [n, *vectorize_graph(size, given)]
        given[node.outputs[1]] = node.op.make_node(source.type(), size, *parameters).outputs[1]
    return given[rv] if rv in given else vectorize_graph(rv, given)


def _is_ascending(transform: Any) -> bool:
    *first, last = (
        transform.transform_list if isinstance(transform, ChainedTransform) else [transform]
    )
    return (
        isinstance(last, Ordered)
        and getattr(last, "ascending", True)
        and not getattr(last, "positive", False)
        and all(isinstance(each, LogTransform | LogOddsTransform) for each in first)
    )


def _is_exchangeable(rv: Any) -> bool:
    """Whether the entries along the last axis are independent and alike, given the parents."""
    op = rv.owner.op
    if not (isinstance(op, RandomVariable) and op.ndim_supp == 0 and not any(op.ndims_params)):
        return False
    return all(
        p.ndim == 0
        or p.type.broadcastable[-1]
        or (isinstance(p, Constant) and bool((p.data == p.data[..., :1]).all()))
        for p in op.dist_params(rv.owner)
    )
