"""Bounds on the variables of a graph, which decide comparisons such as exp(u) > 0.

Most of PyMC's parameter checks are of this kind. Each costs a pass over the data, and ties together
elements that are otherwise independent.
"""

from __future__ import annotations

from functools import reduce
from typing import Any

import numpy as np
from pytensor import scalar
from pytensor.tensor import basic
from pytensor.tensor.elemwise import DimShuffle, Elemwise
from pytensor.tensor.math import Sum
from pytensor.tensor.shape import Reshape, SpecifyShape

from bayestwin.density.pymc.graph.array_forms import elementwise
from bayestwin.density.pymc.graph.batch_forms import TAKING
from bayestwin.density.pymc.graph.steps import Graph
from bayestwin.density.pymc.graph.trace import Trace

# A value that is above zero may underflow, but its bound must not.
_TINY = np.finfo(float).tiny
_ANYTHING = np.array([-np.inf, np.inf])
_POSITIVE = scalar.Exp | scalar.Sigmoid | scalar.Softplus | scalar.Erfc
_MONOTONE = _POSITIVE | scalar.Erf | scalar.Tanh | scalar.Sqrt | scalar.Log | scalar.Log1p
_MONOTONE |= scalar.Neg | scalar.Expm1 | scalar.Identity
_COPYING = TAKING | DimShuffle | Reshape | SpecifyShape | basic.Alloc


def decided_comparisons(trace: Trace) -> dict[Graph, bool]:
    """The comparisons that have one result for all elements, at every point."""
    bounds: dict[Graph, np.ndarray] = {}
    decided: dict[Graph, bool] = {}

    def of(x: Graph) -> np.ndarray:
        if x not in bounds:
            value = np.asarray(trace.values[x])
            is_known = x not in trace.varying and value.size and value.dtype.kind in "biuf"
            bounds[x] = np.array([value.min(), value.max()], float) if is_known else _ANYTHING
        return bounds[x]

    with np.errstate(all="ignore"):
        for node in trace.nodes:
            output, op = node.outputs[0], getattr(node.op, "scalar_op", None)
            if output not in trace.varying or output in trace.ragged:
                continue
            if isinstance(op, scalar.LT | scalar.LE | scalar.GT | scalar.GE):
                a, b = map(of, node.inputs)
                corners = getattr(np, op.nfunc_spec[0])(a[:, None], b)
                if not np.isnan([a, b]).any() and corners.all() == corners.any():
                    decided[output] = bool(corners.all())
            elif getattr(output, "dtype", None) == "float64":
                bounds[output] = _bounds(node, [of(each) for each in node.inputs])
    return decided


def _bounds(node: Any, given: list[np.ndarray]) -> np.ndarray:
    """The least and the greatest value. Both are nan where the value may be undefined."""
    op, first = node.op.scalar_op if isinstance(node.op, Elemwise) else node.op, given[0]
    if np.isnan(given).any():
        return np.full(2, np.nan)
    is_positive = all(each[0] > 0 for each in given)
    ends: Any
    if isinstance(op, _MONOTONE):
        function = elementwise(node)
        assert function
        ends = function(first[None])
        is_positive = isinstance(op, _POSITIVE) or (is_positive and isinstance(op, scalar.Sqrt))
    elif isinstance(op, scalar.Add | scalar.Sub):
        ends = sum(given) if isinstance(op, scalar.Add) else first - given[1][::-1]
        is_positive = False
    elif isinstance(op, scalar.Mul):
        ends = reduce(_products, given)
    elif isinstance(op, scalar.TrueDiv | scalar.Reciprocal) and given[-1][0] > 0:
        ends = _products(first if given[1:] else np.ones(2), 1 / given[-1])
    elif isinstance(op, scalar.Pow) and first[0] >= 0:
        ends, is_positive = np.power.outer(*given), first[0] > 0
    elif isinstance(op, scalar.Sqr | scalar.Abs):
        ends = np.array([0, np.inf])
    elif isinstance(op, _COPYING):
        return first
    elif isinstance(op, scalar.Switch | scalar.Second | basic.Join | basic.MakeVector):
        ends, is_positive = np.array(given[isinstance(op, scalar.ScalarOp) :]), False
    elif isinstance(op, Sum) and first[0] >= 0:
        ends, is_positive = np.array([0, np.inf]), False
    else:
        return _ANYTHING
    return np.maximum([ends.min(), ends.max()], _TINY if is_positive else -np.inf)


def _products(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    corners = np.outer(a, b)
    # An infinite bound is never reached, so zero times it is zero.
    corners[np.isnan(corners)] = 0
    return np.array([corners.min(), corners.max()])
