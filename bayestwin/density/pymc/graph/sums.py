"""Sums over many observations, with the factors that all their terms share taken outside.

A normal likelihood then passes over its data three times, where PyMC's graph takes ten.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

import numpy as np
import pytensor.tensor as pt
from pytensor.graph import Constant, FunctionGraph
from pytensor.scalar import Add, Mul, Pow, Sqr, Sub, Switch, TrueDiv
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.math import Sum

from bayestwin.density.pymc.graph.flat import probes_of
from bayestwin.density.pymc.graph.steps import Graph
from bayestwin.density.pymc.graph.trace import Trace

# Shorter sums gain less than the extra operations cost.
_LEAST_TERMS = 32

Shape = tuple[int, ...]


def with_short_sums(point: Graph, outputs: Sequence[Graph]) -> list[Graph]:
    graph = FunctionGraph(outputs=list(outputs), clone=True, copy_inputs=False)
    trace = Trace(point, graph.outputs, probes_of(point)[0])
    shapes = {x: np.shape(value) for x, value in trace.values.items() if x not in trace.ragged}
    for node in reversed(trace.nodes):
        is_total = isinstance(node.op, Sum) and not node.out.ndim and node.out.dtype == "float64"
        shape = shapes.get(node.inputs[0], ()) if is_total else ()
        if prod(shape) >= _LEAST_TERMS and node in graph.apply_nodes:
            graph.replace(node.out, _total(node.inputs[0], shape))
    return list(graph.outputs)


def _total(x: Graph, shape: Shape) -> Graph:
    """The sum of x, once it is broadcast to the shape."""
    own = tuple(1 if flat else length for flat, length in zip(x.broadcastable, shape, strict=True))
    if own != shape:
        return _total(x, own) * (prod(shape) // prod(own))
    operation, inputs = _operation(x) if prod(shape) >= _LEAST_TERMS else (None, [])
    shared = [all(each.broadcastable) for each in inputs]
    match operation:
        case Add():
            return pt.add(*(_total(each, shape) for each in inputs))
        case Sub():
            return _total(inputs[0], shape) - _total(inputs[1], shape)
        case Mul() if shared.count(False) == 1:
            pairs = zip(inputs, shared, strict=True)
            return pt.mul(*(each.squeeze() if one else _total(each, shape) for each, one in pairs))
        case TrueDiv() if shared[1]:
            return _total(inputs[0], shape) / inputs[1].squeeze()
        case Switch() if shared[0]:
            return pt.switch(inputs[0].squeeze(), *(_total(each, shape) for each in inputs[1:]))
        case Sqr():
            return _total_of_squares(inputs[0])
        case Pow() if shared[1] and isinstance(inputs[1], Constant) and inputs[1].data == 2:
            return _total_of_squares(inputs[0])
    return x.sum(dtype="float64")


def _total_of_squares(x: Graph) -> Graph:
    operation, inputs = _operation(x)
    if isinstance(operation, TrueDiv) and all(inputs[1].broadcastable):
        # One division after the other, as the square of a small scale may underflow.
        return _total_of_squares(inputs[0]) / inputs[1].squeeze() / inputs[1].squeeze()
    flat = x.ravel().astype("float64")
    return flat @ flat


def _operation(x: Graph) -> tuple[object, list[Graph]]:
    """The elementwise operation that makes the floats x, if one does, and its inputs."""
    if x.owner and isinstance(x.owner.op, Elemwise) and x.dtype == "float64":
        return x.owner.op.scalar_op, x.owner.inputs
    return None, []
