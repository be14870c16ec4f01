"""Arithmetic on booleans and small integers, written so that PyTensor's rewrites keep its meaning.

They drop the 0 from 0 + a + b. What is left is a sum of booleans, which is "or" in NumPy and C, and
a count in numba.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pytensor.tensor as pt
from pytensor import scalar
from pytensor.graph import FunctionGraph
from pytensor.graph.traversal import toposort
from pytensor.tensor.elemwise import DimShuffle, Elemwise
from pytensor.xtensor.vectorization import XElemwise

from bayestwin.density.pymc.graph.batch_forms import TAKING, UPDATING

_ARITHMETIC = scalar.Add | scalar.Sub | scalar.Mul | scalar.TrueDiv | scalar.Pow


def make_casts_explicit(graph: FunctionGraph) -> None:
    for node in graph.toposort():
        for at, each in enumerate(_widened(node)):
            if each is not node.inputs[at]:
                graph.change_node_input(node, at, each, check=False)
        if node.op == pt.add and node.out.dtype == "bool" and _is_condition(graph, node.out):
            graph.replace(node.out, pt.stack(pt.broadcast_arrays(*node.inputs)).any(axis=0))


@contextmanager
def with_explicit_casts(outputs: Sequence[Any]) -> Iterator[None]:
    """The graph itself is changed for a while, for PyMC to make a log density of it."""
    before = {node: node.inputs for node in toposort(outputs)}
    try:
        for node in before:
            node.inputs = _widened(node)
        yield
    finally:
        for node, inputs in before.items():
            node.inputs = inputs


def _widened(node: Any) -> list[Any]:
    if not (
        isinstance(node.op, Elemwise | XElemwise) and isinstance(node.op.scalar_op, _ARITHMETIC)
    ):
        return node.inputs
    return [x if "float" in x.dtype else _cast(x, node.out.dtype) for x in node.inputs]


def _cast(x: Any, dtype: str) -> Any:
    is_constant = isinstance(x, pt.TensorConstant) and x.dtype != dtype
    return pt.constant(x.data.astype(dtype)) if is_constant else x.astype(dtype)


def _is_condition(graph: FunctionGraph, x: Any) -> bool:
    """Whether it only matters if x is zero. All backends then agree on a sum of booleans."""
    for user, at in graph.clients[x]:
        if isinstance(user.op, DimShuffle):
            is_condition = _is_condition(graph, user.out)
        elif isinstance(user.op, TAKING | UPDATING):
            is_condition = at > 0
        else:
            is_condition = at == 0 and (user.op == pt.switch or not user.outputs)
        if not is_condition:
            return False
    return True
