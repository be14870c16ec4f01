"""The form of a graph that is evaluated, differentiated and read for structure."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.utils import local_check_parameter_to_ninf_switch
from pytensor import scalar, sparse
from pytensor.graph import Constant, FunctionGraph, ancestors
from pytensor.graph.rewriting.basic import dfs_rewriter
from pytensor.graph.traversal import toposort
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.extra_ops import CumOp
from pytensor.tensor.type import TensorType
from pytensor.xtensor.type import XTensorType

from bayestwin.density.pymc.graph.bounds import decided_comparisons
from bayestwin.density.pymc.graph.flat import probes_of
from bayestwin.density.pymc.graph.steps import (
    Graph,
    is_if_else,
    quickly,
    rewritten,
    simplified,
    wraps_a_graph,
)
from bayestwin.density.pymc.graph.trace import Trace


@quickly()
def as_written(outputs: Sequence[Graph]) -> list[Graph]:
    """The same operations on plain tensors. A failed parameter check gives -inf, as in PyMC."""
    is_named = any(isinstance(each.type, XTensorType) for each in ancestors(outputs))
    stages = ["lower_xtensor", "inline_ofg_expansion_xtensor"] if is_named else []
    lowered = rewritten(outputs, *stages, "inline_ofg_expansion")
    graph = FunctionGraph(outputs=lowered, clone=False)
    dfs_rewriter(local_check_parameter_to_ninf_switch).rewrite(graph)
    return list(graph.outputs)


@quickly()
def canonical(point: Graph, outputs: Sequence[Graph]) -> list[Graph]:
    """Graphs from `as_written`, simplified and stabilised as PyMC does before it differentiates."""
    return rewritten(_folded(point, outputs), "canonicalize", "stabilize")


@quickly()
def unwrapped(point: Graph, outputs: Sequence[Graph]) -> list[Graph]:
    """Canonical graphs without the operations that wrap a graph, as logsumexp and xlogy do.

    These have stable gradients of their own, so they are opened last.
    """
    if not any(map(wraps_a_graph, toposort(outputs))):
        return list(outputs)
    return simplified(_folded(point, as_written(simplified(outputs))), "specialize")


def _folded(point: Graph, outputs: Sequence[Graph]) -> list[Graph]:
    """A copy in which all that is the same at every point is a constant, shapes included."""
    trace = Trace(point, outputs, probes_of(point)[0])
    new = {
        comparison: pt.constant(np.full(trace.values[comparison].shape, result))
        for comparison, result in decided_comparisons(trace).items()
    }

    def of(x: Graph) -> Graph:
        if x not in new:
            new[x] = x if not x.owner else _constant(x, trace.values[x])
        return new[x]

    for node in trace.nodes:
        if node.outputs[0] in trace.varying and node.outputs[0] not in new:
            made = _rebuilt(node, [of(each) for each in node.inputs], trace)
            new.update(zip(node.outputs, made, strict=True))
    return [of(each) for each in outputs]


def _constant(x: Graph, value: Any) -> Graph:
    if type(x.type) is TensorType:
        value = np.asarray(value, x.dtype if "float" in x.dtype else None)
        return pt.constant(value if value.flags.c_contiguous else value.copy())
    return x.type.make_constant(value)


def _rebuilt(node: Any, inputs: list[Graph], trace: Trace) -> Sequence[Graph]:
    op, output = _scalar_op(node), node.outputs[0]
    if isinstance(node.op, CumOp) and "float" not in output.dtype:
        # PyTensor declares the narrow type, but counts in the wide one.
        inputs = [inputs[0].astype("int64")]
    elif isinstance(op, scalar.Switch) and (logit := _logit_of(*inputs[1:])) is not None:
        # A Bernoulli likelihood takes one softplus for each datum, and not two.
        return [-pt.softplus(pt.switch(inputs[0], -1, 1).astype(output.dtype) * logit)]
    elif is_if_else(node.op) and output not in trace.ragged:
        pairs = zip(inputs[1:], inputs[1 + node.op.n_outs :], strict=False)
        return [pt.switch(inputs[0], *pair) for pair in pairs]
    elif isinstance(node.op, sparse.Dot | sparse.StructuredDot):
        is_dense = [type(each.type) is TensorType for each in inputs]
        S, x = inputs[:: -1 if is_dense[0] else 1]
        if sum(is_dense) == 1 and isinstance(S, Constant):
            return [_sparse_product(S.data.T, x.T).T if is_dense[0] else _sparse_product(S.data, x)]
    return node.clone_with_new_inputs(inputs, strict=False).outputs


def _sparse_product(S: Any, x: Graph) -> Graph:
    """S·x adds S[i, j]·x[j] into row i, which is indexing that the rules know."""
    entries = S.tocoo()
    products = entries.data.reshape(-1, *[1] * (x.ndim - 1)) * x[entries.col]
    return pt.zeros((entries.shape[0], *tuple(x.shape)[1:]))[entries.row].inc(products)


def _logit_of(log_p: Graph, log_q: Graph) -> Graph | None:
    """x, if the two are log(p) and log(1 − p) with p = sigmoid(x)."""
    match _parts(log_p), _parts(log_q):
        case (scalar.Log(), p), (scalar.Log1p(), rest) if _parts(rest) == (scalar.neg, p):
            pass
        case (scalar.Log(), p), (scalar.Log(), rest) if _parts(rest)[::2] == (scalar.sub, p):
            one = rest.owner.inputs[0]
            if not (isinstance(one, Constant) and one.data.size == 1 and one.data == 1):
                return None
        case _:
            return None
    return p.owner.inputs[0] if isinstance(_parts(p)[0], scalar.Sigmoid) else None


def _parts(x: Graph) -> tuple[Any, ...]:
    return (_scalar_op(x.owner), *x.owner.inputs) if x.owner else (None,)


def _scalar_op(node: Any) -> Any:
    return node.op.scalar_op if isinstance(node.op, Elemwise) else None
