"""The values that a discrete PyMC variable can take."""

from __future__ import annotations

from itertools import product
from math import prod
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.truncated import TruncatedRV
from pytensor.graph import Constant, ancestors
from pytensor.tensor.random.type import RandomType

from bayestwin.density.pymc.graph.steps import Steps, replaced, simplified
from bayestwin.density.pymc.structure import is_markov_chain
from bayestwin.errors import NotDerivable

# The ends are evaluated at each joint value of the parents, which takes a second for so many.
_MOST_PARENT_STATES = 4096


def range_of(model: pm.Model, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The widest ends, which may depend on earlier discrete scalars, as a change point's do."""
    ends = pt.stack(pt.broadcast_arrays(*map(pt.as_tensor, _ends(model[name]))))
    above = set(ancestors([ends], blockers=model.free_RVs))
    parents = [rv for rv in model.free_RVs if rv in above and rv.type == pt.lscalar]
    inputs = [rv.type() for rv in parents]
    ends = replaced(ends, dict(zip(parents, inputs, strict=True)))
    (ends,) = simplified([ends], "ShapeOpt", "canonicalize")
    used = set(ancestors([ends]))
    spans = [
        range_of(model, rv.name) if each in used else (0, 0)
        for rv, each in zip(parents, inputs, strict=True)
    ]
    states = [range(int(low), int(high) + 1) for low, high in spans]
    is_random = any(isinstance(each.type, RandomType) for each in used)
    if is_random or prod(map(len, states)) > _MOST_PARENT_STATES:
        raise NotDerivable(f"the range of the discrete {name} depends on other parameters")
    at = Steps(inputs, [ends])
    low, high = np.stack([at(*map(np.int64, state))[0] for state in product(*states)], axis=1)
    return low.min(axis=0), high.max(axis=0)


def _ends(rv: Any) -> list[Any]:
    op = rv.owner.op
    if isinstance(op, TruncatedRV) and _are_finite(bounds := rv.owner.inputs[-2:]):
        return [bound.astype("int64") for bound in bounds]
    has_parameters = hasattr(op, "dist_params") and not isinstance(op, TruncatedRV)
    parameters = op.dist_params(rv.owner) if has_parameters else []
    ends: list[Any]
    if isinstance(op, pm.Bernoulli):
        ends = [0, 1]
    elif isinstance(op, pm.Categorical):
        ends = [0, parameters[0].shape[-1] - 1]
    elif isinstance(op, pm.DiscreteUniform):
        ends = parameters
    elif isinstance(op, pm.Binomial | pm.BetaBinomial):
        ends = [0, parameters[0]]
    elif is_markov_chain(op):
        # Its first input is the transition matrix.
        ends = [0, rv.owner.inputs[0].shape[-1] - 1]
    elif isinstance(op, pm.HyperGeometric):
        ends = [0, parameters[2]]
    else:
        kind = type(op).__name__.removesuffix("RV")
        raise NotDerivable(
            f"{rv.name} is discrete, and its {kind} prior is not known to have finitely many values"
        )
    return ends


def _are_finite(bounds: list[Any]) -> bool:
    return all(isinstance(each, Constant) and np.isfinite(each.data).all() for each in bounds)
