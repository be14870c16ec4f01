"""Independent draws from a model's prior, on the scale that samplers see."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from functools import cached_property
from math import lgamma, log, sqrt
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.distribution import PartialObservedRV
from pymc.distributions.shape_utils import change_dist_size
from pymc.distributions.transforms import Ordered, _default_transform
from pymc.logprob.transforms import ChainedTransform, LogOddsTransform, LogTransform
from pymc.pytensorf import collect_default_updates, toposort_replace
from pytensor.graph import Constant, FunctionGraph, ancestors, vectorize_graph
from pytensor.tensor.random.op import RandomVariable

from bayestwin.engines.steps import Steps, simplified
from bayestwin.errors import InputError, describe_error

_MASS_DRAWS, _LEAST_MASS, _BATCH_NUMBERS = 1_000_000, 1e-3, 2_000_000


class ImproperPrior(InputError):
    """A prior that cannot be drawn from."""


def refuse_improper_prior(model: pm.Model) -> None:
    """Raise `InputError` naming a variable whose prior is improper or cannot be drawn from."""
    Prior(model).draw_unrestricted(2, np.random.default_rng(0))


def refuse_discrete(model: pm.Model) -> None:
    if names := ", ".join(variable.name for variable in model.discrete_value_vars):
        raise InputError(
            f"the evidence needs continuous parameters, and these are discrete: {names}; "
            "sum them out, as pm.Mixture does"
        )


@dataclass(frozen=True)
class Mass:
    """The log of the prior probability that the transforms of `names` leave, and its error."""

    log: float = 0.0
    se: float = 0.0
    names: tuple[str, ...] = ()


class Prior:
    """p(u), where a transform that excludes values, as `ordered` does, truncates the prior."""

    def __init__(self, model: pm.Model) -> None:
        self._variables = [_Variable(model, rv) for rv in model.free_RVs]

    def draw(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """(n, size). A draw that floats cannot hold stays in, as a row that is not finite."""
        kept: list[np.ndarray] = []
        share = self._surviving[0]
        while (missing := n - sum(map(len, kept))) > 0:
            U, allowed = self.draw_unrestricted(min(int(missing / share), 100_000), rng)
            kept.append(U[allowed.all(axis=1)])
        return np.concatenate(kept)[:n]

    def draw_unrestricted(self, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Draws, and whether each variable's lies within the range of its transform."""
        values: dict[str, np.ndarray] = {}
        columns, allowed = [], []
        for variable in self._variables:
            x, u, inside = variable.draw(n, values, rng)
            u = u.reshape(n, -1)
            sound = np.isfinite(u).all(axis=1)
            if sound.any():
                # The row is lost already, and its children must not be handed an infinite scale.
                x[~sound] = x[sound.argmax()]
            values[variable.name] = x
            columns.append(u)
            allowed.append(inside)
        return np.hstack(columns).astype(float), np.column_stack(allowed)

    @cached_property
    def mass(self) -> Mass:
        share, se, names = self._surviving
        sorted_ = [variable for variable in self._variables if variable.sorted_by_symmetry]
        orders = sum(variable.log_orders for variable in sorted_)
        return Mass(log(share) - orders, se, (*(variable.name for variable in sorted_), *names))

    @cached_property
    def _surviving(self) -> tuple[float, float, tuple[str, ...]]:
        if not any(variable.may_truncate for variable in self._variables):
            return 1.0, 0.0, ()
        rng = np.random.default_rng(0)
        try:
            U, allowed = self.draw_unrestricted(10_000, rng)
        except ImproperPrior:
            # There is no mass to speak of, and quadrature still needs the density.
            return 1.0, 0.0, ()
        if not allowed.all():
            vectorised = all(variable.is_vectorised for variable in self._variables)
            batch = min(max(_BATCH_NUMBERS // U.shape[1], 1), 100_000)
            rounds = min(_MASS_DRAWS // batch, 50) if vectorised else 0
            more = [self.draw_unrestricted(batch, rng)[1] for _ in range(rounds)]
            allowed = np.concatenate([allowed, *more])
        share = float(allowed.all(axis=1).mean())
        cut = ~allowed.all(axis=0)
        names = tuple(v.name for v, is_cut in zip(self._variables, cut, strict=True) if is_cut)
        if share < _LEAST_MASS:
            raise InputError(
                f"the transform of {', '.join(names)} leaves under {_LEAST_MASS:.1%} of the prior, "
                "too little to normalise; use a prior that has the constraint built in"
            )
        return share, sqrt((1 - share) / share / len(allowed)), names


class _Variable:
    """One free variable, drawn given those before it."""

    def __init__(self, model: pm.Model, rv: Any) -> None:
        self.name: str = rv.name
        if isinstance(rv.owner.op, PartialObservedRV):
            raise InputError(
                f"{self.name} is imputed within a multivariate observation, so it has no prior "
                "of its own; model the observed entries alone"
            )
        others = [other for other in model.basic_RVs if other is not rv]
        above = set(ancestors([rv], blockers=others))
        self._parents = [other.name for other in model.free_RVs if other in above - {rv}]
        self._inputs = [model[name].type() for name in self._parents]
        given = dict(zip((model[name] for name in self._parents), self._inputs, strict=True))
        for seen in above.intersection(model.observed_RVs):
            given[seen] = pt.cast(model.rvs_to_values[seen], seen.dtype)
        self._rv = replaced(rv, given)
        self._transform = transform = model.rvs_to_transforms.get(rv)
        default = _default_transform(rv.owner.op, rv)
        self.may_truncate = transform is not None and not (
            type(transform) is type(default)
            and getattr(transform, "args_fn", None) is getattr(default, "args_fn", None)
        )
        self.may_truncate |= transform is not None and _has_own_bounds(transform, default)
        self.sorted_by_symmetry = _is_ascending(transform) and _is_exchangeable(self._rv)
        self.log_orders = 0.0
        self.is_vectorised = True

    def draw(
        self, n: int, earlier: dict[str, np.ndarray], rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The values, the same unconstrained, and which of them the transform can reach."""
        parents = [earlier[name] for name in self._parents]
        try:
            with np.errstate(all="ignore"), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                x, u, back = self._draw(n, parents, rng)
        except NotImplementedError as error:
            raise ImproperPrior(
                f"the prior of {self.name} is improper or cannot be drawn from "
                f"({describe_error(error)}); an evidence needs a proper prior"
            ) from error
        if self.sorted_by_symmetry:
            self.log_orders = x[0].size // x.shape[-1] * lgamma(x.shape[-1] + 1)
        if not self.may_truncate:
            return x, u, np.ones(n, bool)
        flat, back = x.reshape(n, -1), back.reshape(n, -1)
        close = np.abs(back - flat) <= 1e-6 * np.abs(flat).max(axis=1, keepdims=True) + 1e-9
        # A value on the edge of the range was rounded there, not cut off.
        rounded = np.isinf(u.reshape(n, -1)).any(axis=1) & ~np.isnan(u.reshape(n, -1)).any(axis=1)
        return x, u, close.all(axis=1) | rounded

    def _draw(self, n: int, parents: list[np.ndarray], rng: np.random.Generator) -> list[Any]:
        if self._together:
            return [np.array(value) for value in self._together(np.asarray(n), *parents, rng=rng)]
        rows = [self._singly(*(np.asarray(p[i]) for p in parents), rng=rng) for i in range(n)]
        return [np.array(column) for column in zip(*rows, strict=True)]

    @cached_property
    def _singly(self) -> Steps:
        return Steps(self._inputs, simplified(self._forms(self._rv), "minimum_compile"))

    @cached_property
    def _together(self) -> Steps | None:
        """All n draws in one call, where each is sure to get random numbers of its own."""
        rv, n = self._rv, pt.lscalar("n")
        batches = [pt.tensor(dtype=v.dtype, shape=(None, *v.type.shape)) for v in self._inputs]
        given = dict(zip(self._inputs, batches, strict=True))
        self.is_vectorised = False
        try:
            if not given:
                many = change_dist_size(rv, (n,), expand=True)
            elif _is_plain(rv):
                many = vectorize_graph(rv, given)
            else:
                return None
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
        u = self._transform.forward(x, *self._rv.owner.inputs)
        return [
            x,
            u,
            self._transform.backward(u, *self._rv.owner.inputs) if self.may_truncate else x,
        ]


def replaced(output: Any, given: dict[Any, Any]) -> Any:
    graph = FunctionGraph(outputs=[output], clone=False)
    copy, same = graph.clone_get_equiv(copy_inputs=False, copy_orphans=False)
    toposort_replace(
        copy, [(same[old], new) for old, new in given.items() if old in same], reverse=True
    )
    return copy.outputs[0]


def _is_plain(rv: Any) -> bool:
    """One of NumPy's or SciPy's distributions, with no other random numbers behind it."""
    op = rv.owner.op
    return (
        isinstance(op, RandomVariable)
        and type(op).__module__.startswith("pytensor.")
        and len(collect_default_updates([rv])) == 1
    )


def _has_own_bounds(transform: Any, default: Any) -> bool:
    return isinstance(transform, pm.distributions.transforms.Interval) and transform is not default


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
